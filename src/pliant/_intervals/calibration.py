"""Intervals: the spread of errors for usual rows, and what each way of being new adds to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pliant._data.curve import Curve
from pliant._families.response import Response, floor_of
from pliant._intervals.spread import Spread
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

# A bound shows as a pile of rows: at least this many, and this share of them all.
_PILE_ROWS, _PILE_SHARE = 5, 0.02
_WHOLES = (1.0, 100.0)  # of shares and percentages. A pile within `_NEAR` of one shows it
_NEAR = 0.95
_DEPTHS = (0.0, 0.03, 0.1)  # shares of the rows, from an end of an input, that count as nearby

Predict = Callable[[Array], Array]


@dataclass(frozen=True)
class Widening:
    """Curves over one input, one for each output. They are zero for the usual rows."""

    curves: tuple[Curve, ...]
    spread: Spread | None = None
    """Of new rows' errors, which the curves multiply. With none, they are an added deviation."""

    def excess(self, x: Array, predictions: Array, coverage: float, usual: Array) -> Array:
        """What it adds to the `usual` reaches, in quadrature."""
        heights = np.array([curve.at(x[curve.input]) for curve in self.curves])
        if self.spread is None:
            return heights * ndtri((1 + coverage) / 2)
        excess, rows = np.zeros_like(usual), np.flatnonzero(heights.any(axis=0))
        if len(rows):
            own = heights[:, rows] * self.spread.reaches(x[:, rows], predictions[:, rows], coverage)
            other = usual[..., rows]
            excess[..., rows] = np.sqrt(np.maximum(own - other, 0.0)) * np.sqrt(own + other)
        return excess

    def check(self, level_counts: Array, outputs: int) -> None:
        require(len(self.curves) == outputs, "calibration")
        for curve in self.curves:
            curve.check(len(level_counts), 0.0, MAX_MAGNITUDE ** (0.4 if self.spread else 1.5))
        if self.spread:
            self.spread.check(level_counts, outputs)


@dataclass(frozen=True)
class Range:
    """Of a numeric input in training."""

    input: int
    ends: Array  # (depths, 2): its least and greatest value, and then those at `_DEPTHS` inside

    @classmethod
    def of(cls, index: int, ordered: Array) -> "Range":
        ranks = (np.array(_DEPTHS) * len(ordered)).astype(int)
        return cls(index, np.column_stack([ordered[ranks], ordered[-1 - ranks]]))

    def excludes(self, values: Array) -> Array:
        return (values < self.ends[0, 0]) | (values > self.ends[0, 1])

    def brought_in(self, values: Array, depth: int) -> Array:
        return np.where(self.excludes(values), values.clip(*self.ends[depth]), values)


@dataclass(frozen=True)
class Calibration:
    usual: Spread
    bounds: Response | None = None  # what the target can be
    widenings: tuple[Widening, ...] = ()
    ranges: tuple[Range, ...] = ()

    @property
    def used(self) -> set[int]:
        """The inputs that it reads, and after those any of the predictions."""
        spreads = self.usual, *(each.spread for each in self.widenings if each.spread)
        used = {int(index) for spread in spreads for model in spread.noise for index in model.used}
        return used | {each.curves[0].input for each in self.widenings}

    def _usual_reaches(
        self, x: Array, predict: Predict, predictions: Array, coverage: float
    ) -> Array:
        """The last few rows of a range cannot prove that errors shrink past it."""
        reaches = self.usual.reaches(x, predictions, coverage)
        is_outside = np.zeros(x.shape[1], dtype=bool)
        for each in self.ranges:
            is_outside |= each.excludes(x[each.input])
        rows = np.flatnonzero(is_outside)
        for depth in range(len(_DEPTHS) if len(rows) else 0):
            inside = x[:, rows]
            for each in self.ranges:
                inside[each.input] = each.brought_in(inside[each.input], depth)
            nearby = self.usual.reaches(inside, predict(inside), coverage)
            reaches[..., rows] = np.maximum(reaches[..., rows], nearby)
        return reaches

    def intervals(self, x: Array, predict: Predict, coverage: float) -> Array:
        """(outputs, rows, 2)"""
        predictions = predict(x)
        usual = reaches = self._usual_reaches(x, predict, predictions, coverage)
        for widening in self.widenings:
            reaches = np.hypot(reaches, widening.excess(x, predictions, coverage, usual))
        lower, upper = predictions - reaches[0], predictions + reaches[1]
        if self.bounds:  # a prediction past a bound shows that it does not hold there
            lower = np.minimum(np.maximum(lower, self.bounds.lower), predictions)
            upper = np.maximum(np.minimum(upper, self.bounds.upper), predictions)
        return np.stack([lower, upper], axis=-1)

    def check(self, level_counts: Array, outputs: int) -> None:
        self.usual.check(level_counts, outputs)
        for widening in self.widenings:
            widening.check(level_counts, outputs)
        for each in self.ranges:
            require(0 <= each.input < len(level_counts) and not level_counts[each.input], "ranges")
            require_numbers("ranges", (len(_DEPTHS), 2), each.ends)
            require(np.abs(each.ends).max() <= MAX_MAGNITUDE, "ranges")
        if self.bounds:
            self.bounds.check(outputs)
            require(self.bounds.link_name == "identity", "calibration")


def possible_values(y: Array) -> Response:
    """Zero if the target was never negative, and any end at which its rows pile up."""
    least, greatest = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
    pile = max(_PILE_ROWS, _PILE_SHARE * y.shape[1])

    def has_pile(is_there: Array) -> Array:
        return is_there.sum(axis=1, keepdims=True) >= pile

    upper = np.full_like(greatest, np.inf)
    for whole in _WHOLES:
        upper[(least >= 0) & (greatest <= whole) & has_pile(y >= _NEAR * whole)] = whole
    return Response(
        "identity",
        np.where(has_pile(y == least), least, floor_of(least)),
        np.where(has_pile(y == greatest), greatest, upper),
    )
