"""Offsets: what the rows of one time or one group share, as a change of their scores."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.curve import Curve
from pliant._data.sample import Sample, sizes_of
from pliant._dependence.level import RUNS, SEEN, Pace, follow_level, level_times
from pliant._dependence.tally import Residuals, Scale, Tally, marks_of
from pliant._families.links import LINKS, LinkName
from pliant._holdout.ways import Way
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require

_ROUNDS = 3  # the variance between groups and their weights settle each other in so many
_RUN_ROWS = 2  # the least that show the noise within a run


@dataclass(frozen=True)
class Offsets:
    input: int | None  # None stands for the rows' units
    curves: tuple[Curve, ...]  # one for each output
    link_name: LinkName
    noise: Array  # for each output, the deviation of a row about its offset
    doubts: tuple[Curve, ...] = ()  # of a level: the deviation of what is not known of it

    def scores(self, marks: Array) -> Array:
        return np.array([curve.at(marks) for curve in self.curves])

    def removed_from(self, sample: Sample, *, is_ratio: bool = False) -> Sample:
        """A ratio of counts is surer where the offset was high, which its weight makes up for."""
        scores = self.scores(marks_of(sample, self.input))
        weight = sample.weight * np.exp(scores[0]) if is_ratio else sample.weight
        return replace(sample, y=LINKS[self.link_name].moved(sample.y, -scores), weight=weight)

    def beyond_the_seen(self) -> tuple[Array, Array]:
        """How far a level's forecast falls below its past, and rises above it: (outputs, 1)."""
        ever = np.array([curve.z for curve in self.curves])
        seen = ever[:, SEEN] if ever.shape[1] > 1 else ever
        return (
            ever.min(axis=1, keepdims=True) - seen.min(axis=1, keepdims=True),
            ever.max(axis=1, keepdims=True) - seen.max(axis=1, keepdims=True),
        )

    def foreseen_errors(self, times: Array, y: Array) -> Array:
        """(outputs, times): the deviation of a row from a forecast, if the target is about `y`."""
        scores = np.hypot([curve.at(times) for curve in self.doubts], self.noise[:, None])
        means = sizes_of(y)
        return LINKS[self.link_name].slopes(means, scores[:, None])[:, 0]

    def check(self, inputs: int, outputs: int) -> None:
        require(len(self.curves) == outputs and self.link_name != "logit", "offsets")
        for curve in self.curves:
            require(curve.input == self.input, "offsets")
            curve.check(inputs, -(MAX_MAGNITUDE**1.1), MAX_MAGNITUDE**1.1)


def _shrunken_means(tally: Tally) -> tuple[Array, Array]:
    """The mean of all groups, and each one's drawn towards it, as in a random-effects model."""
    variances = tally.noise[:, None] / tally.weight
    trust = np.ones_like(variances) * tally.weight
    for _ in range(_ROUNDS):
        common = np.average(tally.mean, axis=1, weights=trust, keepdims=True)
        excess = (tally.mean - common) ** 2 - variances
        between = np.average(excess, axis=1, weights=trust**2, keepdims=True).clip(0.0)
        trust = 1 / (between + variances)
        trust /= trust.max(axis=1, keepdims=True)
    return common, common + (tally.mean - common) * between / (between + variances)


def _of_groups(tally: Tally, scale: Scale, index: int) -> list[Curve]:
    """Groups are whole numbers. One that was not seen gets the mean of them all."""
    common, means = map(scale.scores_for, _shrunken_means(tally))
    marks = np.union1d(tally.place, [tally.place - 1, tally.place + 1])
    scores = np.repeat(common, len(marks), axis=1)
    scores[:, np.searchsorted(marks, tally.place)] = means
    return [Curve(index, marks, row, gap=row[0]) for row in scores]


def _of_times(
    tally: Tally, scale: Scale, index: int, year: float, pace: Pace
) -> tuple[list[Curve], list[Curve]]:
    """For each output, the level and its doubt."""
    means, times = scale.scores_for(tally.mean), level_times(tally.place)
    errors = scale.scores_for(tally.mean + np.sqrt(tally.noise[:, None] / tally.weight)) - means
    found = [
        follow_level(tally.place, *pair, year, pace) for pair in zip(means, errors**2, strict=True)
    ]
    levels = [Curve(index, times, level, float(np.median(level))) for level, _ in found]
    return levels, [Curve(index, times, doubt, doubt.max()) for _, doubt in found]


def estimate_offsets(residuals: Residuals, way: Way | None, year: float, pace: Pace) -> Offsets:
    """With no `way`, of the rows' units. The rest is as in `follow_level`."""
    index, scale = way.input if way else None, residuals.scale
    if way and way.kind == "time":
        tally = residuals.by_runs(min(RUNS, len(residuals.ordered) // _RUN_ROWS))
        curves, doubts = _of_times(tally, scale, way.input, year, pace)
    else:
        tally = residuals.by_value()
        curves, doubts = _of_groups(tally, scale, index or 0), []
    noise = np.sqrt(tally.noise * tally.rows.sum() / tally.weight.sum())[:, None]
    return Offsets(
        index, tuple(curves), scale.link.name, scale.scores_for(noise)[:, 0], tuple(doubts)
    )
