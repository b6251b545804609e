"""A quantile of the target, by the pinball loss.

Newton's method needs curvature, so the loss's corner is rounded, and sharpened as the fit goes on.
The rounding is that of a logarithmic barrier, whose path Newton's steps follow well.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pliant._data.domain import Profile
from pliant._data.rows import Rows
from pliant._data.sample import spread_of
from pliant._families.family import Derivatives, Family, Setting, Working
from pliant._runtime.records import Array

_FIRST_WIDTH = (
    0.2  # of the median residual, so that the corner holds enough rows to choose terms by
)
_SHARPENING, _SHARPENINGS = 0.1, 6  # by then no row's side of the corner is in doubt
_LEAST_RESIDUAL = 1e-8  # of the target's spread, so that an exact fit still has a corner


@dataclass(frozen=True)
class Quantile(Family):
    name = "quantile"
    measure = "pinball loss"
    setting = Setting("quantile", 0.0, 1.0, 0.5)
    predicts_means = False
    survives_logs = True
    has_priors = True

    quantile: float = setting.default
    width: float = 1.0  # of the rounded corner
    sharpenings: int = 0  # so far

    @property
    def adapts(self) -> bool:
        return not self.sharpenings

    @property
    def _evenness(self) -> float:
        """1 for the median, and near 0 far out in a tail."""
        return 4 * self.quantile * (1 - self.quantile)

    @property
    def deviance_power(self) -> float:
        return 1.0

    def deviance(self, y: Array, means: Array) -> Array:
        residual = y - means
        size = np.hypot(residual, self.width)
        if self.width:
            # So that its least value is zero.
            size -= self.width * (
                1 + np.log(self._evenness * (self.width + size) / (2 * self.width))
            )
        return (2 * self.quantile - 1) * residual + size

    def loss(self, y: Array, means: Array) -> Array:
        return replace(self, width=0.0).deviance(y, means) / 2

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        residual = y - scores
        size = np.hypot(residual, self.width)
        inverse = 1 / (2 * (self.width + size))
        return Derivatives(self.quantile - 0.5 + residual * inverse, self.width / size * inverse)

    def variance(self, y: Array, scores: Array) -> Array:
        """Half-way to that of a sharp corner: the estimate falls as terms pass through rows."""
        return (super().variance(y, scores) + self._evenness / 4) / 2

    def for_new_rows(self, terms_per_row: float) -> Self:
        """Each term passes through a row, which pulls the level on new rows towards a half."""
        pull, room = (self.quantile - 0.5) * terms_per_row, min(self.quantile, 1 - self.quantile)
        return replace(self, quantile=self.quantile + float(np.clip(pull, -room / 2, room / 2)))

    def best_constant(self, y: Array, weight: Array) -> Array:
        return np.quantile(
            y, self.quantile, axis=1, weights=weight, method="inverted_cdf", keepdims=True
        )

    def scale_of(self, target: Profile, samples: Rows) -> tuple[float, float]:
        centre = target.ordered[int(self.quantile * len(target.ordered))]
        return centre, spread_of(target.ordered) or 1.0

    def adapted(self, residual_sizes: Profile) -> Self:
        """Where most rows fit exactly, as among counts, the mean residual stands in."""
        size = max(residual_sizes.median, _FIRST_WIDTH * residual_sizes.ordered.mean())
        return replace(self, width=_FIRST_WIDTH * self._evenness * max(size, _LEAST_RESIDUAL))

    @property
    def roughness(self) -> float:
        is_sharp = self.sharpenings == _SHARPENINGS
        return 0.0 if is_sharp else _FIRST_WIDTH * _SHARPENING**self.sharpenings

    def sharpened(self) -> Self:
        return replace(self, width=self.width * _SHARPENING, sharpenings=self.sharpenings + 1)

    def working(self, y: Array, scores: Array) -> Working:
        change, weight = self.step(y, scores)
        return Working(scores + change, weight)
