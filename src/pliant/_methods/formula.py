"""One formula: pruned by a criterion, or tuned by coordinate descent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from pliant._data.events import rarity
from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._formula.contest import is_exact
from pliant._formula.descent import Search, Setting
from pliant._formula.learner import Study
from pliant._formula.tuning import FOLDS, Tuned, Tuner, of_usual_degree
from pliant._holdout.anywhere import ruled_folds
from pliant._holdout.splits import ListedSplit, Split, enough_of
from pliant._holdout.ways import Way, at_random
from pliant._intervals.held_out import HeldOut
from pliant._mars.finishing import drafted
from pliant._mars.selection import MarsFit
from pliant._methods.method import Method
from pliant._runtime.models import Constant, Model
from pliant._runtime.records import Array

_LARGE_ROWS = 50_000  # with fewer, the choice is close, and all the folds take only seconds
_ENOUGH_ROWS = 10_000  # held out: they tell settings apart whose errors differ by 0.1%

SplitsOf = Callable[[Sample | Rows, Way | None], Sequence[Split[Sample | Rows]]]
"""Folds for a table, that keep the rows of one time or group together."""


def dealt_folds(
    folds: int, seed: int, table: Sample | Rows, way: Way | None
) -> Sequence[Split[Sample | Rows]]:
    """Of whole units, or of the way's groups or blocks of time. A large table needs only some."""
    if isinstance(table, Rows):
        return ruled_folds(table, folds, seed, way)
    table = way.with_units(table) if way else table
    splits = at_random(table, folds, seed)
    if len(splits) < 2:
        raise ValueError("Cross-validation needs more than 1 sample, or more than 1 group.")
    if len(table) < _LARGE_ROWS:
        return splits
    return enough_of(splits, table.numbered_units(), _ENOUGH_ROWS * rarity(table))


@dataclass(frozen=True)
class FormulaMethod(Method):
    def _refit(self, training: Sample, way: Way | None) -> Model:
        return self.plain.fit(training).model

    def _of_one_value(self, value: Array) -> Model:
        return Constant(self.plain.recipe.family.observed(value))


@dataclass(frozen=True)
class Descended:
    fit: MarsFit
    search: Search
    held_out: HeldOut | None  # if its own folds were at random, and can say so


@dataclass(frozen=True)
class DescentMethod(FormulaMethod):
    alpha: float | None = None
    setting: Setting | None = None  # once it is chosen. Refits keep it, and choose all the rest

    @property
    def in_full(self) -> Method:
        return replace(self, setting=None)

    def _tuner(self, table: Sample | Rows) -> tuple[Tuner, Study | None, Sample | Rows]:
        """Also returns the rows to tune on. Its folds see to the units, so the study need not."""
        if self.plain.recipe.growth.classic and self.plain.link != "log":
            return Tuner(as_rows(table), self.plain, None, self.alpha), None, table
        study = of_usual_degree(self.plain).study(
            replace(table, units=None) if isinstance(table, Sample) else table
        )
        draft = study.draft
        if separation := study.separation:
            independent = separation.independent
            table = independent(table) if isinstance(table, Sample) else table.view(independent)
            draft = drafted(as_rows(table), study.level_counts, separation.recipe(draft.recipe))
        has_units = isinstance(table, Sample) and table.units is not None and not is_exact(draft)
        return (
            Tuner(as_rows(table), self.plain, draft, self.alpha, has_units=has_units),
            study,
            table,
        )

    def descend(self, table: Sample | Rows, splits_of: SplitsOf | None) -> Descended:
        """With no `splits_of`, the recipe's criterion judges the settings."""
        tuner, study, table = self._tuner(table)
        way = next((way for way in study.ways if way.is_shared), None) if study else None
        splits = splits_of(table, way) if splits_of else []
        tuned = tuner.by_splits(splits) if splits else tuner.by_criterion()
        held_out, are_final = None, not self.plain.recipe.growth.monotone  # the folds' models
        if len(splits) > 1 and isinstance(table, Sample) and not way and are_final:
            held_out = _held_out(tuned, cast(list[ListedSplit[Sample]], splits))
        return Descended(study.completed(tuned.fit) if study else tuned.fit, tuned.search, held_out)

    def _refit(self, training: Sample, way: Way | None) -> Model:
        if self.setting is None:
            return self.descend(training, partial(dealt_folds, FOLDS, 0)).fit.model
        tuner, study, _ = self._tuner(training)
        fit = tuner.at(self.setting)
        return (study.completed(fit) if study else fit).model


def _held_out(tuned: Tuned, splits: list[ListedSplit[Sample]]) -> HeldOut:
    weight = splits[0].table.weight
    splits = [replace(s, test_rows=s.test_rows[weight[s.test_rows] > 0]) for s in splits]
    pairs = zip(tuned.fold_models, splits, strict=True)
    return HeldOut.of(None, splits, np.hstack([model.predict(s.test().x) for model, s in pairs]))
