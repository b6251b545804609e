"""Friedman's cubic smoothing (1991, section 3.7), which makes the slope continuous."""

import numpy as np

from pliant._mars.grid import Grid
from pliant._mars.terms import BELOW, Terms


def round_hinges(terms: Terms, grid: Grid) -> Terms:
    """Round each hinge out to half-way to its input's next knots, or to the ends of its range."""
    reach = np.zeros_like(terms.reach)
    hinges = 1 + np.flatnonzero(terms.kind[1:] <= BELOW)
    for column in np.unique(terms.input[hinges]):
        nodes = hinges[terms.input[hinges] == column]
        ends = grid.knots[[grid.start[column] + 1, grid.start[column + 1] - 1]]
        nodes = nodes[terms.knot[nodes] < ends[1]]  # the far side of a two-valued input is straight
        knots = np.union1d(terms.knot[nodes], ends)
        place, gaps = np.searchsorted(knots, terms.knot[nodes]), np.diff(knots)
        reach[nodes] = np.column_stack([gaps[place - 1], gaps[place]]) / 2
    return terms._replace(reach=reach)
