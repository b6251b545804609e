"""From rows to a draft of a formula."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pliant._data.features import Features
from pliant._data.rows import Rows
from pliant._families.family import Family
from pliant._mars.by_loss import choose_and_shrink
from pliant._mars.choosing import Choice, Recipe, best_size, choose, choose_in_rounds
from pliant._mars.layout import Layout, make_block, survey
from pliant._mars.least_squares import Design
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan
from pliant._mars.reweighting import minimise
from pliant._runtime.records import Array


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

    @property
    def has_priors(self) -> bool:
        return self.choice.ridge is not None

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
    layout = survey(
        samples,
        level_counts,
        recipe.family,
        plan,
        bounded=recipe.bounded,
        fine=not recipe.growth.classic,
    )
    if not recipe.given:
        return layout
    # Its terms mean what they did only if gaps are treated as they were.
    return replace(layout, domain=replace(layout.domain, fill=recipe.given.domain.fill))


def choose_by_loss(blocks: Rows, layout: Layout, recipe: Recipe) -> tuple[Choice, Array, Family]:
    """Also returns rough coefficients, and the family as adapted."""
    by_priors = recipe.family.has_priors and recipe.growth.by_evidence and recipe.criterion == "gcv"
    return (choose_and_shrink if by_priors else choose_in_rounds)(blocks, layout, recipe)


def make_draft(samples: Rows, layout: Layout, recipe: Recipe) -> Draft:
    blocks = samples.derive(make_block, layout)
    if not recipe.family.reweighted:
        choice = choose(blocks, layout, recipe)
        return Draft(recipe, layout, blocks, choice, choice.coef, recipe.family)
    choice, guess, family = choose_by_loss(blocks, layout, recipe)
    coef, objective = minimise(choice.objective(blocks, family, recipe), guess)
    return Draft(recipe, layout, blocks, choice, coef, objective.family)


def with_at_most(terms: int, draft: Draft, samples: Rows) -> Draft:
    """The draft of the same `samples` that may keep so many `terms`."""
    recipe = replace(draft.recipe, max_kept=terms)
    if recipe.family.reweighted:
        return make_draft(samples, draft.layout, recipe)
    choice = best_size(draft.blocks, draft.choice.selection, recipe)[0]  # the same pass serves
    return replace(draft, recipe=recipe, choice=choice, coef=choice.coef)
