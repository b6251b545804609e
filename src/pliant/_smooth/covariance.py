"""The covariance of two places, and the loops over pairs of them.

With d the difference of the places along each axis,

    single = Σ line z z' + curve / (1 + rate d²)
    square = Σ reach d²,    t = √(roughness × square)
    k = constant + single + pairs × single²
        + gaussian exp(−square / 2) + (matern (1 + t) + exponential) exp(−t)

Two levels of text differ by d² = 1, and their rate is so high that a curve is a level's effect.
Places are (axes, rows), padded to whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from pliant._runtime.jit import helper, inlined, kernel
from pliant._runtime.lanes import (
    WIDTH,
    Lanes,
    exp,
    load,
    maximum,
    minimum,
    padded,
    spread,
    sqrt,
    store,
    total,
)
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

# The rows of `Covariance.by_axis`. Only the first five are learned, and the kernels read no bend.
REACH, LINE, CURVE, RATE, BEND, CAP = range(6)
PER_AXIS = 5
# The entries of `Covariance.overall`. The kernels differentiate the first five.
GAUSSIAN, MATERN, EXPONENTIAL, ROUGHNESS, PAIRS, NOISE, SHARED, CONSTANT = range(8)
OF_PAIRS = 5

# Without noise a covariance matrix is all but singular, so its entries need every digit.
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LEAST_DISTANCE = 1e-100  # the exponential has no slope at zero, where every difference is zero too


class Covariance(NamedTuple):
    by_axis: Array  # (6, axes)
    overall: Array  # (8,)


def with_padding(table: Array) -> Array:
    rows = table.shape[-1]
    wider = np.zeros((*table.shape[:-1], -(-rows // WIDTH) * WIDTH))
    wider[..., :rows] = table
    return wider


@inlined
def _sums(by_axis: Array, point: Array, places: Array, start: int) -> tuple[Lanes, Lanes]:
    """`square` and `single`, between a point and eight places."""
    square, single = spread(0.0), spread(0.0)
    for axis in range(len(point)):
        others = load(places, axis * places.shape[1] + start)
        apart = (others - point[axis]) * (others - point[axis])
        square += minimum(apart, by_axis[CAP, axis]) * by_axis[REACH, axis]
        single += others * (by_axis[LINE, axis] * point[axis])
        single += by_axis[CURVE, axis] / (apart * by_axis[RATE, axis] + 1.0)
    return square, single


@inlined
def _decays(overall: Array, square: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The Gaussian term, t and exp(−t)."""
    distance = maximum(sqrt(square * overall[ROUGHNESS]), _LEAST_DISTANCE)
    return exp(square * -0.5, _SERIES) * overall[GAUSSIAN], distance, exp(distance * -1.0, _SERIES)


@inlined
def _rough_slope(overall: Array, distance: Lanes, decay: Lanes) -> Lanes:
    """Of the two rough terms, by `square`."""
    return decay * (overall[EXPONENTIAL] / distance + overall[MATERN]) * (-0.5 * overall[ROUGHNESS])


@helper
def _fill_row(covariance: Covariance, point: Array, places: Array, count: int, row: Array) -> None:
    by_axis, overall = covariance
    for start in range(0, count, WIDTH):
        square, single = _sums(by_axis, point, places, start)
        gaussian, distance, decay = _decays(overall, square)
        rough = decay * ((distance + 1.0) * overall[MATERN] + overall[EXPONENTIAL])
        additive = single * (single * overall[PAIRS] + 1.0) + overall[CONSTANT]
        store(row, start, additive + gaussian + rough)


@kernel
def among(covariance: Covariance, places: Array, count: int) -> Array:
    """The lower triangle of the covariances of `count` places."""
    matrix, row = np.zeros((count, count)), np.empty(places.shape[1])
    for i in range(count):
        _fill_row(covariance, places[:, i].copy(), places, i + 1, row)
        for j in range(i + 1):
            matrix[i, j] = row[j]
    return matrix


@kernel
def between(covariance: Covariance, points: Array, places: Array, count: int) -> Array:
    """(points, count). The `points` are (points, axes), here and below."""
    matrix, row = np.empty((len(points), count)), np.empty(places.shape[1])
    for i in range(len(points)):
        _fill_row(covariance, points[i], places, count, row)
        for j in range(count):
            matrix[i, j] = row[j]
    return matrix


def variances(covariance: Covariance, points: Array) -> Array:
    by_axis, overall = covariance
    single = points**2 @ by_axis[LINE] + by_axis[CURVE].sum()
    stationary = overall[[CONSTANT, GAUSSIAN, MATERN, EXPONENTIAL]].sum()
    return stationary + single * (1 + overall[PAIRS] * single)


@kernel
def weighted_sums(covariance: Covariance, points: Array, places: Array, coef: Array) -> Array:
    """(outputs, points), for `coef` (outputs, places), whose padding is zero."""
    width = places.shape[1]
    sums, row = np.empty((len(coef), len(points))), np.empty(width)
    for i in range(len(points)):
        _fill_row(covariance, points[i], places, width, row)
        for output in range(len(coef)):
            sums[output, i] = dot(row, 0, coef, output * width, width)
    return sums


@kernel
def weighted_slopes(covariance: Covariance, points: Array, places: Array, coef: Array) -> Array:
    """Of `weighted_sums`: (outputs, axes, points)."""
    (by_axis, overall), (axes, width) = covariance, places.shape
    slopes = np.empty((len(coef), axes, len(points)))
    by_square, by_single, row = np.empty(width), np.empty(width), np.empty(width)
    for i in range(len(points)):
        for start in range(0, width, WIDTH):
            square, single = _sums(by_axis, points[i], places, start)
            gaussian, distance, decay = _decays(overall, square)
            store(by_square, start, _rough_slope(overall, distance, decay) - gaussian * 0.5)
            store(by_single, start, single * (2 * overall[PAIRS]) + 1.0)
        for axis in range(axes):
            reach, line = by_axis[REACH, axis], by_axis[LINE, axis]
            curve, rate = by_axis[CURVE, axis], by_axis[RATE, axis]
            for start in range(0, width, WIDTH):
                others = load(places, axis * width + start)
                step = points[i, axis] - others
                bell = 1.0 / (step * step * rate + 1.0)
                of_single = others * line - step * bell * bell * (2 * curve * rate)
                of_square = step * (2 * reach)
                slope = load(by_square, start) * of_square + load(by_single, start) * of_single
                store(row, start, slope)
            for output in range(len(coef)):
                slopes[output, axis, i] = dot(row, 0, coef, output * width, width)
    return slopes


class _Row(NamedTuple):
    """Room for the work on one row of the lower triangle."""

    by_square: Array
    by_single: Array
    changes: Array  # (5, width): the derivatives of the row's entries by five parameters
    share: Array  # of each entry that counts: half of the diagonal, and nothing past it
    excess: Array  # the same row of the matrix that the derivatives are traced with


@helper
def _overall_changes(covariance: Covariance, places: Array, i: int, row: _Row) -> None:
    (by_axis, overall), width, point = covariance, places.shape[1], places[:, i].copy()
    for start in range(0, i + 1, WIDTH):
        share = load(row.share, start)
        square, single = _sums(by_axis, point, places, start)
        gaussian, distance, decay = _decays(overall, square)
        gaussian, decay = gaussian * share, decay * share
        rough_slope = _rough_slope(overall, distance, decay)
        store(row.by_square, start, rough_slope - gaussian * 0.5)
        store(row.by_single, start, (single * (2 * overall[PAIRS]) + 1.0) * share)
        store(row.changes, GAUSSIAN * width + start, gaussian)
        store(row.changes, MATERN * width + start, decay * (distance + 1.0) * overall[MATERN])
        store(row.changes, EXPONENTIAL * width + start, decay * overall[EXPONENTIAL])
        store(row.changes, ROUGHNESS * width + start, rough_slope * square)
        store(row.changes, PAIRS * width + start, single * single * share * overall[PAIRS])


@helper
def _axis_changes(own: Array, places: Array, moves: Array, i: int, row: _Row) -> None:
    """`own` is the axis's column of `by_axis`, and the next two are its rows."""
    width, place, move = len(places), places[i], moves[i]
    reach, line, curve, rate, cap = own[REACH], own[LINE], own[CURVE], own[RATE], own[CAP]
    for start in range(0, i + 1, WIDTH):
        by_square, by_single = load(row.by_square, start), load(row.by_single, start)
        others, others_move = load(places, start), load(moves, start)
        step = others - place
        bell = 1.0 / (step * step * rate + 1.0)
        of_curve = by_single * bell * curve
        of_apart = of_curve * bell * -rate
        of_bend = (by_square * reach + of_apart) * step * (others_move - move) * 2.0
        of_bend += by_single * (others * (move * line) + others_move * (place * line))
        store(row.changes, REACH * width + start, by_square * minimum(step * step, cap) * reach)
        store(row.changes, LINE * width + start, by_single * others * (place * line))
        store(row.changes, CURVE * width + start, of_curve)
        store(row.changes, RATE * width + start, of_apart * step * step)
        store(row.changes, BEND * width + start, of_bend)


@inlined
def _add_change(row: _Row, which: int, i: int, coef: Array, product: Array) -> float:
    """Add a row of a derivative, and its mirror image, to its `product` with `coef`."""
    trace, own = spread(0.0), spread(0.0)
    for start in range(0, i + 1, WIDTH):
        change = load(row.changes, which * len(coef) + start)
        trace += change * load(row.excess, start)
        own += change * load(coef, start)
        store(product, start, load(product, start) + change * coef[i])
    product[i] += total(own)
    return 2 * total(trace)


@kernel
def derivatives(
    covariance: Covariance, places: Array, moves: Array, excess: Array, coef: Array, jitter: float
) -> tuple[Array, Array]:
    """For the derivative D of the matrix by each parameter: the trace of `excess` D, and D `coef`.

    The parameters are the logarithms of `by_axis`, flattened, and then those of `overall`. But a
    bend stands for itself, and `moves` has the slopes of the places by it. The diagonal is taken to
    be raised by the share `jitter`. Only the lower triangle of `excess` is read.
    """
    axes, width = places.shape[0], padded(len(excess))
    traces = np.zeros(PER_AXIS * axes + OF_PAIRS)
    products = np.zeros((len(traces), width))
    changes = np.empty((max(PER_AXIS, OF_PAIRS), width))
    row = _Row(np.empty(width), np.empty(width), changes, np.zeros(width), np.zeros(width))
    columns = covariance.by_axis.T.copy()
    for i in range(len(excess)):
        row.share[i] = (1 + jitter) / 2
        for j in range(i + 1):
            row.excess[j] = excess[i, j]
        _overall_changes(covariance, places, i, row)
        for which in range(OF_PAIRS):
            at = PER_AXIS * axes + which
            traces[at] += _add_change(row, which, i, coef, products[at])
        for axis in range(axes):
            _axis_changes(columns[axis], places[axis], moves[axis], i, row)
            for which in range(PER_AXIS):
                at = which * axes + axis
                traces[at] += _add_change(row, which, i, coef, products[at])
        row.share[i] = 1.0
    return traces, products
