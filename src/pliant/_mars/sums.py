"""The forward pass's one visit to the rows.

Each slot of the grid stands for a function c of its input: h(knot - x) for a knot, and an
indicator for a level or a gap. For one node u, the visit sums weight × u × v × c for other nodes v.
That is the product of u with the candidate v × c, and also of v with the candidate u × c, so one
visit brings u into the model and starts it off as a parent. All sums add up over blocks of rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pliant._mars.evaluation import evaluate
from pliant._mars.grid import Block, Grid
from pliant._mars.terms import Terms, apply_factor
from pliant._runtime.jit import helper, kernel, signed, unsigned
from pliant._runtime.lanes import WIDTH, aligned_zeros, load, padded, spread, store, total
from pliant._runtime.records import Array

# A parent's sums with itself, per slot.
MASS = 0  # of weight × u² over the rows at or below the knot
FIRST = 1  # of weight × u² × c
SQUARE = 2  # of weight × u² × c²
UP_TO = 3  # rows where u is not zero, at or below the knot
UNDER = 4  # those strictly below it
OWN_SUMS = 5

_STRIDE = 256  # rows tested for being active at a time, within the first-level cache
_BATCH = 776  # most active rows summed at a time; not a power of two, which collides in the cache
_STRIP = 5  # inputs binned together: their updates overlap, and their bins fit the same cache
_LANE = np.eye(WIDTH)


class NodeSums(NamedTuple):
    """The *columns* are all the nodes and then the outputs. The *partners* are some of them."""

    products: Array  # of the node with every column
    by_slot: Array  # (partners, slots)
    own: Array  # (OWN_SUMS, slots), if the node is to be a parent


def sum_nodes(
    block: Block, grid: Grid, terms: Terms, nodes: Sequence[int], partners: Array, as_parents: bool
) -> list[tuple[Array, Array, Array]]:
    return [sum_node(block, grid, terms, node, partners, as_parents) for node in nodes]


@kernel
def sum_node(
    block: Block, grid: Grid, terms: Terms, node: int, partners: Array, as_parent: bool
) -> tuple[Array, Array, Array]:
    """The fields of `NodeSums`, with `node` as u and each of the `partners` as v."""
    x, y, weight, slots = block
    nodes, width = len(terms.parent), len(grid.knots)
    groups = padded(len(partners)) // WIDTH
    products = np.zeros(nodes + len(y))
    bins = aligned_zeros(groups * width * 2 * WIDTH)
    own_bins = aligned_zeros(width * WIDTH if as_parent else 0)

    size = min(_BATCH, padded(len(weight)))
    active = np.empty(size + 1, dtype=np.uint32)
    local = np.empty((len(x), size))
    columns = np.zeros((len(products), size))
    weighted, squares = np.empty(size), np.empty(size)
    slot_of, depth = np.empty((_STRIP, size), dtype=np.int64), np.empty((_STRIP, size))
    needed = np.zeros(len(x), dtype=np.bool_)
    for other in range(1, nodes):
        needed[terms.input[other]] = True
    by_row = aligned_zeros(groups * size * WIDTH)

    position = signed(0)
    while position < len(weight):
        count, position = _find_active(terms, node, x, position, active)
        for j in range(len(x)):
            for i in range(count if needed[j] else 0):
                local[j, i] = x[j, active[i]]
        evaluate(terms, nodes, local, signed(0), count, columns)
        for i in range(count):
            for output in range(len(y)):
                columns[nodes + output, i] = y[output, active[i]]
            weighted[i] = weight[active[i]] * columns[node, i]
            squares[i] = weighted[i] * columns[node, i]
        for i in range(count, padded(count)):
            weighted[i] = 0.0
        for column in range(len(products)):
            product = spread(0.0)
            for i in range(0, count, WIDTH):
                product += load(weighted, i) * load(columns, column * size + i)
            products[column] += total(product)

        # Eight partners of a row side by side, so that one vector addition bins them all.
        for place in range(len(partners)):
            at = unsigned(place // WIDTH * size * WIDTH + place % WIDTH)
            partner = columns[partners[place]]
            for i in range(count):
                by_row[at + unsigned(i * WIDTH)] = weighted[i] * partner[i]
        for strip in range(0, len(grid.inputs), _STRIP):
            inputs = min(_STRIP, len(grid.inputs) - strip)
            for j in range(inputs):
                first, column = unsigned(grid.start[strip + j]), grid.inputs[strip + j]
                for i in range(count):
                    slot = first + slots[strip + j, active[i]]
                    below = grid.knots[slot] - x[unsigned(column), active[i]]
                    slot_of[j, i], depth[j, i] = slot, below if below > 0.0 else 0.0
            for group in range(groups):
                _bin(
                    by_row[group * size * WIDTH :],
                    slot_of,
                    depth,
                    count,
                    inputs,
                    bins[group * width * 2 * WIDTH :],
                )
            if as_parent:
                _bin_own(squares, slot_of, depth, count, inputs, own_bins)
    return products, _cumulate(bins, grid, len(partners)), _cumulate_own(own_bins, grid)


@helper
def _find_active(
    terms: Terms, node: int, x: Array, position: int, active: Array
) -> tuple[int, int]:
    """Fill `active` with the next rows where the node is not zero. Returns count and position."""
    count, rows = 0, x.shape[1]
    values, spare = np.empty(_STRIDE), np.empty(_STRIDE)
    while position < rows and count + min(_STRIDE, rows - position) < len(active):
        stop = min(position + _STRIDE, rows)
        for i in range(_STRIDE):
            values[i] = 1.0
        above = node
        while above:
            apply_factor(terms, above, x[terms.input[above]][position:stop], values, spare)
            values, spare, above = spare, values, terms.parent[above]
        for i in range(stop - position):
            active[unsigned(count)] = position + i
            count += values[i] != 0.0
        position = stop
    return count, position


@helper
def _bin(by_row: Array, slot_of: Array, depth: Array, count: int, inputs: int, bins: Array) -> None:
    for i in range(count):
        row = load(by_row, i * WIDTH)
        for j in range(_STRIP):  # a constant count unrolls, and the inputs' updates then overlap
            if j < inputs:
                at, scaled = slot_of[j, i] * 2 * WIDTH, row * depth[j, i]
                store(bins, at, load(bins, at) + row)
                store(bins, at + WIDTH, load(bins, at + WIDTH) + scaled)


@helper
def _bin_own(
    squares: Array, slot_of: Array, depth: Array, count: int, inputs: int, bins: Array
) -> None:
    mass, first = load(_LANE, MASS * WIDTH), load(_LANE, FIRST * WIDTH)
    square = load(_LANE, SQUARE * WIDTH)
    up_to, under = load(_LANE, UP_TO * WIDTH), load(_LANE, UNDER * WIDTH)
    for i in range(count):
        weight = squares[i]
        for j in range(_STRIP):
            if j < inputs:
                at, below = slot_of[j, i] * WIDTH, depth[j, i]
                counts = up_to + under * np.float64(below > 0.0)
                moments = counts + weight * (mass + below * (first + below * square))
                store(bins, at, load(bins, at) + moments)


@helper
def _cumulate(bins: Array, grid: Grid, partners: int) -> Array:
    """From moments about each bin's own knot to hinge sums. Nothing is subtracted or cancels."""
    width = len(grid.knots)
    sums = np.zeros((partners, width))
    for place in range(partners):
        at = unsigned(place // WIDTH * width * 2 * WIDTH + place % WIDTH)
        for j in range(len(grid.inputs)):
            first, stop = unsigned(grid.start[j]), unsigned(grid.start[j + 1])
            first_knot = stop if grid.is_text[j] else first + unsigned(1)
            for slot in range(first, first_knot):
                sums[place, slot] = bins[at + slot * unsigned(2 * WIDTH)]
            mass = hinge = previous = 0.0
            for slot in range(first_knot, stop):
                moments, knot = at + slot * unsigned(2 * WIDTH), grid.knots[slot]
                hinge += (knot - previous) * mass + bins[moments + unsigned(WIDTH)]
                mass += bins[moments]
                sums[place, slot], previous = hinge, knot
    return sums


@helper
def _cumulate_own(bins: Array, grid: Grid) -> Array:
    own = np.zeros((OWN_SUMS, len(bins) // WIDTH))
    if not len(bins):
        return own
    for j in range(len(grid.inputs)):
        for slot in range(grid.start[j], grid.start[j + 1]):
            for kind in range(OWN_SUMS):
                own[kind, slot] = bins[slot * WIDTH + kind]
            if grid.is_text[j] or slot == grid.start[j]:
                own[FIRST, slot] = own[SQUARE, slot] = own[MASS, slot]
            elif slot > grid.start[j] + 1:
                add_rows_below(own, slot, own, slot - 1, grid.knots[slot] - grid.knots[slot - 1])
    return own


@helper
def add_rows_below(own: Array, slot: int, lower: Array, lower_slot: int, distance: float) -> None:
    """Add to a slot's own sums those of the rows up to a knot that lies `distance` lower."""
    mass, first = lower[MASS, lower_slot], lower[FIRST, lower_slot]
    own[SQUARE, slot] += lower[SQUARE, lower_slot] + distance * (2.0 * first + distance * mass)
    own[FIRST, slot] += first + distance * mass
    own[MASS, slot] += mass
    own[UP_TO, slot] += lower[UP_TO, lower_slot]
    own[UNDER, slot] += lower[UP_TO, lower_slot]
