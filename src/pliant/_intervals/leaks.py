"""An input that all but gives the target away."""

import numpy as np

from pliant._data.sample import Sample
from pliant._runtime.records import Array

_UNEXPLAINED = 0.005  # of the variance of the target's ranks, or of its classes
_RUN_ROWS = 3  # neighbours along an input, whose targets are compared
_LEAST_ROWS = 30  # with fewer, a strong cause looks the same
_SUSPECTS = 3  # a leak is among the inputs that a model relies on most


def _unexplained(column: Array, targets: Array) -> float:
    """The variance of the targets among rows with like values, over that among all rows."""
    _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
    runs = np.unique((counts.cumsum() - counts) // _RUN_ROWS, return_inverse=True)[1][values]
    sizes = np.bincount(runs)
    means = np.array([np.bincount(runs, target) / sizes for target in targets])
    squares = np.bincount(runs, ((targets - means[:, runs]) ** 2).sum(axis=0))
    # Where one class ends and the next begins, a short run holds both.
    borders = np.sort(squares[sizes <= _RUN_ROWS])[::-1][: len(targets) - 1]
    within = (squares.sum() - borders.sum()) / (len(runs) - len(sizes))
    return float(within / targets.var(axis=1).sum())


def likely_leak(sample: Sample, shares: Array, *, classes: bool = False) -> int | None:
    """`shares` are the inputs' importances, with zeros for those above suspicion."""
    if sample.units is not None:  # twins would vouch for each other
        sample = sample.take(np.unique(sample.units, return_index=True)[1])
    if len(sample.x) < 2 or len(sample) < _LEAST_ROWS or not np.ptp(sample.y[0]):
        return None
    y = sample.y[0]
    targets = np.searchsorted(np.sort(y), y)[None].astype(np.float64)
    if classes:
        targets = (y == np.unique(y)[:, None]).astype(np.float64)
    for index in np.argsort(-shares, kind="stable")[:_SUSPECTS].tolist():
        if shares[index] and _unexplained(sample.x[index], targets) < _UNEXPLAINED:
            return index
    return None
