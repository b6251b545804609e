"""Fit the parts, and weigh them.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
Only the few choices of how to read the table, such as its link, are made on all the rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from pliant._blend.local import CorrectedBag
from pliant._blend.mean import Mean
from pliant._blend.model import Blend, Entry, Trend
from pliant._blend.part import Part, Task
from pliant._blend.parts import PARTS
from pliant._blend.scorecard import Scorecard
from pliant._data.features import Features
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._dependence.finding import Leads
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.splits import ListedSplit, by_fold, deal, tested_rows
from pliant._holdout.ways import FOLDS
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
# A trial on so many rows finds a local pattern if one matters, and is worth its time on a table
# that is this many times as large.
_TRIAL_ROWS, _TRIAL_MULTIPLE = 60_000, 4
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
    if len(task.sample) <= _TRIAL_MULTIPLE * _TRIAL_ROWS * task.rarity or not CorrectedBag.suits(
        task
    ):
        return True
    splits = [split.thinned(int(_TRIAL_ROWS * task.rarity)) for split in task.scored_splits]
    trial = CorrectedBag.learn(replace(task, splits=splits), card.parts)[1]
    card = replace(card, predictions=card.predictions | {CorrectedBag: trial})
    return card.earns_its_cost(CorrectedBag)


def _learn_parts(task: Task) -> Scorecard:
    """Each part that is of use, with its held-out predictions."""
    card = Scorecard(task, task.sample.take(tested_rows(task.scored_splits)), {}, {})
    later = [kind for kind in PARTS if kind.builds_on or kind.is_costly]
    with progress.stage("Fitting the parts", len(PARTS)) as advance:

        def learn(kind: type[Part]) -> None:
            if kind.suits(task):
                card.parts[kind.name], card.predictions[kind] = kind.learn(task, card.parts)
            advance()

        def learn_all(kinds: list[type[Part]]) -> None:
            if len(task.sample) <= _SIDE_BY_SIDE_ROWS:
                threads.run_each(learn, kinds)
            else:
                for kind in kinds:
                    learn(kind)

        learn_all([kind for kind in PARTS if kind not in later])
        is_settled = card.process_stands_alone or not _neighbours_may_help(card)
        learn_all([kind for kind in later if not (kind.is_costly and is_settled)])
    return card


def fit_blend(
    sample: Sample,
    study: Study,
    leads: Leads,
    seed: int,
    asked: FormulaLearner,
    nearby: Features | None = None,
) -> Blended:
    """`study` is of the rows, or of a sample of them. The rest is as in `Task`."""
    draft, loss = study.draft, Loss.of(asked.recipe.family)
    formula, plan = study.fit(), draft.layout.plan
    doubted = with_doubts(sample, plan)
    recipe = replace(draft.recipe, plan=replace(plan, doubts=()))
    learner = FormulaLearner.settled(recipe, study.level_counts, leads)
    rarity = rarity_under(loss.family, sample)
    splits, count = _splits(doubted, seed, rarity)
    is_thinned = study.samples.count < len(sample)
    model = learner.fit(doubted).model if is_thinned else formula.model
    task = Task(doubted, seed, draft, model, learner, splits, count, loss, rarity, asked, nearby)
    card = _learn_parts(task)
    useful = card.without_idle_parts() if len(sample) > _SMALL_ROWS * rarity else card
    weights = {kind: weight for kind, weight in useful.weights().items() if weight}
    continuing = {kind: bounds for kind in weights if (bounds := card.parts[kind.name].own_bounds)}
    response = task.response(*continuing.values())
    needed = {name for kind in weights for name in (kind.name, *kind.builds_on)}
    tested = sample.take(tested_rows(task.scored_splits))
    entries = [
        Entry(
            name=kind.name,
            weight=weights.get(kind, 0.0),
            rmse=pooled_rmse(tested, card.predictions[kind]),
            part=card.parts[kind.name] if kind.name in needed else None,
            loss=mean_loss(loss.family, tested, response.predict(card.predictions[kind])),
        )
        for kind in card.kinds
    ]
    levelling = min(1.0, sum(weights[kind] for kind in weights if kind not in (Mean, *continuing)))
    trend = Trend(float(levelling), model, held_back(model, draft.layout))
    # Otherwise its bag is of formulas, which continue their own trends.
    blend = Blend(
        sample, tuple(entries), response, plan, trend if levelling and task.is_plain else None
    )
    held_out = response.predict(useful.cross_fitted())
    by_poisson = draft.family.reweighted and not loss.family.reweighted
    return Blended(blend, task.scored_splits, held_out, formula.alterations, by_poisson)
