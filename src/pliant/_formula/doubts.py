"""Rows whose inputs are not known: those with gaps, and those with a wild value that may be a slip.

Such a row must not bend the fit of the others, so it counts by the inverse of its variance.
"""

from dataclasses import replace

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._mars.fitting import Draft
from pliant._mars.layout import Layout
from pliant._mars.model import MarsModel
from pliant._mars.plan import GREATEST_VARIANCE, Doubt, Plan
from pliant._runtime.records import Array

_MATTERS = 4.0  # a smaller ratio of variances changes a fit too little to repeat it
_EVIDENCE = 12.0  # the rows' excess of squared errors, in variances: 3.5 deviations for one row
_SPARED = 0.15  # of the rows: without more, a first draft would be another formula
_TRIED_VALUES = 9  # of an input, to see what a slip in it could do
_DEVIATIONS = 3.0  # of the noise, past which a target is not explained


def first_doubts(layout: Layout, rows: int) -> tuple[Doubt, ...]:
    """Wild values, and gaps too few for terms of their own, are set aside for a first draft.

    Or it would bend to fit them, and they would look innocent.
    """
    slips, filled, filled_rows = [], [], 0
    for index, column in enumerate(layout.traits):
        if column is None:
            continue
        if column.tame != (column.least, column.greatest) and index not in (
            layout.plan.trusted or ()
        ):
            slips.append(Doubt(index, False, *column.tame, GREATEST_VARIANCE))
        if column.gaps and not np.isnan(layout.domain.fill[index]):
            filled.append(_of_gaps(index, GREATEST_VARIANCE))
            filled_rows += column.gaps
    return (*slips, *filled) if filled_rows <= _SPARED * rows else tuple(slips)


def _of_gaps(feature: int, variance: float) -> Doubt:
    return Doubt(feature, True, -np.inf, np.inf, variance)


def _fitted_target(sample: Sample, plan: Plan) -> Array:
    return np.log(sample.y) if plan.log_target else sample.y


def _unexplained(sample: Sample, model: MarsModel, plan: Plan, doubt: Doubt, noise: Array) -> Array:
    """Of a doubt's rows: those with a target that no tame value would give, and all of them."""
    values = plan.features.values(sample.x)
    rows = np.flatnonzero(doubt.rows(values))
    tried = np.tile(values[:, rows], _TRIED_VALUES)
    tried[doubt.feature] = np.repeat(
        np.linspace(doubt.least, doubt.greatest, _TRIED_VALUES), len(rows)
    )
    scores = model.scores_at(model.domain.confined(tried[model.read], model.read))
    scores = scores.reshape(len(scores), _TRIED_VALUES, len(rows))
    y = _fitted_target(sample.take(rows), plan)
    outside = (y < scores.min(axis=1) - noise) | (y > scores.max(axis=1) + noise)
    return np.array([np.count_nonzero(outside.any(axis=0)), len(rows)])


def _followed(samples: Rows, draft: Draft, doubts: list[Doubt]) -> tuple[int, ...]:
    """The features whose wild values are data: most of their targets go with them."""
    plan, noise = draft.layout.plan, _DEVIATIONS * draft.deviations[:, None]
    counts = [samples.total(_unexplained, draft.model, plan, doubt, noise) for doubt in doubts]
    pairs = zip(doubts, counts, strict=True)
    return tuple(doubt.feature for doubt, (outside, rows) in pairs if 2 * outside >= rows)


def _gap_sums(sample: Sample, model: MarsModel, plan: Plan, gappy: list[int], unit: Array) -> Array:
    """For each feature: its gaps, their squared errors, and the like for the other rows."""
    values = plan.features.values(sample.x)
    errors = (_fitted_target(sample, plan) - model.scores(sample.x)) / unit[:, None]
    squares, trust = (errors**2).sum(axis=0), plan.trust(values)
    gaps = np.isnan(values[gappy])
    others = ~gaps * trust * sample.weight
    own = gaps * sample.weight
    return np.array(
        [gaps.sum(axis=1), own @ squares, own.sum(axis=1), others @ squares, others.sum(axis=1)]
    )


def _noisy_gaps(samples: Rows, draft: Draft) -> dict[int, float]:
    """The features whose gaps go with clearly larger errors, and the ratio of the variances."""
    layout, plan = draft.layout, draft.layout.plan
    traits = ((index, layout.traits[index]) for index in draft.model.read.tolist())
    gappy = [index for index, column in traits if column and column.gaps]
    if not gappy:
        return {}
    rows, own, weight, others, other_weight = samples.total(
        _gap_sums, draft.model, plan, gappy, layout.target_unit
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.minimum(own / weight / (others / other_weight), GREATEST_VARIANCE)
    clear = (ratios > _MATTERS) & (rows * (ratios - 1) > _EVIDENCE)
    clear &= samples.count - rows > 2 * len(draft.model.kept)  # or the others are merely overfitted
    return {
        index: float(ratio) for index, ratio, ok in zip(gappy, ratios, clear, strict=True) if ok
    }


def revised(samples: Rows, draft: Draft) -> Plan | None:
    """The plan that the draft's errors call for, unless it is about the one that it had."""
    plan = draft.layout.plan
    wild = [doubt for doubt in plan.doubts if not doubt.gaps]
    if followed := _followed(samples, draft, wild):
        doubts = tuple(d for d in plan.doubts if d.gaps or d.feature not in followed)
        return replace(plan, trusted=(*(plan.trusted or ()), *followed), doubts=doubts)

    before = {doubt.feature: doubt.variance for doubt in plan.doubts if doubt.gaps}
    ratios = _noisy_gaps(samples, draft)
    changes = [ratios.get(index, 1.0) / before.get(index, 1.0) for index in {*ratios, *before}]
    if all(1 / _MATTERS < change < _MATTERS for change in changes):
        return None
    return replace(plan, doubts=(*wild, *map(_of_gaps, ratios, ratios.values())))
