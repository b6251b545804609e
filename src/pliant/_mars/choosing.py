"""The choice of terms by weighted least squares: grow them, and prune them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._families.family import SLIGHT_RIDGE, Family
from pliant._families.squared_error import SquaredError
from pliant._mars.basis import Basis
from pliant._mars.forward import Start, grow
from pliant._mars.given import fit_given, in_block_units, knot_terms
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, improve
from pliant._mars.model import MarsModel
from pliant._mars.noise import relative_noise
from pliant._mars.plan import Plan
from pliant._mars.polynomial import grow_polynomial, needs_no_hinges
from pliant._mars.reweighting import ROUGH, Objective, minimise
from pliant._mars.sampling import grow_quickly, on_sample, share_to_search
from pliant._mars.selection import Selection
from pliant._mars.smoothing import round_hinges
from pliant._runtime.records import Array

# With this many rows to a term, and tails no heavier than this (normal noise has 3), every term
# lies in about the mean noise, and a visit to measure it is saved.
_AMPLE_ROWS, _LIGHT_TAILS = 40, 3.75
_SAMPLED_ROUNDS = 2  # the first finds the scale of the residuals, and the second their weights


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
    shrinks: bool = True
    given: MarsModel | None = None  # whose terms are to be fitted, in place of a search

    def most_kept(self, rows: int) -> int:
        grown = self.growth.terms_for(rows)
        return min(grown, self.max_kept or grown)


@dataclass(frozen=True)
class Choice:
    """Chosen terms, with their least-squares fit to the problem that chose them."""

    selection: Selection
    kept: Array  # among the terms of `selection`
    design: Design
    coef: Array
    rss: float
    ridge: Array | None = None  # for each term of `selection`, if they have priors

    def objective(
        self, blocks: Rows, family: Family, recipe: Recipe, terms: Array | None = None
    ) -> Objective:
        """What the coefficients of the kept terms, or of some other `terms`, are to minimise."""
        design = self.design if terms is None else self.selection.design(terms)
        if not recipe.shrinks:
            return Objective.of(blocks, family, design, min(family.ridge, SLIGHT_RIDGE))
        if self.ridge is None:
            return Objective.of(blocks, family, design)
        return Objective(blocks, family, design, self.ridge[self.kept if terms is None else terms])

    @property
    def error(self) -> float:
        """The sum of squares to expect on as many new rows."""
        return self.selection.expected_error(len(self.kept))


def best_size(blocks: Rows, selection: Selection, recipe: Recipe) -> tuple[Choice, float]:
    """Fitted by least squares; with the kurtosis of its residuals."""
    kept = selection.best_terms(recipe.max_kept)
    design, coef = selection.design(kept), selection.least_squares(kept)
    if recipe.smooth:
        design = design._replace(terms=round_hinges(design.terms, selection.layout.grid))
        coef = improve(blocks, design, coef).coef
    coef, rss, kurtosis = improve(blocks, design, coef)
    return Choice(selection, kept, design, coef, rss), kurtosis


def _pruned(blocks: Rows, layout: Layout, basis: Basis, recipe: Recipe) -> Choice:
    if not basis.by_evidence or basis.rows >= _AMPLE_ROWS * basis.size:
        choice, kurtosis = best_size(blocks, Selection(basis, layout, recipe.criterion), recipe)
        if not basis.by_evidence or kurtosis <= _LIGHT_TAILS:
            return choice
    selection = Selection(basis, layout, recipe.criterion, relative_noise(blocks, basis))
    return best_size(blocks, selection, recipe)[0]


def choose(blocks: Rows, layout: Layout, recipe: Recipe) -> Choice:
    """Hinges, or on a small table a polynomial if that should err less."""
    if recipe.given:
        design = in_block_units(Design(recipe.given.terms, recipe.given.kept), layout)
        basis, coef, rss = fit_given(blocks, design)
        selection = Selection(basis, layout, recipe.criterion)
        return Choice(selection, np.arange(basis.size), design, coef, rss)
    growth = recipe.growth.on(layout.plan.features)
    if growth.knots:
        start = knot_terms(layout, growth)
        basis = grow(blocks, layout, growth, Start.with_relatives(start, start.nodes))
        fixed = np.count_nonzero(np.isin(basis.nodes, start.nodes))
        return _pruned(blocks, layout, replace(basis, fixed=int(fixed)), recipe)
    polynomial = None if growth.classic else grow_polynomial(blocks, layout, growth)
    if polynomial is None:
        return _pruned(blocks, layout, grow_quickly(blocks, layout, growth), recipe)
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


class _Progress(NamedTuple):
    """Of a fit in rounds."""

    design: Design
    coef: Array
    family: Family  # as adapted

    @classmethod
    def first(cls, blocks: Rows, family: Family) -> "_Progress":
        objective = Objective.of(blocks, family, Design.constant())
        coef = objective.constant
        return cls(objective.design, coef, objective.adapted(coef).family)


def _round(
    blocks: Rows, layout: Layout, recipe: Recipe, last: _Progress
) -> tuple[Choice, _Progress]:
    choice = choose(
        blocks.derive(_working_block, last.family, last.design, last.coef), layout, recipe
    )
    coef, objective = minimise(Objective.of(blocks, last.family, choice.design), choice.coef, ROUGH)
    return choice, _Progress(choice.design, coef, objective.family)


def _after_rounds(rounds: int, layout: Layout, recipe: Recipe, blocks: Rows) -> _Progress:
    progress = _Progress.first(blocks, recipe.family)
    for _ in range(rounds):
        progress = _round(blocks, layout, recipe, progress)[1]
    return progress


def choose_in_rounds(blocks: Rows, layout: Layout, recipe: Recipe) -> tuple[Choice, Array, Family]:
    """Choose terms afresh and fit them, in turn. Also returns rough coefficients and the family.

    The earlier rounds only find the weights for the last. In a large table, a sample does.
    """
    earlier = recipe.family.rounds - 1
    of_sample = partial(_after_rounds, min(earlier, _SAMPLED_ROUNDS), layout, recipe)
    progress = on_sample(of_sample, blocks, share_to_search(blocks, layout, recipe.growth))
    progress = progress or _after_rounds(earlier, layout, recipe, blocks)
    choice, (_, coef, family) = _round(blocks, layout, recipe, progress)
    return choice, coef, family
