"""From rows to a draft of a formula. Every family chooses its terms by weighted least squares."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pliant._data.features import Features
from pliant._data.rows import Rows
from pliant._families.family import Family
from pliant._families.squared_error import SquaredError
from pliant._mars.basis import Basis
from pliant._mars.forward import grow
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout, make_block, survey
from pliant._mars.least_squares import Design, improve
from pliant._mars.model import MarsModel
from pliant._mars.noise import relative_noise
from pliant._mars.plan import Plan
from pliant._mars.polynomial import grow_polynomial, needs_no_hinges
from pliant._mars.reweighting import EXACT, ROUGH, Objective, minimise
from pliant._mars.selection import Selection
from pliant._mars.smoothing import round_hinges
from pliant._mars.terms import Terms
from pliant._runtime.records import Array

# With this many rows to a term, and tails no heavier than this (normal noise has 3), every term
# lies in about the mean noise, and a visit to measure it is saved.
_AMPLE_ROWS, _LIGHT_TAILS = 40, 3.75


@dataclass(frozen=True)
class Recipe:
    """All the settings of a MARS fit."""

    growth: Growth
    family: Family = field(default_factory=SquaredError)
    plan: Plan | None = None  # None reads the table as it is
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

    @property
    def error(self) -> float:
        """The sum of squares to expect on as many new rows."""
        return self.selection.expected_error(len(self.kept))


@dataclass(frozen=True)
class Draft:
    """A formula in the units of its blocks, before its shrinkage and its bounds are settled."""

    recipe: Recipe
    layout: Layout
    blocks: Rows
    choice: Choice
    coef: Array
    family: Family  # as adapted

    @property
    def design(self) -> Design:
        return self.choice.design

    @cached_property
    def model(self) -> MarsModel:
        return self.layout.model(*self.design, self.coef)

    @property
    def optimism(self) -> float:
        """The error to expect on new rows, over that on its own."""
        return self.choice.selection.expected_error(len(self.choice.kept), rss=1.0)

    @property
    def unexplained(self) -> float:
        """The error to expect, as a share of the constant's."""
        of_constant = self.choice.selection.expected_error(1)
        return self.choice.error / of_constant if 0 < of_constant < np.inf else 1.0

    @property
    def deviations(self) -> Array:
        """Of the errors to expect, for each target, on the scale that it was fitted on."""
        basis = self.choice.selection.basis
        return self.layout.target_unit * np.sqrt(
            self.choice.error / basis.weight / len(basis.squares)
        )


def lay_out(samples: Rows, level_counts: Array, recipe: Recipe) -> Layout:
    plan = recipe.plan or Plan(Features(len(level_counts)))
    return survey(
        samples,
        level_counts,
        recipe.family,
        plan,
        bounded=recipe.bounded,
        fine=not recipe.growth.classic,
    )


def _least_squares(blocks: Rows, selection: Selection, recipe: Recipe) -> tuple[Choice, float]:
    """The best size, and the kurtosis of its residuals."""
    kept = selection.best_terms(recipe.max_kept)
    design, coef = selection.design(kept), selection.least_squares(kept)
    if recipe.smooth:
        design = design._replace(terms=round_hinges(design.terms, selection.layout.grid))
        coef = improve(blocks, design, coef).coef
    coef, rss, kurtosis = improve(blocks, design, coef)
    return Choice(selection, kept, design, coef, rss), kurtosis


def _pruned(blocks: Rows, layout: Layout, basis: Basis, recipe: Recipe) -> Choice:
    if not basis.by_evidence or basis.rows >= _AMPLE_ROWS * basis.size:
        choice, kurtosis = _least_squares(
            blocks, Selection(basis, layout, recipe.criterion), recipe
        )
        if not basis.by_evidence or kurtosis <= _LIGHT_TAILS:
            return choice
    selection = Selection(basis, layout, recipe.criterion, relative_noise(blocks, basis))
    return _least_squares(blocks, selection, recipe)[0]


def choose(blocks: Rows, layout: Layout, recipe: Recipe) -> Choice:
    """Hinges, or on a small table a polynomial if that should err less."""
    growth = recipe.growth.on(layout.plan.features)
    polynomial = None if growth.classic else grow_polynomial(blocks, layout, growth)
    if polynomial is None:
        return _pruned(blocks, layout, grow(blocks, layout, growth), recipe)
    smooth = _pruned(blocks, layout, polynomial, recipe)
    if needs_no_hinges(layout):
        return smooth
    hinged = _pruned(blocks, layout, grow(blocks, layout, growth), recipe)
    return hinged if hinged.error < smooth.error else smooth


def _working_block(block: Block, family: Family, design: Design, coef: Array) -> Block:
    is_first = len(design.nodes) == 1
    scores = design.times(coef, block)
    target, weight = family.working(
        block.y, family.first_guess(block.y, scores) if is_first else scores
    )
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
        choice = choose(working, layout, recipe)
        objective = Objective.of(blocks, objective.family, choice.design)
        coef, objective = minimise(objective, choice.coef, ROUGH if rounds_left else tolerance)
    return choice, coef, objective.family


def make_draft(samples: Rows, layout: Layout, recipe: Recipe) -> Draft:
    blocks = samples.derive(make_block, layout)
    if recipe.family.reweighted:
        return Draft(recipe, layout, blocks, *choose_by_loss(blocks, layout, recipe))
    choice = choose(blocks, layout, recipe)
    return Draft(recipe, layout, blocks, choice, choice.coef, recipe.family)
