"""The weights of the blend's parts, the first of which is the mean of the target."""

import numpy as np

from pliant._data.sample import Sample, spreads_of
from pliant._runtime.records import Array

_PRIOR = np.array([0.0, 0.1, 0.4, 0.5])
_PRIOR_ROWS = 60  # the prior counts as much as this many rows


def weigh(test: Sample, parts: Array) -> Array:
    """Weights that sum to one and minimise the held-out error, drawn towards a prior."""
    from scipy.optimize import nnls

    spread = spreads_of(test.y)
    errors = ((parts - test.y) / spread * np.sqrt(test.weight)).reshape(len(parts), -1)
    squares = (errors**2).sum(axis=1)
    if squares.min() <= 1e-18 * squares[0]:
        return np.eye(len(parts))[np.argmax(squares <= 1e-18 * squares[0])]
    errors /= np.sqrt(squares.min())
    pull = np.sqrt(_PRIOR_ROWS / len(test)) * (np.eye(len(parts)) - _PRIOR[:, None])[1:]
    system = np.vstack([errors.T, pull, np.ones(len(parts))])
    # But for the last row the system is homogeneous, so scaling its solution meets the constraint.
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1.0))[0]
    weights /= weights.sum()

    trust = _trust(-errors[0], np.einsum("p,pr->r", weights, errors - errors[0]))
    weights *= trust
    weights[0] += 1.0 - trust
    return weights.clip(0.0, 1.0)


def _trust(observed: Array, predicted: Array) -> float:
    """From 0, if chance could give such predictions of the departures from the mean, to 1.

    Either test may vouch for them: squared errors miss a signal under a heavy tail, and ranks
    miss one that is confined to a few rows.
    """
    gains = observed**2 - (observed - predicted) ** 2
    if not gains.std():
        return float(gains.mean() > 0)
    ranks = np.array([np.searchsorted(np.sort(part), part) for part in (observed, predicted)])
    by_rank = np.corrcoef(ranks).min() if ranks.any(axis=1).all() else 0.0
    by_squares = 2 * gains.mean() / gains.std()
    standard_errors = max(by_rank, by_squares) * np.sqrt(len(gains))
    # The more rows, the less is lost by passing over a signal that barely shows.
    needed = np.clip(np.log10(len(gains)) + 0.5, 2.0, 3.5)
    return float(np.clip(standard_errors - needed, 0, 1))
