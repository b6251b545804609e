"""Fit a learner to the training rows of every split. All held-out errors start here."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from pliant._holdout.splits import Split
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

Data = TypeVar("Data")
Model = TypeVar("Model")
Result = TypeVar("Result")
Taken = TypeVar("Taken", contravariant=True)


class Learner(ABC, Generic[Taken, Model]):
    """A way to fit a model. It is a frozen dataclass of its settings."""

    @abstractmethod
    def fit(self, training: Taken) -> Model: ...

    def for_fold(self, fold: int) -> Self:
        """The learner for one of several splits, if they should differ."""
        return self


@dataclass(frozen=True)
class CrossFit(Generic[Data, Model]):
    """A model for each split, made without its test rows."""

    splits: Sequence[Split[Data]]
    models: list[Model]
    seconds: list[float]  # of each fit

    def test(self, function: Callable[[Model, Data], Result]) -> list[Result]:
        """`function` of each model and its test rows."""
        return _each_fold(
            lambda fold: function(self.models[fold], self.splits[fold].test()), self.splits
        )

    def predict(self, function: Callable[[Model, Data], Array]) -> Array:
        """As `test`, for results with the rows last. They are joined in the order of the splits."""
        return np.concatenate(self.test(function), axis=-1)


def cross_fit(
    learner: Learner[Data, Model], splits: Sequence[Split[Data]], label: str
) -> CrossFit[Data, Model]:
    """`label` names the work to a user who is waiting for it."""
    with progress.stage(label, len(splits)) as advance:

        def fit(fold: int) -> tuple[Model, float]:
            start = time.perf_counter()
            model = learner.for_fold(fold).fit(splits[fold].training())
            advance()
            return model, time.perf_counter() - start

        models, seconds = zip(*_each_fold(fit, splits), strict=True)
    return CrossFit(splits, list(models), list(seconds))


def _each_fold(function: Callable[[int], Result], splits: Sequence[Split[Data]]) -> list[Result]:
    folds = range(len(splits))
    if all(split.is_small for split in splits):
        return threads.run_each(function, folds)
    return list(map(function, folds))
