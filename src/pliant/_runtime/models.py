"""What every fitted model can do."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from pliant._runtime.records import Array


class Model(Protocol):
    def predict(self, x: Array) -> Array: ...
    def gradient(self, x: Array) -> Array: ...


class FitRecord(Protocol):
    """An estimator's own frozen dataclass."""

    @property
    def model(self) -> Model: ...
    @property
    def importances(self) -> Array: ...
    def check(self, level_counts: Array, outputs: int) -> None: ...


Fit = TypeVar("Fit", bound=FitRecord)


@dataclass(frozen=True)
class Constant:
    value: Array  # (outputs, 1)
    used: tuple[int, ...] = ()

    def predict(self, x: Array) -> Array:
        return np.repeat(self.value, x.shape[1], axis=1)

    def gradient(self, x: Array) -> Array:
        return np.zeros((len(self.value), *x.shape))
