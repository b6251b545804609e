"""Fit the parts, and weigh them.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
Only the few choices of how to read the table, such as its link, are made on all the rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pliant._blend.local import CorrectedBag
from pliant._blend.mean import Mean
from pliant._blend.model import Blend, Entry, Trend
from pliant._blend.part import Part, Task
from pliant._blend.parts import PARTS
from pliant._blend.scorecard import Scorecard, Weights
from pliant._data.features import Features
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._dependence.finding import Leads
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.splits import ListedSplit, by_fold, deal, tested_rows
from pliant._holdout.ways import FOLDS
from pliant._mars.model import MarsModel
from pliant._mars.plan import with_doubts
from pliant._mars.reach import held_back
from pliant._mars.selection import Alteration
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

_SMALL_ROWS = 3_000  # up to here every fold is scored; past it, one fold scores well enough
_LARGE_FOLDS = 2  # that then get a MARS model. Two more gain little, in twice the time
_MAX_TEST_ROWS = 4_000  # they measure an RMSE to about 1%
_LEAST_TEST_UNITS = 5  # however large they are
_MANY_UNITS, _FEW_UNIT_FOLDS = 500, 2  # with fewer units one fold says too little, so more count
_TRIAL_ROWS = 60_000  # they show a local pattern, if one matters
_SIDE_BY_SIDE_ROWS = 100_000  # with more, parts are fitted in turn, to hold one tree at a time


@dataclass(frozen=True)
class Blended:
    blend: Blend
    scored_splits: list[ListedSplit[Sample]]
    predictions: Array  # for their test rows
    alterations: tuple[Alteration, ...]
    by_poisson: bool


def _fewer_tests(split: ListedSplit[Sample], units: Array, most: int) -> ListedSplit[Sample]:
    """Of a large fold only some units are held out, so that the rest can be learned from."""
    rows = split.test_rows
    present = np.unique(units[rows])
    count = max(1, len(present) * most // len(rows))
    chosen = present[evenly(len(present), max(count, _LEAST_TEST_UNITS))]
    return ListedSplit(split.table, rows[np.isin(units[rows], chosen)])


def _splits(sample: Sample, seed: int, rarity: float) -> tuple[list[ListedSplit[Sample]], int]:
    """The splits, and how many of them are scored. The rows have no accidental copies."""
    units = sample.numbered_units()
    if not units.any():
        raise ValueError("AutoRegressor needs more than 1 sample, or more than 1 group.")
    splits = by_fold(sample, deal(units, FOLDS, seed))
    if len(sample) <= _SMALL_ROWS * rarity:
        return splits, len(splits)
    splits = [
        _fewer_tests(split, units, int(_MAX_TEST_ROWS * rarity)) for split in splits[:_LARGE_FOLDS]
    ]
    return splits, 1 if units.max() >= _MANY_UNITS else min(len(splits), _FEW_UNIT_FOLDS)


def _neighbours_may_help(card: Scorecard) -> bool:
    """Of a large table, a trial on some of the rows says whether they add to the bag."""
    task = card.task
    if not task.is_very_large or not CorrectedBag.suits(task):
        return True
    splits = [split.thinned(int(_TRIAL_ROWS * task.rarity)) for split in task.scored_splits]
    trial = CorrectedBag.learn(replace(task, splits=splits), card.parts)[1]
    card = replace(card, predictions=card.predictions | {CorrectedBag: trial})
    return card.earns_its_cost(CorrectedBag)


def _learn(
    kinds: list[type[Part]], card: Scorecard, advance: progress.Advance, *, if_suited: bool = True
) -> None:
    """Add them to the `card`, with their held-out predictions."""
    task = card.task

    def learn(kind: type[Part]) -> None:
        if not if_suited or kind.suits(task):
            card.parts[kind.name], card.predictions[kind] = kind.learn(task, card.parts)
        advance()

    if len(task.sample) <= _SIDE_BY_SIDE_ROWS:
        threads.run_each(learn, kinds)
    else:
        for kind in kinds:
            learn(kind)


def _learn_parts(task: Task) -> Scorecard:
    card, later = Scorecard.blank(task), [k for k in PARTS if k.builds_on or k.is_costly]
    with progress.stage("Fitting the parts", len(PARTS)) as advance:
        _learn([kind for kind in PARTS if kind not in later], card, advance)
        is_settled = card.process_stands_alone or not _neighbours_may_help(card)
        _learn([kind for kind in later if not (kind.is_costly and is_settled)], card, advance)
    return card


@dataclass(frozen=True)
class Blender:
    """Rows, and all that is settled about them before any part is fitted."""

    sample: Sample
    study: Study  # of the rows, or of a sample of them
    leads: Leads
    seed: int
    asked: FormulaLearner  # as in `Task`, like the next
    nearby: Features | None = None

    def _task(self, formula: MarsModel) -> Task:
        draft, loss = self.study.draft, Loss.of(self.asked.recipe.family)
        doubted = with_doubts(self.sample, draft.layout.plan)
        recipe = replace(draft.recipe, plan=replace(draft.layout.plan, doubts=()))
        learner = FormulaLearner.settled(recipe, self.study.level_counts, self.leads)
        rarity = rarity_under(loss.family, self.sample)
        splits, scored = _splits(doubted, self.seed, rarity)
        return Task(
            doubted,
            self.seed,
            draft,
            formula,
            learner,
            splits,
            scored,
            loss,
            rarity,
            self.asked,
            self.nearby,
        )

    def fit(self) -> Blended:
        formula = self.study.fit()
        task = self._task(formula.model)
        if self.study.samples.count < len(self.sample):  # it would miss effects on few rows
            task = replace(task, formula=task.learner.fit(task.sample).model)
        return _blended(self.sample, task, formula.alterations)

    def hold_out(self, splits: list[ListedSplit[Sample]], weights: Mapping[str, float]) -> Array:
        """What a blend with these `weights` predicts for the test rows of other `splits`.

        Its parts are built afresh in each, at a fifth of the cost of a whole blend in each.
        """
        task = self._task(self.study.draft.model)
        splits = [replace(split, table=task.sample) for split in splits]
        card = Scorecard.blank(replace(task, splits=splits, scored=len(splits)))
        weighty = {kind: weights[kind.name] for kind in PARTS if weights.get(kind.name)}
        needed = [kind for kind in PARTS if kind.name in _with_bases(weighty)]
        with progress.stage("Measuring the error", len(needed)) as advance:
            _learn([kind for kind in needed if not kind.builds_on], card, advance, if_suited=False)
            _learn([kind for kind in needed if kind.builds_on], card, advance, if_suited=False)
        return task.response().predict(card.blended(weighty))


def _with_bases(weights: Weights) -> set[str]:
    return {name for kind in weights for name in (kind.name, *kind.builds_on)}


def _blended(sample: Sample, task: Task, alterations: tuple[Alteration, ...]) -> Blended:
    draft, family = task.draft, task.loss.family
    card = _learn_parts(task)
    useful = card.without_idle_parts() if len(sample) > _SMALL_ROWS * task.rarity else card
    weights = {kind: weight for kind, weight in useful.weights().items() if weight}
    continuing = {kind: bounds for kind in weights if (bounds := card.parts[kind.name].own_bounds)}
    response = task.response(*continuing.values())
    needed = _with_bases(weights)
    tested = sample.take(tested_rows(task.scored_splits))
    entries = [
        Entry(
            name=kind.name,
            weight=weights.get(kind, 0.0),
            rmse=pooled_rmse(tested, card.predictions[kind]),
            part=card.parts[kind.name] if kind.name in needed else None,
            loss=mean_loss(family, tested, response.predict(card.predictions[kind])),
        )
        for kind in card.kinds
    ]
    levelling = min(1.0, sum(weights[kind] for kind in weights if kind not in (Mean, *continuing)))
    trend = Trend(float(levelling), task.formula, held_back(task.formula, draft.layout))
    # Otherwise its bag is of formulas, which continue their own trends.
    blend = Blend(
        sample,
        tuple(entries),
        response,
        draft.layout.plan,
        trend if levelling and task.is_plain else None,
    )
    held_out = response.predict(useful.cross_fitted())
    by_poisson = draft.family.reweighted and not family.reweighted
    return Blended(blend, task.scored_splits, held_out, alterations, by_poisson)
