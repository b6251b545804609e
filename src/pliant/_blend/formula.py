"""The best single MARS model, scored on the blend's own splits."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._blend.part import MAX_QUICK_ROWS
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._dependence.finding import Leads
from pliant._families.family import Family
from pliant._families.squared_error import SquaredError
from pliant._formula.learner import FormulaLearner
from pliant._holdout.cross_fit import cross_fit
from pliant._holdout.splits import ListedSplit, tested_rows
from pliant._mars.choosing import Recipe
from pliant._mars.criteria import first_minimum
from pliant._mars.growth import TOL, Growth
from pliant._mars.plan import Plan
from pliant._mars.selection import MarsFit
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, require

_DEGREES = (1, 2, 3)  # terms of more inputs are no longer readable


@dataclass(frozen=True)
class BestFormula:
    fit: MarsFit
    degree: int
    rmse: float

    def check(self, level_counts: Array, outputs: int) -> None:
        self.fit.check(level_counts, outputs)
        require(self.degree in _DEGREES and 0 <= self.rmse < np.inf, "formula")


def default_recipe(degree: int, plan: Plan | None = None, family: Family | None = None) -> Recipe:
    return Recipe(
        Growth(degree, max_terms=None, tol=TOL, classic=False), family or SquaredError(), plan
    )


def find_formula(
    sample: Sample,
    level_counts: Array,
    plan: Plan | None,
    family: Family,
    leads: Leads,
    splits: list[ListedSplit[Sample]],
) -> tuple[BestFormula, FormulaLearner]:
    """Also returns the learner that makes it."""
    recipes = [default_recipe(degree, plan, family) for degree in _DEGREES]
    if plan and plan.log_target:  # a power law, or its like, has lines alone
        lines = replace(recipes[0].growth, linear=tuple(range(len(level_counts))))
        recipes.insert(0, replace(recipes[0], growth=lines))

    def error(recipe: Recipe) -> float:
        label = f"Degree {recipe.growth.max_degree}"
        folds = cross_fit(FormulaLearner.settled(recipe, level_counts), splits, label)
        predictions = folds.predict(lambda fit, test: fit.model.predict(test.x))
        return pooled_rmse(sample.take(tested_rows(splits)), predictions)

    splits = [split.thinned(MAX_QUICK_ROWS) for split in splits]
    with progress.stage("Finding the best single formula"):
        errors = np.array(threads.run_each(error, recipes[::-1]))[::-1]  # the slowest goes first
        best = first_minimum(errors)
        rows = sample.take(evenly(len(sample), MAX_QUICK_ROWS))
        learner = FormulaLearner.settled(recipes[best], level_counts, leads)
        fit = learner.fit(rows)
    return BestFormula(fit, recipes[best].growth.max_degree, float(errors[best])), learner
