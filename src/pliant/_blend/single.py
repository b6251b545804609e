"""One plain formula as a part. Where it is the truth, as in a designed experiment, it wins."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pliant._blend.part import Member, Part, Task
from pliant._data.sample import Sample
from pliant._families.response import Response
from pliant._holdout.cross_fit import cross_fit
from pliant._mars.model import MarsModel
from pliant._runtime.records import Array


@dataclass(frozen=True)
class SingleFormula(Part):
    name = "one formula"
    prior = 0.1

    model: MarsModel

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        folds = cross_fit(task.learner, task.thinned_splits[: task.scored], cls.name)
        return cls(task.formula), folds.predict(lambda fit, test: fit.model.predict(test.x))

    @property
    def own_bounds(self) -> Response:
        return self.model.response

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, self.model)]

    def check(self, sample: Sample, level_counts: Array) -> None:
        self.model.check(level_counts, len(sample.y))
        self.model.response.check_near(sample.y)
