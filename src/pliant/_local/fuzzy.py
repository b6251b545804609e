"""The fuzzy local model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from pliant._data.domain import with_margin
from pliant._local.cloud import LeftOut, padded_places
from pliant._local.fuzzy_kernel import Weighting, fit_queries
from pliant._local.space import LocalModel, Space
from pliant._local.tree import Neighbours, nearest
from pliant._runtime import threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array, require

_CHUNK_PAIRS = 16_384  # of query and neighbour
_NO_SLOPES, _NO_LEVERAGES = np.empty((0, 0, 0)), np.empty(0)


def _extremes_without(values: Array, rows: Array, counted: Array) -> tuple[Array, Array]:
    """The least and greatest of the `counted` `values` (rows, columns), without each of `rows`."""
    ends = np.partition(values[counted], (0, 1, -2, -1), axis=0)
    own, counts = values[rows], counted[rows, None]
    low = np.where(counts & (own == ends[0]), ends[1], ends[0])
    return low, np.where(counts & (own == ends[-1]), ends[-2], ends[-1])


class Queries:
    """Places to predict at, with the bounds that apply to each."""

    def __init__(
        self, space: Space, places: Array, left_out: LeftOut, box: Any, target_range: Any
    ) -> None:
        self.cloud, self.places, self.left_out = space.cloud, places, left_out
        self.firmness = space.embedding.firmness
        self.confined = places.clip(*with_margin(*box))
        self.limits = with_margin(*target_range)

    @classmethod
    def of_rows(cls, space: Space, rows: Array) -> "Queries":
        """Training rows, each as a model that was fitted without it would see it."""
        cloud, counted = space.cloud, space.sample.weight > 0
        box = _extremes_without(cloud.places, rows, counted)
        low, high = _extremes_without(cloud.y.T, rows, counted)
        return cls(space, cloud.places[rows], cloud.left_out(rows), box, (low.T, high.T))

    def chunks(self, neighbours: int) -> list[slice]:
        return threads.spans(len(self.places), max(16, _CHUNK_PAIRS // (neighbours + 16)))

    def search(self, part: slice, neighbours: int, linear: bool) -> tuple[Neighbours, Array]:
        """A local mean needs no bounds, so its neighbours are those of the query as it is."""
        places = (self.confined if linear else self.places)[part]
        extra = bool(len(places)) and self.left_out.point[part].max() >= 0
        return nearest(self.cloud.tree, places, neighbours + int(extra)), padded_places(places)

    def fit(
        self,
        part: slice,
        lists: tuple[Neighbours, Array],
        weighting: Weighting,
        slopes: Array = _NO_SLOPES,
        leverages: Array = _NO_LEVERAGES,
    ) -> Array:
        cloud, left_out = self.cloud, self.left_out.take(part)
        return fit_queries(
            cloud.points, self.firmness, *lists, left_out, weighting, slopes, leverages
        )

    def limited(self, parts: list[Array]) -> Array:
        return np.concatenate(parts, axis=1).clip(*self.limits)


@dataclass(frozen=True)
class FuzzyModel(LocalModel):
    space: Space
    neighbours: int
    degree: int
    power: float
    softening: float
    alpha: float

    SEARCH_COLUMNS: ClassVar[int] = 5

    @cached_property
    def weighting(self) -> Weighting:
        alpha = self.alpha if self.degree else np.inf
        return Weighting(self.neighbours, float(self.power), float(self.softening), float(alpha))

    @cached_property
    def _target_range(self) -> tuple[Array, Array]:
        y = self.space.cloud.y[:, self.space.sample.weight > 0]
        return y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)

    def _queries(self, places: Array) -> Queries:
        nothing = LeftOut.nothing(len(places), len(self.space.centre))
        return Queries(self.space, places, nothing, self.space.box, self._target_range)

    def _each(self, queries: Queries, function: Callable[[slice, Any], Any]) -> list[Any]:
        def run(part: slice) -> Any:
            return function(part, queries.search(part, self.neighbours, bool(self.degree)))

        return threads.run_each(run, queries.chunks(self.neighbours))

    def _answer(self, queries: Queries) -> Array:
        parts = self._each(queries, lambda part, lists: queries.fit(part, lists, self.weighting))
        return queries.limited(parts)

    def _values(self, places: Array) -> Array:
        return self._answer(self._queries(places))

    def _restricted(self, rows: Array) -> Array:
        return self._answer(Queries.of_rows(self.space, rows))

    def _slopes(self, places: Array) -> Array:
        queries = self._queries(places)

        def slopes_of(part: slice, lists: tuple[Neighbours, Array]) -> Array:
            slopes = np.zeros((len(self.space.centre), *places[part].shape))
            values = queries.fit(part, lists, self.weighting, slopes)
            return slopes * (values == values.clip(*queries.limits))[:, :, None]

        slopes = np.concatenate(self._each(queries, slopes_of), axis=1)
        return slopes * (places == queries.confined) if self.degree else slopes

    def row_weights(self, x: Array) -> sparse.csr_array:
        """(queries, training rows): the weight of each row's target in each prediction."""
        queries, cloud = self._queries(self.space.embedding.place(x)), self.space.cloud

        def of_points(part: slice, lists: tuple[Neighbours, Array]) -> sparse.csr_array:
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
        require(0 < self.neighbours <= MAX_NEIGHBORS and self.degree in (0, 1), "settings")
        require(all(0 <= v <= 1e100 for v in (self.power, self.softening, self.alpha)), "settings")
