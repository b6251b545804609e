"""One weighted ridge plane through a query's neighbours, and how its prediction responds to them.

The prediction is a weighted sum of the neighbours' targets, with weights (*leverages*) that do
not depend on the targets. So one solve serves every output.
"""

from typing import NamedTuple

import numpy as np

from pliant._runtime import lanes
from pliant._runtime.jit import helper, inlined, unsigned
from pliant._runtime.lanes import WIDTH, aligned_zeros, load, padded, spread, store
from pliant._runtime.linalg import dot, factorise, solve
from pliant._runtime.records import Array

LEAST_RIDGE = 1e-10  # of the neighbourhood's squared radius; it settles singular neighbourhoods
# With more axes than this and than neighbours, the dual system, which has an equation for each
# neighbour, is the smaller. Up to here the primal one is cheap, and it honours each firmness.
_DUAL_AXES = 48


class Plane(NamedTuple):
    """Working arrays for one neighbourhood, all padded to whole vectors."""

    offset: Array  # (neighbours, axes): from the query, and once fitted, from their mean
    y: Array  # (outputs, neighbours)

    # Per neighbour.
    weight: Array
    leverage: Array
    residual: Array
    d_log_weight: Array  # the prediction's derivative for its log weight; scratch until then

    # Per axis.
    mean: Array  # the weighted mean of the offsets
    tilt: Array  # leverage = weight × (1 + offset · tilt)
    slope: Array

    factor: Array  # the Cholesky factor of the primal or the dual system
    firmness: Array  # per axis, unpadded: multiplies the ridge; the dual system takes it as one


@helper
def make_plane(neighbours: int, firmness: Array, outputs: int) -> Plane:
    axes = len(firmness)
    room, width = padded(neighbours), padded(axes)
    equations = padded(min(axes, max(_DUAL_AXES, neighbours)))
    return Plane(
        offset=aligned_zeros(room * width).reshape(room, width),
        y=aligned_zeros(outputs * room).reshape(outputs, room),
        weight=aligned_zeros(room),
        leverage=aligned_zeros(room),
        residual=aligned_zeros(room),
        d_log_weight=aligned_zeros(room),
        mean=aligned_zeros(width),
        tilt=aligned_zeros(width),
        slope=aligned_zeros(width),
        factor=aligned_zeros(equations * equations).reshape(equations, equations),
        firmness=firmness,
    )


@inlined
def set_offset(offset: Array, row: int, place: Array, point: int, origin: Array, at: int) -> None:
    """``offset[row] = place[point] - origin[at]``"""
    width = offset.shape[1]
    for i in range(0, width, WIDTH):
        difference = load(place, point * width + i) - load(origin, at * width + i)
        store(offset, row * width + i, difference)


@inlined
def _weighted_sum(offset: Array, weight: Array, count: int, out: Array) -> None:
    """``out = weight[:count] @ offset[:count]``"""
    width = offset.shape[1]
    for i in range(0, width, WIDTH):
        total = spread(0.0)
        for row in range(count):
            total += weight[row] * load(offset, row * width + i)
        store(out, i, total)


@inlined
def _is_dual(count: int, axes: int) -> bool:
    return axes > max(_DUAL_AXES, count)


@inlined
def _write_gram(offset: Array, weight: Array, count: int, out: Array) -> None:
    """The lower triangle of the products of the offsets, each scaled by its weight's root."""
    width = offset.shape[1]
    for row in range(count):
        for other in range(row + 1):
            product = dot(offset, row * width, offset, other * width, width)
            out[row, other] = product * np.sqrt(weight[row] * weight[other])


@inlined
def _write_covariance(offset: Array, weight: Array, count: int, axes: int, out: Array) -> None:
    """The lower triangle of the weighted covariance of the centred offsets."""
    width, stride = offset.shape[1], out.shape[1]
    for first in range(0, axes, 4):  # four rows at a time, so that their sums stay in registers
        for i in range(0, first + 1, WIDTH):
            a = b = c = d = spread(0.0)
            for row in range(count):
                weighted = weight[row] * load(offset, row * width + i)
                at = unsigned(first)
                a += weighted * offset[row, at]
                b += weighted * offset[row, at + unsigned(1)]
                c += weighted * offset[row, at + unsigned(2)]
                d += weighted * offset[row, at + unsigned(3)]
            store(out, first * stride + i, a)
            store(out, (first + 1) * stride + i, b)
            store(out, (first + 2) * stride + i, c)
            store(out, (first + 3) * stride + i, d)


@helper
def _factorise_system(plane: Plane, count: int, axes: int, ridge: float) -> None:
    matrix = plane.factor
    if _is_dual(count, axes):
        _write_gram(plane.offset, plane.weight, count, matrix)
        for row in range(count):
            matrix[row, row] += ridge
        factorise(matrix, count)
    else:
        _write_covariance(plane.offset, plane.weight, count, axes, matrix)
        for axis in range(axes):
            matrix[axis, axis] += ridge * plane.firmness[axis]
        factorise(matrix, axes)


@helper
def _solve_system(plane: Plane, count: int, axes: int, ridge: float, vector: Array) -> None:
    """Multiply `vector` by the inverse of the ridged covariance."""
    if not _is_dual(count, axes):
        solve(plane.factor, axes, vector)
        return
    # Woodbury's identity. With A the offsets scaled by the roots of their weights,
    # (A'A + ridge)⁻¹ v = (v - A' (AA' + ridge)⁻¹ A v) / ridge.
    width, scratch = plane.offset.shape[1], plane.d_log_weight
    for row in range(count):
        product = dot(plane.offset, row * width, vector, 0, width)
        scratch[row] = np.sqrt(plane.weight[row]) * product
    solve(plane.factor, count, scratch)
    for row in range(count):
        coefficient = np.sqrt(plane.weight[row]) * scratch[row]
        for axis in range(axes):
            vector[axis] -= coefficient * plane.offset[row, axis]
    for axis in range(axes):
        vector[axis] /= ridge


@inlined
def fit_plane(plane: Plane, count: int, axes: int, ridge: float) -> None:
    """Normalise the weights, centre the offsets and find the leverages.

    An infinite `ridge` gives the weighted mean.
    """
    offset, weight = plane.offset, plane.weight
    width = offset.shape[1]
    total = 0.0
    for row in range(count):
        total += weight[row]
    for row in range(count):
        weight[row] *= 1.0 / total
        plane.leverage[row] = weight[row]
    _weighted_sum(offset, weight, count, plane.mean)
    for row in range(count):
        for i in range(0, width, WIDTH):
            store(offset, row * width + i, load(offset, row * width + i) - load(plane.mean, i))
    for axis in range(axes):  # the query lies at minus the mean, seen from the centre
        plane.tilt[axis] = -plane.mean[axis] if ridge < np.inf else 0.0
    if ridge < np.inf:
        _factorise_system(plane, count, axes, ridge)
        _solve_system(plane, count, axes, ridge, plane.tilt)
        for row in range(count):
            plane.leverage[row] *= 1.0 + dot(offset, row * width, plane.tilt, 0, width)


@inlined
def plane_value(plane: Plane, count: int, output: int) -> float:
    """The prediction at the query."""
    return dot(plane.leverage, 0, plane.y, output * plane.y.shape[1], count)


@inlined
def differentiate_plane(plane: Plane, count: int, axes: int, ridge: float, output: int) -> float:
    """Fill in `slope`, `residual` and `d_log_weight` for one output of a fitted plane.

    Returns the derivative of the prediction with respect to the logarithm of the ridge.
    """
    weight, residual = plane.weight, plane.residual
    width, scratch = plane.offset.shape[1], plane.d_log_weight
    mean_y = dot(weight, 0, plane.y, output * plane.y.shape[1], count)
    for row in range(count):
        residual[row] = plane.y[output, row] - mean_y
        scratch[row] = weight[row] * residual[row] if ridge < np.inf else 0.0
    _weighted_sum(plane.offset, scratch, count, plane.slope)
    if ridge < np.inf:
        _solve_system(plane, count, axes, ridge, plane.slope)
        for row in range(count):
            residual[row] -= dot(plane.offset, row * width, plane.slope, 0, width)

    # A heavier row draws the prediction by its leverage times its residual. The weights are
    # normalised, so it also lightens all rows alike, which acts as a stronger ridge would.
    d_log_ridge = -dot(plane.leverage, 0, residual, 0, count)
    for row in range(count):
        plane.d_log_weight[row] = plane.leverage[row] * residual[row] + weight[row] * d_log_ridge
    return d_log_ridge


@inlined
def apply_power(weight: Array, ratio: Array, count: int, power: float) -> None:
    """``weight *= ratio ** power``"""
    for row in range(count, padded(count)):  # harmless values for the rest of the last vector
        weight[row] = 0.0
        ratio[row] = 1.0
    for i in range(0, count, WIDTH):
        store(weight, i, load(weight, i) * lanes.exp(power * lanes.log(load(ratio, i))))
