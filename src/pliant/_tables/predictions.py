"""Predictions beside the rows that they are for, in the format that the output's name asks for."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl

from pliant._data.cells import MIXED, text_of

_FORMULA_START = r"^(\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r])"  # with their wide forms
_NUMBER = r"^ *[-+][\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?%? *$"
# A zero in front marks a code, and so do more digits than a double keeps.
_CODE = r"^\s*([-+]?0\d|\+|-?\d{16})"

Batch = dict[str, pl.Series]


def beside(given: Batch, results: Batch) -> Batch:
    """The input's columns, then the results. An input that has a result's name gets a suffix."""
    joined = {}
    for name, cells in given.items():
        label = name
        while name in results and (label in results or label in given):
            label += "_input"
        joined[label] = cells
    return {name: cells.alias("") for name, cells in (joined | results).items()}


def respelled(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Cells as typed, but with their numbers, `values`, spelled as every reader takes them."""
    text = text_of(cells)
    is_odd = text.cast(pl.Float64, strict=False).ne_missing(values.cast(pl.Float64))
    odd = (is_odd & values.is_not_null()).arg_true()
    odd = odd.filter(text.gather(odd).str.contains(r"\d"))
    return text.clone().scatter(odd, values.gather(odd).cast(pl.String)) if len(odd) else text


def as_numbers(text: pl.Series) -> pl.Series:
    """Text as numbers, if all of it is plain ones; otherwise as it is."""
    if not text.str.contains(_CODE).any():
        for dtype in pl.Int64, pl.Float64:
            if (numbers := text.cast(dtype, strict=False)).null_count() == text.null_count():
                return numbers
    return text


def keeps_types(suffix: str) -> bool:
    return suffix in (".xlsx", ".parquet", ".pq")


def write_table(stream: BinaryIO, batches: Iterable[Batch], suffix: str) -> None:
    """Write the batches as a file whose name ends in `suffix`. CSV is the default."""
    if suffix == ".xlsx":
        from pliant._tables.workbook_writer import write_workbook

        write_workbook(stream, batches)
    elif keeps_types(suffix):
        _write_parquet(stream, batches)
    else:
        for chunk in _text_chunks(batches, "\t" if suffix in (".tsv", ".tab") else ","):
            stream.write(chunk.encode())  # so that a closed pipe raises as usual


def _frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})


def _text_chunks(batches: Iterable[Batch], separator: str) -> Iterator[str]:
    for number, batch in enumerate(batches):
        if number == 0:
            header = _disarmed(pl.Series(list(batch))).to_frame().transpose()
            yield header.write_csv(include_header=False, separator=separator)
        rows = _frame(map(_disarmed, batch.values()))
        yield rows.write_csv(include_header=False, separator=separator)


def _disarmed(cells: pl.Series) -> pl.Series:
    """A leading apostrophe stops a spreadsheet from running a cell. Numbers need none."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return cells
    text = text_of(cells)
    risky = text.str.contains(_FORMULA_START).arg_true()
    risky = risky.filter(~text.gather(risky).str.contains(_NUMBER))
    return text.clone().scatter(risky, "'" + text.gather(risky)) if len(risky) else text


def _write_parquet(stream: BinaryIO, batches: Iterable[Batch]) -> None:
    """Batches wait on disk, as a late one can still turn a column of numbers into text."""
    with tempfile.TemporaryDirectory(prefix="pliant-") as scratch:
        parts, names = [], []
        for number, batch in enumerate(batches):
            path, names = Path(scratch, f"{number}.arrow"), list(batch)
            plain = (text_of(c) if c.dtype == MIXED else c for c in batch.values())
            _frame(plain).write_ipc(path)
            parts.append(pl.scan_ipc(path, glob=False))
        rows = pl.concat(parts, how="vertical_relaxed")
        rows.select(pl.nth(i).alias(name) for i, name in enumerate(names)).sink_parquet(stream)
