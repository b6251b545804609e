"""Choose the fuzzy model's settings by leave-one-out error, on one set of neighbour lists."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pliant._data.sample import pooled_rmse
from pliant._data.thinning import evenly
from pliant._local.fuzzy import Lists, Queries
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.space import ROUNDING_ERROR, Space
from pliant._mars.criteria import first_minimum
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

_QUERIES = 3_000  # enough to rank settings that differ by a fraction of a percent
_WORTHWHILE = 5e-4  # least share of the error that a move must remove; less is chance
_MAX_PARTS, _LEAST_PART = 8, 200  # the queries are shared among threads in such parts
_LIST_RESERVE = 2.3  # lists are long enough for two more steps up the grid of neighbours

# From a plane that is all but free to one that is all but level.
RIDGES = (1e-9, 1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0)
LOCAL_MEAN = np.inf  # an infinite ridge allows no slope


class Grids(NamedTuple):
    """The values that each setting may take. They rise by factors, since that is how they act."""

    neighbours: Sequence[int] = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300)
    power: Sequence[float] = (0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0)
    softening: Sequence[float] = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
    alpha: Sequence[float] = (*RIDGES, LOCAL_MEAN)
    tapers: Sequence[bool] = (False,)

    @property
    def has_choice(self) -> bool:
        return any(len(grid) > 1 for grid in self)

    def within(self, rows: int) -> "Grids":
        """With no more neighbours than `rows` offer to a row that is left out."""
        fewer = [count for count in self.neighbours if count < rows - 1]
        return self._replace(neighbours=[*fewer, max(rows - 1, 1)][: len(self.neighbours)])

    def nearest_position(self, weighting: Weighting) -> Array:
        pairs = zip(self, weighting, strict=True)
        return np.array([min(np.searchsorted(grid, value), len(grid) - 1) for grid, value in pairs])

    def contains(self, position: Array) -> bool:
        return all(0 <= index < len(grid) for grid, index in zip(self, position, strict=True))

    def at(self, position: Array) -> Weighting:
        neighbours, *others, tapers = (grid[i] for grid, i in zip(self, position, strict=True))
        power, softening, alpha = map(float, others)
        return Weighting(int(neighbours), power, softening, alpha, bool(tapers))


_START = Weighting(neighbours=40, power=4.0, softening=0.1, alpha=0.01)  # mid-way on each grid
_WIDE_START = Weighting(neighbours=300, power=1.0, softening=1.0, alpha=1e-3)  # nearly one plane
_MOVES = np.array(
    [
        (0, 0, 0, 1, 0),
        (0, 0, 1, 0, 0),
        (0, 1, 0, 0, 0),
        (1, 0, 0, 0, 0),
        (0, 1, 1, 0, 0),  # more softening makes up for a steeper kernel,
        (1, 1, 0, 0, 0),  # and a steeper kernel for more neighbours,
        (1, 0, -1, 0, 0),  # as does less softening
        (1, 0, 0, -1, 0),  # or less ridge
    ]
)


def _held_out(space: Space, rows: Array) -> tuple[list[Queries], Array]:
    """Sets of queries that know nothing of themselves or of their units, and their rows."""
    parts = space.without_folds(rows)
    if parts is None:
        return [Queries.of_rows(space, rows)], rows
    queries = [Queries.at(others, space.cloud.places[own]) for others, own in parts]
    return queries, np.concatenate([own for _, own in parts])


class _Trials:
    def __init__(self, space: Space, grids: Grids, queries: int) -> None:
        self.grids = grids
        sets, rows = _held_out(space, evenly(len(space.sample), queries))
        self.tested = space.sample.take(rows)
        size = max(_LEAST_PART, math.ceil(len(rows) / _MAX_PARTS))
        self.parts = [
            (each, part) for each in sets for part in threads.slices(len(each.places), size)
        ]
        self.list_length = 0
        self.lists: list[Lists] = []
        self.errors: dict[Weighting, float] = {}

    def error(self, position: Array) -> float:
        weighting = self.grids.at(position)

        def predict(index: int) -> Array:
            queries, part = self.parts[index]
            return (
                queries.bounded(part, queries.fit(part, self.lists[index], weighting))
                + queries.centre
            )

        if weighting not in self.errors:
            if weighting.neighbours > self.list_length:
                self._find_neighbours(int(_LIST_RESERVE * weighting.neighbours))
            predictions = np.concatenate(threads.run_each(predict, range(len(self.parts))), axis=1)
            self.errors[weighting] = pooled_rmse(self.tested, predictions)
        return self.errors[weighting]

    def _find_neighbours(self, count: int) -> None:
        self.list_length = min(count, self.grids.neighbours[-1])
        self.lists = threads.run_each(
            lambda pair: pair[0].search(pair[1], self.list_length, linear=True), self.parts
        )

    def walk(self, position: Array, move: Array) -> Array:
        """Repeat a move for as long as the error falls."""
        while self.grids.contains(position + move):
            if self.error(position + move) >= self.error(position):
                break
            position = position + move
        return position


def search_settings(
    space: Space, grids: Grids, queries: int = _QUERIES, *, is_wide: bool = False
) -> tuple[Weighting, dict[Weighting, float]]:
    """The best setting found by a pattern search, and the RMSE of each one tried."""
    position, previous = grids.nearest_position(_WIDE_START if is_wide else _START), None
    if len(space.sample) < 2 or not grids.has_choice:
        return grids.at(position), {}
    trials = _Trials(space, grids, queries)
    floor = ROUNDING_ERROR * space.target_spread[0]
    needed = 1 - _WORTHWHILE * _QUERIES / queries  # fewer queries leave more to chance
    with progress.stage("Choosing settings") as advance:
        while previous is None or (position != previous).any():
            previous = position
            for move in (sign * move for move in _MOVES for sign in (1, -1)):
                best = trials.walk(position, move)
                if trials.error(best) < needed * trials.error(position) - floor:
                    position = best
                advance()
    return grids.at(position), trials.errors


def search_spaces(
    spaces: list[tuple[Space, float]], grids: Grids, queries: int = _QUERIES
) -> tuple[int, Weighting, dict[Weighting, float]]:
    """The best of some spaces, each given with its optimism, and the search in it.

    Those after the first are plainer, and are there for surfaces that are smooth throughout.
    """
    results = [
        search_settings(space, grids, queries, is_wide=place > 0)
        for place, (space, _) in enumerate(spaces)
    ]
    floor = ROUNDING_ERROR * spaces[0][0].target_spread[0]
    errors = [
        max(trials.get(weighting, 0.0) * optimism, floor)
        for (weighting, trials), (_, optimism) in zip(results, spaces, strict=True)
    ]
    best = first_minimum(np.array(errors))
    return best, *results[best]
