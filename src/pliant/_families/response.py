"""The last step of every model: from its raw score, through the link, to within the bounds."""

from dataclasses import dataclass

import numpy as np

from pliant._data.domain import with_margin
from pliant._families.links import LINKS, Link, LinkName
from pliant._runtime.records import Array, require, require_arrays

# Past the target's range, in ranges: how far a trend may go. It reaches one range into the data,
# and on a log scale, where that would be a vast factor, a few.
_MOST_ROOM = {"identity": 1.0, "log": 3.0}


def floor_of(least: Array) -> Array:
    """A target that was never negative is never predicted to be."""
    return np.where(least >= 0, 0.0, -np.inf)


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
        lower, upper = with_margin(low, high)
        return cls(link_name, np.maximum(lower, floor_of(low)), upper)

    @classmethod
    def floored(cls, y: Array) -> "Response":
        """With no bound but that of `floor_of`."""
        return cls("identity", floor_of(y.min(axis=1, keepdims=True)), np.full((len(y), 1), np.inf))

    @classmethod
    def of_target(cls, y: Array) -> "Response":
        return cls.around(y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True))

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    def widened(
        self, lower: Array, upper: Array, low: Array, high: Array, trust: float
    ) -> "Response":
        """To take in `lower` and `upper`, within reason for a target from `low` to `high`."""
        room = trust * _MOST_ROOM[self.link_name] * (high - low)
        lower = np.maximum(lower, np.maximum(low - room, floor_of(low)))
        upper = np.minimum(upper, high + room)
        return Response(
            self.link_name, np.minimum(self.lower, lower), np.maximum(self.upper, upper)
        )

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
        """The bounds must be within reason for the target `y`."""
        limit = (1 + 2 * max(_MOST_ROOM.values())) * np.abs(y).max()
        require(max(np.abs(self.lower).max(), np.abs(self.upper).max()) <= limit, "bounds")

    def check(self, outputs: int) -> None:
        require_arrays("bounds", np.float64, (outputs, 1), self.lower, self.upper)
        require((self.lower <= self.upper).all(), "bounds")
        require((self.lower < np.inf).all() and (self.upper > -np.inf).all(), "bounds")
