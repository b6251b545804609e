"""Learned scaling: stretch and bend each axis to lower the leave-one-out error of local fits.

A quick MARS fit says which axes matter and gives their starting scales. Gradient steps on fixed
neighbour lists, refreshed every round, do the rest. A prior holds small tables near the start.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from pliant._data.rows import LocalRows
from pliant._data.sample import Sample, standardised
from pliant._data.thinning import evenly
from pliant._local.adam import Adam
from pliant._local.candidate_axes import candidate_axes
from pliant._local.embedding import NO_AXIS, Axis, Embedding
from pliant._local.scale_objective import LeaveOneOutError, Parameters, can_bend
from pliant._mars.choosing import Recipe
from pliant._mars.finishing import MarsLearner
from pliant._mars.growth import Growth
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

_MIN_ROWS = 12  # with fewer, the leave-one-out error is too noisy to learn from
_MAX_ROWS = 40_000  # bounds the time to build a tree in every round

# Screening only has to rank the axes, so its MARS fit is small and rough.
_SCREENING_ROWS = 5_000
_SCREENING_TERMS = 41
_SCREENING_TOLERANCE = 1e-3
_MAX_AXES = 24  # three whole vectors; a plane's cost grows with the square of its axes

# The start, which is also the centre of the prior.
_IMPORTANCE_POWER = 0.25  # evens out the importances, as a rough fit may underrate an axis
_LEAST_START = 0.15  # the scale of an axis that MARS did not use: short, but able to grow
_TOWARDS_RANKS = 0.35  # 0 keeps an input's own spacing, and 1 spaces it by its ranks
_START_KERNEL = (3.0, 0.2, 0.01)  # power, softening and ridge, each well inside its useful range

# The prior's precisions. Bends are many and fit noise easily, so they are held hardest; a
# firmness may have to move by orders of magnitude, so it is held least.
_SCALE_PRECISION = 1.0
_BEND_PRECISION = 15.0
_KERNEL_PRECISION = 1.0
_FIRMNESS_PRECISION = 0.3

# The descent. More of any of these four gives a steadier result, in proportionally more time.
_ROUNDS, _QUERIES_PER_STEP = 8, 512
_STEPS_PER_ROUND, _BATCHES_PER_ROUND = 12, 3
_LEARNING_RATE = 0.15  # in logarithms; much longer steps would leave the neighbour lists stale
_KERNEL_RATE_FACTOR = 3.0  # for the kernel and firmness: ridges have orders of magnitude to cross

# Simplifying the result.
_SMALL_ROWS = 1_000  # with more, the prior holds most parameters, and their count misleads
_SLIGHT_OPTIMISM = 0.03  # of the error: learning nearly always gains more than this
_BENDING_GAIN = 0.02  # of the error; bends must earn this much, since they spoil an exact plane
_SHORT = 0.05  # of the widest axis: it then adds a quarter of a percent to squared distances
_DROPPING_LOSS = 0.003  # of the error: a small price for a quicker search on fewer axes
_DROPPED_LOG_SCALE = -40.0  # shrinks an axis to below the rounding of the others
_LEAST_DEVIATION = 1e-12  # keeps the logarithm finite for an axis on which all rows coincide


class Descent(NamedTuple):
    rounds: int = _ROUNDS
    queries: int = _QUERIES_PER_STEP


FULL_DESCENT = Descent()


class Proposal(NamedTuple):
    embedding: Embedding
    optimism: float = 1.0  # the factor by which learning it lowered a leave-one-out RMSE, by chance


def learn_scaling(
    sample: Sample, level_counts: Array, *, linear: bool, descent: Descent
) -> list[Proposal]:
    """Learn a space for local planes, or for local means if not `linear`.

    On a small table that may only fit noise, so plainer spaces then follow it.

    `sample` is in a fixed order and has no accidental copies.
    """
    sample = replace(sample, y=standardised(sample.y))
    axes = candidate_axes(sample, level_counts)
    if not axes:
        return [Proposal(Embedding((NO_AXIS,)))]
    if len(sample) < _MIN_ROWS or not sample.y.any():
        return [Proposal(Embedding(tuple(axes)))]

    sample = sample.take(evenly(len(sample), _MAX_ROWS))
    axes, scales = _screen(sample, axes)
    objective = LeaveOneOutError(sample, axes, linear)
    query_sets = _query_sets(len(sample), _BATCHES_PER_ROUND * descent.queries)
    learned = _descend(objective, starting_parameters(sample, axes, scales), query_sets, descent)
    embedding = _simplified(objective, learned, next(query_sets))
    optimism = _parameters_in(embedding) / len(sample)  # as in Akaike's criterion
    proposal = Proposal(embedding, float(np.exp(optimism)))
    if optimism < _SLIGHT_OPTIMISM or len(sample) > _SMALL_ROWS:
        return [proposal]
    scaled = tuple(axis.times(scale) for axis, scale in zip(axes, scales, strict=True))
    return [proposal, Proposal(Embedding(scaled)), Proposal(Embedding(tuple(axes)))]


def _parameters_in(embedding: Embedding) -> float:
    """Each axis has a scale, a firmness and any bends. One only sets the unit of the others."""
    counts = [2 + len(axis.x) * can_bend(axis) for axis in embedding.axes]
    return float(np.mean(counts) * (len(counts) - 1))


def _screen(sample: Sample, axes: list[Axis]) -> tuple[list[Axis], Array]:
    """The axes worth learning, and their starting scales."""
    few = sample.take(evenly(len(sample), _SCREENING_ROWS))
    places = Embedding(tuple(axes)).place(few.x).T
    growth = Growth(
        max_degree=2, max_terms=_SCREENING_TERMS, tol=_SCREENING_TOLERANCE, refine=False
    )
    rows = LocalRows.of(Sample(places, few.y, few.weight))
    shares = MarsLearner(Recipe(growth), np.zeros(len(axes), np.int64)).fit(rows).importances

    # Axes that MARS did not use are ranked by their covariance with the targets. It is cut to
    # single precision, so that rounding errors do not decide between equals.
    centred = places - places.mean(axis=1, keepdims=True)
    covariances = np.einsum("ar,or->ao", centred, few.y)
    association = (covariances**2).sum(axis=1).astype(np.float32)
    best_first = np.lexsort((-association, -shares))
    kept = np.sort(best_first[:_MAX_AXES])

    # The more candidates there were, the likelier that an unused one was kept by chance.
    least_scale = _LEAST_START * min(1.0, (_MAX_AXES / len(axes)) ** 0.5)
    relative = shares[kept] / (shares.max() or 1.0)
    scales = np.maximum(relative**_IMPORTANCE_POWER, least_scale)
    return [axes[index] for index in kept], scales


def starting_parameters(sample: Sample, axes: list[Axis], scales: Array) -> Parameters:
    return Parameters(
        scales=np.log(scales),
        bends=np.concatenate([_bends_towards_ranks(axis, sample.x[axis.input]) for axis in axes]),
        kernel=np.log(_START_KERNEL),
        firmness=np.zeros(len(axes)),
    )


def _bends_towards_ranks(axis: Axis, column: Array) -> Array:
    """Bends that move an axis part of the way to its ranks, and keep its variance at one."""
    if not can_bend(axis):
        return np.zeros(len(axis.x))
    ordered = np.sort(axis.at(column))
    # Twice each knot's mid-rank; the factor is lost when the variance is restored.
    ranks = np.searchsorted(ordered, axis.z) + np.searchsorted(ordered, axis.z, "right")
    lengths = np.diff(axis.z)
    density = np.maximum(np.diff(ranks), 1) / lengths
    bends = _TOWARDS_RANKS * np.log(density)
    bends -= bends.max()
    bent_knots = np.append(0.0, (lengths * np.exp(bends)).cumsum())
    deviation = np.interp(ordered, axis.z, bent_knots).std() or 1.0
    return np.append(0.0, bends - np.log(deviation))  # no segment ends at the first knot


def _query_sets(rows: int, count: int) -> Iterator[Array]:
    """The queries of one round after another, cycling through the rows in a fixed shuffle."""
    order = np.random.default_rng(0).permutation(rows)
    while True:
        yield order[:count]
        order = np.roll(order, -count)


def _per_parameter(
    like: Parameters, *, scales: float, bends: float, kernel: float, firmness: float
) -> Array:
    """A vector that gives every parameter the number of its kind."""
    return np.repeat([scales, bends, kernel, firmness], [len(part) for part in like])


def _descend(
    objective: LeaveOneOutError, start: Parameters, query_sets: Iterator[Array], descent: Descent
) -> Parameters:
    """Minimise the logarithm of the error, plus a quadratic penalty for leaving `start`."""
    precisions = _per_parameter(
        start,
        scales=_SCALE_PRECISION,
        bends=_BEND_PRECISION,
        kernel=_KERNEL_PRECISION,
        firmness=_FIRMNESS_PRECISION,
    )
    penalties = precisions / len(objective.weight)  # the prior fades as the rows grow
    rate_factors = _per_parameter(
        start, scales=1.0, bends=1.0, kernel=_KERNEL_RATE_FACTOR, firmness=_KERNEL_RATE_FACTOR
    )
    prior_mean = start.to_vector()
    adam = Adam(len(prior_mean))
    parameters, rounds = start, descent.rounds
    with progress.stage("Learning the distance", rounds) as advance:
        for round_ in range(rounds):
            rates = _LEARNING_RATE * (1 - round_ / rounds) * rate_factors
            queries = next(query_sets)
            lists = objective.neighbour_lists(parameters, queries)
            batches = threads.slices(len(queries), descent.queries)
            for step in range(_STEPS_PER_ROUND):
                batch = batches[step % len(batches)]
                _, of_error = objective.error_and_gradient(parameters, queries[batch], lists[batch])
                vector = parameters.to_vector()
                gradient = of_error.to_vector() + 2 * penalties * (vector - prior_mean)
                parameters = parameters.with_values(vector - adam.step(gradient, rates))
            advance()
    return parameters


def _simplified(objective: LeaveOneOutError, learned: Parameters, queries: Array) -> Embedding:
    """The axes, bent only if that clearly helps, and without short ones that are not missed."""
    deviations = objective.places(learned).std(axis=0) + _LEAST_DEVIATION

    # The candidate axes have unit variance, so these scales keep the learned deviations.
    straight = learned._replace(scales=np.log(deviations), bends=np.zeros_like(learned.bends))
    bent_error = objective.error(learned, queries)
    straight_error = objective.error(straight, queries)
    if bent_error > (1 - _BENDING_GAIN) * straight_error:
        chosen, error = straight, straight_error
    else:
        chosen, error = learned, bent_error
    axes = objective.knots.moved_axes(chosen, unit=deviations.max())

    is_long = deviations >= _SHORT * deviations.max()
    if is_long.all():
        return Embedding(tuple(axes))
    without_short = chosen._replace(scales=np.where(is_long, chosen.scales, _DROPPED_LOG_SCALE))
    if objective.error(without_short, queries) > (1 + _DROPPING_LOSS) * error:
        return Embedding(tuple(axes))
    return Embedding(tuple(compress(axes, is_long)))
