"""The best single MARS model, scored on the blend's own splits."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pliant._blend.part import MAX_QUICK_ROWS
from pliant._blend.shortening import fewest_terms
from pliant._data.sample import Sample, pooled_rmse
from pliant._families.family import Family
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.cross_fit import CrossFit, Learner, cross_fit
from pliant._holdout.splits import ListedSplit, tested_rows
from pliant._mars.choosing import Recipe
from pliant._mars.criteria import first_minimum
from pliant._mars.growth import TOL, Growth
from pliant._mars.monotone import Signs
from pliant._mars.selection import MarsFit
from pliant._runtime import progress, threads
from pliant._runtime.limits import MAX_DEGREE
from pliant._runtime.records import Array, require


@dataclass(frozen=True)
class BestFormula:
    fit: MarsFit
    degree: int
    rmse: float
    loss: float | None = None  # as in `Entry`
    most_terms: int | None = None  # the limit that it was fitted under

    def check(self, level_counts: Array, outputs: int) -> None:
        self.fit.check(level_counts, outputs)
        require(0 < self.degree <= MAX_DEGREE and 0 <= self.rmse < np.inf, "formula")


@dataclass(frozen=True)
class _Studier(Learner[Sample, Study]):
    learner: FormulaLearner

    def fit(self, training: Sample) -> Study:
        return self.learner.study(training)


def default_recipe(degree: int, family: Family, monotone: Signs = ()) -> Recipe:
    return Recipe(Growth(degree, None, tol=TOL, classic=False, monotone=monotone), family)


def find_formula(
    sample: Sample, widest: FormulaLearner, loss: Loss, splits: list[ListedSplit[Sample]]
) -> tuple[BestFormula, FormulaLearner]:
    """Among those of the degree of `widest`, or less. Also returns the learner that makes it.

    Unless `widest` has a limit on its terms, it is the shortest that does about as well.
    """
    recipe, level_counts = widest.recipe, widest.level_counts
    growths = [replace(recipe.growth, max_degree=d + 1) for d in range(recipe.growth.max_degree)]
    if recipe.plan and recipe.plan.log_target:  # a power law, or its like, has lines alone
        growths.insert(0, replace(growths[0], linear=tuple(range(len(level_counts)))))
    most = int(MAX_QUICK_ROWS * rarity_under(loss.family, sample))
    splits, tested = [split.thinned(most) for split in splits], sample.take(tested_rows(splits))

    def of_growth(growth: Growth) -> Array:
        learner = FormulaLearner.settled(replace(recipe, growth=growth), level_counts)
        folds = cross_fit(learner, splits, f"Degree {growth.max_degree}")
        return folds.predict(lambda fit, test: fit.model.predict(test.x))

    def errors_of(predictions: Array) -> tuple[float, float | None]:
        return pooled_rmse(tested, predictions), mean_loss(loss.family, tested, predictions)

    def limited(terms: int | None) -> FormulaLearner:
        return replace(widest, recipe=replace(recipe, growth=growths[best], max_kept=terms))

    @cache
    def studies() -> CrossFit[Sample, Study]:
        return cross_fit(_Studier(limited(recipe.max_kept)), splits, "Shortening the formula")

    @cache
    def of_limit(terms: int | None) -> Array:
        if terms == recipe.max_kept and not widest.leads:
            return by_growth[best]
        return studies().predict(
            lambda study, test: study.limited(terms).fit().model.predict(test.x)
        )

    with progress.stage("Finding the best single formula"):
        by_growth = threads.run_each(of_growth, growths[::-1])[::-1]  # the slowest goes first
        errors = (rmse if own is None else own for rmse, own in map(errors_of, by_growth))
        best = first_minimum(np.fromiter(errors, float))
        study = limited(recipe.max_kept).study(sample)
        fit = study.fit()
        limit = recipe.max_kept or fewest_terms(len(fit.model.kept), of_limit, tested, loss.family)
        if limit != recipe.max_kept:
            fit = study.limited(limit).fit()
        found = BestFormula(fit, growths[best].max_degree, *errors_of(of_limit(limit)), limit)
    return found, limited(limit)
