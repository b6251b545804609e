"""How much a model depends on each input."""

from typing import Any

import numpy as np

from pliant._data.sample import Sample, spreads_of
from pliant._runtime.records import Array

_SHUFFLED_ROWS = 400  # shares to within a few points, for the cost of a small prediction per input


def shuffled_moves(model: Any, sample: Sample) -> Array:
    """The mean square by which predictions move when an input that it `used` is shuffled."""
    rows = np.random.default_rng(0).permutation(len(sample))[:_SHUFFLED_ROWS]
    x, spread = sample.x[:, rows], spreads_of(sample.y)
    moves, before = np.zeros(len(x)), model.predict(x)
    for index in model.used:
        shuffled = x.copy()
        shuffled[index] = np.roll(x[index], 1)
        moves[index] = np.mean(((model.predict(shuffled) - before) / spread) ** 2)
    return moves
