"""A fitted Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pliant._families.response import Response
from pliant._families.target_scale import TargetScale
from pliant._runtime import threads
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_arrays, require_numbers
from pliant._smooth.axes import Axes
from pliant._smooth.covariance import (
    CAP,
    CONSTANT,
    Covariance,
    weighted_slopes,
    weighted_sums,
    with_padding,
)

_CHUNK_WORK = 4_000_000  # queries times centres times axes: a few milliseconds
_LARGEST = 1e30  # of any number in a file: far from a fit's, and products of a few stay finite

Place = Callable[[Array], Array]


@dataclass(frozen=True)
class Process:
    """For one or more outputs. Their scores are `centre` plus `unit` times a sum over centres."""

    axes: Axes
    covariance: Covariance
    centres: Array  # (axes, centres)
    coef: Array  # (outputs, centres)
    centre: Array  # (outputs, 1), like the next
    unit: Array
    scale: TargetScale
    response: Response

    def _over_chunks(self, function: Callable[..., Array], place: Place, x: Array) -> Array:
        """`place` turns some columns of `x` into places."""
        centres, coef = with_padding(self.centres), with_padding(self.coef)

        def run(rows: slice) -> Array:
            points = place(x[:, rows]).T.copy()
            return function(self.covariance, points, centres, coef)

        size = max(1, _CHUNK_WORK // max(centres.size, centres.shape[1]))
        return np.concatenate(threads.run_each(run, threads.slices(x.shape[1], size)), axis=-1)

    def scores_at(self, places: Array) -> Array:
        return self.centre + self.unit * self._over_chunks(weighted_sums, np.asarray, places)

    def scores(self, x: Array) -> Array:
        return self.centre + self.unit * self._over_chunks(weighted_sums, self.axes.places, x)

    def predict(self, x: Array) -> Array:
        return self.response.predict(self.scale.means(self.scores(x)))

    def gradient(self, x: Array) -> Array:
        scores, by_axis = self.scores(x), self._over_chunks(weighted_slopes, self.axes.places, x)
        means = self.response.predict(self.scale.means(scores))
        slopes = self.scale.slopes(means, self.axes.chain(x, by_axis * self.unit[:, None]))
        return self.response.gradient(means, slopes)

    def check(self, level_counts: Array) -> None:
        self.axes.check(level_counts)
        (by_axis, overall), axes, outputs = self.covariance, len(self.axes.read), len(self.coef)
        require(self.coef.ndim == 2 and self.coef.size, "process")
        require_numbers("process", (axes, self.coef.shape[1]), self.centres)
        require_numbers("process", self.coef.shape, self.coef)
        require_numbers("process", (outputs, 1), self.centre, self.unit)
        require_arrays("covariance", np.float64, (CAP + 1, axes), by_axis)
        require_numbers("covariance", (CONSTANT + 1,), overall)
        require((by_axis >= 0).all() and (overall >= 0).all(), "covariance")
        for array in self.centres, self.coef, by_axis[:CAP], overall:
            require((np.abs(array) < _LARGEST).all(), "process")
        require(np.abs([self.centre, self.unit]).max() <= 2 * MAX_MAGNITUDE, "process")
        self.scale.check(outputs)
        self.response.check(outputs)
        require(self.response.link_name == "identity", "bounds")


@dataclass(frozen=True)
class SmoothModel:
    processes: tuple[Process, ...]  # each for a run of the outputs
    # Without noise, an error of a smaller share of the target's deviation depends on where the
    # search stopped, and so one fit's says little of another's.
    least_error: ClassVar[float] = 3e-4

    @property
    def used(self) -> set[int]:
        return {index for each in self.processes for index in each.axes.origins.tolist()}

    @property
    def is_of_logarithms(self) -> bool:
        return all(each.scale.is_of_logarithms for each in self.processes)

    @property
    def response(self) -> Response:
        ends = [(each.response.lower, each.response.upper) for each in self.processes]
        return Response("identity", *np.concatenate(ends, axis=1))

    def predict(self, x: Array) -> Array:
        return np.concatenate([each.predict(x) for each in self.processes])

    def gradient(self, x: Array) -> Array:
        return np.concatenate([each.gradient(x) for each in self.processes])

    def check(self, level_counts: Array, y: Array) -> None:
        for each in self.processes:
            each.check(level_counts)
        require(sum(len(each.coef) for each in self.processes) == len(y), "process")
        self.response.check_near(y)
