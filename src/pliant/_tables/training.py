"""A file as a training table: its inputs, its target, and what was left out and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from pliant._data.cells import has_text, trimmed
from pliant._data.interpreter import Interpreter
from pliant._data.reading import Reading
from pliant._runtime.records import Array
from pliant._tables.columns import interpret, is_identifier, is_like_serial_dates, levels_of
from pliant._tables.table import Table, height_of
from pliant._tables.totals import summary_rows

_ROWS_LISTED = 5  # enough to find them by, in a message of one line
_INPUT_ROLES = ("time", "exposure", "increasing", "decreasing")
_CLASHES = (
    *product(("target", "group", "ignore"), _INPUT_ROLES),
    *product(("target",), ("ignore", "group", "weight")),
    ("ignore", "keep"),
    ("increasing", "decreasing"),
    ("weight", "exposure"),  # which weighs the rows already
)


def _names(value: str | list[str] | None) -> set[str]:
    return {value} if isinstance(value, str) else set(value or ())


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    exposure: str | None = None
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()

    @property
    def named_inputs(self) -> list[str]:
        """Those that must be among the inputs, whatever they look like."""
        return list(filter(None, [self.time, self.exposure, *self.increasing, *self.decreasing]))

    def found_in(self, table: Table) -> "Roles":
        """With the names as the table spells them."""
        found: dict[str, Any] = {
            role: table.find(names) if isinstance(names, str) else list(map(table.find, names))
            for role, names in vars(self).items()
            if names
        }
        for first, second in _CLASHES:
            if both := _names(found.get(first)) & _names(found.get(second)):
                raise ValueError(f"{min(both)!r} is given to both --{first} and --{second}.")
        return Roles(**found)

    def left_out(self) -> dict[str, str]:
        reasons = dict.fromkeys(self.ignore, "ignored")
        if self.group and self.group not in self.keep:
            reasons[self.group] = "the group"
        if self.weight and self.weight not in (*self.keep, *self.named_inputs):
            reasons[self.weight] = "the weight"
        return reasons


@dataclass(frozen=True)
class Training:
    source: str
    inputs: pl.DataFrame
    target: pl.Series
    groups: pl.Series | None = None
    row_numbers: pl.Series | None = None  # among the file's rows of data, from 1
    left_out: dict[str, str] = field(default_factory=dict)  # column, reason
    notes: list[str] = field(default_factory=list)
    readings: dict[str, Reading] = field(default_factory=dict)  # of the inputs and the target
    roles: Roles = Roles("")
    weights: pl.Series | None = None


def read_training(
    table: Table, roles: Roles, interpreter: Interpreter, *, find_totals: bool = True
) -> Training:
    roles = roles.found_in(table)
    left_out, notes = roles.left_out(), list(table.notes)
    # Under --decimal comma, even a plain 5.250 is not what it seems.
    as_typed = table.names if interpreter.said.decimal == "comma" else [*roles.text, roles.group]
    cells = table.read(as_typed=list(filter(None, as_typed)))
    if not (height := height_of(cells)):
        raise ValueError(f"{table.source} has a header but no rows.")

    is_data, on_totals = pl.repeat(True, height, eager=True), list[str]()
    if find_totals:
        is_data, on_totals = rows_of_data(cells, roles.target, interpreter)
    used = {
        name: column
        for name, column in cells.items()
        if name not in left_out or name == roles.weight
    }
    columns, readings, is_kept = _values(used, is_data, roles, interpreter)
    kept, data_rows = height_of(columns), int(is_data.sum())
    if not kept:
        raise ValueError(f"The target {roles.target!r} is empty in every row of {table.source}.")
    notes += on_totals
    if lacking := data_rows - kept:
        notes.append(f"Left out {lacking:,} of {data_rows:,} rows, which have no {roles.target!r}.")

    weights = weights_in(columns[roles.weight].alias(roles.weight)) if roles.weight else None
    useless, remarks = _review_inputs(columns, roles)
    left_out, notes = left_out | useless, notes + remarks
    target = columns.pop(roles.target).alias(roles.target)
    inputs = {name: column for name, column in columns.items() if name not in left_out}
    if not inputs:
        message = f"{table.source} has no columns left to use as inputs."
        raise ValueError(" ".join([message, *notes]))
    groups = None
    if roles.group:
        groups = levels_of(cells[roles.group].filter(is_kept), interpreter.said).alias(roles.group)
    readings = {name: _with_unit(r, table.units.get(name)) for name, r in readings.items()}
    row_numbers = is_kept.arg_true() + 1
    return Training(
        table.source,
        pl.DataFrame(inputs),
        target,
        groups,
        row_numbers,
        left_out,
        notes,
        readings,
        roles,
        weights,
    )


def rows_of_data(
    cells: dict[str, pl.Series], target: str, interpreter: Interpreter
) -> tuple[pl.Series, list[str]]:
    """A mask of the rows that are not totals, and a note if any are."""
    totals = summary_rows(cells, target, partial(_numbers, interpreter))
    is_data = pl.repeat(True, height_of(cells), eager=True).scatter(totals, False)
    return is_data, [_note_on_totals(totals)] if totals else []


def weights_in(values: pl.Series) -> pl.Series:
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        raise ValueError(f"The weight {values.name!r} must be a column of numbers.")
    values = values.cast(pl.Float64)
    if wrong := len(values) - int((values.is_finite() & (values >= 0)).sum()):
        raise ValueError(f"The weight {values.name!r} is empty or negative in {wrong:,} rows.")
    return values


def _values(
    cells: dict[str, pl.Series], is_data: pl.Series, roles: Roles, interpreter: Interpreter
) -> tuple[dict[str, pl.Series], dict[str, Reading], pl.Series]:
    """The values in the rows of data that have a target, their readings, and a mask of them."""
    target = cells[roles.target]
    # A note under the table has no target, and its words must not count among the inputs' cells.
    is_filled = is_data & (trimmed(target) if has_text(target) else target).is_not_null()
    chosen = {n: c.filter(is_data if n == roles.target else is_filled) for n, c in cells.items()}
    read = interpret(chosen, interpreter, roles.text, roles.target)
    columns = {name: values for name, (values, _) in read.items()}
    if columns[roles.target].dtype.is_temporal():
        raise ValueError(f"The target {roles.target!r} holds dates; it must be numbers or classes.")
    columns[roles.target] = columns[roles.target].filter(is_filled.filter(is_data))
    is_kept = is_filled
    if columns[roles.target].has_nulls():
        is_known = columns[roles.target].is_not_null()
        is_kept = is_filled.clone().scatter(is_filled.arg_true().filter(~is_known), False)
        columns = {name: values.filter(is_known) for name, values in columns.items()}
    return columns, {name: reading for name, (_, reading) in read.items()}, is_kept


def _review_inputs(columns: dict[str, pl.Series], roles: Roles) -> tuple[dict[str, str], list[str]]:
    """The columns that are of no use, each with the reason; and notes for the user."""
    useless, notes = {}, []
    for name, values in columns.items():
        if name in (roles.target, roles.weight, *roles.named_inputs, *roles.keep):
            continue
        if not values.count():
            useless[name] = "empty"
            notes.append(f"Left out {name!r}, which is empty.")
        elif is_identifier(name, columns):
            useless[name] = "an identifier"
            notes.append(
                f"Left out {name!r}, which looks like an identifier; --keep overrides that."
            )
        elif is_like_serial_dates(name, values):
            notes.append(f"Read {name!r} as numbers. If they are dates, format them as dates.")
    return useless, notes


def _numbers(interpreter: Interpreter, cells: pl.Series) -> Array:
    """A first look at a column as numbers, before its style is settled."""
    if not (has_text(cells) or cells.dtype.is_numeric()):
        return np.full(len(cells), np.nan)
    attempt = interpreter.attempt("", cells, "number", Reading())
    values = attempt.values.cast(pl.Float64).to_numpy()
    codes = attempt.reading.gap_codes
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _note_on_totals(rows: list[int]) -> str:
    listed = ", ".join(f"{row + 1:,}" for row in rows[:_ROWS_LISTED])
    if len(rows) == 1:
        return f"Left out row {listed} of the data, which is a total or summary of the others."
    more = f" and {len(rows) - _ROWS_LISTED:,} more" if len(rows) > _ROWS_LISTED else ""
    return f"Left out rows {listed}{more} of the data, which are totals or summaries of the others."


def _with_unit(reading: Reading, written: str | None) -> Reading:
    """With the unit that the values are in. Percentages have become fractions, which have none."""
    if reading.duration:
        return replace(reading, unit="days")
    return replace(reading, unit=None if reading.sign == "%" else written or reading.sign)
