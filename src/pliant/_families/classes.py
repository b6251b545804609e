"""Two or more classes, under a logistic model. The target holds each row's class, from 0."""

from dataclasses import dataclass

import numpy as np

from pliant._data.domain import Profile
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._families.family import Derivatives, Family, Working
from pliant._families.links import LINKS
from pliant._families.response import Response
from pliant._runtime.records import Array

_LEAST_PROBABILITY = 1e-300  # keeps its logarithm finite
_LEAST_STIFFNESS = 1e-6  # for a class that a fold lacks


def _class_weights(sample: Sample, classes: int) -> Array:
    return np.bincount(sample.y[0].astype(np.int64), sample.weight, classes).astype(np.float64)


@dataclass(frozen=True)
class Classes(Family):
    name = "classes"
    link = LINKS["logit"]
    rounds = 1  # `working` does not depend on the last fit
    has_priors = True
    ridge = 1.0  # a unit normal prior, which keeps coefficients finite when classes separate

    shares: tuple[float, ...]  # of the training rows' weight

    @classmethod
    def of(cls, samples: Rows, classes: int) -> "Classes":
        weights = samples.total(_class_weights, classes)
        return cls(tuple((weights / weights.sum()).tolist()))

    def observed(self, y: Array) -> Array:
        return (y == np.arange(len(self.shares))[:, None]).astype(np.float64)

    def deviance(self, y: Array, means: Array) -> Array:
        given = (self.observed(y) * means).sum(axis=-2, keepdims=True)
        return -2 * np.log(np.maximum(given, _LEAST_PROBABILITY))

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        probabilities = self.link.mean(scores)[1:]
        return Derivatives(
            self.observed(y)[1:] - probabilities, probabilities * (1 - probabilities)
        )

    def scale_of(self, target: Profile, samples: Rows) -> tuple[float, float]:
        return 0.0, 1.0

    def response(self, low: Array, high: Array, *, bounded: bool) -> Response:
        return Response.unbounded(len(self.shares), self.link.name)

    def constant_scores(self) -> Array:
        return np.log(np.array(self.shares[1:]) / self.shares[0])

    def working(self, y: Array, scores: Array) -> Working:
        """The standardised indicators of the classes, so that a rare class counts in full."""
        shares = np.array(self.shares)[:, None]
        indicators = (self.observed(y) - shares) / np.sqrt(shares * (1 - shares))
        if self._are_two:
            indicators = indicators[1:]
        return Working(indicators, np.ones(y.shape[1]))

    def curvature_times(self, y: Array, scores: Array, change: Array) -> Array:
        probabilities = self.link.mean(scores)[1:]
        return probabilities * (change - (probabilities * change).sum(axis=0))

    def departures(self, coef: Array) -> Array:
        return self.shared_coefficients(coef)[:, -coef.shape[1] :]

    def variance(self, y: Array, scores: Array) -> Array:
        """It is known, and its estimate would vanish where classes separate."""
        return self.shared_derivatives(y, scores).curvature[0]

    @property
    def _are_two(self) -> bool:
        """Then one output mirrors the other, and is left out."""
        return len(self.shares) == 2

    @property
    def stiffness(self) -> Array:
        if self._are_two:
            return np.ones(1)
        variances = np.array(self.shares) * (1 - np.array(self.shares))
        return np.maximum(variances / variances.mean(), _LEAST_STIFFNESS)

    def shared_derivatives(self, y: Array, scores: Array) -> Derivatives:
        if self._are_two:
            return self.derivatives(y, scores)
        probabilities = self.link.mean(scores)
        curvature = (probabilities * (1 - probabilities)).sum(axis=0, keepdims=True) / len(scores)
        return Derivatives(self.observed(y) - probabilities, curvature)

    def shared_coefficients(self, coef: Array) -> Array:
        """They count from their mean over all classes, so that no class is special."""
        if self._are_two:
            return coef
        coef = np.insert(coef, 0, 0.0, axis=1)
        return coef - coef.mean(axis=1, keepdims=True)
