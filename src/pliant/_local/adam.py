"""Adam (Kingma and Ba 2015), set for a run of about a hundred steps."""

import numpy as np

from pliant._runtime.records import Array

# Both moments forget sooner than is usual, as the run is short and the objective changes in it.
_FIRST_MOMENT_UPDATE = 0.3
_SECOND_MOMENT_STEPS = 30
_EPSILON = 2e-3  # far larger than is usual, so that a nearly flat direction gets no full step


class Adam:
    def __init__(self, size: int) -> None:
        self.first_moment = np.zeros(size)
        self.second_moment = np.zeros(size)
        self.steps = 0

    def step(self, gradient: Array, rates: Array) -> Array:
        """What to subtract from the parameters, given a learning rate for each."""
        self.steps += 1
        self.first_moment += _FIRST_MOMENT_UPDATE * (gradient - self.first_moment)
        # A plain mean at first, which needs no correction for its start at zero.
        memory = min(self.steps, _SECOND_MOMENT_STEPS)
        self.second_moment += (gradient**2 - self.second_moment) / memory
        return rates * self.first_moment / (np.sqrt(self.second_moment) + _EPSILON)
