"""An open table: named columns whose rows can be read whole or in batches, as they were typed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import polars as pl

from pliant._data.cells import has_text, trimmed
from pliant._data.reading import matching_names
from pliant._runtime.limits import MAX_COLUMNS

RULE = r"^[-=+:_`|]{3,}$"  # a line drawn under a header, or a code fence
_BATCH_CELLS = 2**20  # tens of megabytes as text, and enough to keep all threads busy
_LEAST_BATCH_ROWS = 1_000  # each batch has a cost for every column, however few its rows
_NAMES_LISTED = 12  # as many as fit a message of a line or two


@dataclass(frozen=True)
class FileOptions:
    """What the user said about a file."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Table:
    """Inside polars the columns are labelled by position, as it takes some names for patterns."""

    source: str  # the file's name
    rows: pl.LazyFrame
    labels: dict[str, str]  # by name. A column that has no name is not among them
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for the user, on how the file was understood
    has_header: bool = True
    is_sheet: bool = False  # laid out by hand, so it may have empty rows and repeat its header
    separator: str | None = None  # only text has one
    plain_numbers: frozenset[str] = frozenset()  # labels of text that starts as plain numbers
    rows_with_numbers: Callable[[Collection[str]], pl.LazyFrame] | None = None

    @property
    def names(self) -> list[str]:
        return list(self.labels)

    def find(self, name: str) -> str:
        """The column that `name` means, in any letter case."""
        matches = [name] if name in self.labels else matching_names(name, self.labels)
        if len(matches) == 1:
            return matches[0]
        if not self.has_header:
            raise ValueError(
                f"{self.source} has no header row, so it has no column {name!r}. Add one, or name "
                f"a column by its position, from {self.names[0]} to {self.names[-1]}."
            )
        close = matches or get_close_matches(name, self.names)
        listed = ", ".join(map(repr, close or self.names[:_NAMES_LISTED]))
        hint = f"Did you mean {listed}?" if close else f"Its columns include {listed}."
        if len(self.labels) == 1 and self.separator:
            hint += " If they were not split, name the separator with --separator."
        raise ValueError(f"{self.source} has no column {name!r}. {hint}")

    def head(self, rows: int) -> "Table":
        return replace(self, rows=self.rows.head(rows), rows_with_numbers=None)

    def read(self, *, as_typed: Collection[str] = ()) -> dict[str, pl.Series]:
        """All rows. Plain numbers are converted on the way, except in the columns `as_typed`."""
        numbers = self.plain_numbers.difference(self.labels[name] for name in as_typed)
        if numbers and self.rows_with_numbers:
            try:
                return self._columns(self.rows_with_numbers(numbers).collect())
            except pl.exceptions.ComputeError:
                pass  # further down they are not all plain
        return self._columns(self.rows.collect())

    def batches(self) -> Iterator[dict[str, pl.Series]]:
        size = max(_LEAST_BATCH_ROWS, _BATCH_CELLS // len(self.labels))
        batches = map(self._columns, self.rows.collect_batches(chunk_size=size, lazy=True))
        return filter(height_of, batches)

    def _columns(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        for label in set(frame.columns).difference(self.labels.values()):
            if len(strays := trimmed(frame[label]).drop_nulls()):
                raise ValueError(
                    f"{self.source} has cells, such as {strays[0]!r}, in a column with no name. "
                    "Name the column, or quote the cells that hold the separator."
                )
        columns = {name: frame[label] for name, label in self.labels.items()}
        if self.is_sheet and (idle := self._idle_rows(columns)):
            is_kept = pl.repeat(True, frame.height, eager=True).scatter(idle, False)
            return {name: cells.filter(is_kept) for name, cells in columns.items()}
        return columns

    def _idle_rows(self, columns: dict[str, pl.Series]) -> list[int]:
        """The rows that are empty, or drawn as a line, or that repeat the header or the units."""
        idle = None
        # The first column rules out nearly all rows, and one of numbers does so most quickly.
        for name in sorted(columns, key=lambda name: has_text(columns[name])):
            cells = columns[name] if idle is None else columns[name].gather(idle)
            if has_text(cells):
                text, unit = trimmed(cells), self.units.get(name, name)
                heading = [name, f"# {name}", unit, f"({unit})", f"[{unit}]"]
                is_idle = (text.is_in(heading) | text.str.contains(RULE)).fill_null(True)
            else:
                is_idle = cells.is_null()
            idle = is_idle.arg_true() if idle is None else idle.filter(is_idle)
            if not len(idle):
                break
        return [] if idle is None else idle.to_list()


def stored_table(source: str, rows: pl.LazyFrame, names: Sequence[str]) -> Table:
    """A table from a format that stores its columns' names. `rows` is labelled by position."""
    require_width(source, len(names))
    if not names:
        raise ValueError(f"{source} is empty.")
    return Table(source, rows, {name: str(position) for position, name in enumerate(names)})


def by_position(columns: Sequence[pl.Series]) -> pl.LazyFrame:
    return pl.LazyFrame({str(position): cells for position, cells in enumerate(columns)})


def require_width(source: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


def height_of(columns: dict[str, pl.Series]) -> int:
    return len(next(iter(columns.values())))
