"""The simplest factor of each input: a line, or an indicator for each level and for gaps."""

from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.basis import GrowingTree, NewFactor
from pliant._mars.grid import Block
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design
from pliant._mars.terms import FactorKind
from pliant._runtime.records import Array


class Line(NamedTuple):
    column: int
    kind: FactorKind
    knot: float = 0.0
    members: Array | None = None


def _indicators(column: int, codes: Array, count: int) -> list[Line]:
    needed = codes[1:] if len(codes) <= 2 else codes  # of two levels, one is enough
    return [Line(column, FactorKind.INSIDE, members=np.arange(count) == code) for code in needed]


def _lines_of(column: int, layout: Layout, *, centred: bool) -> list[Line]:
    """Lines count from the least value, as the forward pass's do, or from the middle."""
    knots = layout.grid.knots[layout.grid.slots_of(column)]
    if layout.grid.is_text[column]:
        return _indicators(column, np.arange(1, len(knots)), len(knots))
    lines = [Line(column, FactorKind.MISSING)] if np.isnan(layout.domain.fill[column]) else []
    if len(knots) > 2:
        is_flag = layout.plan.features[column].kind in ("above", "equal")
        origin = (knots[1] + knots[-1]) / 2 if centred and not is_flag else knots[1]
        lines.append(Line(column, FactorKind.LINE, origin))
    return lines


def all_lines(layout: Layout, *, centred: bool) -> list[Line]:
    columns = range(len(layout.grid.inputs))
    return [line for column in columns for line in _lines_of(column, layout, centred=centred)]


def _level_rows(block: Block, counts: dict[int, int]) -> list[Array]:
    return [np.bincount(block.x[j].astype(np.int64), minlength=n) for j, n in counts.items()]


def some_lines(layout: Layout, blocks: Rows, most: int) -> list[Line]:
    """Those of the numbers, and of the levels that occur in as many text inputs as there is room
    for. If the numbers alone are too many, there are none."""
    is_text, slots = layout.grid.is_text, np.diff(layout.grid.start).tolist()
    lines = {j: _lines_of(j, layout, centred=False) for j in np.flatnonzero(~is_text).tolist()}
    room = most - sum(map(len, lines.values()))
    if room < 0:
        return []
    counts = {j: slots[j] for j in np.flatnonzero(is_text).tolist()}
    codes = map(np.flatnonzero, blocks.total(_level_rows, counts) if counts else [])
    for column, own in sorted(zip(counts, codes, strict=True), key=lambda pair: len(pair[1])):
        if len(own) <= room:
            lines[column] = _indicators(column, own, counts[column])
            room -= len(lines[column])
    return [line for column in sorted(lines) for line in lines[column]]


def design_of(lines: list[Line]) -> Design:
    """With the constant first."""
    tree = GrowingTree(len(lines))
    for line in lines:
        subset = 0 if line.members is None else tree.add_subset(line.members)
        tree.add(0, line.column, [NewFactor(line.kind, line.knot, subset)])
    return Design(tree.terms, np.arange(tree.count))


def single_factors(layout: Layout, block: Block) -> tuple[list[Line], Array]:
    """The centred lines that vary and are no copies of others, and their values (lines, rows)."""
    lines = all_lines(layout, centred=True)
    values = design_of(lines).values(block)[1:]
    firsts: dict[bytes, int] = {}
    for place, row in enumerate(values):
        if np.ptp(row):
            firsts.setdefault(row.tobytes(), place)
    places = list(firsts.values())
    return [lines[place] for place in places], values[places]
