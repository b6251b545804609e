"""CD-MARS: improve the size, the degree and the lasso's strength in turn, until nothing helps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._mars.candidates import TIE
from pliant._mars.fitting import Recipe
from pliant._mars.grid import make_block, survey
from pliant._mars.lasso import Standardised
from pliant._mars.model import MarsModel, in_user_units, nonzero_terms
from pliant._mars.prune import gcv
from pliant._mars.selection import MarsFit, Selection, first_minimum
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, require, require_arrays, require_indices

COORDINATES = ("alpha", "degree", "terms")
ALPHAS = (0.0, 1e-4, 3e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016, 0.032, 0.064)
_SIZE_STEP = 1.25
_PARALLEL_ROWS = 200_000  # more, and one fold at a time keeps the threads busy in less memory

Fold = Callable[[], tuple[Rows, Rows]]
"""Makes one fold's training and test rows."""


class Setting(NamedTuple):
    alpha: float
    degree: int
    terms: int


@dataclass(frozen=True)
class Search:
    """Every setting tried, in order."""

    chosen: Setting
    cycle: Array
    coordinate: Array  # which of COORDINATES was being varied
    settings: Array  # (steps, 3), as in `Setting`
    score: Array  # cross-validated RMSE, or the criterion
    fold_rmse: Array  # (steps, folds)
    mae: Array

    def check(self) -> None:
        steps = self.cycle.size
        require_arrays("search", np.int64, (steps,), self.cycle, self.coordinate)
        require_indices("search", self.coordinate, len(COORDINATES))
        require_arrays("search", np.float64, (steps,), self.score, self.mae)
        require_arrays("search", np.float64, (steps, 3), self.settings)
        require(self.fold_rmse.ndim == 2 and len(self.fold_rmse) == steps > 0, "search")
        require(np.isfinite(self.settings).all(), "search")


class Family:
    """One forward pass, which serves every size and every alpha."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.basis = selection, selection.basis

    @cached_property
    def problem(self) -> Standardised:
        return Standardised(self.basis)

    def coefficients(self, setting: Setting) -> Array:
        return self.problem.coefficients(self.selection.path.kept(setting.terms), setting.alpha)

    def pruned(self, penalty: float) -> Array:
        """The terms that GCV would keep at this `penalty`."""
        path, sizes = self.selection.path, np.arange(1, self.basis.size + 1)
        return path.kept(
            1 + first_minimum(gcv(path.rss, sizes, path.search_costs, self.basis.rows, penalty))
        )

    def model(self, *coefficients: Array) -> MarsModel:
        """One model, with the outputs of all sets of `coefficients` side by side."""
        layout, nodes = self.selection.layout, self.basis.span.nodes
        return in_user_units(layout, self.basis.terms, nodes, np.hstack(coefficients))

    def criterion(self, setting: Setting) -> float:
        coef = self.coefficients(setting)
        size = np.array([len(nonzero_terms(coef))])
        return float(self.selection.score(size, np.array([self.selection.rss(coef)]))[0])

    def report(self, setting: Setting) -> MarsFit:
        coef = self.coefficients(setting)
        kept = nonzero_terms(coef)
        model = self.model(coef).trimmed()
        return self.selection.report(model, kept, coef[kept], self.selection.rss(coef))


def _grow_families(
    samples: Rows, level_counts: Array, recipe: Recipe, degrees: Sequence[int]
) -> dict[int, Family]:
    layout = survey(samples, level_counts, bounded=recipe.bounded)
    rows = samples.derive(make_block, layout)
    growths = (replace(recipe.growth, max_degree=degree) for degree in degrees)
    return {g.max_degree: Family(Selection(rows, layout, g, recipe.criterion)) for g in growths}


def _error_sums(sample: Sample, model: MarsModel) -> list[Array]:
    errors = model.predict(sample.x).reshape(-1, *sample.y.shape) if len(sample) else sample.y[None]
    errors = np.abs(errors - sample.y)
    sums = (errors**2 * sample.weight).sum(axis=2), (errors * sample.weight).sum(axis=2)
    shape = model.coef.shape[1] // len(sample.y), len(sample.y)
    return [*(np.broadcast_to(part, shape).copy() for part in sums), np.array(sample.weight.sum())]


class _Trial(NamedTuple):
    score: float
    squares: Array  # per fold, the weighted sum of squared errors
    fold_rmse: Array
    mae: float


class Descent:
    """Run the search. With no `folds`, the recipe's criterion scores each setting."""

    def __init__(
        self,
        samples: Rows,
        folds: Sequence[Fold],
        level_counts: Array,
        recipe: Recipe,
    ) -> None:
        self.samples, self.level_counts, self.recipe = samples, level_counts, recipe
        self.degrees = range(1, min(recipe.growth.max_degree, len(level_counts)) + 1)
        self.parallel = samples.exact and samples.count <= _PARALLEL_ROWS
        self.trials: dict[Setting, _Trial] = {}
        self.folds = self._grow_folds(folds)
        self.whole = {} if folds else _grow_families(samples, level_counts, recipe, self.degrees)
        everything = [self.whole, *(families for families, _ in self.folds)]
        largest = max(family.basis.size for families in everything for family in families.values())
        self.sizes = _sizes(min(largest, recipe.max_kept or largest))

    def _each(self, function: Callable, items: Sequence) -> list:
        return threads.run_each(function, items) if self.parallel else list(map(function, items))

    def _grow_folds(self, folds: Sequence[Fold]) -> list[tuple[dict[int, Family], Rows]]:
        with progress.stage("Cross-validating terms", len(folds)) as advance:

            def grow_fold(fold: Fold) -> tuple[dict[int, Family], Rows]:
                training, test = fold()
                families = _grow_families(training, self.level_counts, self.recipe, self.degrees)
                advance()
                return families, test

            return self._each(grow_fold, folds)

    def run(self, alphas: Sequence[float]) -> tuple[MarsFit, Search]:
        choices: dict[str, Any] = {"alpha": alphas, "degree": self.degrees, "terms": self.sizes}
        start_degree = min(2, self.degrees[-1])
        current = Setting(alphas[len(alphas) // 2], start_degree, self.sizes[-1])
        steps: list[tuple[int, int, Setting]] = []
        cycle, previous = 0, None
        while current != previous:
            cycle, previous = cycle + 1, current
            for coordinate, name in enumerate(COORDINATES):
                line = [current._replace(**{name: value}) for value in choices[name]]
                self._try([setting for setting in line if setting not in self.trials])
                steps += [(cycle, coordinate, setting) for setting in line]
                current = self._best(line, current)
        return self._final(current), self._record(steps, current)

    def _best(self, line: list[Setting], current: Setting) -> Setting:
        """The best of a line. Ties move only towards its start, so the search cannot circle."""
        scores = np.array([self.trials[setting].score for setting in line])
        best, now = line[first_minimum(scores)], self.trials[current].score
        gain = now - self.trials[best].score if np.isfinite(now) else 1.0
        better = gain > TIE * abs(now) or not np.isfinite(now)
        return best if better or line.index(best) < line.index(current) else current

    def _try(self, settings: list[Setting]) -> None:
        if not self.folds:
            for setting in settings:
                score = self.whole[setting.degree].criterion(setting)
                self.trials[setting] = _Trial(score, np.empty(0), np.empty(0), np.nan)
            return
        for degree in sorted({setting.degree for setting in settings}):
            self._cross_validate([setting for setting in settings if setting.degree == degree])

    def _cross_validate(self, settings: list[Setting]) -> None:
        def score_fold(fold: tuple[dict[int, Family], Rows]) -> list[Array]:
            family = fold[0][settings[0].degree]
            return fold[1].total(_error_sums, family.model(*map(family.coefficients, settings)))

        squares, absolutes, weight = map(
            np.array, zip(*self._each(score_fold, self.folds), strict=True)
        )
        # Outputs count by their own spread, in the units of the first.
        spread = next(iter(self.folds[0][0].values())).selection.layout.spread
        squares = (squares * (spread[0] / spread) ** 2).mean(axis=2)
        absolutes = (absolutes * (spread[0] / spread)).mean(axis=2)
        for setting, square, absolute in zip(settings, squares.T, absolutes.T, strict=True):
            rmse, mae = np.sqrt(square.sum() / weight.sum()), absolute.sum() / weight.sum()
            fold_rmse = np.sqrt(square / np.where(weight > 0, weight, np.nan))
            self.trials[setting] = _Trial(rmse, square, fold_rmse, mae)

    def _final(self, setting: Setting) -> MarsFit:
        degree = [setting.degree]
        whole = self.whole or _grow_families(self.samples, self.level_counts, self.recipe, degree)
        return whole[setting.degree].report(setting)

    def _record(self, steps: list[tuple[int, int, Setting]], chosen: Setting) -> Search:
        cycle, coordinate, settings = zip(*steps, strict=True)
        score, _, fold_rmse, mae = zip(*(self.trials[s] for s in settings), strict=True)
        columns: Any = map(np.array, (cycle, coordinate, settings, score, fold_rmse, mae))
        return Search(chosen, *columns)

    def held_out(self) -> list[tuple[MarsModel, Rows]]:
        """Each fold's test rows, with a model whose setting was chosen on the other folds."""
        settings = list(self.trials)
        squares = np.array([trial.squares for trial in self.trials.values()])
        results = []
        for index, (families, test) in enumerate(self.folds):
            others = np.delete(squares, index, axis=1) if len(self.folds) > 1 else squares
            setting = settings[first_minimum(others.sum(axis=1))]
            family = families[setting.degree]
            results.append((family.model(family.coefficients(setting)), test))
        return results


def _sizes(largest: int) -> list[int]:
    sizes = [1]
    while sizes[-1] < largest:
        sizes.append(min(largest, max(sizes[-1] + 1, round(sizes[-1] * _SIZE_STEP))))
    return sizes
