"""Fuzzy locally weighted regression, given each query's neighbours.

A neighbour's fuzzy C-means membership, raised to the shape, is proportional to its distance to
the power -q, with q = 2 shape / (fuzziness - 1).
"""

from typing import NamedTuple

import numpy as np

from pliant._local.cloud import LeftOut, Points
from pliant._local.plane import (
    LEAST_RIDGE,
    Plane,
    apply_power,
    explain_plane,
    fit_plane,
    make_plane,
    plane_value,
    set_offset,
)
from pliant._local.tree import TIE, Neighbours
from pliant._runtime.jit import inlined, kernel
from pliant._runtime.lanes import aligned_zeros, padded
from pliant._runtime.records import Array

_SAME_PLACE = 1e-28  # a squared distance that is only rounding


class Weighting(NamedTuple):
    neighbours: int
    power: float
    softening: float
    alpha: float  # infinite for a local mean


@inlined
def _weigh(
    points: Points,
    found: Neighbours,
    origins: Array,
    left_out: LeftOut,
    query: int,
    weighting: Weighting,
    plane: Plane,
    source: Array,
    ratio: Array,
) -> tuple[int, float]:
    """Fill `plane` with a query's neighbourhood. Returns its size and its squared radius.

    `source` gets each member's position in `found`.
    """
    own, first, stop = left_out.point[query], found.start[query], found.start[query + 1]
    rows, radius = 0, 0.0
    for i in range(first, stop):
        rows, radius = rows + points.rows[found.point[i]] - (found.point[i] == own), found.square[i]
        if rows >= weighting.neighbours:
            break

    count = inside = rows_inside = rows_tied = 0
    for i in range(first, stop):
        point = found.point[i]
        if found.square[i] > radius * (1.0 + TIE):
            break
        rows, weight = points.rows[point] - (point == own), points.weight[point]
        if not rows:
            continue
        for output in range(len(plane.y)):
            plane.y[output, count] = points.y[output, point]
        if point == own:
            weight = max(weight - left_out.weight[query], 1e-12 * weight)
            for output in range(len(plane.y)):
                excess = points.y[output, point] - left_out.y[output, query]
                plane.y[output, count] += excess * left_out.weight[query] / weight
        set_offset(plane.offset, count, points.place, point, origins, query)
        plane.weight[count], source[count] = weight, i
        count += 1
        if found.square[i] * (1.0 + TIE) < radius:
            inside, rows_inside = count, rows_inside + rows
        else:
            rows_tied += rows

    share = min(1.0, (weighting.neighbours - rows_inside) / rows_tied)
    floor = weighting.softening * radius
    least = found.square[source[0]] + floor
    for i in range(count):
        softened = found.square[source[i]] + floor
        plane.weight[i] *= 1.0 if i < inside else share
        if least > _SAME_PLACE:
            ratio[i] = softened / least
        elif weighting.power:  # the kernel is infinite at the query, so only rows there count
            plane.weight[i] *= softened <= _SAME_PLACE
    if least > _SAME_PLACE:
        apply_power(plane.weight, ratio, count, -weighting.power / 2)
    return count, radius


@kernel
def fit_queries(
    points: Points,
    firmness: Array,
    found: Neighbours,
    origins: Array,
    left_out: LeftOut,
    weighting: Weighting,
    slopes: Array,
    leverages: Array,
) -> Array:
    """Predictions (outputs, queries) at `origins`.

    Unless they are empty, `slopes` (outputs, queries, axes) gets the predictions' derivatives, and
    `leverages` the weight in its prediction of each point in `found`.
    """
    queries, axes, outputs, longest = len(origins), len(firmness), len(points.y), 1
    for query in range(queries):
        longest = max(longest, found.start[query + 1] - found.start[query])
    plane, predictions = make_plane(longest, firmness, outputs), np.empty((outputs, queries))
    source, ratio = np.empty(longest, np.int64), aligned_zeros(padded(longest))
    for query in range(queries):
        count, radius = _weigh(
            points, found, origins, left_out, query, weighting, plane, source, ratio
        )
        ridge = max(weighting.alpha, LEAST_RIDGE) * radius if radius > _SAME_PLACE else np.inf
        fit_plane(plane, count, axes, ridge)
        for output in range(outputs):
            predictions[output, query] = plane_value(plane, count, output)
        for i in range(count if len(leverages) else 0):
            leverages[source[i]] = plane.leverage[i]
        for output in range(len(slopes) if radius > _SAME_PLACE else 0):
            # The plane's own slope, and the effect of the weights and ridge moving with the query.
            of_radius = explain_plane(plane, count, axes, ridge, output) / radius
            for i in range(count):
                softened = found.square[source[i]] + weighting.softening * radius
                ratio[i] = -plane.spare[i] * weighting.power / 2 / max(softened, _SAME_PLACE)
                ratio[i] *= softened > _SAME_PLACE
                of_radius += ratio[i] * weighting.softening
            ratio[count - 1] += of_radius
            for axis in range(axes):
                slope = plane.slope[axis]
                for i in range(count):
                    slope -= 2.0 * ratio[i] * (plane.offset[i, axis] + plane.mean[axis])
                slopes[output, query, axis] = slope
    return predictions
