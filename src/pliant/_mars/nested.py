"""All the models of one forward pass: of every size, and under every strength of the lasso."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._holdout.cross_fit import Learner
from pliant._mars.choosing import Choice, Recipe, choose
from pliant._mars.criteria import first_minimum, gcv
from pliant._mars.fitting import Draft, choose_by_loss, lay_out
from pliant._mars.lasso import Standardised
from pliant._mars.layout import Layout, make_block
from pliant._mars.model import MarsModel, nonzero_terms
from pliant._mars.reweighting import minimise
from pliant._mars.selection import Selection
from pliant._runtime.records import Array


@dataclass(frozen=True)
class Variants:
    """Models that share their terms, and so are quick to evaluate together."""

    model: MarsModel
    coefs: Array  # (variants, terms, scores)

    def scores(self, x: Array) -> Array:
        """(variants, scores, rows)"""
        return self.model.scores_under(self.coefs, x)

    def predict(self, x: Array) -> Array:
        return self.model.response.predict(self.scores(x))


@dataclass(frozen=True)
class NestedModels:
    """It holds no rows. Coefficients are for all the terms grown, and zero for those left out."""

    recipe: Recipe
    selection: Selection
    family: Family  # as adapted
    near_fit: list[Standardised] | None = None
    """For a reweighted family: the quadratic that matches its loss near the plain MARS fit."""
    ridge: Array | None = None  # as in `Choice`

    @classmethod
    def grow(cls, blocks: Rows, layout: Layout, recipe: Recipe) -> "NestedModels":
        if not recipe.family.reweighted:
            return cls(recipe, choose(blocks, layout, recipe).selection, recipe.family)
        choice, kept_coef, family = choose_by_loss(blocks, layout, recipe)
        selection = choice.selection
        objective = choice.objective(blocks, family, recipe, np.arange(selection.basis.size))
        coef = np.zeros_like(objective.constant)
        coef[choice.kept] = kept_coef
        near_fit = objective.near(coef).as_regressions(objective.null_deviance())
        return cls(recipe, selection, family, near_fit, choice.ridge)

    @property
    def size(self) -> int:
        return self.selection.basis.size

    @cached_property
    def _working(self) -> Standardised:
        return Standardised.of_basis(self.selection.basis)

    def kept(self, size: int) -> Array:
        return self.selection.path.kept(max(size, self.selection.basis.fixed))

    def kept_by_gcv(self, penalty: float) -> Array:
        path, sizes = self.selection.path, np.arange(1, self.size + 1)
        scores = gcv(path.rss, sizes, path.search_costs, self.selection.basis.rows, penalty)
        return path.kept(1 + first_minimum(scores))

    def coefficients(self, kept: Array, alpha: float, ridge: float = 0.0) -> Array:
        problems = self.near_fit or [self._working]
        return np.hstack([problem.coefficients(kept, alpha, ridge) for problem in problems])

    def model(self, coef: Array) -> MarsModel:
        basis = self.selection.basis
        return self.selection.layout.model(basis.terms, basis.nodes, coef)

    def variants(self, coefs: list[Array]) -> Variants:
        basis = self.selection.basis
        unscaled = self.selection.layout.coefficients(basis.terms, basis.nodes, np.array(coefs))
        return Variants(self.model(coefs[0]), unscaled)

    def criterion(self, kept: Array, alpha: float) -> float:
        coef = self._working.coefficients(kept, alpha)
        size, rss = len(nonzero_terms(coef)), self.selection.rss(coef)
        return float(self.selection.score(np.array([size]), np.array([rss]))[0])

    def _choice(self, kept: Array, alpha: float) -> Choice:
        selection, working = self.selection, self._working.coefficients(kept, alpha)
        design, rss = selection.design(kept), selection.rss(working)
        return Choice(selection, kept, design, working[kept], rss, self.ridge)

    def draft(self, kept: Array, alpha: float, samples: Rows) -> Draft:
        """One of the models, fitted in full to `samples`, the rows that these were grown on."""
        selection, family = self.selection, self.family
        blocks = samples.derive(make_block, selection.layout)
        coef = self.coefficients(kept, alpha)[kept]
        if family.reweighted:
            objective = self._choice(kept, alpha).objective(blocks, family, self.recipe)
            coef, objective = minimise(objective, coef, alpha=alpha)
            family = objective.family
        wanted = nonzero_terms(coef, selection.basis.fixed)
        choice, coef = self._choice(kept[wanted], alpha), coef[wanted]
        return Draft(self.recipe, selection.layout, blocks, choice, coef, family)


@dataclass(frozen=True)
class NestedLearner(Learner[Sample | Rows, dict[int, NestedModels]]):
    """A forward pass for each of some degrees."""

    recipe: Recipe
    level_counts: Array
    degrees: tuple[int, ...]

    def fit(self, training: Sample | Rows) -> dict[int, NestedModels]:
        samples = as_rows(training)
        layout = lay_out(samples, self.level_counts, self.recipe)
        blocks = samples.derive(make_block, layout)

        def grow(degree: int) -> NestedModels:
            growth = replace(self.recipe.growth, max_degree=degree)
            return NestedModels.grow(blocks, layout, replace(self.recipe, growth=growth))

        return {degree: grow(degree) for degree in self.degrees}
