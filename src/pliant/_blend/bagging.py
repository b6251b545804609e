"""Rich, randomised MARS models whose mean is far better than any one of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pliant._blend.part import WORTH_ITS_COST, Member, Part, Task
from pliant._blend.steps import (
    check_steps,
    find_steps,
    narrow_inputs,
    narrow_slopes,
    widen,
    widen_counts,
)
from pliant._data.curve import Curve
from pliant._data.rows import as_rows
from pliant._data.sample import Sample, pooled_rmse
from pliant._formula.learner import FormulaLearner
from pliant._holdout.cross_fit import CrossFit, Learner, cross_fit
from pliant._mars.choosing import Recipe
from pliant._mars.criteria import first_minimum
from pliant._mars.fitting import lay_out
from pliant._mars.growth import TOL, Growth, default_terms
from pliant._mars.layout import make_block
from pliant._mars.model import MarsModel
from pliant._mars.nested import NestedModels
from pliant._mars.plan import Plan
from pliant._mars.reach import held_back, with_reach
from pliant._runtime.records import Array, require

# Averaging cures variance but not bias, so each model is richer than a formula would be. Drawing
# half of the candidates makes the models differ, and their mean smooths over unrefined knots.
_GROWTH = Growth(max_degree=4, max_terms=None, penalty=1.5, tol=TOL, choice=0.5, refine=False)
_FORMULA_DEGREE = 3  # one more than the single formula has
_SEEDS_APART = 10  # the rounds of one fit take the next few
_TERM_BUDGET = 450  # terms times the root of the inputs: nine inputs may have 150 terms
_SLOTS_PER_INPUT = 32  # of a numeric input, against which levels are counted
_MAX_MODELS = 100  # in a file; a fit makes one for each fold

# Ways to tame a rich basis, from the strongest to none: pruning at a GCV penalty, or shrinking
# by a pair of lasso and ridge strengths.
_PRUNINGS = (16.0, 8.0, 4.0)
_SHRINKINGS = (
    (0.02, 0.1),
    (0.01, 0.01),
    (3e-3, 0.01),
    (1e-3, 1e-3),
    (0.0, 1e-3),
    (0.0, 1e-4),
    (0.0, 1e-6),
)
_SLIGHT_RIDGE = 1e-10  # settles pruned terms that are all but dependent


@dataclass(frozen=True)
class _Tamed:
    nested: NestedModels
    options: list[Array]  # the coefficients under each way of taming

    def model(self, option: int) -> MarsModel:
        model = self.nested.model(self.options[option]).trimmed()
        layout = self.nested.selection.layout
        return held_back(with_reach(model, layout, unexplained=1.0), layout)

    def errors(self, test: Sample) -> Array:
        """The weighted sum of squares of each option, with every output on its own scale."""
        residuals = self.nested.variants(self.options).predict(test.x) - test.y
        low, high = self.nested.selection.layout.target_range
        residuals /= np.where(high > low, high - low, 1.0)
        return (residuals**2 * test.weight).sum(axis=(1, 2))


@dataclass(frozen=True)
class _RichLearner(Learner[Sample, _Tamed]):
    growth: Growth
    steps: tuple[Curve, ...]
    level_counts: Array
    plan: Plan

    def for_fold(self, fold: int) -> Self:
        return replace(self, growth=replace(self.growth, seed=self.growth.seed + fold))

    def widened(self, sample: Sample) -> Sample:
        return replace(sample, x=widen(self.steps, sample.x))

    def _widened_plan(self, inputs: int) -> Plan:
        """The steps come between the inputs and the features that were added to them."""
        plan, before = self.plan, len(self.level_counts)
        trusted = tuple(j if j < before else j + len(self.steps) for j in plan.trusted or ())
        return replace(plan, features=replace(plan.features, inputs=inputs), trusted=trusted)

    def fit(self, training: Sample) -> _Tamed:
        counts, samples = (
            widen_counts(self.steps, self.level_counts),
            as_rows(self.widened(training)),
        )
        recipe = Recipe(self.growth, plan=self._widened_plan(len(counts)))
        layout = lay_out(samples, counts, recipe)
        nested = NestedModels.grow(samples.derive(make_block, layout), layout, recipe)
        pruned = [nested.kept_by_gcv(penalty) for penalty in _PRUNINGS]
        options = [nested.coefficients(kept, 0.0, _SLIGHT_RIDGE) for kept in pruned]
        options += [nested.coefficients(np.arange(nested.size), *pair) for pair in _SHRINKINGS]
        return _Tamed(nested, options)


@dataclass(frozen=True)
class _VariedFormulas(Learner[Sample, MarsModel]):
    """Taming is by least squares, and keeps no constraint. Formulas do, under any loss."""

    learner: FormulaLearner
    seed: int

    def for_fold(self, fold: int) -> Self:
        return replace(self, seed=self.seed + _SEEDS_APART * fold)

    def fit(self, training: Sample) -> MarsModel:
        recipe = self.learner.recipe
        growth = replace(
            recipe.growth, max_degree=_FORMULA_DEGREE, choice=_GROWTH.choice, seed=self.seed
        )
        return replace(self.learner, recipe=replace(recipe, growth=growth)).fit(training).model


def _rich_models(learner: _RichLearner, task: Task) -> CrossFit[Sample, _Tamed]:
    """A very large table gets more than the scored ones only if those beat the formula."""
    if not task.is_very_large:
        return cross_fit(learner, task.splits, Bag.name)
    first = cross_fit(learner, task.splits[: task.scored], Bag.name)
    test, tamed = task.splits[0].test(), first.models[0]
    richest = tamed.model(-1).predict(learner.widened(test).x)
    own, of_formula = (pooled_rmse(test, each) for each in (richest, task.formula.predict(test.x)))
    if task.scored == len(task.splits) or own**2 > (1 - WORTH_ITS_COST) * of_formula**2:
        return first
    rest = cross_fit(learner.for_fold(task.scored), task.splits[task.scored :], Bag.name)
    return CrossFit(task.splits, first.models + rest.models, first.seconds + rest.seconds)


def _affordable_terms(rows: int, level_counts: Array) -> int:
    """The cost of a pass grows with the square of its terms, and with the slots of its inputs."""
    inputs = np.maximum(level_counts / _SLOTS_PER_INPUT, 1).sum()
    wanted = default_terms(2 * rows)  # shrinking and averaging let the rows carry more terms
    return max(default_terms(0), min(wanted, int(_TERM_BUDGET / inputs**0.5)))


@dataclass(frozen=True)
class Bag(Part):
    """A model for each split's training rows, all tamed in the way that suits the test rows."""

    name = "bagged MARS"
    prior = 0.1  # little, as the corrected bag holds it too

    steps: tuple[Curve, ...]
    models: tuple[MarsModel, ...]

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        if task.is_plain:
            bag = cls._of_rich_models(task)
        else:
            varied = _VariedFormulas(task.learner, task.seed)
            bag = cls((), tuple(cross_fit(varied, task.splits, cls.name).models))
        held_out = [
            bag.of_fold(fold).predict(split.test().x)
            for fold, split in enumerate(task.scored_splits)
        ]
        return bag, np.concatenate(held_out, axis=1)

    @classmethod
    def _of_rich_models(cls, task: Task) -> Self:
        terms = _affordable_terms(len(task.sample), task.level_counts)
        steps = find_steps(task.sample, task.level_counts, task.plan.features)
        growth = replace(
            _GROWTH,
            max_terms=terms,
            seed=task.seed,
            linear_trends=task.learner.recipe.growth.linear_trends,
        )
        learner = _RichLearner(growth, steps, task.level_counts, task.plan)
        folds = _rich_models(learner, task)
        errors = folds.test(lambda tamed, test: tamed.errors(learner.widened(test)))
        best = first_minimum(np.sum(errors, axis=0))
        return cls(steps, tuple(tamed.model(best) for tamed in folds.models))

    def of_fold(self, fold: int) -> "Bag":
        return Bag(self.steps, (self.models[fold],))

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, self)]

    @property
    def used(self) -> set[int]:
        used = (index for model in self.models for index in model.used)
        return narrow_inputs(self.steps, self.models[0].features.inputs, used)

    def predict(self, x: Array) -> Array:
        return self._predict_wide(widen(self.steps, x))

    def _predict_wide(self, wide: Array) -> Array:
        total = np.zeros(1)
        for model in self.models:
            total = total + model.predict(wide)
        return total / len(self.models)

    def gradient(self, x: Array) -> Array:
        wide, total = widen(self.steps, x), np.zeros(1)
        for model in self.models:
            total = total + model.gradient(wide)
        return narrow_slopes(self.steps, wide, total / len(self.models), self._predict_wide)

    def check(self, sample: Sample, level_counts: Array) -> None:
        require(0 < len(self.models) <= _MAX_MODELS, "bag")
        check_steps(self.steps, len(level_counts))
        for model in self.models:
            model.check(widen_counts(self.steps, level_counts), len(sample.y))
            model.response.check_near(sample.y)
