"""The weights of the blend's parts, the first of which is the mean of the target."""

import numpy as np

from pliant._data.sample import Sample, spreads_of
from pliant._runtime.records import Array

_PRIOR_ROWS = 60  # the prior counts as this many rows, so it decides only on small tables
_EXACT = 1e-18  # of the mean's squared error: a part this good is right but for rounding
# The evidence that a blend needs, in standard errors. It rises from 30 to 1,000 rows: the more
# rows, the less is lost by passing over a signal that barely shows.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 2.0, 3.5


def weigh(test: Sample, predictions: Array, prior: Array) -> Array:
    """Weights that sum to one and minimise the held-out error, drawn towards the `prior`."""
    from scipy.optimize import nnls  # slow to import

    parts = len(predictions)
    errors = (predictions - test.y) / spreads_of(test.y) * np.sqrt(test.weight)
    errors = errors.reshape(parts, -1)
    squares = (errors**2).sum(axis=1)
    is_exact = squares <= _EXACT * squares[0]
    if is_exact.any():
        return np.eye(parts)[is_exact.argmax()]

    errors /= np.sqrt(squares.min())
    departures = (np.eye(parts) - (prior / prior.sum())[:, None])[1:]  # the mean's weight is free
    system = np.vstack([errors.T, np.sqrt(_PRIOR_ROWS / len(test)) * departures, np.ones(parts)])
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
    by_squares = 2 * gains.mean() / gains.std()  # doubled, it is a correlation for a weak signal
    standard_errors = max(by_rank, by_squares) * np.sqrt(len(gains))
    needed = np.clip(np.log10(len(gains)) + 0.5, _LEAST_EVIDENCE, _MOST_EVIDENCE)
    return float(np.clip(standard_errors - needed, 0, 1))
