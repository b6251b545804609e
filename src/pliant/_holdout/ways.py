"""Ways in which a row can be new, and how to hold rows out so that they are new in that way."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pliant._data.sample import Sample
from pliant._holdout.splits import ListedSplit, by_fold, deal
from pliant._holdout.units import units_of
from pliant._runtime.records import Array, require

FOLDS = 5  # each model sees four fifths of the rows, and five models make a fair average
LARGER = 1.05  # than the usual error: less is within the noise of the folds
_FAR_LARGER = 1.25  # forecasts learn from fewer rows, which alone can add nearly so much
_BLOCKS = 25  # of time: each is far longer than most memories, and every fold gets several
# Forecasts start from these shares of the rows, in time order, and reach this share ahead.
_ORIGINS, _HORIZON = (0.5, 0.6, 0.7, 0.8, 0.9), 0.2


@dataclass(frozen=True)
class Way:
    """A row is new if its value of `input` is far from those in training."""

    kind: Literal["time", "group"]
    input: int
    is_shared: bool = True
    """Whether rows with one value, or near ones, err alike. Those along a plain trend do not."""
    is_asked: bool = False  # whether the user named it

    def matters(self, error: float, usual: float) -> bool:
        """Whether its error is worth naming beside the `usual` one."""
        is_plain_trend = self.kind == "time" and not self.is_shared
        return self.is_asked or error > (_FAR_LARGER if is_plain_trend else LARGER) * usual

    def with_units(self, sample: Sample) -> Sample:
        """With its groups, or blocks of its times, as the units."""
        values = np.fmin(sample.x[self.input], np.inf)  # gaps equal each other
        if self.kind == "time":
            edges = block_edges(np.sort(values[sample.weight > 0]))
            blocks = np.searchsorted(edges, values, "right")
            values = blocks if np.ptp(blocks) else values  # nearly all the rows may share a time
        return replace(sample, units=np.unique(values, return_inverse=True)[1])

    def splits(self, sample: Sample) -> list[ListedSplit[Sample]]:
        if self.kind == "time":
            return _forecasts(sample, sample.x[self.input])
        return [replace(split, table=sample) for split in at_random(self.with_units(sample))]

    def check(self, level_counts: Array) -> None:
        require(0 <= self.input < len(level_counts), "ways")
        require(self.kind == "group" or not level_counts[self.input], "ways")


def block_edges(times: Array) -> Array:
    """Where blocks of about as many rows meet, given the times in order."""
    return times[np.arange(1, _BLOCKS) * len(times) // _BLOCKS]


def at_random(sample: Sample, folds: int = FOLDS, seed: int = 0) -> list[ListedSplit[Sample]]:
    """Folds of whole units."""
    return by_fold(sample, deal(units_of(sample), folds, seed))


def _forecasts(sample: Sample, times: Array) -> list[ListedSplit[Sample]]:
    """Splits that train on the past and test on what came next."""
    ordered = np.append(np.sort(times[~np.isnan(times)]), np.inf)
    stops: dict[float, float] = {}
    for origin in _ORIGINS:
        shares = np.minimum([origin, origin + _HORIZON], 1.0)
        start, stop = ordered[(shares * (len(ordered) - 1)).astype(int)]
        if ordered[0] < start < stop:
            stops[start] = stop
    return [
        ListedSplit(
            sample, np.flatnonzero((times >= start) & (times < stop)), np.flatnonzero(times < start)
        )
        for start, stop in stops.items()
    ]
