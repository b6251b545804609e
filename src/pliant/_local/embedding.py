"""From inputs to the space in which distances are measured.

Every axis of that space is a piecewise-linear function of one input, constant past its end knots.
That one form covers scaling, bounds, warps of skewed inputs, levels of text and gap indicators.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pliant._data.curve import Curve
from pliant._data.domain import profile_of
from pliant._data.features import Features
from pliant._data.sample import spread_of
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, Caching, require

FIXED_SCALINGS = ("standard", "minmax", "none")
_REACH = 1e6  # ranges past the data, where even a fixed axis levels off, so distances stay finite
_MAX_LEVEL_AXES = 32  # per input; each costs search time, so only the commonest levels get one
_INDICATOR_HEIGHT = 0.5**0.5  # two levels differ on two axes, and so lie one unit apart
_LEAST_EXPONENT = -1000  # of two; a little lower, the reciprocal would overflow

# A saved axis is refused beyond these, far from any fit's values and from overflow.
_FIRMNESS_RANGE = (1e-10, 1e10)
_MAX_COORDINATE = 1e20


@dataclass(frozen=True)
class Axis(Curve):
    firmness: float = 1.0  # scales the ridge, so an axis can be short and yet carry a slope

    def times(self, factor: float) -> "Axis":
        return Axis(self.input, self.x, self.z * factor, float(self.gap * factor))


NO_AXIS = Axis(0, np.array([0.0, 1.0]), np.zeros(2), 0.0)
"""The space in which all rows coincide."""


@dataclass(frozen=True)
class Embedding(Caching):
    axes: tuple[Axis, ...]
    features: Features | None = None  # that the axes read, if not the inputs themselves

    @cached_property
    def firmness(self) -> Array:
        return np.array([axis.firmness for axis in self.axes])

    @cached_property
    def _read(self) -> Array:
        return np.array([axis.input for axis in self.axes])

    @cached_property
    def origins(self) -> Array:
        """The input of each axis."""
        return self.features.origins[self._read] if self.features else self._read

    def _values(self, x: Array) -> Array:
        return self.features.values(x) if self.features else x

    def place(self, x: Array) -> Array:
        """(rows, axes)"""
        x = self._values(x)
        places = np.empty((x.shape[1], len(self.axes)))
        for index, axis in enumerate(self.axes):
            places[:, index] = axis.at(x[axis.input])
        return places

    def chain(self, x: Array, slopes: Array) -> Array:
        """The chain rule, from slopes (outputs, rows, axes) to (outputs, inputs, rows)."""
        values = self._values(x)
        by_feature = slopes.swapaxes(1, 2) * [axis.slope(values[axis.input]) for axis in self.axes]
        return (self.features or Features(len(x))).chain(x, self._read, by_feature)

    def spreads(self, x: Array, *, slopes: bool = False) -> Array:
        """How far each input spreads the rows: the root of its axes' variances.

        With `slopes`, an axis also counts for the slope that a soft ridge lets it carry.
        """
        values = self._values(x)
        variances = np.array([np.var(axis.at(values[axis.input])) for axis in self.axes])
        if slopes:
            variances /= np.minimum(self.firmness, 1.0)
        return np.sqrt(np.bincount(self.origins, variances, len(x)))

    def check(self, level_counts: Array) -> None:
        if self.features is not None:
            self.features.check(level_counts)
            level_counts = self.features.level_counts(level_counts)
        require(0 < len(self.axes) <= _MAX_LEVEL_AXES * len(level_counts), "axes")
        softest, firmest = _FIRMNESS_RANGE
        for axis in self.axes:
            axis.check(len(level_counts), -_MAX_COORDINATE, _MAX_COORDINATE)
            require(len(axis.x) > 1 and softest < axis.firmness < firmest, "axes")


def level_indicator(index: int, code: int) -> Axis:
    """One at a level's code, and zero at every other."""
    return Axis(index, code + np.array([-1.0, 0.0, 1.0]), np.array([0.0, 1.0, 0.0]), gap=0.0)


def gap_indicator(index: int) -> Axis:
    """One at a gap, and zero at every value, since all lie before the first knot."""
    return Axis(index, MAX_MAGNITUDE * np.array([2.0, 3.0]), np.array([0.0, 1.0]), gap=1.0)


def common_levels(codes: Array, most: int, min_rows: int = 1) -> Array:
    """The codes of up to `most` levels that have `min_rows`, the commonest first."""
    counts = np.bincount(codes.astype(np.int64))
    order = np.argsort(-counts, kind="stable")[:most]
    return order[counts[order] >= min_rows]


def fixed_embedding(x: Array, level_counts: Array, scaling: str) -> Embedding:
    """One of `FIXED_SCALINGS`. Two levels lie one unit apart, as do a gap and the median."""
    axes: list[Axis] = []
    extents = []  # how far apart the rows lie along them
    for index, column in enumerate(x):
        if level_counts[index]:
            levels = common_levels(column, _MAX_LEVEL_AXES)
            if len(levels) > 1:
                axes += [level_indicator(index, code).times(_INDICATOR_HEIGHT) for code in levels]
                extents.append(1.0)
            continue
        values, gaps = profile_of(column)
        if gaps and len(values):
            axes.append(gap_indicator(index))
            extents.append(1.0)
        if len(values) and values[0] < values[-1]:
            unit = _unit_of(values, scaling)
            axes.append(_straight_axis(index, values, unit))
            extents.append((values[-1] - values[0]) / unit)
    if not axes:
        return Embedding((NO_AXIS,))

    # Only ratios of distances matter. Dividing by a power of two near the widest extent is exact,
    # and keeps their squares in range.
    _, exponent = math.frexp(max(extents))
    factor = 2.0 ** -max(exponent, _LEAST_EXPONENT)
    return Embedding(tuple(axis.times(factor) for axis in axes))


def _unit_of(ordered: Array, scaling: str) -> float:
    if scaling == "standard":
        return spread_of(ordered)
    if scaling == "minmax":
        return ordered[-1] - ordered[0]
    return 1.0


def _straight_axis(index: int, ordered: Array, unit: float) -> Axis:
    """The input in `unit`s from its least value, with a gap at the median."""
    low, median, high = ordered[0], ordered[len(ordered) // 2], ordered[-1]
    reach = _REACH * (high - low)
    knots = np.array([low - reach, low, high, high + reach])
    return Axis(index, knots, (knots - low) / unit, gap=(median - low) / unit)
