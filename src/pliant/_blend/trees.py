"""A forest as a part. On small, noisy tables it errs in other places than the smooth parts do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pliant._blend.local import may_fit_locally
from pliant._blend.part import Member, Part, Task
from pliant._data.cycles import waves_only
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._local.candidate_axes import candidate_embedding
from pliant._local.embedding import Embedding
from pliant._local.forest import Forest
from pliant._runtime.records import Array, require

_MOST_ROWS = 3_000  # with more, the local fits leave it nothing to add
_SCORED_TREES, _TREES = 24, 64  # so few cost the folds about 1% of their error


@dataclass(frozen=True)
class _ForestLearner(Learner[Sample, Forest]):
    level_counts: Array
    features: Features
    seed: int

    def fit(self, training: Sample) -> Forest:
        embedding = candidate_embedding(training, self.level_counts, self.features)
        return Forest(training, embedding, _SCORED_TREES, self.seed)


@dataclass(frozen=True)
class Trees(Part):
    name = "random trees"
    prior = 0.5

    embedding: Embedding
    seed: int

    @classmethod
    def suits(cls, task: Task) -> bool:
        return len(task.sample) <= _MOST_ROWS and may_fit_locally(
            task.learner, task.loss, task.rarity
        )

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        learner = _ForestLearner(task.level_counts, waves_only(task.plan.features), task.seed)
        folds = cross_fit(learner, task.scored_splits, cls.name)
        held_out = folds.predict(lambda forest, test: forest.predict(test.x))
        return cls(
            candidate_embedding(task.sample, task.level_counts, learner.features), task.seed
        ), held_out

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, Forest(sample, self.embedding, _TREES, self.seed))]

    def check(self, sample: Sample, level_counts: Array) -> None:
        self.embedding.check(level_counts)
        require(self.seed >= 0 and len(sample) <= _MOST_ROWS and sample.weight.all(), "trees")
