"""Least squares."""

from dataclasses import dataclass

import numpy as np

from pliant._families.family import Derivatives, Family
from pliant._runtime.records import Array


@dataclass(frozen=True)
class SquaredError(Family):
    name = "squared_error"
    reweighted = False

    def deviance(self, y: Array, means: Array) -> Array:
        return (y - means) ** 2

    def derivatives(self, y: Array, scores: Array) -> Derivatives:
        return Derivatives(y - scores, np.ones_like(scores))
