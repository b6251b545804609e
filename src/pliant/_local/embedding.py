"""From inputs to the space in which distances are measured.

Every axis of that space is a piecewise-linear function of one input, level past its last points.
That one form covers scaling, bounds, warps of skewed inputs, levels of text and gap indicators.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pliant._data.domain import FEW_GAPS, has_wild_values, input_bounds, profile_of
from pliant._data.sample import Sample, spread_of
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

FIXED_SCALINGS = ("standard", "minmax", "none")
_REACH = 1e6  # ranges past the data, where even an unbounded axis levels off
_LEVEL_AXES = 32  # the commonest levels of an input get an axis each
_SEGMENTS = 8
_SEGMENT_ROWS = 40
_LEVEL_ROWS = 8


@dataclass(frozen=True)
class Axis:
    input: int
    x: Array  # ascending values of the input
    z: Array  # where they lie on the axis
    gap: float  # where a gap lies
    firmness: float = 1.0  # scales the ridge, so an axis can be short and yet carry a slope

    def place(self, x: Array) -> Array:
        z = np.interp(x, self.x, self.z)
        z[np.isnan(x)] = self.gap
        return z

    def slope(self, x: Array) -> Array:
        slopes = np.concatenate([[0.0], np.diff(self.z) / np.diff(self.x), [0.0]])
        return (
            slopes[np.searchsorted(self.x, x)] + slopes[np.searchsorted(self.x, x, "right")]
        ) / 2

    def times(self, factor: float) -> "Axis":
        return Axis(self.input, self.x, self.z * factor, float(self.gap * factor))


NO_AXIS = Axis(0, np.array([0.0, 1.0]), np.zeros(2), 0.0)
"""The space in which all rows coincide."""


@dataclass(frozen=True)
class Embedding:
    axes: tuple[Axis, ...]

    @cached_property
    def firmness(self) -> Array:
        return np.array([axis.firmness for axis in self.axes])

    def place(self, x: Array) -> Array:
        """(rows, axes)"""
        places = np.empty((x.shape[1], len(self.axes)))
        for index, axis in enumerate(self.axes):
            places[:, index] = axis.place(x[axis.input])
        return places

    def chain(self, x: Array, slopes: Array) -> Array:
        """From slopes along the axes (outputs, rows, axes) to (outputs, inputs, rows)."""
        gradient = np.zeros((len(slopes), *x.shape))
        for index, axis in enumerate(self.axes):
            gradient[:, axis.input] += slopes[:, :, index] * axis.slope(x[axis.input])
        return gradient

    def spreads(self, x: Array, *, slopes: bool = False) -> Array:
        """How far each input spreads the rows: the root of its axes' variances.

        With `slopes`, an axis also counts for the slope that a soft ridge lets it carry.
        """
        variances = np.array([np.var(axis.place(x[axis.input])) for axis in self.axes])
        if slopes:
            variances /= np.minimum(self.firmness, 1.0)
        return np.sqrt(np.bincount([axis.input for axis in self.axes], variances, len(x)))

    def check(self, level_counts: Array) -> None:
        require(0 < len(self.axes) <= _LEVEL_AXES * len(level_counts), "axes")
        for axis in self.axes:
            require_numbers("axes", (axis.x.size,), axis.x, axis.z)
            require(0 <= axis.input < len(level_counts) and len(axis.x) > 1, "axes")
            require(1e-10 < axis.firmness < 1e10, "axes")
            require(
                (np.diff(axis.x) > 0).all() and np.abs([*axis.z, axis.gap]).max() < 1e20, "axes"
            )


def _indicator(index: int, code: int) -> Axis:
    return Axis(index, code + np.array([-1.0, 0.0, 1.0]), np.array([0.0, 1.0, 0.0]), 0.0)


def _gap_indicator(index: int) -> Axis:
    """Every value lies before the axis's first point, and a gap at its second."""
    return Axis(index, MAX_MAGNITUDE * np.array([2.0, 3.0]), np.array([0.0, 1.0]), 1.0)


def _common_levels(codes: Array, most: int, least_rows: int = 1) -> Array:
    counts = np.bincount(codes.astype(np.int64))
    order = np.argsort(-counts, kind="stable")[:most]
    return order[counts[order] >= least_rows]


def fixed_embedding(x: Array, level_counts: Array, scaling: str) -> Embedding:
    """One of `FIXED_SCALINGS`. Two levels lie one unit apart, as do a gap and the median."""
    axes, widest = [], 0.0
    for index, column in enumerate(x):
        if level_counts[index]:
            levels = _common_levels(column, _LEVEL_AXES)
            axes += [_indicator(index, code).times(0.5**0.5) for code in levels if len(levels) > 1]
            widest = max(widest, float(len(levels) > 1))
            continue
        values, gaps = profile_of(column)
        if gaps and len(values):
            axes.append(_gap_indicator(index))
            widest = max(widest, 1.0)
        if not len(values) or values[0] == values[-1]:
            continue
        width = values[-1] - values[0]
        unit = spread_of(values) if scaling == "standard" else width if scaling == "minmax" else 1.0
        points = np.array(
            [values[0] - _REACH * width, values[0], values[-1], values[-1] + _REACH * width]
        )
        gap = (values[len(values) // 2] - values[0]) / unit
        axes.append(Axis(index, points, (points - values[0]) / unit, gap))
        widest = max(widest, width / unit)
    # Only ratios of distances matter, and an exact common factor keeps their squares in range.
    factor = 2.0 ** -max(math.frexp(widest)[1], -1000)
    return Embedding(tuple(axis.times(factor) for axis in axes) or (NO_AXIS,))


def _level_means(index: int, codes: Array, levels: int, y: Array) -> Iterator[Axis]:
    """Levels placed by their mean target, shrunk by how much of its variation is noise."""
    codes = codes.astype(np.int64)
    counts = np.bincount(codes, minlength=levels + 1)
    seen = np.count_nonzero(counts)
    means = np.bincount(codes, y - y.mean(), levels + 1) / np.maximum(counts, 1)
    between = counts @ means**2
    noise = (len(y) * y.var() - between) / max(len(y) - seen, 1)
    signal = (between - noise * (seen + 2 * math.sqrt(2 * seen))) / len(y)
    if signal > 1e-12 * y.var():
        trusted = counts >= _LEVEL_ROWS  # a rare level's mean would give away its rows' targets
        z = trusted * means * counts * signal / np.maximum(counts * signal + noise, 1e-300)
        yield Axis(index, np.arange(levels + 1.0), z, 0.0)


def candidate_axes(sample: Sample, level_counts: Array) -> list[Axis]:
    """The axes that learned scaling starts from, each of unit variance.

    A numeric axis is straight, but has points at its quantiles, where learning may bend it.
    """
    wild_target = any(has_wild_values(profile_of(output)) for output in sample.y)
    segments = int(np.clip(len(sample) // _SEGMENT_ROWS, 1, _SEGMENTS))
    axes: list[Axis] = []
    for index, column in enumerate(sample.x):
        if level_counts[index]:
            levels = _common_levels(column, _LEVEL_AXES // 2, min(_LEVEL_ROWS, len(sample) // 10))
            two = len(np.unique(column)) == 2
            axes += [_indicator(index, code) for code in levels[: 1 if two else None]]
            for output in sample.y[: 0 if two else 3]:
                axes += _level_means(index, column, level_counts[index], output)
            continue
        profile = profile_of(column)
        lower, upper, _ = input_bounds(profile, bounded=True, wild_target=wild_target)
        if profile.gaps >= FEW_GAPS:
            axes.append(_gap_indicator(index))
        if lower < upper:
            values = profile.ordered
            inner = values[np.arange(1, segments) * len(values) // segments]
            inner = np.unique(inner[(inner > values[0]) & (inner < values[-1])])
            points = np.array([lower, *inner, upper])
            z = (points - values[len(values) // 2]) / (upper - lower)
            axes.append(Axis(index, points, z, 0.0))
    spreads = [spread_of(axis.place(sample.x[axis.input])) for axis in axes]
    return [axis.times(1 / spread) for axis, spread in zip(axes, spreads, strict=True) if spread]
