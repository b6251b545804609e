"""The top of a sheet or text file: titles, the names of the columns, and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from pliant._data.reading import GAP_WORDS, VALUE_GAP_WORDS, name_key, tidy
from pliant._tables.table import RULE, Table, require_width

TOP_ROWS = 100  # the header is among these; instruments write some tens of lines above it
_TELLING_ROWS = 40  # enough to show what a column holds, and which of its words recur
_ROW_LABEL = "(row label)"
_VALUE = re.compile(r"[-+−($€£¥ ]*[.,]?\d[-+\d.,:/'’eETZ%)$€£¥\s]*")  # a number, date or time
_GAPS = {*GAP_WORDS, *VALUE_GAP_WORDS}

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column that has none
    row: int | None  # None if the table starts with its data
    first_data_row: int
    units: list[str]

    def table(self, source: str, rows: pl.LazyFrame) -> Table:
        """The table under this header. `rows` holds only the data, labelled by position."""
        named = list(filter(None, self.names))
        require_width(source, len(named))
        for name, count in Counter(named).items():
            if count > 1:
                raise ValueError(f"{source} has more than one column named {name!r}.")
        units = {n: unit for n, unit in zip(self.names, self.units, strict=False) if n and unit}
        listed = ", ".join(map(repr, dict.fromkeys(units.values())))
        return Table(
            source,
            rows,
            {name: str(position) for position, name in enumerate(self.names) if name},
            units,
            notes=(f"Took the row under the header for units: {listed}.",) if units else (),
            has_header=self.row is not None,
            is_sheet=True,
        )


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def is_empty(row: Row) -> bool:
    return all(not cell or re.match(RULE, cell) for cell in map(tidy, row))


def header_row(top: Sequence[Row], wanted: Sequence[str]) -> tuple[int, int]:
    """The row that is most like a header, and how many of the `wanted` columns it names."""
    keys = set(map(name_key, wanted))
    rows = [[] if is_empty(row) else list(filter(str.strip, row)) for row in top]
    widths = [len(row) for row in rows if row]
    usual = Counter(reversed(widths)).most_common(1)[0][0] if widths else 0

    def likeness(row: Row) -> tuple[int, int, bool]:
        named = keys.intersection(map(name_key, row))
        if named and all(map(is_value, named)) and not _counts_up(row):
            named = set()  # a cell of data that happens to equal the name
        # A title has few cells; or, if it was split at its spaces, seldom as many as the data.
        width = len(row) - (row[:1] == ["#"])
        is_full = bool(named) and width in (usual, usual - 1)
        return len(named), min(width, usual // 2 + 1), is_full

    best, best_score = 0, (0, 0, False)
    for index, score in enumerate(map(likeness, rows[:TOP_ROWS])):
        if score > best_score:
            best, best_score = index, score
        if score == (len(keys), usual // 2 + 1, True):  # no later row can do better
            break
    return best, best_score[0]


def _counts_up(row: Row) -> bool:
    """Whether a row's numbers could be names, as years and pandas' 0, 1, 2 are."""
    values = [cell.strip() for cell in row if is_value(cell)]
    if not all(value.isdecimal() for value in values):
        return False
    return all(a < b for a, b in pairwise(map(float, values)))


def find_header(source: str, top: Sequence[Row], wanted: Sequence[str]) -> Header:
    """The header, from the first rows of a table."""
    if all(map(is_empty, top)):
        raise ValueError(f"{source} is empty.")
    row, named = header_row(top, wanted)
    names = list(map(tidy, top[row]))
    below = [index for index in range(row + 1, len(top)) if not is_empty(top[index])]
    width = max(len(top[index]) for index in (row, *below))
    below = below[:_TELLING_ROWS]
    body = [list(map(tidy, top[index])) for index in below]
    if not named and _is_data(names, body):
        return Header([f"column_{position}" for position in range(1, width + 1)], None, row, [])
    if re.match(r"# (?!of )", names[0]):  # NumPy and gnuplot write the header as a comment
        names[0] = names[0].removeprefix("# ")
    if _has_row_names(names, body):
        names.insert(0, "")
    if not names[0] and any(cells[0] for cells in body):
        names[0] = _ROW_LABEL  # pandas and R leave it blank
    names += [""] * (width - len(names))
    if body and _is_units(body[0], _columns(body[1:], width)):
        return Header(names, row, below[0] + 1, list(map(_bare_unit, body[0])))
    return Header(names, row, row + 1, [])


def _bare_unit(cell: str) -> str:
    """A unit without the brackets around it. A dash stands for none."""
    unit = re.sub(r"^[\[(](.*)[\])]$", r"\1", cell).strip()
    return "" if unit.lower() in _GAPS else unit


def _columns(body: Sequence[Row], width: int) -> list[list[str]]:
    """Each column's cells, less its gaps."""
    return [
        [row[index] for row in body if index < len(row) and row[index].lower() not in _GAPS]
        for index in range(width)
    ]


def _holds_values(column: Row) -> bool:
    return 2 * sum(map(is_value, column)) > len(column)


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has values wherever the rows below it do."""
    pairs = zip(row, _columns(body, len(row)), strict=True)
    cells = [cell for cell, column in pairs if _holds_values(column) or not body]
    present = [cell for cell in cells if cell.lower() not in _GAPS]
    return bool(present) and (all if body else any)(map(is_value, present))


def _has_row_names(names: Row, body: Sequence[Row]) -> bool:
    """R starts every row with a name of its own, and gives that column no cell in the header."""
    return (
        all(names)
        and all(len(row) == len(names) + 1 for row in body)
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
    )


def _is_units(row: Row, columns: list[list[str]]) -> bool:
    """Whether a row has words above numbers, and nothing that could be data."""
    pairs = zip(row, columns, strict=False)
    filled = [(cell, column) for cell, column in pairs if cell.lower() not in _GAPS]
    if any(is_value(cell) or cell in column for cell, column in filled):
        return False
    return any(_holds_values(column) for _, column in filled)
