"""Splitting lines into cells, where a quotation mark may also mean inches, or "ditto".

Fast readers take every mark as opening or closing a cell, and so swallow the rows between two
stray ones. Here a mark opens a cell only if it stands first, and a matching one ends the cell.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pliant._tables.header import is_value

_LONGEST_CELL = 2**17  # characters; four times what a spreadsheet holds
_INSIDE = r'[^"]*(?:(?:""|(?<=\\)")[^"]*)*'  # a mark within a cell is doubled, or R's \"


def strict_line(separator: str) -> str:
    """A pattern, for polars, of the lines that every reader splits alike."""
    between = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:(?:[^"{between}]|"")(?:[^"]|"")*)?"|[^"{between}]*)'
    return rf"^\x{{feff}}?{cell}(?:{between}{cell})*$"


class _Split(NamedTuple):
    cells: list[str]
    is_open: bool  # a cell opens a quotation that the text does not close
    is_one_row: bool  # every line break is inside a quotation


class Splitter:
    """Splits the lines of a table that has `width` columns."""

    def __init__(self, separator: str, width: int) -> None:
        self.separator, self.width = separator, width
        between = re.escape(separator)
        self._quoted = re.compile(rf' *"({_INSIDE})" *(?={between}|\Z)')
        self._unclosed = re.compile(rf' *"{_INSIDE}\Z')

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        source = (line.removesuffix("\n") for line in lines)
        ahead: deque[str] = deque()  # lines that were looked at, and start rows of their own
        while (line := ahead.popleft() if ahead else next(source, None)) is not None:
            if '"' not in line:
                yield line.split(self.separator)
                continue
            cells, is_open, _ = self._split(line)
            if is_open:
                cells = self._continued(line, ahead, source) or cells
            elif len(cells) != self.width and self._has_dittos(line):
                cells = line.split(self.separator)
            yield cells

    def _split(self, text: str) -> _Split:
        cells, start, is_open, is_one_row = [], 0, False, True
        while start <= len(text):
            if quoted := self._quoted.match(text, start):
                cells.append(re.sub(r'""|\\"(?!")', '"', quoted[1]))
                end = quoted.end()
            else:
                is_open = is_open or bool(self._unclosed.match(text, start))
                end = text.find(self.separator, start)
                end = len(text) if end < 0 else end
                cells.append(text[start:end])
                is_one_row = is_one_row and "\n" not in cells[-1]
            start = end + 1
        return _Split(cells, is_open, is_one_row)

    def _has_dittos(self, line: str) -> bool:
        """Whether a line is a whole row once its lone marks are taken as cells."""
        cells = line.split(self.separator)
        return len(cells) == self.width and '"' in map(str.strip, cells)

    def _continued(self, line: str, ahead: deque[str], source: Iterator[str]) -> list[str] | None:
        """The row that `line` starts, if its quotation is really closed on a later line."""
        text, taken = line, 0
        while len(text) < len(line) + _LONGEST_CELL:
            if taken == len(ahead):
                if (following := next(source, None)) is None:
                    return None
                ahead.append(following)
            following = ahead[taken]
            if self._are_two_rows(line, following):
                return None
            text, taken = f"{text}\n{following}", taken + 1
            if '"' in following:
                cells, is_open, is_one_row = self._split(text)
                if is_open:
                    continue
                if not is_one_row:
                    return None  # the mark that turned up does not end a cell
                for _ in range(taken):
                    ahead.popleft()
                return cells
        return None

    def _are_two_rows(self, line: str, following: str) -> bool:
        """Whether both lines are whole rows as they stand, so that the mark is only a mark."""
        first, second = self._split(line).cells, self._split(following).cells
        if not len(first) == len(second) == self.width:
            return False
        pairs = zip(first, second, strict=True)
        return '"' in map(str.strip, first) or any(is_value(a) and is_value(b) for a, b in pairs)
