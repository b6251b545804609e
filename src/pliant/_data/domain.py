"""Where the training data lie, and how far past them a model may follow a trend."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pliant._runtime.records import Array, require, require_arrays

Bound = TypeVar("Bound", float, Array)

MARGIN = 0.1  # of the training range, at each end: new rows from the same source fall within it
FEW_GAPS = 5  # fewer teach nothing about gaps, so the median stands in for them
WILD_INPUT_JUMP = 3.0  # ranges; a long tail seldom leaps so far, and a slipped digit does
_WILD_TARGET_JUMP = 1.0  # less, as a model may squeeze the effect of a wild input
_WILD_SHARE = 0.01  # of the rows at each end; more than this are no slips
_WILD_MIN_ROWS = 12  # fewer say too little about the range


class Profile(NamedTuple):
    """One column of the training rows."""

    ordered: Array  # its values in ascending order, or evenly ranked ones with both extremes
    gaps: int

    @property
    def median(self) -> float:
        """A middle value, which is one of the column's own."""
        return self.ordered[len(self.ordered) // 2]


def profile_of(values: Array) -> Profile:
    ordered = np.sort(values)
    present = int(np.searchsorted(ordered, np.nan))
    return Profile(ordered[:present], len(values) - present)


def tame_range(ordered: Array, jump: float) -> tuple[float, float]:
    """The range without wild values: a few that lie `jump` whole ranges past all the others."""
    count = len(ordered)
    if count < _WILD_MIN_ROWS:
        return ordered[0], ordered[-1]
    tail = max(1, int(count * _WILD_SHARE))
    inner_low, inner_high = ordered[tail], ordered[-tail - 1]
    if inner_low == inner_high:
        return ordered[0], ordered[-1]

    def last_tame(outward: Array, origin: float) -> float:
        leaps = np.abs(outward[1:] - outward[:-1]) > jump * np.abs(outward[:-1] - origin)
        return outward[leaps.argmax() if leaps.any() else -1]

    return last_tame(ordered[tail::-1], inner_high), last_tame(ordered[-tail - 1 :], inner_low)


def tame_target_range(target: Profile) -> tuple[float, float]:
    return tame_range(target.ordered, _WILD_TARGET_JUMP)


def has_wild_values(target: Profile) -> bool:
    return tame_target_range(target) != (target.ordered[0], target.ordered[-1])


def with_margin(low: Bound, high: Bound) -> tuple[Bound, Bound]:
    return low - MARGIN * (high - low), high + MARGIN * (high - low)


class InputBounds(NamedTuple):
    lower: float
    upper: float
    fill: float


UNBOUNDED = InputBounds(-np.inf, np.inf, np.nan)


def input_bounds(
    profile: Profile, tame: tuple[float, float], *, bounded: bool, wild_is_data: bool
) -> InputBounds:
    """The limits of one numeric input, and what stands in for its gaps.

    A value outside the `tame` range is held at the limit as a slip, unless `wild_is_data`.
    """
    ordered = profile.ordered
    if not len(ordered):
        return InputBounds(0.0, 0.0, 0.0)
    low, high = (ordered[0], ordered[-1]) if wild_is_data else tame
    lower, upper = with_margin(low, high)
    return InputBounds(
        lower if bounded or low > ordered[0] else -np.inf,
        upper if bounded or high < ordered[-1] else np.inf,
        profile.median if profile.gaps < FEW_GAPS else np.nan,
    )


@dataclass(frozen=True)
class Domain:
    """`InputBounds` for every input, as arrays. A fill of NaN leaves gaps to the model."""

    lower: Array
    upper: Array
    fill: Array

    @classmethod
    def of(cls, bounds: list[InputBounds]) -> "Domain":
        return cls(*np.array(bounds, dtype=np.float64).T.copy())

    def changing(self, index: int, bounds: InputBounds) -> "Domain":
        table = np.array([self.lower, self.upper, self.fill])
        table[:, index] = bounds
        return Domain(*table)

    def confined(self, values: Array, which: Array | slice = slice(None)) -> Array:
        """The values of some inputs within their limits, and with gaps filled, as a new array."""
        confined = np.minimum(values, self.upper[which, None], order="C")
        np.maximum(confined, self.lower[which, None], out=confined)
        gaps = np.isnan(confined)
        if gaps.any():
            np.copyto(confined, self.fill[which, None], where=gaps)
        return confined

    def responds(self, values: Array, which: Array) -> Array:
        """Where a small change of a value survives being confined."""
        return (values >= self.lower[which, None]) & (values <= self.upper[which, None])

    def check(self, level_counts: Array) -> None:
        require_arrays("bounds", np.float64, level_counts.shape, self.lower, self.upper, self.fill)
        require((self.lower <= self.upper).all() and not np.isinf(self.fill).any(), "bounds")
        require((self.lower < np.inf).all() and (self.upper > -np.inf).all(), "bounds")
        text = level_counts > 0
        require(np.isinf(self.lower[text]).all() and np.isinf(self.upper[text]).all(), "bounds")
