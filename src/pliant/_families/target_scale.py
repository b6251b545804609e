"""The scale on which a model without a family of its own reads its target."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.sample import Sample
from pliant._families.links import LINKS, MAX_EXPONENT, LinkName
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

# A greatest value over a least, within which a logarithm is as good as a line.
_NARROW = 1.25
SHIFT_ROWS = 2_000  # whose errors give a mean ratio to a fraction of a percent
_MOST_SCORE = np.log(MAX_MAGNITUDE) + 10  # past any bound, and far from overflow


def links_to_try(y: Array, asked: str) -> list[LinkName]:
    """A target that has lost its level in time may have no logarithm, whatever was asked."""
    least, greatest = y.min(axis=1), y.max(axis=1)
    if asked == "log":
        return ["log" if (least >= 0).all() and (greatest > 0).all() else "identity"]
    is_amount = (least > 0).all() and (greatest > _NARROW * least).all()
    return ["identity", "log"] if asked == "auto" and is_amount else ["identity"]


@dataclass(frozen=True)
class TargetScale:
    """The arrays are columns, with a row for each output."""

    link_name: LinkName
    raised: Array  # what is added before a logarithm, so that zero has one
    shift: Array  # what a mean logarithm lacks to be the logarithm of a mean

    @classmethod
    def of(cls, y: Array, link_name: LinkName) -> "TargetScale":
        """A target with zeros is raised by its least positive value, whatever its unit."""
        least = y.min(axis=1, keepdims=True, where=y > 0, initial=MAX_MAGNITUDE)
        has_zeros = (y.min(axis=1, keepdims=True) <= 0) & (link_name == "log")
        return cls(link_name, np.where(has_zeros, least, 0.0), np.zeros_like(least))

    @property
    def is_log(self) -> bool:
        return self.link_name == "log"

    @property
    def is_of_logarithms(self) -> bool:
        """Of the target itself, with nothing added."""
        return self.is_log and not self.raised.any()

    def scores(self, y: Array) -> Array:
        return np.log(y + self.raised) if self.is_log else y

    def means(self, scores: Array) -> Array:
        if not self.is_log:
            return scores
        return LINKS["log"].mean(np.minimum(scores + self.shift, _MOST_SCORE)) - self.raised

    def slopes(self, means: Array, score_slopes: Array) -> Array:
        return LINKS[self.link_name].slopes(means + self.raised, score_slopes)

    def stretch(self, y: Array) -> Array:
        """For each output: the sum of the logarithms of the scores' slopes by the target."""
        return -self.scores(y).sum(axis=1) if self.is_log else np.zeros(len(y))

    def for_means(self, rows: Sample, errors: Array) -> "TargetScale":
        """With the shift that held-out `errors` of the rows' scores call for (Duan 1983)."""
        if not self.is_log:
            return self
        largest = errors.max(axis=1, keepdims=True)
        ratios = np.average(np.exp(errors - largest), axis=1, weights=rows.weight, keepdims=True)
        return replace(self, shift=np.clip(np.log(ratios) + largest, -_MOST_SCORE, _MOST_SCORE))

    def check(self, outputs: int) -> None:
        require_numbers("link", (outputs, 1), self.raised, self.shift)
        require(self.link_name != "logit" and np.abs(self.shift).max() < MAX_EXPONENT, "link")
        require(0 <= self.raised.min() <= self.raised.max() <= MAX_MAGNITUDE, "link")
