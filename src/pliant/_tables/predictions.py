"""Predictions as CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

_FORMULA_START = r"^(\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r])"  # with their wide forms
_NUMBER = r"^ *[-+][\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?%? *$"


def _as_text(cells: pl.Series) -> pl.Series:
    """A leading apostrophe stops a spreadsheet from running a cell. Numbers need none."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        cells = pl.Series(
            cells.name, [None if c is None else str(c) for c in cells.to_list()], pl.String
        )
    cells = cells.cast(pl.String)
    risky = cells.str.contains(_FORMULA_START).arg_true()
    risky = risky.filter(~cells.gather(risky).str.contains(_NUMBER))
    return cells.clone().scatter(risky, "'" + cells.gather(risky)) if len(risky) else cells


def write_rows(
    stream: BinaryIO, given: pl.DataFrame, results: pl.DataFrame, *, header: bool
) -> None:
    """The input's columns, then the results. An input that has a result's name gets a suffix."""
    taken, columns = {*given.columns, *results.columns}, []
    for column in given:
        name = column.name
        while column.name in results.columns and name in taken:
            name += "_input"
        columns.append(column.alias(name))
    columns += results.get_columns()
    if header:
        names = _as_text(pl.Series([column.name for column in columns]))
        _write(stream, pl.DataFrame([names.to_list()], orient="row"))
    _write(stream, pl.DataFrame(list(map(_as_text, columns))))


def _write(stream: BinaryIO, rows: pl.DataFrame) -> None:
    stream.write(rows.write_csv(include_header=False).encode())  # a closed pipe raises as usual
