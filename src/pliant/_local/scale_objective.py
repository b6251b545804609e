"""What learned scaling minimises: the leave-one-out error, as a function of the axes' shapes."""

from typing import NamedTuple

import numpy as np

from pliant._data.rows import add_up
from pliant._data.sample import Sample
from pliant._holdout.units import tuning_folds
from pliant._local.embedding import Axis
from pliant._local.scale_gradient import Positions, error_gradient
from pliant._local.tree import nearest, plant
from pliant._runtime import threads
from pliant._runtime.records import Array

# A plane needs more neighbours the more axes it has, but each of them adds to a step's time.
_BASE_NEIGHBOURS = 32
_NEIGHBOURS_PER_AXIS = 3
_MAX_NEIGHBOURS = 88

_QUERIES_PER_SEARCH = 128  # cuts a round's queries into enough tasks to keep threads busy
_GRADIENT_TASKS = 2  # few, as each computes the coordinates of all the rows that it touches
_LEAST_ERROR = 1e-12  # per unit of weight; it keeps the gradient of a perfect fit finite


class Parameters(NamedTuple):
    """What is learned, all as logarithms; or a gradient or other number for each of those."""

    scales: Array  # per axis, a factor on its length
    bends: Array  # per knot, a further factor on the length of the segment that ends there
    kernel: Array  # the power, the softening and the ridge
    firmness: Array  # per axis, a factor on the ridge

    def to_vector(self) -> Array:
        return np.concatenate(self)

    def with_values(self, vector: Array) -> "Parameters":
        """The inverse of `to_vector`, for parameters of the same sizes as these."""
        parts, start = [], 0
        for part in self:
            parts.append(vector[start : start + len(part)])
            start += len(part)
        return Parameters(*parts)


def can_bend(axis: Axis) -> bool:
    """Whether it rises throughout and has an inner knot, which an indicator does not."""
    return len(axis.x) > 2 and bool((np.diff(axis.z) > 0).all())


def _gap_position(axis: Axis) -> float:
    """Where a gap lies, counted in knots, so that it moves with them."""
    return float(np.interp(axis.gap, axis.z, np.arange(len(axis.z))))


class Knots:
    """The knots of all axes end to end, and how the parameters move them."""

    def __init__(self, axes: list[Axis]) -> None:
        self.axes = axes
        sizes = np.array([len(axis.x) for axis in axes])
        self.first_of_axis = sizes.cumsum() - sizes
        self.axis_of = np.repeat(np.arange(len(axes)), sizes)
        self.bendable = np.repeat([can_bend(axis) for axis in axes], sizes)
        # The rise to each knot from the one before it; an axis's first knot has none.
        self.given_rises = np.concatenate([np.diff(axis.z, prepend=axis.z[0]) for axis in axes])

    def locate(self, x: Array) -> Positions:
        segment = np.empty((x.shape[1], len(self.axes)), dtype=np.uint32)
        fraction = np.empty(segment.shape)
        for index, axis in enumerate(self.axes):
            numbers = np.arange(len(axis.x), dtype=np.float64)
            in_knots = Axis(axis.input, axis.x, numbers, _gap_position(axis))
            position = in_knots.at(x[axis.input])
            last_segment = len(axis.x) - 2
            whole = np.minimum(position.astype(np.int64), last_segment)
            segment[:, index] = self.first_of_axis[index] + whole
            fraction[:, index] = position - whole
        return Positions(segment, fraction)

    def rises(self, parameters: Parameters) -> Array:
        return self.given_rises * np.exp(parameters.scales[self.axis_of] + parameters.bends)

    def coordinates(self, rises: Array) -> Array:
        """Where each knot lies on its axis, which starts at zero."""
        z = rises.cumsum()
        return z - z[self.first_of_axis][self.axis_of]

    def chain(self, rises: Array, d_coordinates: Array) -> tuple[Array, Array]:
        """From a gradient for the knots' coordinates to those for the scales and the bends."""
        # A rise moves its own knot and all later ones of its axis. Shifting a whole axis changes
        # no distance, so each axis's derivatives sum to zero, and the sum over the later knots
        # is minus that over all earlier ones.
        d_rises = -np.append(0.0, d_coordinates.cumsum()[:-1])
        d_log_rises = d_rises * rises
        d_scales = np.add.reduceat(d_log_rises, self.first_of_axis)
        return d_scales, np.where(self.bendable, d_log_rises, 0.0)

    def moved_axes(self, parameters: Parameters, unit: float) -> list[Axis]:
        """The axes as `parameters` shape them, with lengths measured in `unit`."""
        coordinates = self.coordinates(self.rises(parameters)) / unit
        per_axis = np.split(coordinates, self.first_of_axis[1:])
        moved = []
        for axis, z, firmness in zip(self.axes, per_axis, np.exp(parameters.firmness), strict=True):
            gap = np.interp(_gap_position(axis), np.arange(len(z)), z)
            moved.append(Axis(axis.input, axis.x, z, float(gap), float(firmness)))
        return moved


def _nearest_rows(places: Array, queries: Array, count: int) -> Array:
    tree, row_of_point = plant(places)

    def search(part: slice) -> Array:
        found = nearest(tree, queries[part], count)
        return row_of_point[found.point[found.start[:-1, None] + np.arange(count)]]

    parts = threads.slices(len(queries), _QUERIES_PER_SEARCH)
    return np.concatenate(threads.run_each(search, parts))


class LeaveOneOutError:
    """The weighted squared error of local planes, or of local means if not `linear`.

    A *query* is a row of the sample that is predicted from its neighbours. If the rows have
    units, those of its own unit are left out with it.
    """

    def __init__(self, sample: Sample, axes: list[Axis], linear: bool) -> None:
        self.y = np.ascontiguousarray(sample.y)
        self.weight = np.array(sample.weight)
        self.linear = linear
        self.knots = Knots(axes)
        self.positions = self.knots.locate(sample.x)
        wanted = _BASE_NEIGHBOURS + _NEIGHBOURS_PER_AXIS * len(axes)
        self.folds = tuning_folds(sample)
        left_out = 1 if self.folds is None else np.bincount(self.folds).max()
        self.neighbours = min(wanted, _MAX_NEIGHBOURS, len(sample) - left_out)

    def places(self, parameters: Parameters) -> Array:
        """(rows, axes)"""
        z = self.knots.coordinates(self.knots.rises(parameters))
        to_next = np.append(np.diff(z), 0.0)
        segment, fraction = self.positions
        return z[segment] + fraction * to_next[segment]

    def neighbour_lists(self, parameters: Parameters, queries: Array) -> Array:
        """(queries, neighbours): the rows nearest to each query, but for those left out with it."""
        places = self.places(parameters)
        if self.folds is None:
            rows = _nearest_rows(places, places[queries], self.neighbours + 1)
            # One row too many was found. It replaces the query wherever that found itself.
            wanted, extra = rows[:, :-1], rows[:, -1:]
            return np.where(wanted == queries[:, None], extra, wanted)
        lists = np.empty((len(queries), self.neighbours), dtype=np.int64)
        for fold in np.unique(self.folds[queries]):
            is_asked, others = self.folds[queries] == fold, np.flatnonzero(self.folds != fold)
            found = _nearest_rows(places[others], places[queries[is_asked]], self.neighbours)
            lists[is_asked] = others[found]
        return lists

    def error_and_gradient(
        self, parameters: Parameters, queries: Array, lists: Array
    ) -> tuple[float, Parameters]:
        """The total error on fixed neighbour lists, and the gradient of its logarithm."""
        rises = self.knots.rises(parameters)
        z = self.knots.coordinates(rises)
        power, softening, alpha = np.exp(parameters.kernel)
        kernel_shape = power, softening, alpha if self.linear else np.inf
        firmness = np.exp(parameters.firmness)

        def run(part: slice) -> tuple[Array, Array, Array, Array]:
            data = self.positions, z, self.y, self.weight
            return error_gradient(*data, queries[part], lists[part], kernel_shape, firmness)

        per_task = -(-len(queries) // _GRADIENT_TASKS)
        results = threads.run_each(run, threads.slices(len(queries), per_task))
        error = np.concatenate([errors for errors, *_ in results]).sum()
        d_z, d_kernel, d_firmness = add_up([gradients for _, *gradients in results])
        d_scales, d_bends = self.knots.chain(rises, d_z)
        divisor = error + _LEAST_ERROR * self.weight[queries].sum()
        gradient = (part / divisor for part in (d_scales, d_bends, d_kernel, d_firmness))
        return error, Parameters(*gradient)

    def error(self, parameters: Parameters, queries: Array) -> float:
        """The total error on fresh neighbour lists."""
        lists = self.neighbour_lists(parameters, queries)
        return self.error_and_gradient(parameters, queries, lists)[0]
