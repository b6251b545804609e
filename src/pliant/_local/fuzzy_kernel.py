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
    differentiate_plane,
    fit_plane,
    make_plane,
    plane_value,
    set_offset,
)
from pliant._local.tree import TIE, Neighbours
from pliant._runtime.jit import inlined, kernel, unsigned
from pliant._runtime.lanes import aligned_zeros, padded
from pliant._runtime.records import Array

_SAME_PLACE = 1e-28  # a squared distance that is only rounding
_LEAST_TAPER = 1e-6  # so that a query whose neighbours all lie at the radius gets their mean
_LEAST_REMAINDER = 1e-12  # of a point's weight, lest taking out a row cancel it to nothing


class Weighting(NamedTuple):
    neighbours: int
    power: float  # q
    softening: float  # the share of the squared radius that is added to each squared distance
    alpha: float  # infinite for a local mean
    tapers: bool = False
    """Whether weights fall to nothing at the radius, so that predictions are continuous. The radius
    is then the distance to the k-th place, however many rows each has."""


@inlined
def _usable_rows(rows: int, holds_left_out: bool) -> int:
    """How many of a point's rows a query may use."""
    return rows - 1 if holds_left_out else rows


@inlined
def _squared_radius(
    rows: Array, found: Neighbours, query: int, own: int, weighting: Weighting
) -> float:
    """The squared distance to the k-th nearest row, or to the last if there are fewer."""
    seen, square = 0, 0.0
    for i in range(unsigned(found.start[query]), unsigned(found.start[query + 1])):
        point = found.point[i]
        usable = _usable_rows(rows[unsigned(point)], point == own)
        seen += min(usable, 1) if weighting.tapers else usable
        square = found.square[i]
        if seen >= weighting.neighbours:
            break
    return square


@inlined
def _taper(square: float, squared_radius: float) -> float:
    return _LEAST_TAPER + max(1.0 - square / max(squared_radius, _SAME_PLACE), 0.0)


@inlined
def _gather(
    points: Points,
    found: Neighbours,
    origins: Array,
    left_out: LeftOut,
    query: int,
    weighting: Weighting,
    squared_radius: float,
    plane: Plane,
    source: Array,
) -> int:
    """Fill `plane` with the points within a query's radius, and return their number.

    `source` gets the index in `found` of each.
    """
    own = left_out.point[query]
    count = points_inside = rows_inside = rows_tied = 0
    for i in range(found.start[query], found.start[query + 1]):
        point = found.point[i]
        if found.square[i] > squared_radius * (1.0 + TIE):
            break
        rows = _usable_rows(points.rows[point], point == own)
        if not rows:
            continue
        weight = points.weight[point]
        for output in range(len(plane.y)):
            plane.y[output, count] = points.y[output, point]
        if point == own:  # take the query's row out of the point's weight and mean
            weight = max(weight - left_out.weight[query], _LEAST_REMAINDER * weight)
            for output in range(len(plane.y)):
                excess = points.y[output, point] - left_out.y[output, query]
                plane.y[output, count] += excess * left_out.weight[query] / weight
        set_offset(plane.offset, count, points.place, point, origins, query)
        plane.weight[count] = weight
        source[count] = i
        count += 1
        if found.square[i] * (1.0 + TIE) < squared_radius:
            points_inside = count
            rows_inside += rows
        else:
            rows_tied += rows

    if weighting.tapers:
        for i in range(count):
            plane.weight[i] *= _taper(found.square[source[i]], squared_radius)
        return count
    # The rows tied at the radius divide among them what is left of the k.
    tied_share = min(1.0, (weighting.neighbours - rows_inside) / rows_tied)
    for i in range(points_inside, count):
        plane.weight[i] *= tied_share
    return count


@inlined
def _apply_kernel(
    weight: Array,
    squares: Array,
    source: Array,
    count: int,
    added: float,
    power: float,
    scratch: Array,
) -> None:
    """Multiply each weight by the kernel, with `added` to soften each squared distance."""
    least = squares[source[0]] + added
    if least > _SAME_PLACE:
        for i in range(count):  # relative to the nearest, so that the power cannot overflow
            scratch[i] = (squares[unsigned(source[i])] + added) / least
        apply_power(weight, scratch, count, -power / 2)
    elif power:  # the kernel is infinite at the query, so only rows there count
        for i in range(count):
            if squares[source[i]] + added > _SAME_PLACE:
                weight[i] = 0.0


@inlined
def _differentiate_kernel(
    d_log_weight: Array,
    d_log_ridge: float,
    squares: Array,
    source: Array,
    count: int,
    squared_radius: float,
    weighting: Weighting,
    d_square: Array,
) -> None:
    """Write the prediction's derivative with respect to each neighbour's squared distance."""
    d_squared_radius = d_log_ridge / squared_radius  # the ridge is proportional to it
    for i in range(count):
        softened = squares[source[i]] + weighting.softening * squared_radius
        if softened > _SAME_PLACE:
            d_square[i] = -d_log_weight[i] * weighting.power / 2 / softened
        else:
            d_square[i] = 0.0
        d_squared_radius += d_square[i] * weighting.softening
        if weighting.tapers and squares[source[i]] * (1.0 + TIE) < squared_radius:
            d_taper = d_log_weight[i] / _taper(squares[source[i]], squared_radius) / squared_radius
            d_square[i] -= d_taper
            d_squared_radius += d_taper * squares[source[i]] / squared_radius
    d_square[count - 1] += d_squared_radius  # the last neighbour sets the radius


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
    queries, axes, outputs = len(origins), len(firmness), len(points.y)
    longest = 1
    for query in range(queries):
        longest = max(longest, found.start[query + 1] - found.start[query])
    plane = make_plane(longest, firmness, outputs)
    source = np.empty(longest, np.int64)
    scratch = aligned_zeros(padded(longest))
    d_square = np.empty(longest)
    predictions = np.empty((outputs, queries))

    for query in range(queries):
        squared_radius = _squared_radius(
            points.rows, found, query, left_out.point[query], weighting
        )
        count = _gather(
            points, found, origins, left_out, query, weighting, squared_radius, plane, source
        )
        added = weighting.softening * squared_radius
        _apply_kernel(plane.weight, found.square, source, count, added, weighting.power, scratch)

        # Neighbours that all lie on the query give a mean, and no slope.
        has_extent = squared_radius > _SAME_PLACE
        ridge = max(weighting.alpha, LEAST_RIDGE) * squared_radius if has_extent else np.inf
        fit_plane(plane, count, axes, ridge)
        for output in range(outputs):
            predictions[output, query] = plane_value(plane, count, output)
        if len(leverages):
            for i in range(count):
                leverages[source[i]] = plane.leverage[i]
        if not has_extent:
            continue

        for output in range(len(slopes)):
            d_log_ridge = differentiate_plane(plane, count, axes, ridge, output)
            _differentiate_kernel(
                plane.d_log_weight,
                d_log_ridge,
                found.square,
                source,
                count,
                squared_radius,
                weighting,
                d_square,
            )
            # The plane's own slope, and the effect of every distance changing as the query moves.
            for axis in range(axes):
                slope = plane.slope[axis]
                for i in range(count):
                    slope -= 2.0 * d_square[i] * (plane.offset[i, axis] + plane.mean[axis])
                slopes[output, query, axis] = slope
    return predictions
