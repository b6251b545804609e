"""Between the levels of a design, a local model is interpolated from its answers at them.

A learned distance often holds one level far from the next. Asked between them, the model itself
would answer for the nearer level alone, and so move in steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pliant._data.traits import levels_of
from pliant._runtime.records import Array

_NUDGE = 1e-4  # of the least gap. The interpolant is straight, so any short step gives its slope


@dataclass(frozen=True)
class Lattice:
    levels: dict[int, Array]  # of each numeric input that has few

    @classmethod
    def of(cls, x: Array, inputs: tuple[int, ...]) -> "Lattice":
        rows_per_level = 1 if len(x) == 1 else 2  # on one input, every row is a run of a design
        found = {index: levels_of(x[index], rows_per_level) for index in inputs}
        return cls({index: levels for index, levels in found.items() if levels is not None})

    def corners(self, x: Array) -> tuple[Array, sparse.csr_array]:
        """The corners of a simplex around each row, and their weights (rows, corners)."""
        inputs, rows = np.array(list(self.levels)), np.arange(x.shape[1])
        lower, upper, past = x[inputs], x[inputs], np.zeros((len(inputs), len(rows)))
        for place, (index, levels) in enumerate(self.levels.items()):
            inside = np.flatnonzero((x[index] > levels[0]) & (x[index] < levels[-1]))
            above = np.searchsorted(levels, x[index, inside], "right")
            lower[place, inside], upper[place, inside] = levels[above - 1], levels[above]
            past[place, inside] = (x[index, inside] - levels[above - 1]) / np.diff(levels)[
                above - 1
            ]

        # The simplex climbs one input at a time, from the one that is furthest past its level.
        order = np.argsort(-past, axis=0, kind="stable")
        ordered = np.take_along_axis(past, order, axis=0)
        weights = -np.diff(ordered, axis=0, prepend=1.0, append=0.0)
        climbed, row = np.nonzero(weights)
        corners, has_climbed = x[:, row], np.argsort(order, axis=0)[:, row] < climbed
        corners[inputs] = np.where(has_climbed, upper[:, row], lower[:, row])
        entries = weights[climbed, row], (row, np.arange(len(row)))
        return corners, sparse.csr_array(entries, shape=(len(rows), len(row)))

    def nudged(self, x: Array, index: int) -> tuple[Array, Array]:
        """The rows, a short step below and above along one input. At an end they step inwards."""
        levels, column = self.levels[index], x[index]
        step, below, above = _NUDGE * np.diff(levels).min(), x.copy(), x.copy()
        below[index] = np.where(column == levels[0], column, column - step)
        above[index] = np.where(column == levels[-1], column, column + step)
        return below, above
