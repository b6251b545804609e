"""New rows whose target is known, read as the model's training table was."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pliant._data.interpreter import Interpreter
from pliant._data.schema import Column, Schema
from pliant._runtime.records import Array
from pliant._tables.new_rows import find_inputs, read_inputs
from pliant._tables.table import Table, height_of
from pliant._tables.training import rows_of_data, weights_in


@dataclass(frozen=True)
class Labelled:
    inputs: pl.DataFrame
    y: Array  # (targets, rows); a class is its position, from 0
    weights: pl.Series | None
    left_out: dict[str, str]  # column, reason
    notes: list[str]


def _encoded(values: pl.Series, target: Column) -> Array:
    y = Schema((target,), named=True).encode(pl.DataFrame({target.name: values}))[0]
    if target.levels and not y.all():
        stranger = values[int(y.argmin())]
        raise ValueError(f"The target {target.name!r} has {stranger!r}, which is a new class.")
    return y - 1 if target.levels else y


def read_labelled(
    table: Table,
    inputs: tuple[Column, ...],
    targets: tuple[Column, ...],
    weight: str | None,
    interpreter: Interpreter,
) -> Labelled:
    """A target of classes has them as its levels. Totals and rows with no target are left out."""
    wanted, of_targets = find_inputs(table, inputs), find_inputs(table, targets)
    cells = table.read(as_typed=table.names)
    if not height_of(cells):
        raise ValueError(f"{table.source} has a header but no rows.")
    is_data, notes = rows_of_data(cells, next(iter(of_targets)), interpreter)
    cells = {name: column.filter(is_data) for name, column in cells.items()}
    known = read_inputs(cells, of_targets, interpreter)
    is_known = pl.Series(np.all([values.is_not_null() for values in known.values()], axis=0))
    named = " or ".join(map(repr, known))
    if not is_known.any():
        raise ValueError(f"The target {named} is empty in every row of {table.source}.")
    if lacking := (~is_known).sum():
        notes.append(f"Left out {lacking:,} of {len(is_known):,} rows, which have no {named}.")

    cells = {name: column.filter(is_known) for name, column in cells.items()}
    values = read_inputs(cells, wanted, interpreter)
    frame = pl.DataFrame({column.name: values[name] for name, column in wanted.items()})
    y = np.array([_encoded(known[name].filter(is_known), c) for name, c in of_targets.items()])
    others = (name for name in table.names if name not in wanted | of_targets)
    weights, left_out = None, dict.fromkeys(others, "not an input")
    if weight:
        name = table.find(weight)
        read = read_inputs(cells, {name: Column(name, "number")}, interpreter)
        weights = weights_in(read[name].alias(name))
        left_out |= {} if name in wanted else {name: "the weight"}
    return Labelled(frame, y, weights, left_out, [*table.notes, *notes])
