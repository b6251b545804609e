"""CD-MARS: the size, the degree and the lasso's strength, by cross-validation or a criterion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._holdout.cross_fit import CrossFit, cross_fit
from pliant._holdout.splits import Split
from pliant._mars.criteria import first_minimum
from pliant._mars.descent import Descent, Judge, Search, Setting, Trial
from pliant._mars.fitting import Recipe
from pliant._mars.layout import Layout
from pliant._mars.model import MarsModel
from pliant._mars.nested import NestedLearner, NestedModels, Variants
from pliant._mars.selection import MarsFit
from pliant._runtime.records import Array

# From no shrinkage to a strength that leaves only the main effects, by doubling where it matters.
ALPHAS = (0.0, 1e-4, 3e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016, 0.032, 0.064)
FOLDS = 10  # as in the paper
_SIZE_STEP = 1.25  # the error is flat near its least, so finer steps would only chase noise
_START_DEGREE = 2  # in the middle, like the starting alpha

ByDegree = dict[int, NestedModels]


@dataclass(frozen=True)
class Tuned:
    fit: MarsFit
    search: Search
    fold_models: list[MarsModel]
    """For each split, the model at the setting that the other splits prefer."""


def _coefficients(models: ByDegree, setting: Setting) -> Array:
    nested = models[setting.degree]
    return nested.coefficients(nested.kept(setting.terms), setting.alpha)


def _error_sums(sample: Sample, variants: Variants, family: Family, layout: Layout) -> list[Array]:
    """The deviance and the absolute error of each variant, and the weight of the rows."""
    y, means = layout.scaled_target(sample.y), layout.scaled_target(variants.predict(sample.x))
    errors = family.deviance(y, means), np.abs(family.observed(y) - means)
    return [
        *((error * sample.weight).sum(axis=2).mean(axis=1) for error in errors),
        sample.weight.sum(),
    ]


class _CrossValidation:
    """Judges settings by their held-out deviance."""

    def __init__(self, folds: CrossFit[Sample | Rows, ByDegree]) -> None:
        self.folds = folds
        # All folds are judged on one scale. Outputs count by their own spread.
        richest = folds.models[0][max(folds.models[0])]
        self.family, self.layout = richest.family, richest.selection.layout

    def __call__(self, settings: list[Setting]) -> list[Trial]:
        runs = groupby(settings, key=lambda setting: setting.degree)
        return [trial for degree, run in runs for trial in self._judge(degree, list(run))]

    def _judge(self, degree: int, settings: list[Setting]) -> list[Trial]:
        def test(models: ByDegree, rows: Sample | Rows) -> list[Array]:
            variants = models[degree].variants([_coefficients(models, s) for s in settings])
            return as_rows(rows).total(_error_sums, variants, self.family, self.layout)

        deviances, absolutes, weights = map(np.array, zip(*self.folds.test(test), strict=True))
        unit = self.layout.target_unit[0]
        root_unit = unit ** (self.family.deviance_power / 2)
        fold_weights = np.where(weights > 0, weights, np.nan)  # a hash may leave a fold empty
        return [
            Trial(
                score=root_unit * np.sqrt(deviance.sum() / weights.sum()),
                mae=unit * absolute.sum() / weights.sum(),
                fold_scores=root_unit * np.sqrt(deviance / fold_weights),
                fold_deviances=deviance,
            )
            for deviance, absolute in zip(deviances.T, absolutes.T, strict=True)
        ]

    def fold_models(self, trials: dict[Setting, Trial]) -> list[MarsModel]:
        deviances = np.array([trial.fold_deviances for trial in trials.values()])
        chosen = []
        for fold, models in enumerate(self.folds.models):
            others = np.delete(deviances, fold, axis=1) if deviances.shape[1] > 1 else deviances
            setting = list(trials)[first_minimum(others.sum(axis=1))]
            chosen.append(models[setting.degree].model(_coefficients(models, setting)))
        return chosen


def _sizes(largest: int) -> list[int]:
    sizes = [1]
    while sizes[-1] < largest:
        sizes.append(min(largest, max(sizes[-1] + 1, round(sizes[-1] * _SIZE_STEP))))
    return sizes


def _descend(
    judge: Judge, measure: str, grown: list[ByDegree], recipe: Recipe, alphas: Sequence[float]
) -> tuple[Search, dict[Setting, Trial]]:
    degrees = list(grown[0])
    largest = max(nested.size for models in grown for nested in models.values())
    sizes = _sizes(min(largest, recipe.max_kept or largest))
    descent = Descent({"alpha": alphas, "degree": degrees, "terms": sizes}, judge)
    start = Setting(alphas[len(alphas) // 2], min(_START_DEGREE, degrees[-1]), sizes[-1])
    return descent.run(start, measure), descent.trials


def _learner(recipe: Recipe, level_counts: Array, rows: int) -> NestedLearner:
    """Each fold may grow as many terms as the fit to all `rows` will."""
    growth = replace(recipe.growth, max_terms=recipe.growth.terms_for(rows))
    highest = min(growth.max_degree, len(level_counts))
    return NestedLearner(replace(recipe, growth=growth), level_counts, tuple(range(1, highest + 1)))


def _finish(models: ByDegree, setting: Setting, samples: Rows) -> MarsFit:
    nested = models[setting.degree]
    return nested.finish(nested.kept(setting.terms), setting.alpha, samples)


def tune_by_criterion(
    samples: Rows, level_counts: Array, recipe: Recipe, alphas: Sequence[float]
) -> Tuned:
    models = _learner(recipe, level_counts, samples.count).fit(samples)

    def judge(settings: list[Setting]) -> list[Trial]:
        return [
            Trial(models[degree].criterion(models[degree].kept(terms), alpha))
            for alpha, degree, terms in settings
        ]

    search, _ = _descend(judge, recipe.criterion, [models], recipe, alphas)
    return Tuned(_finish(models, search.chosen, samples), search, [])


def tune_by_splits(
    samples: Rows,
    level_counts: Array,
    recipe: Recipe,
    alphas: Sequence[float],
    splits: Sequence[Split[Sample | Rows]],
) -> Tuned:
    learner = _learner(recipe, level_counts, samples.count)
    judge = _CrossValidation(cross_fit(learner, splits, "Cross-validating terms"))
    measure = "root_deviance" if recipe.family.reweighted else "rmse"
    search, trials = _descend(judge, measure, judge.folds.models, recipe, alphas)
    models = replace(learner, degrees=(search.chosen.degree,)).fit(samples)
    return Tuned(_finish(models, search.chosen, samples), search, judge.fold_models(trials))
