"""A whole MARS fit. Every family chooses its terms by the same weighted least squares."""

from dataclasses import dataclass, field, replace

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._families.squared_error import SquaredError
from pliant._holdout.cross_fit import Learner
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout, make_block, survey
from pliant._mars.least_squares import Design, improve
from pliant._mars.reweighting import EXACT, ROUGH, Objective, minimise
from pliant._mars.selection import MarsFit, Selection
from pliant._mars.smoothing import round_hinges
from pliant._mars.terms import Terms
from pliant._runtime.records import Array


@dataclass(frozen=True)
class Recipe:
    """All the settings of a MARS fit."""

    growth: Growth
    family: Family = field(default_factory=SquaredError)
    criterion: str = "gcv"
    max_kept: int | None = None
    smooth: bool = False
    bounded: bool = True


@dataclass(frozen=True)
class Choice:
    """Chosen terms, with their least-squares fit to the problem that chose them."""

    selection: Selection
    kept: Array  # among the terms of `selection`
    design: Design
    coef: Array
    rss: float


def prepare(samples: Rows, level_counts: Array, recipe: Recipe) -> tuple[Layout, Rows]:
    """The layout, and the rows as blocks."""
    layout = survey(samples, level_counts, recipe.family, bounded=recipe.bounded)
    return layout, samples.derive(make_block, layout)


def _choose(blocks: Rows, layout: Layout, recipe: Recipe) -> Choice:
    selection = Selection(blocks, layout, recipe.growth, recipe.criterion)
    kept = selection.best_terms(recipe.max_kept)
    design, coef = selection.design(kept), selection.least_squares(kept)
    if recipe.smooth:
        design = design._replace(terms=round_hinges(design.terms, layout.grid))
        coef, _ = improve(blocks, design, coef)
    return Choice(selection, kept, design, *improve(blocks, design, coef))


def _working_block(block: Block, family: Family, design: Design, coef: Array) -> Block:
    target, weight = family.working(block.y, design.times(coef, block))
    return block._replace(y=np.ascontiguousarray(target), weight=weight * block.weight)


def choose_by_loss(
    blocks: Rows, layout: Layout, recipe: Recipe, tolerance: float = EXACT
) -> tuple[Choice, Array, Family]:
    """Choose terms and fit them, in turn. Also returns the last coefficients and the family."""
    objective = Objective.of(blocks, recipe.family, Design(Terms.blank(1), np.zeros(1, np.int64)))
    coef = objective.constant
    objective = objective.adapted(coef)
    for rounds_left in reversed(range(recipe.family.rounds)):
        working = blocks.derive(_working_block, objective.family, objective.design, coef)
        choice = _choose(working, layout, recipe)
        objective = Objective.of(blocks, objective.family, choice.design)
        coef, objective = minimise(objective, choice.coef, ROUGH if rounds_left else tolerance)
    return choice, coef, objective.family


def _fit_sums(block: Block, family: Family, design: Design, coef: Array) -> list[Array]:
    observed, weight = family.observed(block.y), block.weight
    residuals = observed - family.link.mean(design.times(coef, block))
    parts = observed, observed**2, residuals**2
    return [weight.sum(), *((part * weight).sum(axis=1) for part in parts)]


def report_by_loss(choice: Choice, coef: Array, blocks: Rows, family: Family) -> MarsFit:
    """The record of a reweighted fit. Its R² is of the predictions, not of the working target."""
    weight, sums, squares, rss = blocks.total(_fit_sums, family, choice.design, coef)
    total = (squares - sums**2 / weight).sum()
    model = choice.selection.layout.model(*choice.design, coef)
    fit = choice.selection.report(model, choice.kept, choice.coef, choice.rss)
    return replace(fit, r2=float(1 - rss.sum() / total) if total > 0 else 0.0)


@dataclass(frozen=True)
class MarsLearner(Learner[Sample | Rows, MarsFit]):
    recipe: Recipe
    level_counts: Array

    def fit(self, training: Sample | Rows) -> MarsFit:
        layout, blocks = prepare(as_rows(training), self.level_counts, self.recipe)
        if self.recipe.family.reweighted:
            choice, coef, family = choose_by_loss(blocks, layout, self.recipe)
            return report_by_loss(choice, coef, blocks, family)
        choice = _choose(blocks, layout, self.recipe)
        model = layout.model(*choice.design, choice.coef)
        return choice.selection.report(model, choice.kept, choice.coef, choice.rss)
