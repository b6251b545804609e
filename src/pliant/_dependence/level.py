"""The level of a series: where it was, and where it should be expected before and after.

The means of runs of rows are taken for a Gaussian process that is a sum of parts, such as a random
walk and a line. A few *accounts* of the series each have other parts. The likelihood gives every
part its share, and every account its say in the forecast.
"""

from itertools import product
from typing import Literal

import numpy as np

from pliant._runtime.records import Array

RUNS = 96  # they follow a level as closely as a readable formula can, and their algebra is quick
_SHORT, _LONG = 0.02, 0.1  # memories of the two drifts, in spans of the series
_TURN = 0.5  # likewise: a turning trend goes on for about as long
_AHEAD = 2.0 ** np.arange(-7, 1)  # in spans: where the forecast is worked out. Then it is level
SEEN = slice(len(_AHEAD), -len(_AHEAD))  # among `level_times`

# Shares of the means' variance, by part. Every account starts from these, and may drop any.
_COMMON = {"noise": 0.01, "short drift": 0.03, "long drift": 0.1, "walk": 0.3}
# These are what accounts differ in. Each has a cost in log likelihood, as a false slope or season
# spoils a forecast more than any other mistake.
_COSTS = {"line": 1.0, "turning trend": 1.0, "seasons": 1.0}
_PARTS = (*_COMMON, *_COSTS)
_START = 0.3  # of the share of such a part
_STEP = 3.0  # between the shares tried, as the likelihood is flat near its peak
_SHARES = 1e-4, 100.0  # the least and the greatest
_WORTHWHILE = 0.05  # of the log likelihood, that a step must gain
_ANY_MEAN = 1e3  # the variance of the constant, which is as good as free
_JITTER = 1e-8  # so that means without noise can still be factorised

Pace = Literal["lasting", "slow", "any"]
"""Which parts count as the level. What is quicker is left for the inputs to explain."""
_COUNTED = {
    "lasting": ("walk", "line", "turning trend", "seasons"),
    "slow": ("long drift", "walk", "line", "turning trend"),
    "any": _PARTS,
}


def _covariances(first: Array, second: Array, years: float) -> Array:
    """(parts, first, second), for times in spans. Each part has a variance of about one."""
    first, second = first[:, None], second[None]
    apart = np.abs(first - second)
    parts = {
        "noise": apart == 0,
        "short drift": np.exp(-apart / _SHORT),
        "long drift": np.exp(-apart / _LONG),
        "walk": (np.abs(first) + np.abs(second) - apart) / 2,
        "line": 12 * (first - 0.5) * (second - 0.5),
        "turning trend": 10 * (1 + apart / _TURN) * np.exp(-apart / _TURN),
        "seasons": sum(np.cos(2 * np.pi * years * turns * apart) / turns**2 for turns in (1, 2, 3)),
    }
    return np.array([parts[name] for name in _PARTS])


def _near(share: float, may_drop: bool) -> list[float]:
    """The shares to try next."""
    least, greatest = _SHARES
    if not share:
        return [10 * least, _START] if may_drop else []
    steps = [each for each in (share / _STEP, share * _STEP) if least <= each <= greatest]
    return [*steps, 0.0] if may_drop else steps


def _account(parts: Array, fixed: Array, means: Array, extras: list[str]) -> tuple[float, Array]:
    """Minus the log likelihood, with the costs of the `extras`; and the shares that give it."""
    from scipy.linalg import solve_triangular

    def cost(shares: Array) -> float:
        factor = np.linalg.cholesky(fixed + np.tensordot(shares, parts, 1))
        whitened = solve_triangular(factor, means, lower=True, check_finite=False)
        return whitened @ whitened / 2 + np.log(factor.diagonal()).sum()

    shares = np.array([_COMMON.get(name, _START * (name in extras)) for name in _PARTS])
    least, is_falling = cost(shares), True
    while is_falling:
        is_falling = False
        for place, name in enumerate(_PARTS):
            for share in _near(shares[place], may_drop=name in _COMMON):
                tried = np.where(np.arange(len(shares)) == place, share, shares)
                if (own := cost(tried)) < least - _WORTHWHILE:
                    least, shares, is_falling = own, tried, True
                    break
    return least + sum(map(_COSTS.__getitem__, extras)), shares


def level_times(times: Array) -> Array:
    """The given times in order, and more before and after."""
    span = np.ptp(times)
    return np.unique([*(times[0] - span * _AHEAD), *times, *(times[-1] + span * _AHEAD)])


def follow_level(
    times: Array, means: Array, variances: Array, year: float, pace: Pace
) -> tuple[Array, Array]:
    """The level at `level_times`, and how far the means of runs there may lie from it.

    `means` are those at `times`, and their errors have `variances`. With a finite `year`, what
    repeats every year is told apart from the rest.
    """
    centre, spread, span = means.mean(), means.std(), np.ptp(times)
    wanted = level_times(times) - times[0]
    if not spread or not span:
        return np.full(len(wanted), centre), np.zeros(len(wanted))
    known, wanted, means = (times - times[0]) / span, wanted / span, (means - centre) / spread
    parts, across = (_covariances(first, known, span / year) for first in (known, wanted))
    own = _covariances(wanted, wanted, span / year).diagonal(axis1=1, axis2=2)
    fixed = _ANY_MEAN + np.diag(np.minimum(variances / spread**2, _ANY_MEAN) + _JITTER)

    costs, levels, unknowns = [], [], []
    seasons: list[list[str]] = [[], ["seasons"]] if year < np.inf else [[]]
    for trend, season in product([[], ["line"], ["turning trend"]], seasons):
        cost, shares = _account(parts, fixed, means, trend + season)
        joint = fixed + np.tensordot(shares, parts, 1)
        counted = _ANY_MEAN + np.tensordot(shares * np.isin(_PARTS, _COUNTED[pace]), across, 1)
        whole = _ANY_MEAN + np.tensordot(shares, across, 1)
        costs.append(cost)
        levels.append(counted @ np.linalg.solve(joint, means))
        unknowns.append(
            _ANY_MEAN + shares @ own - (whole.T * np.linalg.solve(joint, whole.T)).sum(axis=0)
        )
    says = np.exp(min(costs) - np.array(costs))
    level, unknown = (np.average(each, axis=0, weights=says) for each in (levels, unknowns))
    return centre + spread * level, spread * np.sqrt(np.maximum(unknown, 0.0))
