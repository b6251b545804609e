"""Counts, through a log link."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from pliant._data.domain import Profile
from pliant._data.rows import Rows, mean_target
from pliant._families.family import Derivatives, Family
from pliant._families.links import LINKS
from pliant._runtime.records import Array


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    link = LINKS["log"]
    deviance_power = 1.0
    ridge = 1e-3  # just enough to keep a term finite where every count is zero

    rounds: int = Family.rounds

    def deviance(self, y: Array, means: Array) -> Array:
        means = np.maximum(means, np.finfo(float).tiny)
        return 2 * (xlogy(y, y) - y * np.log(means) - y + means)

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        means = self.link.mean(scores)
        return Derivatives(y - means, means)

    def first_guess(self, y: Array, constant: Array) -> Array:
        """Half-way to each count. From the mean, a large one would have a huge working target."""
        return np.log((y + self.link.mean(constant)) / 2)

    def check_target(self, name: str, target: Profile) -> None:
        if target.ordered[0] < 0 or target.ordered[-1] == 0:
            raise ValueError(f"loss='poisson' needs counts, but {name!r} is negative or all zero.")

    def scale_of(self, target: Profile, samples: Rows) -> tuple[float, float]:
        return 0.0, float(mean_target(samples)[0]) or 1.0
