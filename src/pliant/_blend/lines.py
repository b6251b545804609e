"""Ridge regression as a part, so that the blend is never far behind a linear model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pliant._blend.part import Member, Part, Task
from pliant._data.cycles import waves_only
from pliant._data.features import Features
from pliant._data.sample import Sample, spreads_of
from pliant._data.thinning import evenly
from pliant._families.response import Response
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._local.candidate_axes import candidate_embedding
from pliant._local.embedding import Embedding
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

_RIDGES = np.logspace(-4, 4, 17)  # from all but none to the weight of ten thousand rows
_CELLS, _LEAST_ROWS = 400_000, 500  # rows times inputs: the penalty is then chosen in a blink


@dataclass(frozen=True)
class Ridge:
    embedding: Embedding
    coef: Array  # (outputs, axes)
    intercept: Array  # (outputs, 1)
    response: Response

    @property
    def used(self) -> set[int]:
        return set(self.embedding.origins.tolist())

    def _scores(self, x: Array) -> Array:
        return self.intercept + np.einsum("oa,ra->or", self.coef, self.embedding.place(x))

    def predict(self, x: Array) -> Array:
        return self.response.predict(self._scores(x))

    def gradient(self, x: Array) -> Array:
        slopes = np.repeat(self.coef[:, None], x.shape[1], axis=1)
        return self.response.gradient(self._scores(x), self.embedding.chain(x, slopes))


@dataclass(frozen=True)
class _RidgeLearner(Learner[Sample, Ridge]):
    level_counts: Array
    features: Features

    def fit(self, training: Sample) -> Ridge:
        """The penalty has the least generalised cross-validation error."""
        rows = training.take(evenly(len(training), max(_CELLS // len(training.x), _LEAST_ROWS)))
        embedding, unit = (
            candidate_embedding(rows, self.level_counts, self.features),
            spreads_of(rows.y),
        )
        weight, first = rows.weight / rows.weight.mean(), rows.y[:, :1]
        places, y = embedding.place(rows.x).T, (rows.y - first) / unit
        centre, mean = (np.average(t, axis=1, weights=weight, keepdims=True) for t in (places, y))
        places, y = (places - centre) * np.sqrt(weight), (y - mean) * np.sqrt(weight)
        axes, sizes, directions = np.linalg.svd(places, full_matrices=False)
        moments, shares = y @ directions.T, sizes**2 / (sizes**2 + _RIDGES[:, None])
        unspanned = ((y - moments @ directions) ** 2).sum()
        squares = unspanned + (1 - shares) ** 2 @ (moments**2).sum(axis=0)
        spare = np.maximum(len(rows) - 1 - shares.sum(axis=1), 0.0)
        ridge = _RIDGES[(spare**2 / (squares + np.finfo(float).eps)).argmax()]
        coef = (moments * sizes / (sizes**2 + ridge)) @ axes.T
        intercept = first + unit * (mean - coef @ centre)
        return Ridge(embedding, unit * coef, intercept, Response.of_target(training.y))


@dataclass(frozen=True)
class Lines(Part):
    name = "straight lines"
    prior = 0.0  # it is there for the tables that the other parts all miss

    model: Ridge

    @classmethod
    def suits(cls, task: Task) -> bool:
        return task.is_plain

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        learner = _RidgeLearner(task.level_counts, waves_only(task.plan.features))
        folds = cross_fit(learner, task.thinned_splits[: task.scored], cls.name)
        return cls(learner.fit(task.sample)), folds.predict(lambda m, test: m.predict(test.x))

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, self.model)]

    def check(self, sample: Sample, level_counts: Array) -> None:
        model, outputs = self.model, len(sample.y)
        model.embedding.check(level_counts)
        require_numbers("lines", (outputs, len(model.embedding.axes)), model.coef)
        require_numbers("lines", (outputs, 1), model.intercept)
        require(np.abs(model.coef).max() < MAX_MAGNITUDE**1.1, "lines")
        model.response.check(outputs)
        model.response.check_near(sample.y)
        require(model.response.link_name == "identity", "bounds")
