"""The leave-one-out error of local fits on fixed neighbour lists, and its gradient.

The kernel here is the fuzzy one, tapered to zero at the farthest neighbour. That makes the error
continuous as neighbours come and go, so a gradient on fixed lists points the right way. With u a
neighbour's squared distance over the neighbourhood's squared radius, its row's weight is
multiplied by

    (1 - u) × (1 + u / softening) ** (-power / 2)

A name `d_x` stands for a derivative with respect to x. Where those of the error and of one
prediction meet, the prediction's is `by_x`.
"""

from typing import NamedTuple

import numpy as np

from pliant._local.plane import (
    Plane,
    apply_power,
    differentiate_plane,
    fit_plane,
    make_plane,
    plane_value,
    set_offset,
)
from pliant._runtime.jit import inlined, kernel
from pliant._runtime.lanes import WIDTH, aligned_zeros, load, log, padded, spread, store, total
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

_TAPER_END = 1.0001  # just past the farthest neighbour, in case all are that far
_LEAST_SQUARED_RADIUS = 1e-30  # avoids 0 / 0 when all neighbours lie on the query


class Positions(NamedTuple):
    """Where each row lies between the knots of each axis. Learning moves the knots, not these."""

    segment: Array  # (rows, axes): the knot before it, among those of all axes end to end
    fraction: Array  # how far it is from that knot to the next


@inlined
def _assign_slots(queries: Array, lists: Array, rows: int) -> tuple[Array, Array]:
    """Number the rows in play. Returns each row's slot, or -1, and the row in each slot."""
    slot = np.full(rows, -1, np.int32)
    row_in_slot = np.empty(rows, np.int32)
    count, used = lists.shape[1], 0
    for index in range(len(queries)):
        for i in range(count + 1):
            row = lists[index, i] if i < count else queries[index]
            if slot[row] < 0:
                slot[row] = used
                row_in_slot[used] = row
                used += 1
    return slot, row_in_slot[:used]


@inlined
def _place_rows(positions: Positions, z: Array, rows: Array, places: Array) -> None:
    """Write the coordinates of `rows` to `places`, given those of the knots."""
    for i in range(len(rows)):
        for axis in range(positions.segment.shape[1]):
            knot = positions.segment[rows[i], axis]
            fraction = positions.fraction[rows[i], axis]
            places[i, axis] = z[knot] + fraction * (z[knot + 1] - z[knot])


@inlined
def _knot_gradient(positions: Positions, knots: int, rows: Array, d_places: Array) -> Array:
    """The chain rule through `_place_rows`."""
    d_z = np.zeros(knots)
    for i in range(len(rows)):
        for axis in range(positions.segment.shape[1]):
            knot = positions.segment[rows[i], axis]
            fraction = positions.fraction[rows[i], axis]
            d_z[knot] += (1.0 - fraction) * d_places[i, axis]
            d_z[knot + 1] += fraction * d_places[i, axis]
    return d_z


@inlined
def _measure(offset: Array, count: int, squares: Array) -> int:
    """Write the neighbours' squared distances, and return which is the farthest."""
    width, farthest = offset.shape[1], 0
    for i in range(count):
        squares[i] = dot(offset, i * width, offset, i * width, width)
        if squares[i] > squares[farthest]:
            farthest = i
    return farthest


@inlined
def _differentiate_weights(
    d_log_weight: Array,
    u: Array,
    softened: Array,
    count: int,
    power: float,
    softening: float,
    squared_radius: float,
    d_square: Array,
) -> tuple[float, float, float]:
    """The chain rule from the neighbours' log weights to what those are made of.

    Writes the derivatives for the squared distances to `d_square`. Returns those for the
    logarithms of the squared radius and the softening, and that for half the power.
    """
    d_log_radius = d_log_softening = d_half_power = spread(0.0)
    for i in range(0, count, WIDTH):  # the padding of `d_log_weight` is zero, and adds nothing
        d_these, these_u = load(d_log_weight, i), load(u, i)
        steepness = power / 2 / (these_u + softening)
        d_u = d_these * (-1.0 / (1.0 - these_u) - steepness)
        store(d_square, i, d_u * (1.0 / squared_radius))
        d_log_radius -= d_u * these_u
        d_log_softening += d_these * steepness * these_u
        d_half_power -= d_these * log(load(softened, i))
    return total(d_log_radius), total(d_log_softening), total(d_half_power)


@inlined
def _add_place_gradient(
    plane: Plane,
    count: int,
    d_square: Array,
    d_prediction: float,
    slots: Array,
    query_slot: int,
    d_places: Array,
) -> None:
    """Add the error's derivatives for the coordinates of a query and of its neighbours."""
    width = d_places.shape[1]
    at_query = query_slot * width
    for i in range(count):
        at_neighbour = slots[i] * width
        for j in range(0, width, WIDTH):
            # Moving a neighbour changes its weight, the plane's height at it, and the tilt.
            offset = load(plane.offset, i * width + j) + load(plane.mean, j)
            d_offset = 2.0 * d_square[i] * offset - plane.leverage[i] * load(plane.slope, j)
            d_offset += plane.weight[i] * plane.residual[i] * load(plane.tilt, j)
            change = d_prediction * d_offset
            store(d_places, at_neighbour + j, load(d_places, at_neighbour + j) + change)
            store(d_places, at_query + j, load(d_places, at_query + j) - change)


@kernel
def error_gradient(
    positions: Positions,
    z: Array,
    y: Array,
    row_weight: Array,
    queries: Array,
    lists: Array,
    kernel_shape: tuple[float, float, float],
    firmness: Array,
) -> tuple[Array, Array, Array, Array]:
    """Each query's weighted squared error, and three gradients of their sum.

    `z` holds the knots' coordinates, `lists` is (queries, neighbours), and `kernel_shape` is the
    power, softening and ridge. The gradients are for `z`, for the logarithms of `kernel_shape`
    and for the logarithms of `firmness`.
    """
    rows, axes = positions.segment.shape
    count, width = lists.shape[1], padded(axes)
    power, softening, alpha = kernel_shape

    # Only the rows in play are placed, so that cost does not grow with the table.
    slot, in_play = _assign_slots(queries, lists, rows)
    places = aligned_zeros(len(in_play) * width).reshape(len(in_play), width)
    d_places = aligned_zeros(len(in_play) * width).reshape(len(in_play), width)
    _place_rows(positions, z, in_play, places)

    plane = make_plane(count, firmness, len(y))
    slots = np.empty(count, np.int32)
    u = aligned_zeros(padded(count))
    softened = aligned_zeros(padded(count))
    d_square = aligned_zeros(padded(count))
    errors = np.zeros(len(queries))
    d_log_power = d_log_softening = d_log_alpha = 0.0
    d_log_firmness = np.zeros(axes)
    for index in range(len(queries)):
        query = queries[index]
        for i in range(count):
            slots[i] = slot[lists[index, i]]
            set_offset(plane.offset, i, places, slots[i], places, slot[query])
            for output in range(len(y)):
                plane.y[output, i] = y[output, lists[index, i]]
        farthest = _measure(plane.offset, count, u)
        squared_radius = _TAPER_END * u[farthest] + _LEAST_SQUARED_RADIUS
        for i in range(count):
            u[i] *= 1.0 / squared_radius
            plane.weight[i] = row_weight[lists[index, i]] * (1.0 - u[i])
            softened[i] = 1.0 + u[i] * (1.0 / softening)
        apply_power(plane.weight, softened, count, -power / 2)
        ridge = alpha * squared_radius
        fit_plane(plane, count, axes, ridge)

        for output in range(len(y)):
            miss = plane_value(plane, count, output) - y[output, query]
            errors[index] += row_weight[query] * miss * miss

            # The derivatives of the prediction. The farthest neighbour sets the radius, and so
            # moves the ridge and every weight.
            by_log_ridge = differentiate_plane(plane, count, axes, ridge, output)
            by_log_radius, by_log_softening, by_half_power = _differentiate_weights(
                plane.d_log_weight, u, softened, count, power, softening, squared_radius, d_square
            )
            d_square[farthest] += (by_log_ridge + by_log_radius) * _TAPER_END / squared_radius

            # From those to the derivatives of the error.
            d_prediction = 2.0 * row_weight[query] * miss
            d_log_power += d_prediction * by_half_power * power / 2
            d_log_softening += d_prediction * by_log_softening
            d_log_alpha += d_prediction * by_log_ridge
            if alpha < np.inf:
                for axis in range(axes):
                    d_penalty = d_prediction * (ridge * firmness[axis])
                    d_log_firmness[axis] -= d_penalty * plane.tilt[axis] * plane.slope[axis]
            _add_place_gradient(plane, count, d_square, d_prediction, slots, slot[query], d_places)

    d_z = _knot_gradient(positions, len(z), in_play, d_places)
    return errors, d_z, np.array([d_log_power, d_log_softening, d_log_alpha]), d_log_firmness
