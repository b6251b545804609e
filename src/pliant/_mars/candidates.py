"""What is known of every candidate, parent × slot, kept current without visiting the rows.

The model's terms span an orthonormal basis q, through the Cholesky factor of their Gram matrix.
A candidate's gain needs only its part outside their span, and a new term changes that part by
one rank-one correction. A mirrored pair of hinges spans the same space as one hinge and the line,
which is the hinge at the greatest knot.
"""

from typing import NamedTuple

import numpy as np

from pliant._mars.grid import Grid
from pliant._mars.sums import FIRST, OWN_SUMS, SQUARE, UNDER, UP_TO
from pliant._runtime.jit import helper, kernel, unsigned
from pliant._runtime.lanes import WIDTH, at_most, greatest, load, maximum, spread, store
from pliant._runtime.records import Array

# The least share of a term's squared length that must lie outside the model. The updates lose
# some six digits, so less than this may be only rounding.
INDEPENDENT = 1e-9
_TOGETHER = 8  # rows read side by side, which hides the wait for memory
TIE = 1e-7  # gains this close may differ by the order of the rows, so the earlier one wins
NEVER, IF_CLEAR, FREELY = 0, 1, 2
_PLACES = np.arange(WIDTH, dtype=np.float64)
_TINY = 1e-300  # stands in for a length of zero
_FEW_VALUES = 3  # spans guard a choice among many knots, and such an input offers none


class Candidates(NamedTuple):
    """All arrays have parents first and slots last."""

    along: Array  # products with each q
    residual: Array  # products with each output's residual
    own: Array  # the parent's own sums
    free: Array  # squared length outside the model
    with_gap: Array  # product there with the gap indicator of the same input
    with_line: Array  # and with its line
    allowed: Array  # what the spans say of this knot: NEVER, IF_CLEAR or FREELY

    @classmethod
    def empty(cls, parents: int, terms: int, outputs: int, slots: int) -> "Candidates":
        return cls(
            np.empty((parents, terms, slots)),
            np.empty((parents, outputs, slots)),
            np.empty((parents, OWN_SUMS, slots)),
            np.empty((parents, slots)),
            np.empty((parents, slots)),
            np.empty((parents, slots)),
            np.empty((parents, slots)),
        )


class Cholesky(NamedTuple):
    """The least-squares state of the model so far."""

    factor: Array  # (terms, terms), the lower Cholesky factor of the Gram matrix
    projection: Array  # (terms, outputs), the products of each q with the outputs
    nodes: Array  # (terms,), the node of each term


class Offers(NamedTuple):
    """The best step for each (parent, input)."""

    score: Array  # the gain, less a charge for the terms that it takes
    gain: Array  # the fall in RSS
    slot: Array
    adds_gap: Array  # whether the step must add the gap indicator
    adds_line: Array  # whether the line is still outside the model

    @classmethod
    def empty(cls, parents: int, inputs: int) -> "Offers":
        dtypes = np.float64, np.float64, np.int64, np.bool_, np.bool_
        return cls._make(np.empty((parents, inputs), dtype) for dtype in dtypes)


@kernel
def extend(cholesky: Cholesky, size: int, node: int, products: Array) -> bool:
    """Make `node` term number `size`, given its `products`, unless the model already spans it."""
    factor, projection, nodes = cholesky
    row, outputs = factor[size], projection.shape[1]
    free = products[node]
    for term in range(size):
        product = products[nodes[term]]
        for earlier in range(term):
            product -= factor[term, earlier] * row[earlier]
        row[term] = product / factor[term, term]
        free -= row[term] ** 2
    if not free > INDEPENDENT * products[node]:
        return False
    row[size], nodes[size] = np.sqrt(free), node
    for output in range(outputs):
        product = products[len(products) - outputs + output]
        for term in range(size):
            product -= row[term] * projection[term, output]
        projection[size, output] = product / row[size]
    return True


@helper
def _absorb(
    table: Candidates, grid: Grid, cholesky: Cholesky, parent: int, term: int, raw: Array
) -> None:
    """Correct one parent's candidates for one term, given their products `raw` with it."""
    earlier_rows, along = table.along[parent], table.along[parent, term]
    width = len(along)
    for slot in range(0, width, WIDTH):
        store(along, slot, load(raw, slot))
    for first in range(0, term, _TOGETHER):
        shares = cholesky.factor[term][first:term]
        for slot in range(0, width, WIDTH):
            product = load(along, slot)
            for i in range(_TOGETHER):
                if i < len(shares):
                    product -= shares[i] * load(earlier_rows, (first + i) * width + slot)
            store(along, slot, product)
    free, inverse = table.free[parent], 1.0 / cholesky.factor[term, term]
    for slot in range(0, width, WIDTH):
        product = load(along, slot) * inverse
        store(along, slot, product)
        store(free, slot, load(free, slot) - product * product)
    for output in range(cholesky.projection.shape[1]):
        residual, explained = table.residual[parent, output], cholesky.projection[term, output]
        for slot in range(0, width, WIDTH):
            store(residual, slot, load(residual, slot) - explained * load(along, slot))
    with_gap, with_line = table.with_gap[parent], table.with_line[parent]
    for j in range(len(grid.inputs)):
        first, stop = grid.start[j], grid.start[j + 1]
        gap, line = along[first], along[stop - 1]
        for slot in range(unsigned(first), unsigned(stop)):
            with_gap[slot] -= gap * along[slot]
            with_line[slot] -= line * along[slot]


@kernel
def absorb_term(
    table: Candidates,
    grid: Grid,
    cholesky: Cholesky,
    term: int,
    sums: Array,
    partners: Array,
    first: int,
) -> None:
    """Correct parents `first` onwards for a new term. `partners` gives each one's row of `sums`."""
    for index in range(len(partners)):
        _absorb(table, grid, cholesky, first + index, term, sums[partners[index]])


@helper
def _verdict(rows: float, span: int, least_span: int) -> int:
    if rows >= span:
        return FREELY
    return IF_CLEAR if rows >= least_span else NEVER


@kernel
def open_parent(
    table: Candidates,
    grid: Grid,
    cholesky: Cholesky,
    size: int,
    parent: int,
    sums: Array,
    own: Array,
    end_span: int,
    least_span: int,
) -> None:
    """Start a parent's candidates from its `sums` with every node and output."""
    outputs, width = table.residual.shape[1], own.shape[1]
    for slot in range(width):
        for kind in range(OWN_SUMS):
            table.own[parent, kind, slot] = own[kind, slot]
        for output in range(outputs):
            table.residual[parent, output, slot] = sums[len(sums) - outputs + output, slot]
        table.free[parent, slot] = own[SQUARE, slot]
        table.with_gap[parent, slot] = table.with_line[parent, slot] = 0.0
        table.allowed[parent, slot] = NEVER
    for j in range(len(grid.inputs)):
        line = grid.start[j + 1] - 1
        span = least_span if line - grid.start[j] <= _FEW_VALUES else end_span
        for slot in range(grid.start[j], line + 1):
            distance = grid.knots[line] - grid.knots[slot]
            table.with_line[parent, slot] = own[SQUARE, slot] + distance * own[FIRST, slot]
            above = own[UP_TO, line] - own[UP_TO, slot]
            table.allowed[parent, slot] = _verdict(min(own[UNDER, slot], above), span, least_span)
        # A line in an interaction must not rest on a few rows that differ from all the others.
        above = own[UP_TO, line] - own[UP_TO, grid.start[j] + 1]
        rows = 2 * min(own[UNDER, line], above)
        table.allowed[parent, line] = _verdict(rows, span, least_span) if parent else FREELY
    for term in range(size):
        _absorb(table, grid, cholesky, parent, term, sums[cholesky.nodes[term]])


@kernel
def offer_knots(
    table: Candidates,
    grid: Grid,
    usable: Array,
    room: int,
    charge: float,
    tie: float,
    clear_gain: float,
    offers: Offers,
) -> None:
    """Fill `offers` for the `usable` (parent, input) pairs whose input is numeric.

    A step may add at most `room` terms, and pays `charge` for each. Of knots whose gains are within
    a share `tie` of each other, the first wins. A step that the spans allow only if it is clear
    must gain more than `clear_gain`.
    """
    _, outputs, width = table.residual.shape
    gap_coef, line_coef, gains = np.empty(outputs), np.empty(outputs), np.zeros(width + WIDTH)
    for parent in range(len(usable)):
        free, square = table.free[parent], table.own[parent, SQUARE]
        with_gap, residual = table.with_gap[parent], table.residual[parent]
        allowed = table.allowed[parent]
        for j in range(len(grid.inputs)):
            offers.score[parent, j], offers.gain[parent, j] = -np.inf, 0.0
            if grid.is_text[j] or not usable[parent, j]:
                continue
            # Take out the gap indicator and then the line; what is left belongs to the hinge.
            gap, line = grid.start[j], grid.start[j + 1] - 1
            adds_gap = free[gap] > INDEPENDENT * square[gap]
            per_gap = 1.0 / free[gap] if adds_gap else 0.0
            line_on_gap = with_gap[line] * per_gap
            line_free = free[line] - with_gap[line] * line_on_gap
            adds_line = line_free > INDEPENDENT * square[line]
            per_line = 1.0 / line_free if adds_line else 0.0
            gap_gain = line_gain = 0.0
            for output in range(outputs):
                line_residual = residual[output, line] - line_on_gap * residual[output, gap]
                gap_coef[output] = residual[output, gap] * per_gap
                line_coef[output] = line_residual * per_line
                gap_gain += residual[output, gap] * gap_coef[output]
                line_gain += line_residual * line_coef[output]

            most = spread(0.0)
            for slot in range(gap + 1, line, WIDTH):
                at = parent * width + slot
                on_gap = load(table.with_gap, at)
                on_line = load(table.with_line, at) - on_gap * line_on_gap
                left = (
                    load(table.free, at) - on_gap * on_gap * per_gap - on_line * on_line * per_line
                )
                squares = spread(0.0)  # of the hinges' products with the residuals
                for output in range(outputs):
                    product = load(table.residual, (parent * outputs + output) * width + slot)
                    product -= on_gap * gap_coef[output] + on_line * line_coef[output]
                    squares += product * product
                least = INDEPENDENT * load(table.own, (parent * OWN_SUMS + SQUARE) * width + slot)
                hinge = squares * (1.0 - at_most(left, least)) / maximum(left, _TINY)
                needed = at_most(hinge, clear_gain) + IF_CLEAR
                hinge *= at_most(needed, load(table.allowed, at))
                hinge *= at_most(load(_PLACES, 0), line - 1 - slot)  # the rest are another input's
                store(gains, slot - gap, hinge)
                most = maximum(hinge, most)
            knot, knot_gain = gap + 1, greatest(most)
            while gains[unsigned(knot - gap)] * (1.0 + tie) < knot_gain:
                knot += 1

            # The step may end at the gap indicator, at the line or at the hinge.
            gain, terms = 0.0, 0
            for possible, ending, step_gain in (
                (adds_gap, gap, gap_gain),
                (adds_line, line, line_gain),
                (knot_gain > 0.0, knot, knot_gain),
            ):
                gain, terms = gain + step_gain, terms + possible
                needed = IF_CLEAR if step_gain > clear_gain else FREELY
                possible &= (terms <= room) & ((allowed[ending] >= needed) | (ending == gap))
                if possible and gain - charge * terms > offers.score[parent, j]:
                    offers.score[parent, j], offers.gain[parent, j] = gain - charge * terms, gain
                    offers.slot[parent, j] = ending
            offers.adds_gap[parent, j], offers.adds_line[parent, j] = adds_gap, adds_line
