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
_DUAL_AXES = 48  # with more axes than this and than neighbours, solve among the neighbours


class Plane(NamedTuple):
    """Room for one neighbourhood."""

    offset: Array  # (neighbours, padded axes): from the query, and once fitted, from their mean
    y: Array  # (outputs, neighbours)
    weight: Array  # (neighbours,), like the next three
    leverage: Array
    residual: Array
    spare: Array
    mean: Array  # (padded axes,), like the next two: the weighted mean of the offsets
    tilt: Array  # leverage = weight × (1 + offset · tilt)
    slope: Array
    matrix: Array
    firmness: Array  # per axis, a factor on the ridge; taken as one when there are very many axes


@helper
def make_plane(neighbours: int, firmness: Array, outputs: int) -> Plane:
    axes = len(firmness)
    room, width = padded(neighbours), padded(axes)
    order = padded(min(axes, max(_DUAL_AXES, neighbours)))
    return Plane(
        aligned_zeros(room * width).reshape(room, width),
        aligned_zeros(outputs * room).reshape(outputs, room),
        aligned_zeros(room),
        aligned_zeros(room),
        aligned_zeros(room),
        aligned_zeros(room),
        aligned_zeros(width),
        aligned_zeros(width),
        aligned_zeros(width),
        aligned_zeros(order * order).reshape(order, order),
        firmness,
    )


@inlined
def set_offset(offset: Array, row: int, place: Array, point: int, origin: Array, at: int) -> None:
    """``offset[row] = place[point] - origin[at]``"""
    width = offset.shape[1]
    for i in range(0, width, WIDTH):
        store(
            offset, row * width + i, load(place, point * width + i) - load(origin, at * width + i)
        )


@inlined
def weighted_sum(offset: Array, weight: Array, count: int, out: Array) -> None:
    width = offset.shape[1]
    for i in range(0, width, WIDTH):
        total = spread(0.0)
        for row in range(count):
            total += weight[row] * load(offset, row * width + i)
        store(out, i, total)


@inlined
def _is_dual(count: int, axes: int) -> bool:
    return axes > max(_DUAL_AXES, count)


@helper
def _decompose(plane: Plane, count: int, axes: int, ridge: float) -> None:
    offset, weight, out = plane.offset, plane.weight, plane.matrix
    width, order = offset.shape[1], out.shape[1]
    if _is_dual(count, axes):
        for row in range(count):
            for other in range(row + 1):
                product = dot(offset, row * width, offset, other * width, width)
                out[row, other] = product * np.sqrt(weight[row] * weight[other])
            out[row, row] += ridge
        factorise(out, count)
        return
    for first in range(0, axes, 4):  # four rows of the covariance at a time, in registers
        for i in range(0, first + 1, WIDTH):
            a = b = c = d = spread(0.0)
            for row in range(count):
                part = weight[row] * load(offset, row * width + i)
                at = unsigned(first)
                a += part * offset[row, at]
                b += part * offset[row, at + unsigned(1)]
                c += part * offset[row, at + unsigned(2)]
                d += part * offset[row, at + unsigned(3)]
            store(out, first * order + i, a)
            store(out, (first + 1) * order + i, b)
            store(out, (first + 2) * order + i, c)
            store(out, (first + 3) * order + i, d)
    for axis in range(axes):
        out[axis, axis] += ridge * plane.firmness[axis]
    factorise(out, axes)


@helper
def _divide(plane: Plane, count: int, axes: int, ridge: float, vector: Array) -> None:
    """Multiply `vector` by the inverse of the ridged covariance."""
    if not _is_dual(count, axes):
        solve(plane.matrix, axes, vector)
        return
    width = plane.offset.shape[1]
    for row in range(count):  # Woodbury's identity
        plane.spare[row] = np.sqrt(plane.weight[row]) * dot(
            plane.offset, row * width, vector, 0, width
        )
    solve(plane.matrix, count, plane.spare)
    for row in range(count):
        share = np.sqrt(plane.weight[row]) * plane.spare[row]
        for axis in range(axes):
            vector[axis] -= share * plane.offset[row, axis]
    for axis in range(axes):
        vector[axis] /= ridge


@inlined
def fit_plane(plane: Plane, count: int, axes: int, ridge: float) -> None:
    """Normalise the weights, centre the offsets and find the leverages.

    An infinite `ridge` gives the weighted mean.
    """
    offset, weight, width = plane.offset, plane.weight, plane.offset.shape[1]
    total = 0.0
    for row in range(count):
        total += weight[row]
    for row in range(count):
        weight[row] = plane.leverage[row] = weight[row] * (1.0 / total)
    weighted_sum(offset, weight, count, plane.mean)
    for row in range(count):
        for i in range(0, width, WIDTH):
            store(offset, row * width + i, load(offset, row * width + i) - load(plane.mean, i))
    for axis in range(axes):
        plane.tilt[axis] = -plane.mean[axis] if ridge < np.inf else 0.0
    if ridge < np.inf:
        _decompose(plane, count, axes, ridge)
        _divide(plane, count, axes, ridge, plane.tilt)
        for row in range(count):
            plane.leverage[row] *= 1.0 + dot(offset, row * width, plane.tilt, 0, width)


@inlined
def plane_value(plane: Plane, count: int, output: int) -> float:
    return dot(plane.leverage, 0, plane.y, output * plane.y.shape[1], count)


@inlined
def explain_plane(plane: Plane, count: int, axes: int, ridge: float, output: int) -> float:
    """Fill in one output's slope and residuals, and in `spare` the pull of each log weight.

    Returns the pull of the log ridge. A *pull* is a derivative of the prediction.
    """
    width, weight, residual = plane.offset.shape[1], plane.weight, plane.residual
    level = dot(weight, 0, plane.y, output * plane.y.shape[1], count)
    for row in range(count):
        residual[row] = plane.y[output, row] - level
        plane.spare[row] = weight[row] * residual[row] if ridge < np.inf else 0.0
    weighted_sum(plane.offset, plane.spare, count, plane.slope)
    if ridge < np.inf:
        _divide(plane, count, axes, ridge, plane.slope)
        for row in range(count):
            residual[row] -= dot(plane.offset, row * width, plane.slope, 0, width)
    total = dot(plane.leverage, 0, residual, 0, count)
    for row in range(count):
        plane.spare[row] = plane.leverage[row] * residual[row] - weight[row] * total
    return -total


@inlined
def apply_power(weight: Array, ratio: Array, count: int, power: float) -> None:
    """``weight *= ratio ** power``"""
    for row in range(count, padded(count)):
        weight[row], ratio[row] = 0.0, 1.0
    for i in range(0, count, WIDTH):
        store(weight, i, load(weight, i) * lanes.exp(power * lanes.log(load(ratio, i))))
