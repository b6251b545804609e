"""What each column of a file is, for training; and reading it the same way again, to predict."""

import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import NoReturn

import polars as pl

from pliant._data.schema import Column
from pliant._tables.cells import Spelling

_PROBE = 2_000  # cells, enough to tell plain text from values
_FEW = 10
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|identifier)($|[\W_])"
    r"|^(index|row|rowid|no\.?|#|\(row label\)|unnamed: 0)$)"
    r"|[a-z]I[dD]$"
)


def _refuse(name: str, kind: str, strays: pl.Series, *, training: bool) -> NoReturn:
    words = ", ".join(map(repr, strays.unique(maintain_order=True).head(5)))
    advice = " If it holds categories, add --text COLUMN; or leave it out with --ignore." * training
    raise ValueError(
        f"Column {name!r} holds {kind}, but {len(strays):,} of its cells do not: {words}. "
        f"Correct them, or read them as gaps with --missing WORD.{advice}"
    )


def _looks_like_values(values: pl.Series, strays: pl.Series, *, is_target: bool) -> bool:
    """Whether a column with some unreadable cells is still one of numbers or dates."""
    count, distinct, words = values.count(), values.drop_nulls().n_unique(), strays.n_unique()
    if len(strays) <= (1.0 if is_target else 0.1) * count:
        return True
    return distinct > max(_FEW if len(values) > 100 else 3, words) and (
        words <= 3 * _FEW or len(strays) < count / 4
    )


def _unify_case(cells: pl.Series) -> pl.Series:
    """One spelling for "male", "Male" and "MALE". Short codes such as "Aa" and "AA" stay apart."""
    usual: dict[str, str] = {}
    changes = {}
    for level, _ in sorted(
        cells.drop_nulls().alias("level").value_counts().rows(), key=lambda r: (-r[1], r[0])
    ):
        key = level.lower()
        cased = level in (key, key.upper(), key.title(), key.capitalize())
        is_word = cased and (len(key) > 2 or key in ("no", "ok", "on"))
        if is_word and usual.setdefault(key, level) != level:
            changes[level] = usual[key]
    return cells.replace(changes) if changes else cells


def interpret(
    frame: pl.DataFrame, spelling: Spelling, text: Collection[str], target: str
) -> pl.DataFrame:
    """Numbers and dates where the cells spell them, and tidy text elsewhere."""
    columns, readings = {}, {}
    for cells in frame:
        name = cells.name
        if name in text or cells.dtype in (pl.Categorical, pl.Enum, pl.Time):
            columns[name] = spelling.text(cells).cast(
                pl.String if name == target else pl.Categorical
            )
        elif cells.dtype == pl.String:
            readings[name] = _readings(cells, spelling, is_target=name == target)
        else:
            columns[name] = cells.fill_nan(None) if cells.dtype.is_float() else cells
    for name, options in readings.items():
        cells = frame[name]
        columns[name] = (
            spelling.settle(cells, options) if options else _unify_case(spelling.text(cells))
        )
    return pl.DataFrame([columns[name] for name in frame.columns])


def _readings(cells: pl.Series, spelling: Spelling, *, is_target: bool) -> dict[str, pl.Series]:
    """The ways to read a column as numbers or dates; none if it is text."""
    filled = cells.drop_nulls()
    probe = spelling.text(filled.gather_every(len(filled) // _PROBE + 1), numeric=True).drop_nulls()
    numbers = partial(spelling.number_readings, flags=not is_target)
    for kind, read in ("numbers", numbers), ("dates", spelling.date_readings):
        shown = set(spelling.shown)
        if len(probe) and not any(map(pl.Series.count, read(probe).values())):
            continue
        readings = read(cells)
        values = next(iter(readings.values()))
        if values.null_count() == cells.null_count():
            return readings
        strays = spelling.strays(cells, values)
        if values.count() and not len(strays):
            return readings
        if values.count() and _looks_like_values(values, strays, is_target=is_target):
            _refuse(cells.name, kind, strays, training=True)
        spelling.shown = shown  # text says nothing of how values are spelled
    measured = probe.str.extract(r"^\s*[-+]?\d[\d.,]*\s*([^\d\s]{1,8})\s*$")
    if (
        measured.n_unique() <= 3
        and measured.count() > 0.9 * len(measured)
        and probe.n_unique() > 3 * _FEW
    ):
        raise ValueError(
            f"Column {cells.name!r} holds numbers with units, such as {probe[0]!r}. "
            "Remove the units, or add --text COLUMN if they are categories."
        )
    return {}


def is_identifier(cells: pl.Series, frame: pl.DataFrame) -> bool:
    """Text that never repeats, or whole numbers that never do under a name such as "id"."""
    if cells.dtype in (pl.String, pl.Categorical):
        if cells.count() < _FEW:
            return False
    elif not (
        _IDENTIFIER.search(cells.name) and cells.dtype.is_numeric() and (cells % 1 == 0).all()
    ):
        return False
    distinct = cells.drop_nulls().n_unique()
    if distinct == cells.count():
        return distinct > 1
    # A row that was pasted in twice repeats its identifier too.
    return 5 * distinct > cells.count() and frame.filter(cells.is_not_null()).n_unique() == distinct


def read_as_trained(
    frame: pl.DataFrame, columns: Mapping[str, Column], spelling: Spelling
) -> pl.DataFrame:
    """The model's inputs. `columns` maps the file's names to them."""
    readings = {
        name: spelling.date_readings(frame[name])
        if column.kind == "date"
        else spelling.number_readings(frame[name])
        for name, column in columns.items()
        if column.kind != "text" and frame[name].dtype == pl.String
    }
    inputs = []
    for name, column in columns.items():
        cells = values = frame[name]
        if name in readings:
            values = spelling.settle(cells, readings[name])
            if len(strays := spelling.strays(cells, values)):
                _refuse(name, f"{column.kind}s", strays, training=False)
        elif column.kind == "text":
            values = _known_levels(cells, column, spelling)
        inputs.append(values.alias(column.name))
    return pl.DataFrame(inputs)


def _known_levels(cells: pl.Series, column: Column, spelling: Spelling) -> pl.Series:
    """Cells spelled as the levels that they mean. A level such as "NA" outranks a gap."""
    typed = cells.cast(pl.String).str.strip_chars()
    meanings: dict[str, list[str]] = {}
    for level in filter(None, column.levels):
        meanings.setdefault(level.strip().casefold(), []).append(level)
    distinct = typed.drop_nulls().unique()
    changes = {}
    for cell, tidy in zip(distinct, spelling.text(distinct), strict=True):
        levels = meanings.get(cell.casefold()) or meanings.get(cell.removesuffix(".0"), [])
        if cell not in column.codes:
            changes[cell] = levels[0] if len(levels) == 1 else tidy
    return (
        typed.replace(list(changes), pl.Series(list(changes.values()), dtype=pl.String))
        if changes
        else typed
    )
