"""Counts and amounts, through a log link. Their variance is a power of their mean."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pliant._data.domain import Profile
from pliant._data.rows import Rows, mean_target
from pliant._families.family import Derivatives, Family, Setting
from pliant._families.links import LINKS
from pliant._runtime.records import Array

_POWER = Setting("power", 1.0, 2.0, 1.5)
_LEAST_MEAN = 1e-300  # keeps its logarithm finite


@dataclass(frozen=True)
class Tweedie(Family):
    """Sums of a random number of amounts, such as a year's claims."""

    name = "tweedie"
    link = LINKS["log"]
    measure = "deviance"
    setting: ClassVar[Setting | None] = _POWER
    ridge = 1e-3  # just enough to keep a term finite where every count is zero

    power: float = _POWER.default
    rounds: int = Family.rounds
    has_priors: bool = True

    @property
    def deviance_power(self) -> float:
        return 2 - self.power

    def deviance(self, y: Array, means: Array) -> Array:
        means, below, above = np.maximum(means, _LEAST_MEAN), self.power - 1, 2 - self.power
        return 2 * (y / means**below / below + means**above / above - y**above / (below * above))

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        expected = self.link.mean((2 - self.power) * scores)
        observed = y * self.link.mean((1 - self.power) * scores)
        curvature = (2 - self.power) * expected + (self.power - 1) * observed
        return Derivatives(observed - expected, curvature)

    def first_guess(self, y: Array, constant: Array) -> Array:
        """Half-way to each count. From the mean, a large one would have a huge working target."""
        return np.log((y + self.link.mean(constant)) / 2)

    def check_target(self, name: str, target: Profile) -> None:
        if target.ordered[0] < 0 or target.ordered[-1] == 0:
            raise ValueError(
                f"loss={self.name!r} needs counts or amounts, but {name!r} is negative or all zero."
            )

    def scale_of(self, target: Profile, samples: Rows) -> tuple[float, float]:
        return 0.0, float(mean_target(samples)[0]) or 1.0


@dataclass(frozen=True)
class Poisson(Tweedie):
    name = "poisson"
    setting = None

    power: float = 1.0

    def deviance(self, y: Array, means: Array) -> Array:
        means = np.maximum(means, _LEAST_MEAN)
        return 2 * (y * (np.log(np.maximum(y, _LEAST_MEAN)) - np.log(means)) - y + means)

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        means = self.link.mean(scores)
        return Derivatives(y - means, means)


@dataclass(frozen=True)
class Gamma(Tweedie):
    name = "gamma"
    setting = None

    power: float = 2.0

    def deviance(self, y: Array, means: Array) -> Array:
        ratio = y / np.maximum(means, _LEAST_MEAN)
        return 2 * (ratio - 1 - np.log(np.maximum(ratio, _LEAST_MEAN)))

    def check_target(self, name: str, target: Profile) -> None:
        if (least := target.ordered[0]) <= 0:
            raise ValueError(
                f"loss='gamma' needs a positive target, but {name!r} has {least:g}. "
                "loss='tweedie' takes zeros."
            )
