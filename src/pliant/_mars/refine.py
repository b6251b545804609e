"""Move the winning knot to the best data value between its two neighbours on the grid.

A hinge between two knots is the mean of their hinges, weighted by nearness, but for the rows that
lie between them. So only those rows are visited, and the result is a small table of candidates
like any other. It is zoomed in on in turn, until it holds every value or the
noise hides any further gain.
"""

from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.basis import NODES_PER_STEP, GrowingFit
from pliant._mars.candidates import (
    FREELY,
    IF_CLEAR,
    NEVER,
    Candidates,
    Cholesky,
    Offers,
    offer_knots,
    open_parent,
)
from pliant._mars.grid import Block, Grid, find_slots
from pliant._mars.knots import distinct
from pliant._mars.sums import OWN_SUMS, UP_TO, add_rows_below, sum_node
from pliant._mars.terms import Terms
from pliant._runtime.jit import kernel
from pliant._runtime.records import Array

_FEW_KNOTS = 72  # of a zoom: two of them reach single rows in a table of 100,000
_MANY_KNOTS = 256
_MANY_ROWS = 500_000  # with more, a second visit to the rows costs more than extra knots do
_ONLY_PAIR = np.ones((1, 1), dtype=bool)
_NUMERIC = np.zeros(1, dtype=bool)


class Knot(NamedTuple):
    """A place in a table of candidates."""

    table: Candidates
    grid: Grid
    parent: int
    run: int  # which of the grid's inputs
    slot: int

    @property
    def value(self) -> float:
        return self.grid.knots[self.slot]

    def own(self, kind: int) -> float:
        return self.table.own[self.parent, kind, self.slot]

    def rank(self, slot: int) -> float:
        """The parent's rows at or below a slot's knot."""
        return self.table.own[self.parent, UP_TO, slot]

    @property
    def slots(self) -> slice:
        return self.grid.slots_of(self.run)

    def forbid_near(self, ranks: list[float], spacing: "Spacing") -> None:
        """Keep the input's knots apart from those that have `ranks` rows below."""
        allowed = self.table.allowed[self.parent, self.slots][:-1]
        for rank in ranks:
            apart = np.abs(self.table.own[self.parent, UP_TO, self.slots][:-1] - rank)
            allowed[(apart < spacing.min_span) & (allowed == FREELY)] = IF_CLEAR
            allowed[apart < spacing.least_min_span] = NEVER


class Spacing(NamedTuple):
    end_span: int
    least_end_span: int
    min_span: int
    least_min_span: int
    taken: list[float]  # the ranks of earlier knots of the same parent and input


def _thin(values: Array, most: int) -> Array:
    if len(values) <= most:
        return values
    return values[np.arange(most) * (len(values) - 1) // (most - 1)]


def _window(block: Block, column: int, low: float, high: float) -> Block:
    rows = ((block.x[column] > low) & (block.x[column] <= high)).nonzero()[0]
    return Block(block.x.take(rows, 1), block.y.take(rows, 1), block.weight[rows], np.empty(0))


def _values(window: Block, column: int, most: int | None) -> Array:
    return _thin(np.unique(window.x[column]), most) if most else window.x[column]


def _window_sums(window: Block, grid: Grid, terms: Terms, node: int, columns: Array) -> list[Array]:
    block = Block(window.x, window.y, window.weight, find_slots(window.x, grid))
    return list(sum_node(block, grid, terms, node, columns, True)[1:])


def _values_between(window: Rows, column: int, knot: Knot, most: int) -> tuple[Array, bool]:
    """About `most` of a window's values, the knot's among them, and whether they are all."""
    found = window.gather(_values, column, None if window.in_memory else most)
    upper_neighbour = knot.grid.knots[knot.slot + 1]
    values = distinct(np.sort(np.concatenate([*found, (knot.value, upper_neighbour)])))
    if len(values) < most:
        return values, True
    return distinct(np.sort(np.append(_thin(values, most), knot.value))), False


def _zoom(
    window: Rows,
    values: Array,
    knot: Knot,
    terms: Terms,
    node: int,
    fit: GrowingFit,
    spacing: Spacing,
) -> tuple[Knot, float] | None:
    """The best of `values` and its gain, unless none beats the neighbours of `knot`."""
    lower_neighbour, greatest = knot.grid.knots[[knot.slot - 1, knot.slots.stop - 1]]
    run = np.concatenate([(0.0, lower_neighbour), values, (greatest,)])
    grid = Grid.of(knot.grid.inputs[knot.run : knot.run + 1], _NUMERIC, [run])
    columns = np.arange(len(terms.parent) + fit.outputs)
    sums, own = window.total(_window_sums, grid, terms, node, columns)
    _add_outside_rows(sums, own, grid, knot, fit.cholesky, fit.size)

    table, offers = Candidates.empty(1, fit.size, fit.outputs, len(grid.knots)), Offers.empty(1, 1)
    open_parent(
        table, grid, fit.cholesky, fit.size, 0, sums, own, spacing.end_span, spacing.least_end_span
    )
    low, high = 1, len(run) - 2  # the slots of the neighbours, which have lost already
    table.allowed[0, low] = table.allowed[0, high] = NEVER
    Knot(table, grid, 0, 0, 0).forbid_near(spacing.taken, spacing)
    offer_knots(table, grid, _ONLY_PAIR, NODES_PER_STEP, 0.0, 0.0, fit.clear_gain, offers)
    slot, gain = int(offers.slot[0, 0]), offers.gain[0, 0]
    return (Knot(table, grid, 0, 0, slot), gain) if gain > 0.0 and low < slot < high else None


def _gain_at_stake(knot: Knot, gain: float) -> float:
    """Off by a share of its shorter side's rows, a knot loses about its square of the gain."""
    rank, rows = knot.rank(knot.slot), knot.rank(knot.slots.stop - 1)
    between_neighbours = knot.rank(knot.slot + 1) - knot.rank(knot.slot - 1)
    half_a_step = between_neighbours / 4
    return gain * (half_a_step / min(rank, rows - rank)) ** 2


def refine(
    blocks: Rows, knot: Knot, terms: Terms, node: int, fit: GrowingFit, spacing: Spacing
) -> Knot:
    """The best knot near `knot`, for the parent `node`."""
    window, column = blocks, knot.grid.inputs[knot.run]
    most = _MANY_KNOTS if fit.rows > _MANY_ROWS else _FEW_KNOTS
    while True:
        low, high = knot.grid.knots[knot.slot - 1], knot.grid.knots[knot.slot + 1]
        window = window.narrow(_window, column, low, high)
        values, complete = _values_between(window, column, knot, most)
        if len(values) <= 2:
            return knot
        better = _zoom(window, values, knot, terms, node, fit, spacing)
        if better is None:
            return knot
        knot, gain = better
        error_of_one_row = (fit.rss - gain) / fit.rows
        if complete or _gain_at_stake(knot, gain) < error_of_one_row:
            return knot


@kernel
def _add_outside_rows(
    sums: Array, own: Array, grid: Grid, knot: Knot, cholesky: Cholesky, size: int
) -> None:
    """Complete a window's sums from the table that it zooms in on."""
    outputs, line = cholesky.projection.shape[1], grid.start[1] - 1
    along, outer_own = knot.table.along[knot.parent], knot.table.own[knot.parent]
    outer = (
        knot.grid.start[knot.run],
        knot.slot - 1,
        knot.slot + 1,
        knot.grid.start[knot.run + 1] - 1,
    )
    low, width = grid.knots[1], grid.knots[line - 1] - grid.knots[1]
    products = np.empty(len(outer))  # of one column with the gap, both neighbours and the line
    for column in range(size + outputs):
        output = column - size
        for anchor in range(len(outer)):
            product = 0.0 if output < 0 else knot.table.residual[knot.parent, output, outer[anchor]]
            for term in range(min(column + 1, size)):
                share = (
                    cholesky.factor[column, term]
                    if output < 0
                    else cholesky.projection[term, output]
                )
                product += share * along[term, outer[anchor]]
            products[anchor] = product
        row = cholesky.nodes[column] if output < 0 else len(sums) - outputs + output
        slope = (products[2] - products[1] - sums[row, line - 1]) / width
        for slot in range(1, line):
            sums[row, slot] += products[1] + slope * (grid.knots[slot] - low)
        sums[row, 0], sums[row, line] = products[0], products[3]
    for slot in range(1, line):
        add_rows_below(own, slot, outer_own, outer[1], grid.knots[slot] - low)
    for kind in range(OWN_SUMS):
        own[kind, 0], own[kind, line] = outer_own[kind, outer[0]], outer_own[kind, outer[3]]
