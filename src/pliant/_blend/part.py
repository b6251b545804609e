"""What a part of the blend is, and what it learns from."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._families.losses import Loss
from pliant._families.response import Response
from pliant._formula.learner import FormulaLearner
from pliant._holdout.splits import ListedSplit
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan
from pliant._runtime.records import Array

MAX_QUICK_ROWS = 100_000  # more rows no longer improve a formula of bounded size
_VERY_MANY_ROWS = 240_000  # from here on, slow work must first show that it is of use
WORTH_ITS_COST = 0.002  # of the squared error, or 0.1% of the RMSE: luck on 4,000 rows gives less


class Predictor(Protocol):
    @property
    def used(self) -> Collection[int]: ...
    def predict(self, x: Array) -> Array: ...
    def gradient(self, x: Array) -> Array: ...


class Member(NamedTuple):
    share: float
    model: Predictor


@dataclass(frozen=True)
class Task:
    sample: Sample  # with the weights of its doubtful rows lowered
    seed: int
    draft: Draft  # that settled how the table is read
    formula: MarsModel  # a plain one, of all the rows
    learner: FormulaLearner  # that makes such a formula
    splits: list[ListedSplit[Sample]]
    scored: int  # the blend is weighed on the test rows of this many splits, from the first
    loss: Loss  # the user's, which the learner's family may only stand in for
    rarity: float  # of the rows with events
    asked: FormulaLearner  # with the user's settings, before any scale was settled
    nearby: Features | None = None  # for local fits, if they may read a time that the plan hides

    @property
    def level_counts(self) -> Array:
        return self.learner.level_counts

    @property
    def plan(self) -> Plan:
        """The learner's."""
        return replace(self.draft.layout.plan, doubts=())

    @property
    def scored_splits(self) -> list[ListedSplit[Sample]]:
        return self.splits[: self.scored]

    @property
    def thinned_splits(self) -> list[ListedSplit[Sample]]:
        """For parts that need not see every row of a large table. Each split has other rows."""
        most = int(MAX_QUICK_ROWS * self.rarity)
        return [split.thinned(most, turn) for turn, split in enumerate(self.splits)]

    @property
    def is_very_large(self) -> bool:
        return len(self.sample) > _VERY_MANY_ROWS * self.rarity

    @property
    def is_monotone(self) -> bool:
        return bool(self.learner.recipe.growth.monotone)

    @property
    def is_plain(self) -> bool:
        """Whether it is least squares, with no constraint."""
        return not self.loss.family.reweighted and not self.is_monotone

    def response(self, *others: Response) -> Response:
        """The blend's bounds, which take in the formula's and any `others`."""
        responses = [self._usual_response, self.formula.response, *others]
        lower = np.min([each.lower for each in responses], axis=0)
        return Response("identity", lower, np.max([each.upper for each in responses], axis=0))

    @cached_property
    def _usual_response(self) -> Response:
        """A loss with a log link needs positive predictions, within what the events support."""
        if self.loss.family.link.name != "log":
            return Response.of_target(self.sample.y)
        mean = self.loss.family.best_constant(self.sample.y, self.sample.weight)
        return Response("identity", mean, mean)


class Part(ABC):
    """A frozen dataclass of what the part has learned. The blend holds the training rows."""

    name: ClassVar[str]
    """Users see it, and model files hold it."""
    prior: ClassVar[float]
    """Its weight, relative to the others', before any error is known."""
    builds_on: ClassVar[tuple[str, ...]] = ()
    """The parts that it needs among its `bases`. Those build on nothing themselves."""
    least_error: ClassVar[float] = 0.0
    """That intervals must allow for, as a share of the target's deviation."""
    is_costly: ClassVar[bool] = False
    """Whether it waits for the other parts, and is left out if they leave it no chance."""

    @property
    def own_bounds(self) -> Response | None:
        """If it continues trends past the training rows, rather than levelling off there."""
        return None

    @classmethod
    def suits(cls, task: Task) -> bool:
        """Whether it can keep the task's constraints, and is of use under its loss."""
        return True

    @classmethod
    @abstractmethod
    def learn(cls, task: Task, bases: Mapping[str, "Part"]) -> tuple[Self, Array]:
        """The part, and its predictions for the scored rows, made without those rows."""

    @abstractmethod
    def members(self, sample: Sample, bases: Mapping[str, "Part"]) -> list[Member]:
        """The models whose shares add up to the part. The first speaks for it in importances."""

    @abstractmethod
    def check(self, sample: Sample, level_counts: Array) -> None: ...
