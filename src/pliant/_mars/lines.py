"""The simplest factor of each input: a line, or an indicator for each level and for gaps."""

from typing import NamedTuple

import numpy as np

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


def all_lines(layout: Layout, *, centred: bool) -> list[Line]:
    """Lines count from the least value, as the forward pass's do, or from the middle."""
    grid, lines = layout.grid, []
    for column in range(len(grid.inputs)):
        knots = grid.knots[grid.slots_of(column)]
        if grid.is_text[column]:
            first = 2 if len(knots) == 3 else 1  # of two levels, one is enough
            for code in range(first, len(knots)):
                lines.append(Line(column, FactorKind.INSIDE, members=np.arange(len(knots)) == code))
            continue
        if np.isnan(layout.domain.fill[column]):
            lines.append(Line(column, FactorKind.MISSING))
        if len(knots) > 2:
            is_flag = layout.plan.features[column].kind in ("above", "equal")
            origin = (knots[1] + knots[-1]) / 2 if centred and not is_flag else knots[1]
            lines.append(Line(column, FactorKind.LINE, origin))
    return lines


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
