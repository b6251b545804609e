"""The part that is left if nothing else beats chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pliant._blend.part import Member, Part, Task
from pliant._data.sample import Sample
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._runtime.models import Constant
from pliant._runtime.records import Array


@dataclass(frozen=True)
class _MeanLearner(Learner[Sample, Constant]):
    def fit(self, training: Sample) -> Constant:
        first = training.y[:, :1]  # counted from it, a constant target comes back exactly
        offset = np.average(training.y - first, axis=1, weights=training.weight, keepdims=True)
        return Constant(first + offset)


@dataclass(frozen=True)
class Mean(Part):
    name = "mean of the target"
    prior = 0.0

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        folds = cross_fit(_MeanLearner(), task.thinned_splits[: task.scored], cls.name)
        return cls(), folds.predict(lambda model, test: model.predict(test.x))

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, _MeanLearner().fit(sample))]

    def check(self, sample: Sample, level_counts: Array) -> None:
        """It holds nothing."""
