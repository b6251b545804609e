"""The best single MARS model, scored on the blend's own splits."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._blend.part import MAX_QUICK_ROWS
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._families.family import Family
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._formula.learner import FormulaLearner
from pliant._holdout.cross_fit import cross_fit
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

    def check(self, level_counts: Array, outputs: int) -> None:
        self.fit.check(level_counts, outputs)
        require(0 < self.degree <= MAX_DEGREE and 0 <= self.rmse < np.inf, "formula")


def default_recipe(degree: int, family: Family, monotone: Signs = ()) -> Recipe:
    return Recipe(Growth(degree, None, tol=TOL, classic=False, monotone=monotone), family)


def find_formula(
    sample: Sample, widest: FormulaLearner, loss: Loss, splits: list[ListedSplit[Sample]]
) -> tuple[BestFormula, FormulaLearner]:
    """Among those of the degree of `widest`, or less. Also returns the learner that makes it."""
    recipe, level_counts = widest.recipe, widest.level_counts
    growths = [replace(recipe.growth, max_degree=d + 1) for d in range(recipe.growth.max_degree)]
    if recipe.plan and recipe.plan.log_target:  # a power law, or its like, has lines alone
        growths.insert(0, replace(growths[0], linear=tuple(range(len(level_counts)))))
    most = int(MAX_QUICK_ROWS * rarity_under(loss.family, sample))
    splits, tested = [split.thinned(most) for split in splits], sample.take(tested_rows(splits))

    def errors_of(growth: Growth) -> tuple[float, float | None]:
        learner = FormulaLearner.settled(replace(recipe, growth=growth), level_counts)
        folds = cross_fit(learner, splits, f"Degree {growth.max_degree}")
        predictions = folds.predict(lambda fit, test: fit.model.predict(test.x))
        return pooled_rmse(tested, predictions), mean_loss(loss.family, tested, predictions)

    with progress.stage("Finding the best single formula"):
        errors = threads.run_each(errors_of, growths[::-1])[::-1]  # the slowest goes first
        best = first_minimum(np.array([rmse if own is None else own for rmse, own in errors]))
        learner = replace(widest, recipe=replace(recipe, growth=growths[best]))
        fit = learner.fit(sample.take(evenly(len(sample), most)))
    return BestFormula(fit, growths[best].max_degree, *errors[best]), learner
