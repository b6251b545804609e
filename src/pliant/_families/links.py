"""Links: the scale on which a model's terms add up.

Scores and means have the shape (..., outputs, rows), and slopes (outputs, inputs, rows).
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from pliant._runtime.records import Array

LinkName = Literal["identity", "log", "logit"]
MAX_EXPONENT = 700.0  # e to this power is close to the largest double
_MOST_MOVE = 100.0  # of a logarithm: more than any bound allows, and safe for any target


class Link(ABC):
    name: ClassVar[LinkName]
    meaning: ClassVar[str]
    """A sentence for summaries. The name of the first output stands in for ``{}``."""
    references: ClassVar[int] = 0
    """Outputs that have no score of their own, as the others are counted from them."""

    @abstractmethod
    def mean(self, scores: Array) -> Array: ...

    @abstractmethod
    def slopes(self, means: Array, score_slopes: Array) -> Array:
        """The slopes of the means, by the chain rule."""

    def clip_scores(self, scores: Array, lower: Array, upper: Array) -> Array:
        """The scores whose means lie within the bounds."""
        return scores

    def moved(self, means: Array, change: Array) -> Array:
        """The means after a change of their scores."""
        return means + change

    def unscale(self, coef: Array, centre: Array, unit: Array) -> Array:
        """Coefficients (..., terms, outputs) for y, given those for (y - centre) / unit."""
        return coef


class Identity(Link):
    name = "identity"
    meaning = ""

    def mean(self, scores: Array) -> Array:
        return scores

    def slopes(self, means: Array, score_slopes: Array) -> Array:
        return score_slopes

    def clip_scores(self, scores: Array, lower: Array, upper: Array) -> Array:
        return scores.clip(lower, upper)

    def unscale(self, coef: Array, centre: Array, unit: Array) -> Array:
        coef = coef * unit
        coef[..., 0, :] += centre
        return coef


class Log(Link):
    name = "log"
    meaning = "The terms add up to the logarithm of the prediction."

    def mean(self, scores: Array) -> Array:
        return np.exp(np.minimum(scores, MAX_EXPONENT))

    def slopes(self, means: Array, score_slopes: Array) -> Array:
        return means[:, None] * score_slopes

    def clip_scores(self, scores: Array, lower: Array, upper: Array) -> Array:
        with np.errstate(divide="ignore"):  # a bound at or below zero is no bound
            return scores.clip(np.log(np.maximum(lower, 0.0)), np.log(upper))

    def moved(self, means: Array, change: Array) -> Array:
        return means * self.mean(np.minimum(change, _MOST_MOVE))

    def unscale(self, coef: Array, centre: Array, unit: Array) -> Array:
        coef = coef.copy()
        coef[..., 0, :] += np.log(unit)
        return coef


class Logit(Link):
    """For any number of classes. The first has a score of zero."""

    name = "logit"
    meaning = "The terms add up to each class's log odds against {}."
    references = 1

    def mean(self, scores: Array) -> Array:
        scores = np.insert(scores, 0, 0.0, axis=-2)
        odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
        return odds / odds.sum(axis=-2, keepdims=True)

    def slopes(self, means: Array, score_slopes: Array) -> Array:
        score_slopes = np.insert(score_slopes, 0, 0.0, axis=0)
        average = (means[:, None] * score_slopes).sum(axis=0)
        return means[:, None] * (score_slopes - average)


LINKS: dict[LinkName, Link] = {link.name: link for link in (Identity(), Log(), Logit())}
