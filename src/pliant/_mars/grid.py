"""Candidate knots, and the rows sorted into bins between them.

Each input owns a run of *slots*. A numeric input has one for its gaps and then one per knot, from
its least to its greatest value; a row falls in the slot of the first knot at or above it. A text
input has one slot per level code.
"""

from typing import NamedTuple

import numpy as np

from pliant._runtime.jit import kernel, unsigned
from pliant._runtime.lanes import WIDTH
from pliant._runtime.records import Array

_SEARCHED_TOGETHER = 256  # rows; their positions stay in the first-level cache


class Grid(NamedTuple):
    inputs: Array  # the inputs that it covers
    is_text: Array  # for each of them
    start: Array  # the first slot of each, and then the end of the last
    knots: Array  # per slot, padded to whole vectors; zero for gaps and levels

    @classmethod
    def of(cls, inputs: Array, is_text: Array, runs: list[Array]) -> "Grid":
        start = np.array([0, *map(len, runs)]).cumsum()
        spare = WIDTH - 2  # a vector that starts at the last hinge reaches so far past the line
        padding = np.zeros(spare + -(start[-1] + spare) % WIDTH)
        return cls(inputs, is_text, start, np.concatenate([*runs, padding]))

    def slots_of(self, run: int) -> slice:
        return slice(self.start[run], self.start[run + 1])


class Block(NamedTuple):
    """Some rows, scaled so that no sum overflows."""

    x: Array  # (inputs, rows)
    y: Array  # (outputs, rows)
    weight: Array  # (rows,)
    slots: Array  # (grid inputs, rows), counted from each input's first slot


@kernel
def find_slots(x: Array, grid: Grid) -> Array:
    slots = np.empty((len(grid.inputs), x.shape[1]), dtype=np.uint16)
    for j in range(len(grid.inputs)):
        column, out = x[grid.inputs[j]], slots[j]
        if grid.is_text[j]:
            for i in range(len(column)):
                out[i] = np.uint16(column[i])
            continue
        # Bisection, one level at a time for many rows, so that no step waits for the one before.
        knots, size = grid.start[j + 1] - grid.start[j] - 1, 1
        while size < knots:
            size *= 2
        edges, below = np.empty(size), np.empty(_SEARCHED_TOGETHER, dtype=np.uint64)
        for place in range(size):
            edges[place] = grid.knots[grid.start[j] + 1 + place] if place < knots - 1 else np.inf
        for first in range(0, len(column), len(below)):
            values, step = column[first : first + len(below)], size // 2
            for i in range(len(values)):
                below[i] = 0
            while step:
                for i in range(len(values)):
                    passed = values[i] > edges[below[i] + unsigned(step - 1)]
                    below[i] += unsigned(step) * unsigned(passed)  # no branch to mispredict
                step //= 2
            for i in range(len(values)):
                is_number = values[i] == values[i]  # a gap passed no edge, and stays in slot 0
                out[first + i] = below[i] + unsigned(is_number)
    return slots
