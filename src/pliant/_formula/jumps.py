"""Jumps. Hinges make one into a short, steep ramp; such a ramp is tried as a step instead."""

from typing import NamedTuple

import numpy as np

from pliant._data.features import Feature
from pliant._mars.evaluation import combine
from pliant._mars.fitting import Draft
from pliant._mars.grid import Block
from pliant._mars.least_squares import Design
from pliant._mars.terms import HINGES
from pliant._runtime.records import Array

_LEAST_VALUES = 12  # between the levels of a design, nobody has seen whether the target jumps
_SHORT = 0.2  # of the range: the ramp's greatest length, which even twenty rows can show
_STEEP = 3.0  # times the slopes on either side of it
_DEVIATIONS = 2.5  # of the noise; a lower step cannot be told from a ramp
_MOST_OF_RAMP = 0.7  # a smaller step only helps hinges round a steep but smooth rise
_MOST_ROWS = 20_000  # of a block, that place the step; more could not lie on a short ramp


class Jump(NamedTuple):
    feature: Feature
    height: float  # of the ramp, on the scale of the scores


class _Ramp(NamedTuple):
    height: float
    column: int
    low: float
    high: float
    effect: Design  # the terms of that input alone
    coef: Array


def _steepest_ramp(draft: Draft, column: int, places: list[int]) -> _Ramp | None:
    terms, nodes = draft.design
    grid = draft.layout.grid
    _gap, least, *_, greatest = grid.knots[grid.slots_of(column)]
    knots = np.union1d(terms.knot[nodes[places]], [least, greatest])
    widths = np.diff(knots)
    if len(knots) < 4 or widths[1:-1].min() > _SHORT * (greatest - least):
        return None
    effect, coef = Design(terms, nodes[places]), draft.coef[places]
    x = np.ones((len(grid.inputs), len(knots)))
    x[column] = knots
    heights = np.abs(np.diff(combine(*effect, coef, x)[0]))
    slopes = heights / widths
    # A ramp may be made of two pieces, so it is compared with the gentler of each pair beside it.
    padded = np.concatenate([slopes[:1], slopes, slopes[-1:]])
    before, after = np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:])
    is_ramp = slopes[1:-1] > _STEEP * np.maximum(before, after)
    is_ramp &= widths[1:-1] <= _SHORT * (greatest - least)
    piece = 1 + int((heights[1:-1] * is_ramp).argmax())
    if not is_ramp[piece - 1]:
        return None
    low, high = knots[piece] - widths[piece], knots[piece + 1] + widths[piece]
    return _Ramp(heights[piece], column, low, high, effect, coef)


def _near_ramp(block: Block, ramp: _Ramp, design: Design, coef: Array) -> Array:
    """The input, the target less all other effects, and the weight."""
    column = block.x[ramp.column]
    rows = np.flatnonzero((column >= ramp.low) & (column <= ramp.high))[:_MOST_ROWS]
    near = block._replace(x=block.x.take(rows, axis=1))
    partial = block.y[0, rows] - design.times(coef, near)[0] + ramp.effect.times(ramp.coef, near)[0]
    return np.array([column[rows], partial, block.weight[rows]])


def _best_cut(x: Array, y: Array, weight: Array) -> tuple[float, float] | None:
    """The neighbouring values of x between which two means fit best."""
    order = np.argsort(x, kind="stable")
    x, weight = x[order], weight[order]
    cuts = np.flatnonzero(np.diff(x) > 0)
    if not len(cuts):
        return None
    sums = (weight * (y[order] - np.average(y[order], weights=weight))).cumsum()[cuts]
    below, above = weight.cumsum()[cuts], weight[::-1].cumsum()[::-1][cuts + 1]
    cut = cuts[(sums**2 / below + sums**2 / above).argmax()]
    return x[cut], x[cut + 1]


def likely_jump(draft: Draft) -> Jump | None:
    """The step that the tallest ramp among the main effects may stand for."""
    layout, (terms, nodes) = draft.layout, draft.design
    if draft.coef.shape[1] > 1 or draft.family.link.name != "identity":
        return None
    features, slots = layout.plan.features, np.diff(layout.grid.start)
    alone: dict[int, list[int]] = {}
    hinges: dict[int, int] = {}
    for place, node in enumerate(nodes[1:].tolist(), 1):
        if not terms.parent[node]:
            column = int(terms.input[node])
            alone.setdefault(column, []).append(place)
            hinges[column] = hinges.get(column, 0) + (terms.kind[node] in HINGES)
    ramps = [
        _steepest_ramp(draft, column, places)
        for column, places in alone.items()
        if hinges[column] > 1 and slots[column] > _LEAST_VALUES
        if features[column].kind in ("value", "log") and column not in draft.recipe.growth.linear
    ]
    ramp = max(filter(None, ramps), key=lambda ramp: ramp.height, default=None)
    if ramp is None or ramp.height < _DEVIATIONS * draft.deviations[0] / layout.target_unit[0]:
        return None
    near = np.concatenate(draft.blocks.gather(_near_ramp, ramp, draft.design, draft.coef), axis=1)
    if (between := _best_cut(*near)) is None:
        return None
    feature, middle = features[ramp.column], sum(between) / 2 / layout.input_unit[ramp.column]
    threshold = np.exp(middle) - feature.parameter if feature.kind == "log" else middle
    step = Feature(feature.input, "above", float(threshold), feature.least, feature.greatest)
    return Jump(step, ramp.height * layout.target_unit[0])


def is_borne_out(jump: Jump, stepped: Draft) -> bool:
    """Whether the step, the last feature of `stepped`, took the ramp's place."""
    model, step = stepped.model, len(stepped.layout.plan.features) - 1
    is_alone = (model.terms.input[model.kept] == step) & (model.terms.parent[model.kept] == 0)
    height = np.abs(model.coef[is_alone]).sum()
    return bool(height > max(_MOST_OF_RAMP * jump.height, _DEVIATIONS * stepped.deviations[0]))
