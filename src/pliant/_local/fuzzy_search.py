"""Choose the fuzzy model's settings by leave-one-out error, on one set of neighbour lists."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pliant._data.folds import evenly
from pliant._data.sample import Sample, pooled_rmse
from pliant._local.fuzzy import FuzzyModel, Queries
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.space import Space, make_spaces
from pliant._runtime import progress, threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array

_QUERIES = 3_000
_RIDGES = (1e-9, 1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0)
_WORTHWHILE = 5e-4  # least share of the error that a move must remove


class Grids(NamedTuple):
    """The values that each setting may take, in ascending order."""

    neighbours: Sequence[int] = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300)
    power: Sequence[float] = (0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0)
    softening: Sequence[float] = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
    alpha: Sequence[float] = (*_RIDGES, np.inf)

    def within(self, rows: int) -> "Grids":
        """With no more neighbours than `rows` offer to a row that is left out."""
        fewer = [k for k in self.neighbours if k < rows - 1]
        return self._replace(neighbours=[*fewer, max(rows - 1, 1)][: len(self.neighbours)])


_START = Weighting(40, 4.0, 0.1, 0.01)
# A steeper kernel can be made up for by more softening, and more neighbours by a steeper kernel.
_MOVES = np.array(
    [*np.eye(4, dtype=int)[::-1], (0, 1, 1, 0), (1, 1, 0, 0), (1, 0, -1, 0), (1, 0, 0, -1)]
)


def starting_point(grids: Grids) -> Array:
    pairs = zip(grids, _START, strict=True)
    return np.array([min(np.searchsorted(grid, value), len(grid) - 1) for grid, value in pairs])


def weighting_at(grids: Grids, position: Array) -> Weighting:
    k, *others = (grid[index] for grid, index in zip(grids, position, strict=True))
    return Weighting(int(k), *map(float, others))


class _Trials:
    def __init__(self, space: Space, grids: Grids, queries: int) -> None:
        self.space, self.grids = space, grids
        rows = evenly(len(space.sample), queries)
        self.tested, self.queries = space.sample.take(rows), Queries.of_rows(space, rows)
        self.parts = threads.spans(len(rows), max(200, -(-len(rows) // 8)))
        self.reach = 0
        self.lists: list[tuple] = []
        self.errors: dict[Weighting, float] = {}

    def error(self, position: Array) -> float:
        weighting = weighting_at(self.grids, position)
        if weighting not in self.errors:
            if weighting.neighbours > self.reach:
                self.reach = min(int(2.3 * weighting.neighbours), self.grids.neighbours[-1])
                self.lists = threads.run_each(self._search, self.parts)
            pairs = list(zip(self.parts, self.lists, strict=True))
            values = threads.run_each(lambda pair: self.queries.fit(*pair, weighting), pairs)
            predictions = self.queries.limited(values) + self.space.centre
            self.errors[weighting] = pooled_rmse(self.tested, predictions)
        return self.errors[weighting]

    def _search(self, part: slice) -> tuple:
        return self.queries.search(part, self.reach, linear=True)

    def walk(self, position: Array, move: Array) -> Iterator[Array]:
        """The positions along a line, for as long as the error falls."""
        sizes = [len(grid) for grid in self.grids]
        while ((position + move >= 0) & (position + move < sizes)).all():
            if self.error(position + move) >= self.error(position):
                return
            position = position + move
            yield position


def fit_fuzzy(
    sample: Sample, level_counts: Array, scaling: str, grids: Grids
) -> tuple[FuzzyModel, Array]:
    """The model, and the table of its search. An `alpha` of infinity stands for degree 0."""
    tuned, linear = max(map(len, grids)) > 1, grids.alpha[0] < np.inf
    space, tuning = make_spaces(sample, level_counts, scaling, linear=linear, tuned=tuned)
    # Tuning sees no accidental copies, so the count of neighbours that it finds is scaled for them.
    rows, copies = len(tuning.sample), int(np.count_nonzero(sample.weight)) / len(tuning.sample)
    if len(grids.neighbours) > 1:
        grids = grids.within(rows)
    else:
        copies = 1.0
    weighting, table = search_settings(tuning, grids)
    table[:, 0] = np.minimum(np.round(table[:, 0] * copies), MAX_NEIGHBORS)
    neighbours = min(round(weighting.neighbours * copies), MAX_NEIGHBORS)
    return model_for(space, weighting._replace(neighbours=neighbours)), table


def model_for(space: Space, weighting: Weighting) -> FuzzyModel:
    neighbours, power, softening, alpha = weighting
    degree = int(alpha < np.inf)
    return FuzzyModel(space, neighbours, degree, power, softening, alpha if degree else 0.0)


def search_settings(space: Space, grids: Grids, queries: int = _QUERIES) -> tuple[Weighting, Array]:
    """The best setting found by a pattern search, and a row for each one tried, with its RMSE."""
    position, previous = starting_point(grids), None
    if len(space.sample) < 2 or max(map(len, grids)) == 1:
        return weighting_at(grids, position), np.empty((0, FuzzyModel.SEARCH_COLUMNS))
    trials = _Trials(space, grids, queries)
    floor = 1e-9 * space.target_spread[0]  # below this, errors are rounding
    with progress.stage("Choosing settings") as advance:
        while previous is None or (position != previous).any():
            previous = position
            for move in (sign * move for move in _MOVES for sign in (1, -1)):
                *_, best = position, *trials.walk(position, move)
                if trials.error(best) < (1 - _WORTHWHILE) * trials.error(position) - floor:
                    position = best
                advance()
    table = np.array([(*weighting, error) for weighting, error in trials.errors.items()])
    return weighting_at(grids, position), table
