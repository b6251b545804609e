"""Fit the parts, and weigh them.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
"""

from dataclasses import dataclass

import numpy as np

from pliant._blend.model import Blend, Entry
from pliant._blend.part import Part, Task
from pliant._blend.parts import PARTS
from pliant._blend.stacking import weigh
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._families.response import Response
from pliant._holdout.splits import ListedSplit, by_fold, deal, tested_rows
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

FOLDS = 5  # each model sees four fifths of the rows, and five models make a fair average
_SMALL_ROWS = 3_000  # up to here every fold is scored; past it, one fold scores well enough
_LARGE_FOLDS = 4  # that then get a MARS model, an even number so that two threads finish together
_MAX_TEST_ROWS = 4_000  # they measure an RMSE to about 1%
_SIDE_BY_SIDE_ROWS = 100_000  # with more, parts are fitted in turn, to hold one tree at a time


@dataclass(frozen=True)
class Blended:
    blend: Blend
    scored_splits: list[ListedSplit[Sample]]
    predictions: Array  # for their test rows


def _fewer_tests(split: ListedSplit[Sample], units: Array) -> ListedSplit[Sample]:
    """Of a large fold only some units are held out, so that the rest can be learned from."""
    rows = split.test_rows
    present = np.unique(units[rows])
    count = max(1, len(present) * _MAX_TEST_ROWS // len(rows))
    chosen = present[evenly(len(present), count)]
    return ListedSplit(split.table, rows[np.isin(units[rows], chosen)])


def _make_task(sample: Sample, level_counts: Array, units: Array, seed: int) -> Task:
    splits = by_fold(sample, deal(units, FOLDS, seed))
    if len(sample) <= _SMALL_ROWS:
        return Task(sample, level_counts, seed, splits, scored=len(splits))
    splits = [_fewer_tests(split, units) for split in splits[:_LARGE_FOLDS]]
    return Task(sample, level_counts, seed, splits, scored=1)


def _learn_parts(task: Task) -> tuple[dict[str, Part], dict[str, Array]]:
    """Each part and its held-out predictions. Those that others build on go first."""
    parts: dict[str, Part] = {}
    predictions: dict[str, Array] = {}
    bases = {name for kind in PARTS for name in kind.builds_on}
    with progress.stage("Fitting the parts", len(PARTS)) as advance:

        def learn(kind: type[Part]) -> None:
            parts[kind.name], predictions[kind.name] = kind.learn(task, parts)
            advance()

        for are_bases in True, False:
            kinds = [kind for kind in PARTS if (kind.name in bases) == are_bases]
            if len(task.sample) <= _SIDE_BY_SIDE_ROWS:
                threads.run_each(learn, kinds)
            else:
                for kind in kinds:
                    learn(kind)
    return parts, predictions


def fit_blend(sample: Sample, level_counts: Array, units: Array, seed: int) -> Blended:
    """Rows that share one of `units` are held out together."""
    task = _make_task(sample, level_counts, units, seed)
    parts, by_name = _learn_parts(task)
    tested = sample.take(tested_rows(task.scored_splits))
    predictions = np.array([by_name[kind.name] for kind in PARTS])
    weights = weigh(tested, predictions, np.array([kind.prior for kind in PARTS]))

    weighty = [kind for kind, weight in zip(PARTS, weights, strict=True) if weight]
    needed = {name for kind in weighty for name in (kind.name, *kind.builds_on)}
    entries = [
        Entry(
            name=kind.name,
            weight=float(weight),
            rmse=pooled_rmse(tested, by_name[kind.name]),
            part=parts[kind.name] if kind.name in needed else None,
        )
        for kind, weight in zip(PARTS, weights, strict=True)
    ]
    blend = Blend(sample, tuple(entries), Response.of_target(sample.y))
    return Blended(blend, task.scored_splits, np.einsum("p,por->or", weights, predictions))
