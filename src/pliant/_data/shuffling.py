"""How much a model depends on each input."""

from typing import Any

import numpy as np

from pliant._data.sample import Sample, spreads_of
from pliant._runtime import threads
from pliant._runtime.records import Array

_SHUFFLED_ROWS = 400  # shares to within a few points, for the cost of a small prediction per input
_TOGETHER = 8  # inputs in one prediction, which then costs little beside its rows


def shuffled_moves(model: Any, sample: Sample) -> Array:
    """The mean square by which predictions move when an input that it `used` is shuffled."""
    rows = np.random.default_rng(0).permutation(len(sample))[:_SHUFFLED_ROWS]
    x, spread = sample.x[:, rows], spreads_of(sample.y)
    before, used = model.predict(x), np.fromiter(model.used, np.int64)

    def moves_of(run: slice) -> Array:
        copies = np.repeat(x[:, None], len(used[run]), axis=1)
        copies[used[run], np.arange(len(used[run]))] = np.roll(x[used[run]], 1, axis=1)
        after = model.predict(copies.reshape(len(x), -1)).reshape(len(before), -1, len(rows))
        return (((after - before[:, None]) / spread[:, None]) ** 2).mean(axis=(0, 2))

    moves = np.zeros(len(x))
    if len(used):
        moves[used] = np.concatenate(
            threads.run_each(moves_of, threads.slices(len(used), _TOGETHER))
        )
    return moves
