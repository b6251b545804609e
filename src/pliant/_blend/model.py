"""A fitted blend: its training rows, and its parts with their weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pliant._blend.part import Member, Part
from pliant._data.sample import Sample
from pliant._data.shuffling import shuffled_moves
from pliant._families.response import Response
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan, with_doubts
from pliant._runtime.records import Array, Caching, require


@dataclass(frozen=True)
class Entry:
    name: str
    weight: float
    rmse: float  # held out
    part: Part | None  # None if the blend has no use for it
    loss: float | None = None  # held out, for a loss with a measure of its own


@dataclass(frozen=True)
class Trend:
    """The parts level off just past the training rows. From there a formula's trend is added."""

    share: float  # of the blend that does so
    continued: MarsModel
    held_back: MarsModel

    @property
    def members(self) -> list[Member]:
        return [Member(self.share, self.continued), Member(-self.share, self.held_back)]

    def check(self, level_counts: Array, y: Array) -> None:
        require(0 <= self.share <= 1, "weights")
        for model in self.continued, self.held_back:
            model.check(level_counts, len(y))
            model.response.check_near(y)


def _merged(members: Iterable[Member]) -> list[Member]:
    """With each model once, so that parts which share one do not evaluate it twice."""
    merged: dict[int, Member] = {}
    for share, model in members:
        earlier = merged[id(model)].share if id(model) in merged else 0.0
        merged[id(model)] = Member(earlier + share, model)
    return list(merged.values())


@dataclass(frozen=True)
class Blend(Caching):
    sample: Sample
    entries: tuple[Entry, ...]
    response: Response
    plan: Plan | None = None  # by which its formulas read the table
    trend: Trend | None = None

    @property
    def parts(self) -> dict[str, Part]:
        return {entry.name: entry.part for entry in self.entries if entry.part}

    @property
    def weights(self) -> dict[str, float]:
        return {entry.name: entry.weight for entry in self.entries}

    @property
    def least_error(self) -> float:
        return sum(entry.weight * entry.part.least_error for entry in self.entries if entry.part)

    @cached_property
    def _weighted_parts(self) -> list[tuple[float, list[Member]]]:
        sample = with_doubts(self.sample, self.plan) if self.plan else self.sample
        return [
            (entry.weight, entry.part.members(sample, self.parts))
            for entry in self.entries
            if entry.part and entry.weight
        ]

    @cached_property
    def members(self) -> list[Member]:
        """Weighted models that add up to the blend's score."""
        of_parts = [
            Member(weight * share, model)
            for weight, members in self._weighted_parts
            for share, model in members
        ]
        return _merged(of_parts) + (self.trend.members if self.trend else [])

    @cached_property
    def importances(self) -> Array:
        """How far predictions move when an input is shuffled among a sample of the rows."""
        # Shuffling for every member would be slow, so each part's first takes all of its weight.
        firsts = _merged(
            Member(weight, members[0].model) for weight, members in self._weighted_parts
        )
        moves = np.sum([share * shuffled_moves(m, self.sample) for share, m in firsts], axis=0)
        return moves / (moves.sum() or 1.0)

    @property
    def used(self) -> set[int]:
        """The inputs that its predictions depend on, through the weights of its rows too."""
        models = (
            member.model
            for part in self.parts.values()
            for member in part.members(self.sample, self.parts)
        )
        used = {int(index) for model in models for index in model.used}
        if self.trend:
            used.update(self.trend.continued.used.tolist())
        if self.plan:
            used.update(self.plan.features[doubt.feature].input for doubt in self.plan.doubts)
        return used

    def scores(self, x: Array) -> Array:
        total = np.zeros((len(self.sample.y), x.shape[1]))
        for share, model in self.members:
            total += share * model.predict(x)
        return total

    def predict(self, x: Array) -> Array:
        return self.response.predict(self.scores(x))

    def gradient(self, x: Array) -> Array:
        slopes = np.zeros((len(self.sample.y), *x.shape))
        for share, model in self.members:
            slopes += share * model.gradient(x)
        return self.response.gradient(self.scores(x), slopes)

    def check(self, level_counts: Array, outputs: int) -> None:
        self.sample.check(level_counts, outputs)
        self.response.check(outputs)
        require(self.response.link_name == "identity", "bounds")
        if self.trend:
            self.trend.check(level_counts, self.sample.y)
        if self.plan:
            self.plan.check(level_counts, self.sample.y)
        self.response.check_near(self.sample.y)
        require(self.entries and len({e.name for e in self.entries}) == len(self.entries), "parts")
        for entry in self.entries:
            require(0 <= entry.weight <= 1 and 0 <= entry.rmse < np.inf, "weights")
            require(entry.part.name == entry.name if entry.part else not entry.weight, "parts")
        for part in self.parts.values():
            require(all(name in self.parts for name in part.builds_on), "parts")
            part.check(self.sample, level_counts)
