"""Writing an Excel workbook in which text stays text: never a formula, a link or a number."""

import datetime as dt
import math
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from pliant._data.cells import MIXED, spell

# Excel's own limits.
MOST_ROWS, MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_LARGEST_INTEGER = 10**15
_FIRST_YEAR = 1900
_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
_COLUMN_WIDTH = 19  # characters. Excel shows a date and time that does not fit as ####


def write_workbook(stream: BinaryIO, batches: Iterable[dict[str, pl.Series]]) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="pliant-") as scratch,
        xlsxwriter.Workbook(
            stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        ) as book,
    ):
        sheet = book.add_worksheet("Predictions")
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        written = 0
        for batch in batches:
            rows = list(zip(*map(_values, batch.values()), strict=True))
            if not written:
                rows.insert(0, tuple(batch))
                sheet.set_column(0, len(batch) - 1, _COLUMN_WIDTH)
            if written + len(rows) > MOST_ROWS or len(batch) > MOST_COLUMNS:
                raise ValueError(
                    f"A workbook holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; "
                    "write CSV or Parquet instead."
                )
            for row, values in enumerate(rows, written):
                for column, value in enumerate(values):
                    _write_cell(sheet, row, column, value, formats)
            written += len(rows)


def _values(cells: pl.Series) -> list[Any]:
    if cells.dtype == MIXED:
        return [text if number is None else number for number, text in cells.struct.unnest().rows()]
    return cells.to_list()


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[type, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_excel_number(value):
        sheet.write_number(row, column, value)
    elif type(value) in formats and _is_excel_time(value):
        sheet.write_datetime(row, column, value, formats[type(value)])
    elif text := spell(value):
        if len(text) > _LONGEST_TEXT:
            raise ValueError(
                f"Row {row:,} has a cell of {len(text):,} characters, and a workbook holds "
                f"{_LONGEST_TEXT:,}; write CSV or Parquet instead."
            )
        write_text(sheet, row, column, text)


def write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if text.startswith("<r>"):  # whole, XlsxWriter would copy it into the file as markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < _LARGEST_INTEGER
    return isinstance(value, float | Decimal) and math.isfinite(value)


def _is_excel_time(value: Any) -> bool:
    if isinstance(value, dt.timedelta):
        return value >= dt.timedelta()
    return getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR and not getattr(value, "tzinfo", None)
