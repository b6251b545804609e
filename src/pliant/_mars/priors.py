"""How far each coefficient is shrunk. It has a normal prior, whose variance the evidence sets.

By MacKay's rule (1992), a variance is the coefficient's square over the share of it that the rows
determine. Here it is also divided by the term's cost c. A term that is z standard errors from zero
then keeps 1 - c / z² of its size, and vanishes if z² is less than c.

Effects that are too weak to prove one by one may still be real together. So the lines of all
inputs also share one variance, as in ridge regression.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pliant._runtime.records import Array

ALONE = 0  # the pool of terms that share no variance
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-12, 1e6  # of an effect; they only keep the algebra finite
_FIRST_VARIANCE = 0.3  # an effect of about a half: a factor of 1.7, under a log or logit link
_VANISHED = 0.05  # a term whose rows set less of its coefficient than this changes no prediction
_ROUNDING = 1e-12
_TINY = 1e-300


class Evidence(NamedTuple):
    """The loss near a fit, as least squares with one Gram matrix for all outputs."""

    gram: Array  # (terms, terms), the constant first
    moments: Array  # (terms, outputs)
    stiffness: Array  # (outputs,): what the Gram matrix is multiplied by for each
    noise: float  # the variance of a row's descent, over its curvature
    scores: int  # the outputs that are free, as those of classes add up to zero

    def take(self, terms: Array) -> "Evidence":
        return self._replace(gram=self.gram[np.ix_(terms, terms)], moments=self.moments[terms])

    def centred(self) -> tuple[Array, Array]:
        """The Gram matrix and the moments, once the constant is fitted."""
        mean = self.gram[0, 1:] / self.gram[0, 0]
        gram = self.gram[1:, 1:] - np.outer(mean, self.gram[0, 1:])
        return gram, self.moments[1:] - np.outer(mean, self.moments[0])

    def information(self, rows: int) -> float:
        """What all the rows are worth, in events."""
        return min(self.gram[0, 0] * self.scores / self.noise, rows)

    def events(self, rows: int) -> Array:
        """Of the terms but the constant: what the information under each is worth, in events."""
        shares = self.gram[0, 1:] ** 2 / (self.gram.diagonal()[1:] * self.gram[0, 0] + _TINY)
        return shares * self.information(rows)

    @property
    def spreads(self) -> Array:
        """Of the terms but the constant."""
        squares = self.centred()[0].diagonal()
        varies = squares > _ROUNDING * self.gram.diagonal()[1:]
        return np.sqrt(np.where(varies, squares, 0.0) / self.gram[0, 0])


@dataclass(frozen=True)
class Priors:
    """Each array has a value for every term but the constant. An *effect* is coefficient × unit."""

    unit: Array
    cost: Array
    pool: Array
    least: Array  # the variance of its effect is never less
    own: Array  # the variance that it has beside its pool's
    pooled: Array
    determined: Array  # the share of its coefficient that the rows set, and not the prior

    @classmethod
    def first(cls, unit: Array, cost: Array, pool: Array, least: Array) -> "Priors":
        unit, ones = np.where(unit > 0, unit, 1.0), np.ones(len(unit))
        own, pooled = _FIRST_VARIANCE * ones, _FIRST_VARIANCE * (pool != ALONE)
        return cls(unit, cost, pool, least, own, pooled, ones)

    def take(self, terms: Array) -> "Priors":
        """`terms` count the constant, and start with it."""
        return Priors(*(values[terms[1:] - 1] for values in vars(self).values()))

    def joined(self, later: "Priors") -> "Priors":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return Priors(*map(np.concatenate, pairs))

    @property
    def variances(self) -> Array:
        """Of the coefficients."""
        return np.maximum(self.own + self.pooled, self.least + _LEAST_VARIANCE) / self.unit**2

    def ridge(self, noise: float) -> Array:
        """For all the terms."""
        return np.append(0.0, noise / self.variances)

    @property
    def alive(self) -> Array:
        """The constant, and the terms that have not vanished."""
        is_alive = (self.determined > _VANISHED) | (self.least > 0)
        return np.append(0, 1 + np.flatnonzero(is_alive))

    def updated(self, evidence: Evidence) -> "Priors":
        """After one step of MacKay's rule."""
        gram, moments = evidence.centred()
        deviations = np.sqrt(self.variances)[:, None]
        strengths, axes = np.linalg.eigh(gram * deviations * deviations.T)
        strengths = np.maximum(strengths, 0.0)[:, None] * evidence.stiffness
        along = axes.T @ (moments * deviations) / (strengths + evidence.noise)
        squares = ((axes @ along) ** 2).sum(axis=1) / evidence.scores  # in prior variances
        determined = axes**2 @ (strengths / (strengths + evidence.noise)).mean(axis=1)

        # Over several scores, a search gains less by luck beside what they gain together.
        cost = 1 + (self.cost - 1) / np.sqrt(evidence.scores)
        own = np.minimum(self.own * squares / (cost * (determined + _ROUNDING)), _MOST_VARIANCE)
        precisions = 1 / (self.variances * self.unit**2)
        seen = np.bincount(self.pool, squares * precisions)
        expected = np.bincount(self.pool, (determined + _ROUNDING) * precisions) + _TINY
        # A pool, too, must show more than luck would: one standard error of a mean of squares.
        # That matters only while the rows determine little of it.
        sizes = np.maximum(np.bincount(self.pool), 1)
        doubt = (1 - np.bincount(self.pool, determined) / sizes) ** 4
        by_luck = 1 + doubt * np.sqrt(2 / sizes / evidence.scores)
        pooled = self.pooled * (seen / (by_luck * expected))[self.pool]
        return replace(
            self, own=own, pooled=np.minimum(pooled, _MOST_VARIANCE), determined=determined
        )
