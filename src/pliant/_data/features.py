"""Features: what a model reads in place of its inputs, or beside them.

Each is a function of one input. The first features stand in the inputs' own places, and most are
the inputs themselves.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._runtime.records import Array, Caching, require

FeatureKind = Literal[
    "value", "log", "hour", "weekday", "phase", "sin", "cos", "above", "equal", "hidden"
]

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WEEKDAY_OF_EPOCH = 3  # 1 January 1970 was a Thursday
SECONDS_A_DAY, SECONDS_AN_HOUR = 86_400, 3_600
LEAST_POSITIVE = 1e-300  # stands in for a new value that has no logarithm
_LEAST_PERIOD = 1e-150  # any input divided by it is still finite


@dataclass(frozen=True)
class Feature:
    input: int
    kind: FeatureKind = "value"
    parameter: float = 0.0
    """What "log" adds first; the period of a cycle; or what the input is compared with."""
    least: float = -math.inf
    greatest: float = math.inf
    """Values outside these are codes such as -9999, and are read as gaps."""

    @property
    def has_codes(self) -> bool:
        return self.least > -math.inf or self.greatest < math.inf

    @property
    def is_plain(self) -> bool:
        return self.kind == "value" and not self.has_codes

    def _without_codes(self, x: Array) -> Array:
        return np.where((x < self.least) | (x > self.greatest), np.nan, x) if self.has_codes else x

    def _phase(self, x: Array) -> Array:
        return x - self.parameter * np.floor(x / self.parameter)

    def _angle(self, x: Array) -> Array:
        return self._phase(x) * (2 * math.pi / self.parameter)

    def values(self, x: Array) -> Array:
        """For the values `x` of its input. Gaps stay gaps, or become the level of unseen text."""
        x = self._without_codes(x)
        match self.kind:
            case "value":
                return x
            case "log":
                return np.log(np.maximum(x + self.parameter, LEAST_POSITIVE))
            case "hour":  # to the second, so that a time is the same number on every day
                return np.floor(x * SECONDS_A_DAY + 0.5) % SECONDS_A_DAY / SECONDS_AN_HOUR
            case "weekday":
                return np.nan_to_num((np.floor(x) + WEEKDAY_OF_EPOCH) % len(WEEKDAYS) + 1)
            case "phase":
                return self._phase(x)
            case "sin":
                return _rounded(np.sin(self._angle(x)))
            case "cos":
                return _rounded(np.cos(self._angle(x)))
            case "above":
                return np.where(np.isnan(x), np.nan, x > self.parameter)
            case "equal":
                return (x == self.parameter).astype(np.float64)
            case "hidden":
                return np.zeros_like(x)

    def slopes(self, x: Array) -> Array:
        """Of `values`. They are zero at gaps."""
        x = self._without_codes(x)
        slopes = np.zeros_like(x)
        match self.kind:
            case "value" | "phase":
                slopes = np.ones_like(x)
            case "log":
                np.divide(
                    1.0, x + self.parameter, out=slopes, where=x + self.parameter > LEAST_POSITIVE
                )
            case "hour":
                slopes = np.full_like(x, SECONDS_A_DAY / SECONDS_AN_HOUR)
            case "sin":
                slopes = np.cos(self._angle(x)) * (2 * math.pi / self.parameter)
            case "cos":
                slopes = -np.sin(self._angle(x)) * (2 * math.pi / self.parameter)
        return np.where(np.isnan(x), 0.0, slopes)

    def check(self, level_counts: Array) -> None:
        require(0 <= self.input < len(level_counts), "features")
        require(self.is_plain or self.kind == "hidden" or not level_counts[self.input], "features")
        require(
            abs(self.parameter) < 1 / _LEAST_PERIOD**2 and self.least <= self.greatest, "features"
        )
        require(self.least < math.inf and self.greatest > -math.inf, "features")
        require(
            self.kind not in ("phase", "sin", "cos") or self.parameter > _LEAST_PERIOD, "periods"
        )


def _rounded(wave: Array) -> Array:
    """So that rounding errors, as in the sine of half a turn, are not taken for a signal."""
    return wave.round(14)


@dataclass(frozen=True)
class Features(Caching):
    inputs: int
    changed: tuple[Feature, ...] = ()  # each in the place of its input
    added: tuple[Feature, ...] = ()  # after all of those

    def __len__(self) -> int:
        return self.inputs + len(self.added)

    def __getitem__(self, index: int) -> Feature:
        return self._derived.get(index) or Feature(int(index))

    def __iter__(self) -> Iterator[Feature]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def _derived(self) -> dict[int, Feature]:
        return {f.input: f for f in self.changed} | dict(enumerate(self.added, self.inputs))

    @cached_property
    def origins(self) -> Array:
        """The input of each feature."""
        return np.array([*range(self.inputs), *(feature.input for feature in self.added)])

    @property
    def are_inputs(self) -> bool:
        return not self.changed and not self.added

    @property
    def periodic(self) -> tuple[int, ...]:
        """The inputs that have no trend, as they only go round."""
        return tuple(f.input for f in self.changed if f.kind in ("phase", "sin"))

    def changing(self, *features: Feature) -> "Features":
        changed = {feature.input: feature for feature in (*self.changed, *features)}
        kept = (changed[index] for index in sorted(changed) if not changed[index].is_plain)
        return replace(self, changed=tuple(kept))

    def adding(self, *features: Feature) -> "Features":
        return replace(self, added=self.added + features)

    def hiding(self, inputs: Collection[int]) -> "Features":
        """Without the values of some inputs, or jumps in them. Their cycles stay."""
        added = (
            Feature(f.input, "hidden") if f.input in inputs and f.kind == "above" else f
            for f in self.added
        )
        hidden = self.changing(*(Feature(index, "hidden") for index in inputs))
        return replace(hidden, added=tuple(added))

    def level_counts(self, of_inputs: Array) -> Array:
        if not self.added:
            return of_inputs
        added = [len(WEEKDAYS) if feature.kind == "weekday" else 0 for feature in self.added]
        return np.append(of_inputs, added)

    def values(self, x: Array, wanted: Array | None = None) -> Array:
        """All the features of the inputs `x`, or a new array of the `wanted` ones."""
        if self.are_inputs:
            return x if wanted is None else x[wanted]
        wanted = np.arange(len(self)) if wanted is None else wanted
        values = np.ascontiguousarray(x[self.origins[wanted]])
        for row, index in zip(values, wanted.tolist(), strict=True):
            if index in self._derived:
                row[:] = self._derived[index].values(row)
        return values

    def chain(self, x: Array, wanted: Array, slopes: Array) -> Array:
        """From slopes by the `wanted` features (outputs, wanted, rows) to slopes by the inputs."""
        by_input = np.zeros((len(slopes), *x.shape))
        for place, index in enumerate(wanted.tolist()):
            feature = self[index]
            by_input[:, feature.input] += slopes[:, place] * feature.slopes(x[feature.input])
        return by_input

    def check(self, level_counts: Array) -> None:
        require(self.inputs == len(level_counts), "features")
        require(all(feature.kind != "weekday" for feature in self.changed), "features")
        for feature in (*self.changed, *self.added):
            feature.check(level_counts)
        require(not any(feature.is_plain for feature in self.added), "features")
