"""Huber's loss: squared for small residuals, and linear past a corner, so outliers count less."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from pliant._data.domain import Profile
from pliant._families.family import Derivatives, Family, Working
from pliant._runtime.records import Array

_CORNER = 1.345  # in standard deviations: 95% efficient for normal noise (Huber 1981)
_MEDIAN_SIZE = float(ndtri(0.75))  # of normal noise, in standard deviations
_ROUNDING = 1e-9  # of the mean residual; when most rows fit exactly, the scale stops here
_GROSS = 3.0  # corners, or four standard deviations, which normal noise hardly ever reaches
# Past the corner the loss has no curvature. This share of a row's weight stands in for it, so that
# a term on such rows alone still takes a finite step.
_OUTER_SHARE = 0.1


@dataclass(frozen=True)
class Huber(Family):
    name = "huber"
    predicts_means = False

    corner: float = 1e100  # until residuals have been seen, this is least squares

    def deviance(self, y: Array, means: Array) -> Array:
        size = np.abs(y - means)
        inner = np.minimum(size, self.corner)
        return inner * (2 * size - inner)

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        weight = self._weights(y - scores)
        return Derivatives(weight * (y - scores), np.where(weight < 1, _OUTER_SHARE * weight, 1.0))

    def _weights(self, residual: Array) -> Array:
        return self.corner / np.maximum(np.abs(residual), self.corner)

    def working(self, y: Array, scores: Array) -> Working:
        # Under Huber's weights gross outliers still swell the RSS, and would hide real terms.
        weight = self._weights(y - scores)[0]
        return Working(y, weight * np.minimum(1.0, _GROSS * weight))

    @property
    def adapts(self) -> bool:
        return True

    def adapted(self, residual_sizes: Profile) -> Self:
        median = float(np.median(residual_sizes.ordered))
        if not median:
            return self
        scale = max(median / _MEDIAN_SIZE, _ROUNDING * residual_sizes.ordered.mean())
        return replace(self, corner=_CORNER * scale)
