"""From inputs to the places of a process: each axis is a feature, scaled and perhaps bent.

A *bend* c takes a share u of a feature's range to log(1 + (e^c − 1) u) / c. That is the feature
itself at zero, its logarithm where e^c is its greatest value over its least, and a shifted
logarithm between. So the likelihood can choose the scale of each input by degrees.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pliant._data.domain import FEW_GAPS, MARGIN, has_wild_values, profile_of
from pliant._data.features import Features
from pliant._data.sample import Sample, standardised
from pliant._data.traits import traits_of
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_arrays, require_indices, require_numbers

MAX_AXES = 128  # each adds five parameters, and a pass over all pairs of rows
MAX_BEND = 14.0  # the logarithm of six orders of magnitude; twice that keeps a few digits
_STRAIGHT = 1e-5  # a smaller bend is taken as this, which keeps 0 / 0 away and is as good as none
_LEAST_UNIT = 0.1  # of the range, so that a few rows at one end do not lie very far out
_LEAST_WIDTH = 1e-100  # of a range; over less, slopes could overflow
_TOWARDS_EVEN = 0.5  # an input starts half-way to a scale that evens it out
_MEDIAN_OVER_MEAN = 0.25  # the least, for a column that is mostly at one end


def _off_zero(bend: Array) -> Array:
    return np.where(np.abs(bend) < _STRAIGHT, _STRAIGHT, bend)


def _bent(shares: Array, bend: Array) -> Array:
    curved = np.log1p(np.expm1(_off_zero(bend)) * shares) / _off_zero(bend)
    return np.where(bend == 0, shares, curved)


def _unbent(bent: Array, bend: Array) -> Array:
    return np.expm1(_off_zero(bend) * bent) / np.expm1(_off_zero(bend))


def _by_share(shares: Array, bend: Array) -> Array:
    """A slope of `_bent`, like the next."""
    some = _off_zero(bend)
    return 1 / np.where(bend == 0, 1.0, some / np.expm1(some) + some * shares)


def _by_bend(shares: Array, bend: Array) -> Array:
    bend = _off_zero(bend)
    return (np.exp(bend) * shares / (1 + np.expm1(bend) * shares) - _bent(shares, bend)) / bend


@dataclass(frozen=True)
class Axes:
    """Each array is a column, with a row for each axis."""

    features: Features
    read: Array  # (axes,): the feature of each
    is_text: Array  # its places are the codes of its levels
    is_gap: Array  # it says whether its feature is missing
    low: Array
    width: Array
    middle: Array  # the share of the range that is placed at zero, as gaps are
    unit: Array
    bend: Array
    below: Array  # how far a trend goes on past each end, in ranges on the bent scale
    above: Array

    @property
    def origins(self) -> Array:
        return self.features.origins[self.read]

    @property
    def is_number(self) -> Array:
        return ~(self.is_text | self.is_gap)[:, 0]

    @property
    def steps(self) -> Array:
        """(axes,): how far its feature moves, about its median, for a unit of place."""
        return (self.width * self.unit / _by_share(self.middle, self.bend))[:, 0]

    def is_held(self, x: Array) -> Array:
        """(axes, rows): the values that lie past their bounds."""
        raw = self._raw_shares(x)
        return (self.shares(x) != raw) & ~np.isnan(raw)

    def _raw_shares(self, x: Array) -> Array:
        values = self.features.values(x, self.read)
        values = np.where(self.is_gap, np.isnan(values), values)
        with np.errstate(over="ignore"):  # far past a narrow range; the bounds see to it
            return (values - self.low) / self.width

    def shares(self, x: Array) -> Array:
        """Of each range, within its bounds."""
        raw = self._raw_shares(x)
        shares = raw.clip(_unbent(-self.below, self.bend), _unbent(1 + self.above, self.bend))
        return np.where(self.is_text, raw, np.where(np.isnan(raw), self.middle, shares))

    def bendable_shares(self, x: Array) -> Array:
        """Within the range itself, where every bend has a value."""
        shares = self.shares(x)
        return np.where(self.is_text, shares, shares.clip(0.0, 1.0))

    def places(self, x: Array) -> Array:
        """(axes, rows)"""
        return self.placed(self.shares(x))

    def placed(self, shares: Array) -> Array:
        return (_bent(shares, self.bend) - _bent(self.middle, self.bend)) / self.unit

    def moves(self, shares: Array) -> Array:
        """The slopes of the places by their bends."""
        shares = shares * self.is_number[:, None]
        return (_by_bend(shares, self.bend) - _by_bend(self.middle, self.bend)) / self.unit

    def chain(self, x: Array, slopes: Array) -> Array:
        """From slopes by the axes (outputs, axes, rows) to slopes by the inputs."""
        shares = self.shares(x)
        responds = (shares == self._raw_shares(x)) & self.is_number[:, None]
        rates = responds * _by_share(shares, self.bend) / self.unit / self.width
        return self.features.chain(x, self.read, slopes * rates)

    def check(self, level_counts: Array) -> None:
        self.features.check(level_counts)
        require_indices("axes", self.read, len(self.features))
        shape = len(self.read), 1
        require_arrays("axes", np.bool_, shape, self.is_text, self.is_gap)
        shares = self.middle, self.below, self.above
        require_numbers("axes", shape, self.low, self.width, self.unit, self.bend, *shares)
        is_text = self.features.level_counts(level_counts)[self.read, None] > 0
        plain = (self.low == 0) & (self.width == 1) & (self.bend == 0) & ~self.is_gap
        require(len(self.read) <= MAX_AXES and (self.is_text == is_text).all(), "axes")
        require((self.is_text <= plain).all(), "axes")
        require((self.width >= _LEAST_WIDTH).all() and (self.unit >= _LEAST_UNIT).all(), "axes")
        require((np.abs(self.bend) <= MAX_BEND).all(), "axes")
        require((np.abs(np.array(shares) - 0.5) <= 0.5).all(), "axes")
        require((np.abs(self.low) <= MAX_MAGNITUDE).all(), "axes")


class _Axis(NamedTuple):
    read: int
    is_text: bool = False
    is_gap: bool = False
    low: float = 0.0
    width: float = 1.0
    middle: float = 0.0
    unit: float = 1.0
    bend: float = 0.0
    below: float = MARGIN
    above: float = MARGIN


def _evening_bend(shares: Array) -> float:
    """The bend that takes the median to the middle of the range."""
    mean, median = shares.mean(), np.median(shares)
    low = max(median, _MEDIAN_OVER_MEAN * mean)
    high = max(1 - median, _MEDIAN_OVER_MEAN * (1 - mean))
    return float(np.clip(2 * np.log(high / low), -MAX_BEND, MAX_BEND))


def _numeric_axes(index: int, column: Array, may_bend: bool, wild_is_data: bool) -> list[_Axis]:
    profile, axes = profile_of(column), []
    if profile.gaps >= FEW_GAPS and len(profile.ordered):
        axes.append(_Axis(index, is_gap=True, unit=0.5))
    traits = traits_of(profile)
    low, high = (traits.least, traits.greatest) if wild_is_data else traits.tame
    if high - low >= _LEAST_WIDTH:
        shares = (profile.ordered.clip(low, high) - low) / (high - low)
        has_shape = may_bend and ((shares > 0) & (shares < 1)).any()
        bend = _TOWARDS_EVEN * _evening_bend(shares) if has_shape else 0.0
        unit = float(np.hypot(_bent(shares, np.array(bend)).std(), _LEAST_UNIT))
        middle = float(np.median(shares))
        axes.append(_Axis(index, False, False, low, high - low, middle, unit, bend))
    return axes


def _joined(features: Features, axes: list[_Axis]) -> Axes:
    read, is_text, is_gap, *numbers = np.array(axes, float).reshape(-1, len(_Axis._fields)).T.copy()
    flags = (flag.astype(bool)[:, None] for flag in (is_text, is_gap))
    return Axes(features, read.astype(np.int64), *flags, *(row[:, None] for row in numbers))


def _explained(places: Array, is_text: bool, y: Array) -> float:
    """The share of the target that the means of a few bins explain, beyond chance."""
    if not is_text:
        places = np.searchsorted(np.quantile(places, [0.25, 0.5, 0.75]), places)
    bins = np.unique(places, return_inverse=True)[1]
    counts = np.bincount(bins)
    among_bins = np.mean([(np.bincount(bins, row - row.mean()) ** 2 / counts).sum() for row in y])
    return float(np.float32(among_bins - len(counts)))  # so that rounding does not break ties


def lay_axes(
    sample: Sample, level_counts: Array, features: Features, may_bend: Collection[int]
) -> Axes:
    """An axis for each feature that varies, or for those that say most if there are too many."""
    wild_is_data = any(has_wild_values(profile_of(output)) for output in sample.y)
    counts, found = features.level_counts(level_counts), []
    for index, column in enumerate(features.values(sample.x)):
        if not counts[index]:
            found += _numeric_axes(index, column, index in may_bend, wild_is_data)
        elif np.ptp(column):
            found.append(_Axis(index, is_text=True))
    axes = _joined(features, found)
    if len(found) <= MAX_AXES:
        return axes
    y, pairs = standardised(sample.y), zip(axes.places(sample.x), found, strict=True)
    merits = np.array([_explained(places, axis.is_text, y) for places, axis in pairs])
    best = np.sort(np.argsort(-merits, kind="stable")[:MAX_AXES])
    return _joined(features, [found[index] for index in best])


def with_bends(axes: Axes, bends: Array) -> Axes:
    return replace(axes, bend=bends[:, None].copy())
