"""A model that leans on nearby rows gives way to another where there are none."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from pliant._data.curve import Curve
from pliant._dependence.offsets import Offsets
from pliant._families.links import LINKS
from pliant._families.response import Response
from pliant._holdout.ways import Way
from pliant._runtime.models import Fit, Model
from pliant._runtime.records import Array, require


@dataclass(frozen=True)
class Level:
    """What was taken off the target along time, before a model was fitted to it."""

    offsets: Offsets
    floor: Response
    share: float  # of the target's variance

    @property
    def input(self) -> int:
        return self.offsets.curves[0].input

    def put_back(self, means: Array, x: Array) -> Array:
        link = LINKS[self.offsets.link_name]
        return self.floor.predict(link.moved(means, self.offsets.scores(x[self.input])))

    def check(self, level_counts: Array, outputs: int) -> None:
        self.offsets.check(len(level_counts), outputs)
        self.floor.check(outputs)
        require(self.floor.link_name == "identity" and 0 <= self.share <= 1, "level")


@dataclass(frozen=True)
class _Levelled:
    model: Model
    level: Level

    def predict(self, x: Array) -> Array:
        return self.level.put_back(self.model.predict(x), x)

    def gradient(self, x: Array) -> Array:
        offsets, times = self.level.offsets, x[self.level.input]
        link, means, slopes = LINKS[offsets.link_name], self.predict(x), self.model.gradient(x)
        slopes = link.slopes(link.mean(offsets.scores(times)), slopes)
        of_level = np.array([[curve.slope(times)] for curve in offsets.curves])
        slopes[:, self.level.input] += link.slopes(means, of_level)[:, 0]
        return self.level.floor.gradient(means, slopes)


def levelled(model: Model, level: Level | None) -> Model:
    return _Levelled(model, level) if level else model


@dataclass(frozen=True)
class Fallback(Generic[Fit]):
    """A fit for rows that are new in one way."""

    way: Way
    newness: Curve  # its share of a prediction
    fit: Fit
    level: Level | None

    @property
    def importances(self) -> Array:
        if not self.level:
            return self.fit.importances
        shares = self.fit.importances * (1 - self.level.share)
        shares[self.level.input] += self.level.share
        return shares / (shares.sum() or 1.0)

    @property
    def model(self) -> Model:
        return levelled(self.fit.model, self.level)

    def check(self, level_counts: Array, outputs: int) -> None:
        self.way.check(level_counts)
        self.newness.check(len(level_counts), 0.0, 1.0)
        self.fit.check(level_counts, outputs)
        if self.level:
            self.level.check(level_counts, outputs)


@dataclass(frozen=True)
class WithFallbacks:
    """Each fallback takes its share from all the models before it."""

    main: Model
    fallbacks: tuple[Fallback, ...]

    @property
    def _models(self) -> list[Model]:
        return [self.main, *(fallback.model for fallback in self.fallbacks)]

    def shares(self, x: Array) -> Array:
        """(models, rows), with the main model first."""
        shares = np.ones((1, x.shape[1]))
        for fallback in self.fallbacks:
            own = fallback.newness.at(x[fallback.newness.input])
            shares = np.vstack([shares * (1 - own), own])
        return shares

    def predict(self, x: Array) -> Array:
        """Each model is asked only for the rows that it has a share in."""
        parts = []
        for model, share in zip(self._models, self.shares(x), strict=True):
            rows = np.flatnonzero(share)
            values = model.predict(x[:, rows])
            parts.append(np.zeros((len(values), x.shape[1])))
            parts[-1][:, rows] = values * share[rows]
        return np.sum(parts, axis=0)

    def gradient(self, x: Array) -> Array:
        means, slopes = self.main.predict(x), self.main.gradient(x)
        for fallback in self.fallbacks:
            curve, model = fallback.newness, fallback.model
            share, change = curve.at(x[curve.input]), model.predict(x) - means
            slopes = slopes + share * (model.gradient(x) - slopes)
            if fallback.way.kind == "time":
                slopes[:, curve.input] += change * curve.slope(x[curve.input])
            means = means + share * change
        return slopes
