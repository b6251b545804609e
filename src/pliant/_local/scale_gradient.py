"""The leave-one-out error of local fits on fixed neighbour lists, and its gradient.

The kernel here is the fuzzy one, tapered to zero at the farthest neighbour. That makes the error
continuous as neighbours come and go, so a gradient on fixed lists points the right way.
"""

from typing import NamedTuple

import numpy as np

from pliant._local.plane import (
    apply_power,
    explain_plane,
    fit_plane,
    make_plane,
    plane_value,
    set_offset,
)
from pliant._runtime.jit import kernel
from pliant._runtime.lanes import WIDTH, aligned_zeros, load, log, padded, spread, store, total
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

_EDGE = 1.0001  # the taper ends just past the farthest neighbour, in case all are that far


class Stations(NamedTuple):
    """Where each row lies between the points of each axis, which learning moves."""

    segment: Array  # (rows, axes): an index into the points of all axes, end to end
    share: Array  # how far it is from that point to the next


@kernel
def error_gradient(
    stations: Stations,
    z: Array,
    y: Array,
    weight: Array,
    queries: Array,
    lists: Array,
    kernel_shape: Array,
) -> tuple[Array, Array, Array]:
    """Each query's weighted squared error, and the gradient of their sum.

    `lists` is (queries, neighbours). `kernel_shape` holds the power, softening, ridge and each
    axis's firmness. The gradient is for `z`, and for the logarithms of those.
    """
    (rows, axes), count = stations.segment.shape, lists.shape[1]
    power, softening, alpha = kernel_shape[0], kernel_shape[1], kernel_shape[2]
    width = padded(axes)
    # Only the rows in play get a place, so the cost does not grow with the table.
    slot, in_play, used = np.full(rows, -1, np.int32), np.empty(rows, np.int32), 0
    for index in range(len(queries)):
        for i in range(count + 1):
            row = lists[index, i] if i < count else queries[index]
            if slot[row] < 0:
                slot[row], in_play[used], used = used, row, used + 1
    places = aligned_zeros(used * width).reshape(used, width)
    pulls = aligned_zeros(used * width).reshape(used, width)
    for i in range(used):
        for axis in range(axes):
            at, share = stations.segment[in_play[i], axis], stations.share[in_play[i], axis]
            places[i, axis] = z[at] + share * (z[at + 1] - z[at])

    plane = make_plane(count, kernel_shape[3:], len(y))
    near, softened = aligned_zeros(padded(count)), aligned_zeros(padded(count))
    of_square = aligned_zeros(padded(count))
    errors, shape_gradient = np.zeros(len(queries)), np.zeros(len(kernel_shape))
    for index in range(len(queries)):
        query, farthest = queries[index], 0
        for i in range(count):
            set_offset(plane.offset, i, places, slot[lists[index, i]], places, slot[query])
            near[i] = dot(plane.offset, i * width, plane.offset, i * width, width)
            farthest = i if near[i] > near[farthest] else farthest
            for output in range(len(y)):
                plane.y[output, i] = y[output, lists[index, i]]
        radius = _EDGE * near[farthest] + 1e-30  # squared
        for i in range(count):
            near[i] *= 1.0 / radius
            plane.weight[i] = weight[lists[index, i]] * (1.0 - near[i])
            softened[i] = 1.0 + near[i] * (1.0 / softening)
        apply_power(plane.weight, softened, count, -power / 2)
        fit_plane(plane, count, axes, alpha * radius)

        for output in range(len(y)):
            miss = plane_value(plane, count, output) - y[output, query]
            errors[index] += weight[query] * miss * miss
            force = 2.0 * weight[query] * miss
            of_ridge = explain_plane(plane, count, axes, alpha * radius, output)
            of_radius = of_power = of_softening = spread(0.0)
            for i in range(0, count, WIDTH):  # the padding of `spare` stays zero
                of_weight, share = load(plane.spare, i), load(near, i)
                steepness = power / 2 / (share + softening)
                of_near = of_weight * (-1.0 / (1.0 - share) - steepness)
                store(of_square, i, of_near * (1.0 / radius))
                of_radius -= of_near * share
                of_softening += of_weight * steepness * share
                of_power -= of_weight * log(load(softened, i))
            of_square[farthest] += (of_ridge + total(of_radius)) * _EDGE / radius
            shape_gradient[0] += force * total(of_power) * power / 2
            shape_gradient[1] += force * total(of_softening)
            shape_gradient[2] += force * of_ridge
            for axis in range(axes if alpha < np.inf else 0):
                ridge = alpha * radius * plane.firmness[axis]
                shape_gradient[3 + axis] -= force * ridge * plane.tilt[axis] * plane.slope[axis]
            for i in range(count):
                to, back = slot[lists[index, i]] * width, slot[query] * width
                for j in range(0, width, WIDTH):
                    offset = load(plane.offset, i * width + j) + load(plane.mean, j)
                    pull = 2.0 * of_square[i] * offset - plane.leverage[i] * load(plane.slope, j)
                    pull = force * (
                        pull + plane.weight[i] * plane.residual[i] * load(plane.tilt, j)
                    )
                    store(pulls, to + j, load(pulls, to + j) + pull)
                    store(pulls, back + j, load(pulls, back + j) - pull)

    gradient = np.zeros(len(z))
    for i in range(used):
        for axis in range(axes):
            at, share = stations.segment[in_play[i], axis], stations.share[in_play[i], axis]
            gradient[at] += (1.0 - share) * pulls[i, axis]
            gradient[at + 1] += share * pulls[i, axis]
    return errors, gradient, shape_gradient
