"""A whole fit of the mesh model: the choice of its complexity, and its record."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._families.links import LinkName
from pliant._holdout.cross_fit import Learner
from pliant._local.mesh import Interpolation, Kernel, MeshModel
from pliant._local.space import ROUNDING_ERROR, Scaling, Space, make_spaces
from pliant._local.tree import nearest
from pliant._runtime import progress
from pliant._runtime.limits import MAX_COMPLEXITY, MAX_CUBE_INPUTS
from pliant._runtime.records import Array, require, require_columns

_QUERIES = 2_000  # enough to rank meshes that differ by a fraction of a percent
_STEP = 1.3  # between the complexities tried; the error is flat near its least
_PATIENCE = 3  # steps without a gain, as the error jitters with where the nodes fall
_WORTHWHILE = 1e-3  # least share of the error that a finer mesh must remove
_GUESS_QUERIES = 256  # enough for a median
_GUESS_NEIGHBOURS = 4  # a node should average a few points, and no more


@dataclass(frozen=True)
class MeshSettings:
    complexity: int | None  # None is left to the search
    kernel: Kernel
    interpolation: Interpolation
    scaling: Scaling
    cycles: Features | None = None  # and any logarithms of inputs
    link: LinkName = "identity"

    @property
    def learns_distance(self) -> bool:
        return self.scaling == "learned"

    @property
    def has_choice(self) -> bool:
        return self.learns_distance or self.complexity is None


@dataclass(frozen=True)
class MeshSearch:
    """Every complexity tried, in ascending order, with the RMSE of both estimates."""

    complexity: Array
    full: Array
    restricted: Array

    @classmethod
    def of(cls, errors: dict[int, tuple[float, float]]) -> "MeshSearch":
        tried = sorted(errors)
        full, restricted = np.reshape([errors[complexity] for complexity in tried], (-1, 2)).T
        return cls(np.array(tried, dtype=np.int64), full, restricted)


@dataclass(frozen=True)
class MeshFit:
    model: MeshModel
    settings: MeshSettings
    search: MeshSearch

    @property
    def importances(self) -> Array:
        return self.model.space.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        settings, search = self.settings, self.search
        if settings.cycles is not None:
            settings.cycles.check(level_counts)
        require(settings.complexity in (None, self.model.complexity), "settings")
        require(settings.interpolation == self.model.interpolation, "settings")
        require_columns("search", np.float64, search.full, search.restricted)
        require(search.complexity.dtype == np.int64, "search")
        require(search.complexity.shape == search.full.shape, "search")


@dataclass(frozen=True)
class MeshLearner(Learner[Sample, MeshFit]):
    settings: MeshSettings
    level_counts: Array

    def fit(self, training: Sample) -> MeshFit:
        settings, tuned = self.settings, self.settings.complexity is None
        self._refuse_large_cube(len(self.level_counts))
        space, tuning, _ = make_spaces(
            training,
            self.level_counts,
            settings.scaling,
            settings.cycles,
            link=settings.link,
            linear=False,
            tuned=tuned,
        )[0]
        self._refuse_large_cube(len(space.embedding.axes))
        model = MeshModel(space, settings.complexity or 1, settings.kernel, settings.interpolation)
        if not tuned or len(tuning.sample) < 2:
            return MeshFit(model.for_means(tuning), settings, MeshSearch.of({}))
        complexity, search = _search_complexity(replace(model, space=tuning))
        return MeshFit(replace(model, complexity=complexity).for_means(tuning), settings, search)

    def _refuse_large_cube(self, dimensions: int) -> None:
        if self.settings.interpolation == "cube" and dimensions > MAX_CUBE_INPUTS:
            raise ValueError(
                f"interpolation='cube' needs 2^{dimensions} nodes for each query, and takes at "
                f"most {MAX_CUBE_INPUTS} inputs (each level of text counts). "
                "Use interpolation='simplex'."
            )


def _next_complexity(complexity: int, finer: bool) -> int:
    if finer:
        return max(complexity + 1, round(complexity * _STEP))
    return min(complexity - 1, round(complexity / _STEP))


def _search_complexity(model: MeshModel) -> tuple[int, MeshSearch]:
    """Walk from a first guess to finer meshes and to coarser, for the least restricted error."""
    space = model.space
    rows = evenly(len(space.sample), _QUERIES)
    floor, parts = ROUNDING_ERROR * space.target_spread[0], space.without_folds(rows)
    rows = rows if parts is None else np.concatenate([own for _, own in parts])
    tested = space.sample.take(rows)
    errors: dict[int, tuple[float, float]] = {}

    def error(complexity: int) -> float:
        if complexity not in errors:
            trial = replace(model, complexity=complexity)
            full, restricted = np.array(trial.full_and_restricted(rows)) + space.centre
            if parts:
                held_out = (
                    replace(trial, space=others).predict(space.sample.x[:, own])
                    for others, own in parts
                )
                restricted = np.concatenate(list(held_out), axis=1)
            errors[complexity] = pooled_rmse(tested, full), pooled_rmse(tested, restricted)
        return errors[complexity][1]

    best = start = _first_guess(space, rows)
    with progress.stage("Choosing the complexity") as advance:
        for finer in True, False:
            complexity, misses = start, 0
            needed = 1 - _WORTHWHILE if finer else 1 + ROUNDING_ERROR  # a tie goes to the coarser
            while misses < _PATIENCE and error(best) > floor:
                complexity = _next_complexity(complexity, finer)
                if not 1 <= complexity <= MAX_COMPLEXITY:
                    break
                if error(complexity) < needed * error(best):
                    best, misses = complexity, 0
                else:
                    misses += 1
                advance()
    return best, MeshSearch.of(errors)


def _first_guess(space: Space, rows: Array) -> int:
    """Cells about half as wide as the distance to a near point, rounded to a power of the step."""
    places = space.cloud.places[rows[:: len(rows) // _GUESS_QUERIES + 1]]
    found = nearest(space.cloud.tree, places, _GUESS_NEIGHBOURS + 1)  # each finds itself first
    distance = np.sqrt(np.median(found.square[found.start[1:] - 1]))
    low, high = space.box
    guess = max(2 * (high - low).max() / distance, 1.0) if distance else 1.0
    steps = round(np.log(guess) / np.log(_STEP))
    return round(min(_STEP**steps, MAX_COMPLEXITY))
