"""How far the rows would move a formula, if it were free to move along some columns.

A formula's residuals are regressed on those columns, on the scale of its link: one step of
Gauss-Newton. Any weighted sum of the new coefficients then has an interval.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pliant._runtime.records import Array

# A column may move the score by about so many deviations of the residuals. That is no bound where
# there are rows, and it keeps an interval finite where there are none.
_PRIOR_DEVIATIONS = 20.0
_MOST_PRIOR = 1.0  # the same for a logarithm or log odds, where a rare event's residual is huge
# A variance is drawn towards that of all the rows with the weight of so many, as a few rows at an
# end can agree by chance.
_POOLED_FREEDOM = 4.0
_LEAST_FREEDOM = 3.0  # with fewer rows to spare, the noise is all but unknown
_LEAST_UNITS = 8.0  # to spare. With fewer groups, bands held the curve at only 77% of points
_LEAST_SPARE = 1e-3  # of a row that has a column to itself: its residual is only rounding
_TINY = 1e-300


@dataclass(frozen=True)
class Misfit:
    """Of a formula to its rows. All are (rows,)."""

    residuals: Array  # to first order, in units of the score
    curvature: Array  # in proportion to their precision, at a weight of one
    weight: Array
    # Each of the next has a unit's number, from 0, for each row. A unit's rows may err alike.
    groups: list[Array]
    blocks: list[Array]  # of time, or of replicates: a formula may rightly fit each one's mean
    is_linked: bool  # whether the score is a logarithm or log odds


class _Variance(NamedTuple):
    size: Array  # for each sum
    freedom: Array  # its degrees of freedom


def _freedom(shares: Array) -> Array:
    """How many rows or units bear on each sum, given their shares (sums, units) of its variance."""
    shares = shares / (shares.sum(axis=1, keepdims=True) + _TINY)
    return 1 / np.maximum((shares**2).sum(axis=1), 1 / shares.shape[1])


def _by_unit(values: Array, units: Array) -> Array:
    return np.array([np.bincount(units, row) for row in values])


class _Regression:
    """Of the residuals on the columns, with a slight ridge."""

    def __init__(self, misfit: Misfit, columns: Array) -> None:
        precision = misfit.weight * misfit.curvature
        self.precision = precision = precision / precision.mean()
        self.unit = np.abs(precision * misfit.residuals).max() or 1.0  # so no square overflows
        residuals = misfit.residuals / self.unit
        deviation = np.sqrt(np.mean((precision * residuals) ** 2)) or 1.0
        prior = _PRIOR_DEVIATIONS * deviation
        self.prior = min(prior, _MOST_PRIOR / self.unit) if misfit.is_linked else prior
        self.ridge = (deviation / self.prior) ** 2
        self.weighted = columns * precision
        self.inverse = np.linalg.inv(self.weighted @ columns.T + self.ridge * np.eye(len(columns)))
        self.pulls = self.inverse @ self.weighted
        """Of each row's residual on each coefficient."""
        self.coef = self.pulls @ residuals
        self.left = residuals - self.coef @ columns
        self.spare = 1 - np.einsum("ij,ij->j", self.pulls, columns)
        """The share of each row's noise that is left in its residual."""

    def by_rows(self, pulls: Array, weight: Array) -> _Variance:
        precision, shares = self.precision, pulls**2 / self.precision
        own = (pulls**2) @ (self.left**2 / np.maximum(self.spare, _LEAST_SPARE))
        noise = ((precision * self.left) ** 2 / weight).sum() / (
            self.spare * precision / weight
        ).sum()
        pooled, freedom = noise * shares.sum(axis=1), _freedom(shares)
        variance = (freedom * own + _POOLED_FREEDOM * pooled) / (freedom + _POOLED_FREEDOM)
        return _Variance(variance, np.minimum(freedom + _POOLED_FREEDOM, self.spare.sum()))

    def _spare_of(self, units: Array) -> Array:
        """The share of what each unit's rows have in common that is left in their residuals."""
        sums = _by_unit(self.weighted, units)
        return 1 - np.einsum("ij,ij->j", self.inverse @ sums, sums) / np.bincount(
            units, self.precision
        )

    def by_units(self, pulls: Array, units: Array, *, may_be_fitted: bool) -> _Variance | None:
        left, spare = self.left, self._spare_of(units)
        freedom = _freedom(_by_unit(pulls**2 / self.precision, units))
        if spare.sum() >= _LEAST_UNITS:
            means = np.bincount(units, self.precision * left) / np.bincount(units, self.precision)
            left = left + (means / np.sqrt(np.maximum(spare, _LEAST_SPARE)) - means)[units]
            freedom = np.minimum(freedom, spare.sum())
        elif not may_be_fitted:
            return None
        variance = (_by_unit(pulls * left, units) ** 2).sum(axis=1)
        return _Variance(variance, np.maximum(freedom, _LEAST_FREEDOM))


def correction(
    misfit: Misfit, columns: Array, sums: Array, coverage: float
) -> tuple[Array, Array] | None:
    """Each of the `sums` (sums, columns) of the coefficients, and its interval's half-width.

    `columns` (columns, rows) are of order one. The variance is a sandwich estimate, so the noise
    need not be even. It is taken by rows and by each kind of unit, and the widest interval counts.
    None if the columns leave too few rows or groups to spare.
    """
    fit = _Regression(misfit, columns)
    if fit.spare.sum() < _LEAST_FREEDOM:
        return None
    pulls = sums @ fit.pulls
    variances = [
        fit.by_rows(pulls, misfit.weight),
        *(fit.by_units(pulls, units, may_be_fitted=False) for units in misfit.groups),
        *(fit.by_units(pulls, units, may_be_fitted=True) for units in misfit.blocks),
    ]
    if not all(variances):
        return None
    of_prior = (fit.ridge * fit.prior) ** 2 * ((sums @ fit.inverse) ** 2).sum(axis=1)
    widths = [
        stdtrit(each.freedom, (1 + coverage) / 2) * np.sqrt(each.size + of_prior)
        for each in filter(None, variances)
    ]
    return fit.unit * (sums @ fit.coef), fit.unit * np.max(widths, axis=0)
