"""Excel and OpenDocument workbooks, read cell by cell, so that each cell keeps its own type."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pliant._data.cells import series_of, spell
from pliant._data.reading import matching_names
from pliant._runtime.limits import MAX_SHEET_CELLS
from pliant._tables.header import TOP_ROWS, find_header, header_row
from pliant._tables.table import Table, by_position

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_EXTENT_BYTES = 4_096  # a sheet states its extent right after its namespaces


def open_workbook(source: str, path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    parts = _checked_parts(source, path)
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        listed = ", ".join(map(repr, book.sheet_names))
        visible = [
            about.name
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        names = matching_names(sheet, book.sheet_names) if sheet else visible
        if not names:
            raise ValueError(f"{source} has no sheet {sheet or 'in view'!r}; it has {listed}.")
        merges = "content.xml" not in parts  # the reader has none for OpenDocument
        sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        scored = [(_fitness(one, wanted), one) for one in sheets]
    best = max(score for score, _ in scored)
    chosen = [one for score, one in scored if score == best]
    if len(chosen) > 1 and best[0]:
        raise ValueError(f"{source} has the sheets {listed}; choose one with --sheet.")
    rows = _rows(chosen[0])
    if merges:
        _fill_merged(rows, chosen[0])
    header = find_header(source, _as_text(rows[: 2 * TOP_ROWS]), wanted)
    body = rows[header.first_data_row :]
    columns = [series_of([row[index] for row in body]) for index in range(len(header.names))]
    return header.table(source, by_position(columns))


def _checked_parts(source: str, path: Path) -> list[str]:
    """The names of a workbook's parts. One stray cell in a far corner would exhaust the memory."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(_EXTENT_BYTES))
            if extent:
                letters, height = extent[1].decode(), int(extent[2])
                width = sum(26**i * (ord(c) - ord("A") + 1) for i, c in enumerate(letters[::-1]))
                if width * height > MAX_SHEET_CELLS:
                    raise ValueError(
                        f"{source} has a sheet that reaches to cell {letters}{height}; the limit "
                        f"is {MAX_SHEET_CELLS:,} cells. Delete the rows and columns past the table."
                    )
        return archive.namelist()


def _fitness(sheet: CalamineSheet, wanted: Sequence[str]) -> tuple[int, bool]:
    """How many of the `wanted` columns a sheet names, and whether it has rows under them."""
    first, named = header_row(_as_text(_rows(sheet, TOP_ROWS)), wanted)
    return named, sheet.height > first + 1


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    rows = sheet.to_python(nrows=most, preserve_errors=True, empty_as_none=True)
    return [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[spell(cell) or "" for cell in row] for row in rows]


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """A cell that is merged over several rows is stored only in the first, but means them all."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
