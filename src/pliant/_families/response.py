"""The last step of every model: from its raw score, through the link, to within the bounds."""

from dataclasses import dataclass

import numpy as np

from pliant._data.domain import with_margin
from pliant._families.links import LINKS, Link, LinkName
from pliant._runtime.records import Array, require, require_arrays


@dataclass(frozen=True)
class Response:
    link_name: LinkName
    lower: Array  # (outputs, 1), like the next; or with a column for each row to be predicted
    upper: Array

    @classmethod
    def unbounded(cls, outputs: int, link_name: LinkName = "identity") -> "Response":
        return cls(link_name, np.full((outputs, 1), -np.inf), np.full((outputs, 1), np.inf))

    @classmethod
    def around(cls, low: Array, high: Array, link_name: LinkName = "identity") -> "Response":
        """For a target that ran from `low` to `high` in training."""
        return cls(link_name, *with_margin(low, high))

    @classmethod
    def of_target(cls, y: Array) -> "Response":
        return cls.around(y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True))

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    def predict(self, scores: Array) -> Array:
        return np.minimum(np.maximum(self.link.mean(scores), self.lower), self.upper)

    def gradient(self, scores: Array, score_slopes: Array) -> Array:
        """The slopes of `predict`, (outputs, inputs, rows). They are zero at the bounds."""
        means = self.predict(scores)
        inside = (means > self.lower) & (means < self.upper)
        return self.link.slopes(means * inside, score_slopes) * inside[:, None]

    def clip_scores(self, scores: Array) -> Array:
        return self.link.clip_scores(scores, self.lower, self.upper)

    def check_near(self, y: Array) -> None:
        """The bounds must be those of a part of the target `y`, at most."""
        widest = Response.of_target(y)
        require((widest.lower <= self.lower).all() and (self.upper <= widest.upper).all(), "bounds")

    def check(self, outputs: int) -> None:
        require_arrays("bounds", np.float64, (outputs, 1), self.lower, self.upper)
        require((self.lower <= self.upper).all(), "bounds")
        require((self.lower < np.inf).all() and (self.upper > -np.inf).all(), "bounds")
