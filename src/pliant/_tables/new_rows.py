"""New rows, read as the model's training table was."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from pliant._data.cells import text_of
from pliant._data.interpreter import CellError, Interpreter
from pliant._data.schema import Column
from pliant._tables.table import Table


def find_inputs(table: Table, columns: tuple[Column, ...]) -> dict[str, Column]:
    """The model's columns, by the table's names for them."""
    found = {table.find(column.name): column for column in columns}
    if len(found) < len(columns):
        lost = next(column for column in columns if column not in found.values())
        raise ValueError(f"{table.source} has one column for {lost.name!r} and another input.")
    for name, column in found.items():
        given, trained = table.units.get(name), column.reading.unit
        is_measured = column.kind == "number" and not column.reading.duration
        if given and not trained and len(table.labels) == 1:  # no other cell bears the unit out
            raise ValueError(f"Column {name!r} starts with {given!r}. Correct it, or remove it.")
        if is_measured and given and trained and given != trained:
            raise ValueError(
                f"Column {name!r} is in {given!r}, but the model was fitted to {trained!r}."
            )
    return found


def read_inputs(
    cells: Mapping[str, pl.Series], columns: Mapping[str, Column], interpreter: Interpreter
) -> dict[str, pl.Series]:
    """The values of `columns`, by the table's names for them."""
    inputs, spelled = {}, {}
    for name, column in columns.items():
        if column.kind == "text":
            inputs[name] = _levels(cells[name], column, interpreter)
            continue
        if column.kind == "date" and cells[name].dtype.is_numeric() and cells[name].count():
            problem = f"it has plain numbers, such as {cells[name].drop_nulls()[0]}"
            raise CellError(name, "date", problem, "Format them as dates.")
        spelled[name] = cells[name], column.kind, column.reading
    inputs |= interpreter.read_as_trained(spelled)
    return {name: inputs[name] for name in columns}


def _levels(cells: pl.Series, column: Column, interpreter: Interpreter) -> pl.Series:
    """The cells spelled as the levels that they mean."""
    column = replace(column, reading=interpreter.reading_of(column.reading))
    text = text_of(cells)
    distinct = text.drop_nulls().unique()
    return text.replace(distinct, pl.Series(map(column.level_of, distinct), dtype=pl.String))
