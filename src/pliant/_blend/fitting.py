"""Fit the parts, and weigh them.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
Only the few choices of how to read the table, such as its link, are made on all the rows.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pliant._blend.mean import Mean
from pliant._blend.model import Blend, Entry, Trend
from pliant._blend.part import Part, Task
from pliant._blend.parts import PARTS
from pliant._blend.single import SingleFormula
from pliant._blend.smooth import SmoothPart
from pliant._blend.stacking import weigh, weigh_by_loss
from pliant._data.features import Features
from pliant._data.sample import Sample, pooled_rmse, spread_of
from pliant._data.thinning import evenly
from pliant._data.traits import levels_of
from pliant._dependence.finding import Leads
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._families.response import Response
from pliant._formula.clear_cut import is_clear_cut
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.splits import ListedSplit, by_fold, deal, tested_rows
from pliant._holdout.ways import FOLDS
from pliant._mars.fitting import Draft
from pliant._mars.plan import with_doubts
from pliant._mars.reach import held_back
from pliant._mars.selection import Alteration
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

_FAR_BETTER = 0.6  # of the held-out RMSE: more than a formula's own estimate flatters it
_WELL_AHEAD = 0.8  # of the held-out RMSE: on real tables, blending then gains nothing
_DESIGN_ROWS = 32  # of a composite design in up to four inputs
_FEW_ROWS = 80  # with so few, a smooth fit can be far better for the fifth that a fold lacks
_SMALL_ROWS = 3_000  # up to here every fold is scored; past it, one fold scores well enough
_LARGE_FOLDS = 2  # that then get a MARS model. Two more gain little, in twice the time
_MAX_TEST_ROWS = 4_000  # they measure an RMSE to about 1%
_LEAST_TEST_UNITS = 5  # however large they are
_MANY_UNITS, _FEW_UNIT_FOLDS = 500, 2  # with fewer units one fold says too little, so more count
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


def _is_small_design(task: Task) -> bool:
    """It cannot show a corner, and yet most parts would put one at each level, and a peak on it."""
    numbers = task.sample.x[task.level_counts == 0]
    if len(task.sample) > _DESIGN_ROWS or len(numbers) < 2:
        return False
    counts = [
        0 if (found := levels_of(x, rows_per_level=2)) is None else len(found) for x in numbers
    ]
    return min(counts) > 0 and max(counts) > 2


def _own_error(parts: dict[str, Part], test: Sample) -> float:
    """The process's estimate of its RMSE."""
    return cast(SmoothPart, parts[SmoothPart.name]).own_error * spread_of(test.y[0])


def _process_stands_alone(task: Task, parts: dict[str, Part], held_out: dict[str, Array]) -> bool:
    """Well ahead, it errs on a few rows at the edges, and those alone would set the weights."""
    if SmoothPart.name not in parts:
        return False
    test = task.sample.take(tested_rows(task.scored_splits))
    errors = {name: pooled_rmse(test, predictions) for name, predictions in held_out.items()}
    error, others = errors.pop(SmoothPart.name), min(errors.values())
    if len(task.sample) <= _FEW_ROWS and test.units is None:
        error = min(error, _own_error(parts, test))
    return error < _WELL_AHEAD * (errors[Mean.name] if _is_small_design(task) else others)


def _learn_parts(task: Task) -> tuple[dict[str, Part], dict[str, Array]]:
    """Each part that is of use, and its held-out predictions."""
    parts: dict[str, Part] = {}
    predictions: dict[str, Array] = {}
    later = [kind for kind in PARTS if kind.builds_on or kind.is_costly]
    with progress.stage("Fitting the parts", len(PARTS)) as advance:

        def learn(kind: type[Part]) -> None:
            if kind.suits(task):
                parts[kind.name], predictions[kind.name] = kind.learn(task, parts)
            advance()

        def learn_all(kinds: list[type[Part]]) -> None:
            if len(task.sample) <= _SIDE_BY_SIDE_ROWS:
                threads.run_each(learn, kinds)
            else:
                for kind in kinds:
                    learn(kind)

        learn_all([kind for kind in PARTS if kind not in later])
        is_settled = _process_stands_alone(task, parts, predictions)
        learn_all([kind for kind in later if not (kind.is_costly and is_settled)])
    return parts, predictions


def _response(task: Task, *others: Response) -> Response:
    """A loss with a log link needs positive predictions, and has bounds that the events support."""
    usual, own = Response.of_target(task.sample.y), task.formula.response
    if task.loss.family.link.name == "log":
        mean = task.loss.family.best_constant(task.sample.y, task.sample.weight)
        usual = Response("identity", mean, mean)
    lowers, uppers = zip(*((each.lower, each.upper) for each in (usual, own, *others)), strict=True)
    return Response("identity", np.min(lowers, axis=0), np.max(uppers, axis=0))


def _weights(task: Task, parts: dict[str, Part], by_name: dict[str, Array], draft: Draft) -> Array:
    kinds = [kind for kind in PARTS if kind.name in parts]
    predictions = np.array([by_name[kind.name] for kind in kinds])
    test, formula = task.sample.take(tested_rows(task.scored_splits)), kinds.index(SingleFormula)
    priors = np.array([kind.prior for kind in kinds])
    if task.loss.family.reweighted:
        return weigh_by_loss(test, predictions, priors, task.loss.family, _response(task))
    weights = weigh(test, predictions, priors)
    if process_is_alone := _process_stands_alone(task, parts, by_name):
        weights = np.eye(len(kinds))[kinds.index(SmoothPart)]
    # A design has no rows to spare, so the folds say little of a formula that needs them all.
    if is_clear_cut(draft) and not draft.family.reweighted:
        held_out = pooled_rmse(test, np.einsum("p,por->or", weights, predictions))
        own = pooled_rmse(test, draft.model.predict(test.x)) * np.sqrt(draft.optimism)
        errors = np.array([pooled_rmse(test, of_part) for of_part in predictions])
        # It need only be ahead of the process, which rounds a corner off where no row shows it.
        margins = np.array([1.0 if kind is SmoothPart else _FAR_BETTER for kind in kinds])
        far_ahead = errors[formula] < np.delete(margins * errors, formula).min()
        if process_is_alone and _is_small_design(task):  # its folds cannot tell the two apart
            far_ahead, held_out = False, min(held_out, _own_error(parts, test))
        # Where rows have twins, the formula's own estimate leans on them.
        if far_ahead or (own < _FAR_BETTER * held_out and test.units is None):
            return np.eye(len(kinds))[formula]
    return weights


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
    doubted, undoubting = with_doubts(sample, plan), replace(plan, doubts=())
    recipe = replace(draft.recipe, plan=undoubting)
    learner = FormulaLearner.settled(recipe, study.level_counts, leads)
    rarity = rarity_under(loss.family, sample)
    splits, count = _splits(doubted, seed, rarity)
    task = Task(
        doubted,
        seed,
        formula.model,
        learner,
        undoubting,
        splits,
        count,
        loss,
        rarity,
        asked,
        nearby,
    )
    parts, by_name = _learn_parts(task)
    kinds = [kind for kind in PARTS if kind.name in parts]
    scored = tested_rows(task.scored_splits)
    tested, predictions = sample.take(scored), np.array([by_name[kind.name] for kind in kinds])
    weights = _weights(task, parts, by_name, draft)
    weighty = {kind: weight for kind, weight in zip(kinds, weights, strict=True) if weight}
    continuing = {kind: bounds for kind in weighty if (bounds := parts[kind.name].own_bounds)}
    response = _response(task, *continuing.values())
    needed = {name for kind in weighty for name in (kind.name, *kind.builds_on)}
    entries = [
        Entry(
            name=kind.name,
            weight=float(weight),
            rmse=pooled_rmse(tested, by_name[kind.name]),
            part=parts[kind.name] if kind.name in needed else None,
            loss=mean_loss(loss.family, tested, response.predict(by_name[kind.name])),
        )
        for kind, weight in zip(kinds, weights, strict=True)
    ]
    held_out = response.predict(np.einsum("p,por->or", weights, predictions))
    levelling = min(1.0, sum(weighty[kind] for kind in weighty if kind not in (Mean, *continuing)))
    trend = Trend(float(levelling), formula.model, held_back(formula.model, draft.layout))
    # Otherwise its bag is of formulas, which continue their own trends.
    blend = Blend(
        sample, tuple(entries), response, plan, trend if levelling and task.is_plain else None
    )
    by_poisson = draft.family.reweighted and not loss.family.reweighted
    return Blended(blend, task.scored_splits, held_out, formula.alterations, by_poisson)
