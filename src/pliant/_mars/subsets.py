"""The best subset of a text input's levels: order them by mean residual, then scan."""

import math

import numpy as np

from pliant._mars.candidates import INDEPENDENT, TIE, Candidates, Offers
from pliant._mars.grid import Grid
from pliant._mars.sums import MASS, UP_TO
from pliant._runtime.jit import kernel
from pliant._runtime.records import Array

# Of the fewest rows that a subset may have. Less would let two subsets single out a row or two.
_NEW_SHARE = 0.25


@kernel
def search_cost(levels: int, chosen: int) -> float:
    """The parameters, beyond one term's, that picking `chosen` of `levels` levels uses up."""
    log_ways = math.lgamma(levels + 1) - math.lgamma(chosen + 1) - math.lgamma(levels - chosen + 1)
    # It cannot cost more than a parameter for every other level would.
    return max(0.0, min(log_ways - 1.0, (levels - 2) / 2))


@kernel
def best_subset(
    table: Candidates, parent: int, first: int, stop: int, size: int, least: int, noise: float
) -> tuple[float, float, Array, int]:
    """Score, gain, the slots of the parent's levels in order, and how many of them to take.

    Both sides keep `least` rows. Each parameter of the search is charged 2 × `noise`.
    """
    mass, rows, residual = table.own[parent, MASS], table.own[parent, UP_TO], table.residual[parent]
    present = first + np.flatnonzero(mass[first:stop] > 0.0)
    all_rows = rows[first:stop].sum()
    best_score, best_gain, best_order, best_count = -np.inf, 0.0, present, 0
    for guide in range(len(residual)):
        means = np.empty(len(present))
        for level in range(len(present)):
            means[level] = residual[guide, present[level]] / mass[present[level]]
        order = present[np.argsort(means)]
        along, moments = np.zeros(size), np.zeros(len(residual))
        length = taken = 0.0
        for count in range(1, len(order)):
            slot = order[count - 1]
            length, taken = length + mass[slot], taken + rows[slot]
            free, gain = length, 0.0
            for term in range(size):
                along[term] += table.along[parent, term, slot]
                free -= along[term] ** 2
            for output in range(len(residual)):
                moments[output] += residual[output, slot]
                gain += moments[output] ** 2 / free
            new_rows = taken * free / length  # how many of its rows the model does not span
            new = free > INDEPENDENT * length and new_rows >= _NEW_SHARE * least
            if min(taken, all_rows - taken) < least or not new:
                continue
            if gain > best_score:
                score = gain - 2.0 * noise * search_cost(len(order), count)
                if score > best_score + TIE * gain:
                    best_score, best_gain, best_order, best_count = score, gain, order, count
    return best_score, best_gain, best_order, best_count


@kernel
def offer_subsets(
    table: Candidates,
    grid: Grid,
    usable: Array,
    size: int,
    least: Array,
    noise: float,
    charge: float,
    offers: Offers,
) -> None:
    """Fill `offers` for the `usable` (parent, input) pairs whose input is text."""
    for parent in range(len(usable)):
        for j in range(len(grid.inputs)):
            if grid.is_text[j] and usable[parent, j]:
                first, stop = grid.start[j], grid.start[j + 1]
                score, gain, _, _ = best_subset(
                    table, parent, first, stop, size, least[parent], noise
                )
                offers.score[parent, j], offers.gain[parent, j] = score - charge, gain
