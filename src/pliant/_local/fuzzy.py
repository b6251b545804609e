"""The fuzzy local model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pliant._data.domain import with_margin
from pliant._families.response import Response
from pliant._local.cloud import LeftOut, padded_places
from pliant._local.fuzzy_kernel import Weighting, fit_queries
from pliant._local.space import LocalModel, Space
from pliant._local.tree import Neighbours, nearest
from pliant._runtime import threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array, require

_CHUNK_PAIRS = 16_384  # of query and neighbour, whose lists then stay in the second-level cache
_LEAST_CHUNK = 16  # queries, since a call has a cost of its own
_QUERY_COST = 16  # of the search for a query, in neighbours
_LARGEST_SETTING = 1e100  # its products with squared distances stay finite
_NO_SLOPES, _NO_LEVERAGES = np.empty((0, 0, 0)), np.empty(0)

Ends = tuple[Array, Array]  # least and greatest
Lists = tuple[Neighbours, Array]  # the neighbours of some queries, and the queries' places


def _extremes_without(values: Array, rows: Array, counted: Array) -> tuple[Array, Array]:
    """The least and greatest of the `counted` `values` (rows, columns), without each of `rows`."""
    ends = np.partition(values[counted], (0, 1, -2, -1), axis=0)
    own, counts = values[rows], counted[rows, None]
    low = np.where(counts & (own == ends[0]), ends[1], ends[0])
    return low, np.where(counts & (own == ends[-1]), ends[-2], ends[-1])


class Queries:
    """Places to predict at, with the bounds that apply to each."""

    def __init__(
        self, space: Space, places: Array, left_out: LeftOut, box: Ends, target_range: Ends
    ) -> None:
        self.cloud, self.places, self.left_out = space.cloud, places, left_out
        self.firmness, self.centre = space.embedding.firmness, space.centre
        self.confined = places.clip(*with_margin(*box))
        self.response = Response("identity", *with_margin(*target_range))  # of centred targets

    @classmethod
    def of_rows(cls, space: Space, rows: Array) -> "Queries":
        """Training rows, each as a model that was fitted without it would see it."""
        cloud, counted = space.cloud, space.sample.weight > 0
        box = _extremes_without(cloud.places, rows, counted)
        low, high = _extremes_without(cloud.y.T, rows, counted)
        return cls(space, cloud.places[rows], cloud.left_out(rows), box, (low.T, high.T))

    @classmethod
    def at(cls, space: Space, places: Array) -> "Queries":
        nothing = LeftOut.nothing(len(places), len(space.centre))
        return cls(space, places, nothing, space.box, space.target_range)

    def chunks(self, neighbours: int) -> list[slice]:
        return threads.slices(
            len(self.places), max(_LEAST_CHUNK, _CHUNK_PAIRS // (neighbours + _QUERY_COST))
        )

    def search(self, part: slice, neighbours: int, linear: bool) -> Lists:
        """A local mean needs no bounds, so its neighbours are those of the query as it is."""
        places = (self.confined if linear else self.places)[part]
        if (self.left_out.point[part] >= 0).any():  # such a query finds itself too
            neighbours += 1
        return nearest(self.cloud.tree, places, neighbours), padded_places(places)

    def fit(
        self,
        part: slice,
        lists: Lists,
        weighting: Weighting,
        slopes: Array = _NO_SLOPES,
        leverages: Array = _NO_LEVERAGES,
    ) -> Array:
        cloud, left_out = self.cloud, self.left_out.take(part)
        return fit_queries(
            cloud.points, self.firmness, *lists, left_out, weighting, slopes, leverages
        )

    def bounded(self, part: slice, values: Array) -> Array:
        bounds = self.response.lower, self.response.upper
        return values.clip(*(end if end.shape[1] == 1 else end[:, part] for end in bounds))


@dataclass(frozen=True)
class FuzzyModel(LocalModel):
    weighting: Weighting

    @property
    def degree(self) -> int:
        return int(self.weighting.alpha < np.inf)

    def _each(self, queries: Queries, function: Callable[[slice, Lists], Any]) -> list[Any]:
        def run(part: slice) -> Any:
            return function(
                part, queries.search(part, self.weighting.neighbours, bool(self.degree))
            )

        return threads.run_each(run, queries.chunks(self.weighting.neighbours))

    def _answer(self, queries: Queries) -> Array:
        parts = self._each(queries, lambda part, lists: queries.fit(part, lists, self.weighting))
        return queries.bounded(slice(None), np.concatenate(parts, axis=1))

    def _values(self, places: Array) -> Array:
        return self._answer(Queries.at(self.space, places))

    def _restricted(self, rows: Array) -> Array:
        return self._answer(Queries.of_rows(self.space, rows))

    def _slopes(self, places: Array) -> Array:
        queries = Queries.at(self.space, places)

        def slopes_of(part: slice, lists: Lists) -> Array:
            slopes = np.zeros((len(self.space.centre), *places[part].shape))
            values = queries.fit(part, lists, self.weighting, slopes)
            return queries.response.gradient(values, slopes.swapaxes(1, 2)).swapaxes(1, 2)

        slopes = np.concatenate(self._each(queries, slopes_of), axis=1)
        return slopes * (places == queries.confined) if self.degree else slopes

    def row_weights(self, x: Array) -> sparse.csr_array:
        """(queries, training rows): the weight of each row's target in each prediction."""
        if not self.space.lattice.levels:
            return self._row_weights_at(x)
        corners, weights = self.space.lattice.corners(x)
        return weights @ self._row_weights_at(corners)

    def _row_weights_at(self, x: Array) -> sparse.csr_array:
        queries, cloud = Queries.at(self.space, self.space.embedding.place(x)), self.space.cloud

        def of_points(part: slice, lists: Lists) -> sparse.csr_array:
            start, point, _ = lists[0]
            leverages = np.zeros(start[-1])
            queries.fit(part, lists, self.weighting, leverages=leverages)
            shape = len(start) - 1, cloud.tree.size
            return sparse.csr_array((leverages, point[: start[-1]], start), shape=shape)

        rows = np.flatnonzero(cloud.weight)
        point = cloud.point_of_row[rows]
        shares = cloud.weight[rows] / cloud.points.weight[point], (point, rows)
        of_rows = sparse.csr_array(shares, shape=(cloud.tree.size, len(cloud.weight)))
        return sparse.csr_array(sparse.vstack(self._each(queries, of_points)) @ of_rows)

    def check(self, level_counts: Array, outputs: int) -> None:
        self.space.check(level_counts, outputs)
        neighbours, power, softening, alpha, _ = self.weighting
        require(0 < neighbours <= MAX_NEIGHBORS, "settings")
        numbers = power, softening, 0.0 if alpha == np.inf else alpha
        require(all(0 <= number <= _LARGEST_SETTING for number in numbers), "settings")
