"""The weights of the blend's parts, the first of which is the mean of the target."""

import numpy as np

from pliant._data.domain import profile_of
from pliant._data.events import rarity
from pliant._data.sample import Sample, spreads_of
from pliant._families.family import Family
from pliant._families.response import Response
from pliant._runtime.records import Array

_PRIOR_ROWS = 60  # the prior counts as this many rows, so it decides only on small tables
_EXACT = 1e-18  # of the mean's squared error: a part this good is right but for rounding
# The evidence that a blend needs, in standard errors. It rises from 30 to 1,000 rows: the more
# rows, the less is lost by passing over a signal that barely shows.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 2.0, 3.5
_TOLERANCE = 1e-10  # of the best part's loss
_DIGITS = 3  # of a weight that a search found, so that rounding in the data does not show in it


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
    system = np.vstack([errors.T, _departures(prior, len(test)), np.ones(parts)])
    # But for the last row the system is homogeneous, so scaling its solution meets the constraint.
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1.0))[0]
    weights /= weights.sum()

    observed, predicted = -errors[0], np.einsum("p,pr->r", weights, errors - errors[0])
    gains = observed**2 - (observed - predicted) ** 2
    return _trusted(weights, _trust(observed, predicted, gains))


def weigh_by_loss(
    test: Sample, predictions: Array, prior: Array, family: Family, response: Response
) -> Array:
    """As `weigh`, under another loss. The blend will stay within the bounds of `response`."""
    from scipy.optimize import minimize  # slow to import

    parts = len(predictions)
    if family.adapts:
        sizes = np.median(np.abs(predictions - test.y), axis=0)[0]
        family = family.adapted(profile_of(sizes)).sharpened()

    def blended(weights: Array) -> Array:
        return response.predict(np.einsum("p,por->or", weights, predictions))

    def losses(weights: Array) -> Array:
        return family.deviance(test.y, blended(weights))[0] * test.weight

    alone = np.array([losses(weights).sum() for weights in np.eye(parts)])
    if (is_exact := alone <= _EXACT * alone[0]).any():
        return np.eye(parts)[is_exact.argmax()]
    departures = _departures(prior, len(test) / rarity(test))
    weights = minimize(
        lambda weights: losses(weights).sum() / alone.min() + ((departures @ weights) ** 2).sum(),
        prior / prior.sum(),
        method="SLSQP",
        # A pull towards a constant would cost a quantile its level where the noise is small.
        bounds=[(0, int(family.predicts_means)), *[(0, 1)] * (parts - 1)],
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=_TOLERANCE,
    ).x.round(_DIGITS)
    weights /= weights.sum()
    observed, predicted = (test.y - predictions[0])[0], (blended(weights) - predictions[0])[0]
    gains = losses(np.eye(parts)[0]) - losses(weights)
    return _trusted(weights, _trust(observed, predicted, gains))


def _departures(prior: Array, rows: float) -> Array:
    """A matrix whose product with the weights is to be small. The mean's weight is free."""
    return np.sqrt(_PRIOR_ROWS / rows) * (np.eye(len(prior)) - (prior / prior.sum())[:, None])[1:]


def _trusted(weights: Array, trust: float) -> Array:
    """With the share that is not trusted given to the mean."""
    weights = weights * trust
    weights[0] += 1.0 - trust
    return weights.clip(0.0, 1.0)


def _trust(observed: Array, predicted: Array, gains: Array) -> float:
    """From 0, if chance could give such predictions of the departures from the mean, to 1.

    Either test may vouch for them: the `gains` in loss miss a signal under a heavy tail, and ranks
    miss one that is confined to a few rows.
    """
    if not gains.std():
        return float(gains.mean() > 0)
    ranks = np.array([np.searchsorted(np.sort(part), part) for part in (observed, predicted)])
    by_rank = np.corrcoef(ranks).min() if ranks.any(axis=1).all() else 0.0
    by_gains = 2 * gains.mean() / gains.std()  # doubled, it is a correlation for a weak signal
    standard_errors = max(by_rank, by_gains) * np.sqrt(len(gains))
    needed = np.clip(np.log10(len(gains)) + 0.5, _LEAST_EVIDENCE, _MOST_EVIDENCE)
    return float(np.clip(standard_errors - needed, 0, 1))
