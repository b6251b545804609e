"""Numeric inputs with few values, offered a second time as levels.

A designed experiment may respond to its settings in no smooth order.
"""

from dataclasses import dataclass

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._runtime.records import Array, require, require_numbers

_LEAST_STEPS = 4  # hinges can fit any response to three values
_MAX_STEPS = 32  # enough for the hours of a day or the days of a month
_ROWS_PER_STEP = 8  # fewer would say little about a level's mean
_GLANCE_ROWS = 1_000  # enough to rule out a continuous input without sorting all of it


@dataclass(frozen=True)
class Steps:
    input: int
    edges: Array  # half-way between the values

    def codes(self, x: Array) -> Array:
        """Each row's level, from 1. A gap is a level that was not seen."""
        column = x[self.input]
        return np.where(np.isnan(column), 0.0, 1.0 + np.searchsorted(self.edges, column))

    def check(self, inputs: int) -> None:
        require(0 <= self.input < inputs and self.edges.size < _MAX_STEPS, "steps")
        require_numbers("steps", (self.edges.size,), self.edges)


def find_steps(sample: Sample, level_counts: Array, features: Features) -> tuple[Steps, ...]:
    steps, most = [], min(_MAX_STEPS, len(sample) // _ROWS_PER_STEP)
    for index in np.flatnonzero(level_counts == 0).tolist():
        if features[index].kind == "phase":  # its levels would not repeat with the cycle
            continue
        if len(np.unique(sample.x[index, :: len(sample) // _GLANCE_ROWS + 1])) <= most:
            values = np.unique(sample.x[index])
            if _LEAST_STEPS <= len(values) <= most and not np.isnan(values[-1]):
                steps.append(Steps(index, (values[1:] + values[:-1]) / 2))
    return tuple(steps)


def widen(steps: tuple[Steps, ...], x: Array) -> Array:
    return np.vstack([x, *(step.codes(x) for step in steps)]) if steps else x


def widen_counts(steps: tuple[Steps, ...], level_counts: Array) -> Array:
    return np.array([*level_counts, *(len(step.edges) + 1 for step in steps)])
