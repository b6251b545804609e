"""Text whose cells are parted by spaces: either one word to a cell, or lined up in columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from pliant._tables.header import TOP_ROWS, is_empty, is_value

_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"(?!\S)|([^ \t\n]+)')  # R quotes its text

Span = tuple[int, int]


def words_of(line: str) -> list[str]:
    return [quoted.replace('\\"', '"') or bare for quoted, bare in _WORD.findall(line)]


def spaced_rows(
    source: str, lines: Callable[[], Iterable[str]], header: int
) -> Iterator[list[str]]:
    """The rows from line number `header` on. `lines` starts the file afresh at each call."""

    def table_lines() -> Iterator[str]:
        for number, line in enumerate(islice(lines(), header, None)):
            line = line.rstrip().expandtabs()
            if number == 0:
                yield re.sub(r"^( *)#", r"\1 ", line)  # a header may be written as a comment
            elif not (line.lstrip().startswith("# ") or is_empty(line.split())):
                yield line

    counts = (len(words_of(line)) for line in table_lines())
    names, others = next(counts), set(counts)
    if others <= {names}:
        return map(words_of, table_lines())
    is_quoted = '"' in next(table_lines())  # then no cell has a bare space
    spans = [] if is_quoted else _column_spans(table_lines)
    if others == {names + 1} and len(spans) < names:  # R's row names
        return map(words_of, table_lines())
    if spans:
        return ([line[start:end].strip() for start, end in spans] for line in table_lines())
    odd = next(line for line in table_lines() if len(words_of(line)) != names)
    raise ValueError(
        f"{source} has {names} names in its header, but the row {odd.strip()!r} has "
        f"{len(words_of(odd))} cells, and the columns are not lined up. Write its gaps as NA, "
        "and quote the cells that hold spaces."
    )


def _column_spans(lines: Callable[[], Iterator[str]]) -> list[Span]:
    """Where each column starts and ends in a line; nothing if the columns are not lined up."""
    inked = np.zeros(max(map(len, lines())) + 2, dtype=bool)  # with a blank at either end
    for line in lines():
        inked[1 : len(line) + 1] |= np.frombuffer(line.encode("utf-32-le"), "<u4") != ord(" ")
    edges = np.flatnonzero(np.diff(inked)).tolist()
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    header, *body = islice(lines(), TOP_ROWS)
    # A space can line up by chance, as in "very hard". That leaves a part with no name or no data.
    position = 0
    while position < len(spans) > 1:
        cells = _cells(body, spans[position])
        is_row_label = position == 0 and len(set(cells)) == len(body) and _is_index(cells)
        if cells and (_cells([header], spans[position]) or is_row_label):
            position += 1
            continue
        position = min(position, _owner(spans, position, body if cells else [header]))
        spans[position : position + 2] = [(spans[position][0], spans[position + 1][1])]
    run_together = any(_are_numbers(cell) for span in spans for cell in _cells(body, span))
    return [] if run_together or len(spans) < 2 else spans


def _cells(lines: list[str], span: Span) -> list[str]:
    return [cell for line in lines if (cell := line[slice(*span)].strip())]


def _is_index(cells: list[str]) -> bool:
    """Row labels are numbers or names. A date would be the first half of a date and time."""
    return not any(re.fullmatch(r"\d+([-/.])\d+\1\d+", cell) for cell in cells)


def _owner(spans: list[Span], position: int, lines: list[str]) -> int:
    """Which neighbour a part belongs to: one that is not a number, and then the nearer."""
    lines = [line for line in lines if line[slice(*spans[position])].strip()]

    def unlikeness(neighbour: int) -> tuple[bool, int]:
        left, right = sorted([spans[position], spans[neighbour]])
        widths = (
            len(line[left[0] : right[1]].strip())
            - len(line[slice(*left)].strip() + line[slice(*right)].strip())
            for line in lines
        )
        cells = _cells(lines, spans[neighbour])
        return not cells or all(map(_is_number, cells)), max(widths, default=0)

    neighbours = [other for other in (position + 1, position - 1) if 0 <= other < len(spans)]
    return min(neighbours, key=unlikeness)


def _is_number(cell: str) -> bool:
    return is_value(cell) and not re.search(r"\d[-:/]\d", cell)


def _are_numbers(cell: str) -> bool:
    """Whether a cell is really two: a number stands beside another word."""
    return any(_is_number(a) and _is_number(b) for a, b in pairwise(cell.split()))
