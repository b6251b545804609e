"""Friedman's cubic smoothing (1991, section 3.7), which makes the slope continuous."""

import numpy as np

from pliant._mars.grid import Grid
from pliant._mars.terms import HINGES, Terms


def round_hinges(terms: Terms, grid: Grid) -> Terms:
    """Round each hinge out to half-way to its input's next knots, or to the ends of its range."""
    reach = np.zeros_like(terms.reach)
    hinges = np.flatnonzero(terms.has_kind(HINGES))
    for column in np.unique(terms.input[hinges]):
        nodes = hinges[terms.input[hinges] == column]
        _gap, least, *_, greatest = grid.knots[grid.slots_of(column)]
        nodes = nodes[
            terms.knot[nodes] < greatest
        ]  # the far side of a two-valued input is straight
        knots = np.union1d(terms.knot[nodes], [least, greatest])
        place, widths = np.searchsorted(knots, terms.knot[nodes]), np.diff(knots)
        reach[nodes] = np.column_stack([widths[place - 1], widths[place]]) / 2
    return terms._replace(reach=reach)
