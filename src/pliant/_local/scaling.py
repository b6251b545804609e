"""Learned scaling: stretch and bend each axis to lower the leave-one-out error of local fits.

A quick MARS fit says which axes matter and gives their starting scales. Gradient steps on fixed
neighbour lists, refreshed every round, do the rest. A prior holds small tables near the start.
"""

from itertools import compress

import numpy as np

from pliant._data.folds import evenly
from pliant._data.rows import LocalRows, add
from pliant._data.sample import Sample, standardised
from pliant._local.embedding import NO_AXIS, Axis, Embedding, candidate_axes
from pliant._local.scale_gradient import Stations, error_gradient
from pliant._local.tree import nearest, plant
from pliant._mars.fitting import Recipe, fit_squares
from pliant._mars.growth import Growth
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

_MIN_ROWS = 12
_MAX_ROWS = 40_000
_SCREENING_ROWS = 5_000
_MAX_AXES = 24
_MAX_NEIGHBOURS = 88
_QUERIES = 1_536  # per round
_BATCH = 512  # per step
_CHUNK = 128
_STEPS = 12
_SHORT = 0.05  # of the widest axis
_RATE = 0.15
_SHAPE_PACE = 3.0  # the ridges have orders of magnitude to cross
_FLAT = 2e-3  # a gradient this small is not worth a full step
_LEAST_START = 0.15  # the starting scale of an axis that MARS did not use
_TOWARDS_RANKS = 0.35
_BENDING_GAIN = 0.02
_START_SHAPE = (3.0, 0.2, 0.01)  # power, softening and ridge
_PRECISIONS = (1.0, 15.0, 1.0, 0.3)  # of the prior on scales, bends, the shape and firmness


def learn_scaling(
    sample: Sample, level_counts: Array, *, linear: bool, rounds: int = 8
) -> Embedding:
    """Learn a space for local planes, or for local means if not `linear`.

    `sample` is in a fixed order and has no accidental copies.
    """
    sample = Sample(sample.x, standardised(sample.y), sample.weight)
    axes = candidate_axes(sample, level_counts)
    if not axes or len(sample) < _MIN_ROWS or not sample.y.any():
        return Embedding(tuple(axes) or (NO_AXIS,))
    sample = sample.take(evenly(len(sample), _MAX_ROWS))
    learner = _Learner(sample, *_screen(sample, axes), linear)
    with progress.stage("Learning the distance", rounds) as advance:
        for round_ in range(rounds):
            learner.run_round(_RATE * (1 - round_ / rounds))
            advance()
    return learner.result()


def _screen(sample: Sample, axes: list[Axis]) -> tuple[list[Axis], Array]:
    """The axes worth learning, and their starting scales."""
    few = sample.take(evenly(len(sample), _SCREENING_ROWS))
    places = Embedding(tuple(axes)).place(few.x).T
    growth = Growth(max_degree=2, max_terms=41, tol=1e-3, refine=False)
    rows = LocalRows.of(Sample(places, few.y, few.weight))
    shares = fit_squares(rows, np.zeros(len(axes), np.int64), Recipe(growth)).importances
    correlations = (np.einsum("ar,or->ao", places - places.mean(axis=1)[:, None], few.y) ** 2).sum(
        1
    )
    kept = np.sort(np.lexsort((-correlations.astype(np.float32), -shares))[:_MAX_AXES])
    floor = _LEAST_START * min(1.0, (_MAX_AXES / len(axes)) ** 0.5)
    scales = np.maximum((shares[kept] / (shares.max() or 1.0)) ** 0.25, floor)
    return [axes[index] for index in kept], scales


class _Learner:
    """The parameters are logarithms: a scale per axis, a bend per segment, the kernel's shape
    and a firmness per axis."""

    def __init__(self, sample: Sample, axes: list[Axis], scales: Array, linear: bool) -> None:
        self.sample, self.axes, self.linear = sample, axes, linear
        self.y, self.weight = np.ascontiguousarray(sample.y), np.array(sample.weight)
        sizes = np.array([len(axis.x) for axis in axes])
        self.starts, self.axis_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(axes)), sizes)
        self.stations, self.gap_stations = self._locate()
        # The rise to each point from the one before it; an axis's first point has none.
        self.rises = np.concatenate([np.diff(axis.z, prepend=axis.z[0]) for axis in axes])
        self.bendable = np.array([len(a.x) > 2 and (np.diff(a.z) > 0).all() for a in axes])
        self.bends, self.shape = slice(len(axes), -3 - len(axes)), slice(-3 - len(axes), None)
        bends = np.concatenate(list(map(self._towards_ranks, range(len(axes)))))
        self.prior = np.concatenate([np.log(scales), bends, np.log(_START_SHAPE), 0 * scales])
        self.stiffness = np.repeat(_PRECISIONS, [len(axes), len(bends), 3, len(axes)]) / len(sample)
        self.theta = self.prior.copy()
        self.pace = np.ones_like(self.theta)
        self.pace[self.shape] = _SHAPE_PACE
        self.momentum, self.power, self.steps = 0 * self.theta, 0 * self.theta, 0
        self.order = np.random.default_rng(0).permutation(len(sample))
        self.neighbours = min(len(sample) - 1, 32 + 3 * len(axes), _MAX_NEIGHBOURS)

    def _locate(self) -> tuple[Stations, list[float]]:
        segment = np.empty((len(self.sample), len(self.axes)), dtype=np.uint32)
        share, gaps = np.empty(segment.shape), []
        for index, axis in enumerate(self.axes):
            steps = np.arange(len(axis.x), dtype=np.float64)
            gaps.append(float(np.interp(axis.gap, axis.z, steps)))
            station = Axis(0, axis.x, steps, gaps[-1]).place(self.sample.x[axis.input])
            whole = np.minimum(station.astype(np.int64), len(steps) - 2)
            segment[:, index], share[:, index] = self.starts[index] + whole, station - whole
        return Stations(segment, share), gaps

    def _towards_ranks(self, index: int) -> Array:
        """Bends that move an axis part of the way to its ranks, and keep its variance."""
        axis = self.axes[index]
        if not self.bendable[index]:
            return np.zeros(len(axis.x))
        ordered = np.sort(axis.place(self.sample.x[axis.input]))
        ranks = np.searchsorted(ordered, axis.z) + np.searchsorted(ordered, axis.z, "right")
        bends = _TOWARDS_RANKS * np.log(np.maximum(np.diff(ranks), 1) / np.diff(axis.z))
        bends -= bends.max()
        bent = np.append(0.0, (np.diff(axis.z) * np.exp(bends)).cumsum())
        return np.append(0.0, bends - np.log(np.interp(ordered, axis.z, bent).std() or 1.0))

    def _points(self, theta: Array) -> tuple[Array, Array]:
        """The axes' points end to end, and the rise to each."""
        rises = self.rises * np.exp(theta[self.axis_of] + theta[self.bends])
        z = rises.cumsum()
        return z - z[self.starts][self.axis_of], rises

    def _places(self, theta: Array) -> Array:
        z, (segment, share) = self._points(theta)[0], self.stations
        return z[segment] + share * np.append(np.diff(z), 0.0)[segment]

    def _lists(self, theta: Array, queries: Array) -> Array:
        places = self._places(theta)
        tree, order = plant(places)

        def search(part: slice) -> Array:
            found = nearest(tree, places[queries[part]], self.neighbours + 1)
            lists = order[found.point[found.start[:-1, None] + np.arange(self.neighbours + 1)]]
            return np.where(lists == queries[part, None], lists[:, -1:], lists)[:, :-1]

        return np.concatenate(threads.run_each(search, threads.spans(len(queries), _CHUNK)))

    def _gradient(self, theta: Array, queries: Array, lists: Array) -> tuple[Array, Array]:
        """Each query's error, and the gradient of the logarithm of their sum."""
        z, rises = self._points(theta)
        shape = np.exp(theta[self.shape])
        shape[2] = shape[2] if self.linear else np.inf

        def part(rows: slice) -> tuple[Array, Array, Array]:
            data = self.stations, z, self.y, self.weight
            return error_gradient(*data, queries[rows], lists[rows], shape)

        parts = threads.run_each(part, threads.spans(len(queries), -(-len(queries) // 2)))
        errors = np.concatenate([errors for errors, _, _ in parts])
        of_z, of_shape = add([gradients for _, *gradients in parts])
        of_rises = -np.append(0.0, of_z.cumsum()[:-1]) * rises  # an axis's pulls sum to zero
        of_scales = np.add.reduceat(of_rises, self.starts)
        gradient = np.concatenate([of_scales, of_rises * self.bendable[self.axis_of], of_shape])
        return errors, gradient / (errors.sum() + 1e-12 * self.weight[queries].sum())

    def _next_queries(self) -> Array:
        queries, self.order = self.order[:_QUERIES], np.roll(self.order, -_QUERIES)
        return queries

    def run_round(self, rate: float) -> None:
        """Adam's steps (Kingma and Ba 2015) on fresh lists."""
        queries = self._next_queries()
        lists, batches = self._lists(self.theta, queries), threads.spans(len(queries), _BATCH)
        for step in range(_STEPS):
            batch = batches[step % len(batches)]
            _, gradient = self._gradient(self.theta, queries[batch], lists[batch])
            gradient += 2 * self.stiffness * (self.theta - self.prior)
            self.steps += 1
            self.momentum += 0.3 * (gradient - self.momentum)
            self.power += (gradient**2 - self.power) / min(self.steps, 30)
            self.theta -= rate * self.pace * self.momentum / (np.sqrt(self.power) + _FLAT)

    def _error(self, theta: Array, queries: Array) -> float:
        return self._gradient(theta, queries, self._lists(theta, queries))[0].sum()

    def result(self) -> Embedding:
        """The learned axes: without the short ones if they are not missed, and bent only if that
        clearly helps, so that a plane stays a plane."""
        theta, queries, count = self.theta, self._next_queries(), len(self.axes)
        spreads = self._places(theta).std(axis=0) + 1e-12
        straight = theta.copy()
        straight[:count], straight[self.bends] = np.log(spreads), 0.0
        error, straight_error = self._error(theta, queries), self._error(straight, queries)
        if error > (1 - _BENDING_GAIN) * straight_error:
            theta, error = straight, straight_error
        kept = spreads >= _SHORT * spreads.max()
        if not kept.all():
            without = theta.copy()
            without[:count][~kept] = -40.0
            kept |= self._error(without, queries) > 1.003 * error
        points = np.split(self._points(theta)[0] / spreads.max(), self.starts[1:])
        parts = zip(
            self.axes, points, self.gap_stations, np.exp(theta[-count:]).tolist(), strict=True
        )
        axes = [
            Axis(axis.input, axis.x, z, float(np.interp(gap, np.arange(len(z)), z)), firmness)
            for axis, z, gap, firmness in parts
        ]
        return Embedding(tuple(compress(axes, kept)))
