"""The part that is left if nothing else beats chance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pliant._blend.part import Member, Part, Task
from pliant._data.sample import Sample
from pliant._families.losses import Loss
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._runtime.models import Constant
from pliant._runtime.records import Array


@dataclass(frozen=True)
class _MeanLearner(Learner[Sample, Constant]):
    loss: Loss

    def fit(self, training: Sample) -> Constant:
        first = training.y[:, :1]  # counted from it, a constant target comes back exactly
        offset = self.loss.family.best_constant(training.y - first, training.weight)
        return Constant(first + offset)


@dataclass(frozen=True)
class Mean(Part):
    """Under the quantile loss, it is that quantile."""

    name = "mean of the target"
    prior = 0.0

    loss: Loss = field(default_factory=Loss)

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        folds = cross_fit(_MeanLearner(task.loss), task.thinned_splits[: task.scored], cls.name)
        return cls(task.loss), folds.predict(lambda model, test: model.predict(test.x))

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, _MeanLearner(self.loss).fit(sample))]

    def check(self, sample: Sample, level_counts: Array) -> None:
        self.loss.check()
