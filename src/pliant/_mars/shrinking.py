"""Shrunken lines, mixed into a formula where effects are many and weak.

Pruning drops every effect that is too weak to prove, and with many of them ridge regression wins.
If two models have errors E₁ and E₂ and differ by D, all as sums of squares, then a mixture with
the share s of the second has the error (1 - s) E₁ + s E₂ - s (1 - s) D.
"""

from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.candidates import INDEPENDENT, TIE
from pliant._mars.grid import Block
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, normal_sums, plain_gram, solve_gram
from pliant._mars.lines import all_lines, design_of
from pliant._mars.terms import FactorKind
from pliant._runtime.records import Array

_MAX_LINES = 800  # with the other terms, within the limit of a formula
# A line that pruning drops would have removed at most a few rows' worth of error. With more rows
# than this for each line and term, all of them together are under a percent of it.
_ROWS_PER_TERM = 200
_HOPELESS = 2.0  # unshrunk lines with this multiple of the formula's error have nothing to add
_RIDGES = np.logspace(-6, 2, 17)  # on the correlation matrix: from none to all but a constant
_INDICATOR_SPREAD = 0.5  # of an even split. Rare levels, which have less, then shrink more
_WORTHWHILE = 0.03  # of the squared error, to be worth a longer formula
_NEGLIGIBLE = 0.02  # of the squared error, given up for a shorter one: a percent of the RMSE
_ROUNDING = 1e-10  # of a variance, or of one minus a leverage


class Estimate(NamedTuple):
    design: Design
    coef: Array
    error: float  # the expected sum of squares on as many new rows
    line_share: float = 0.0


class _Ridge(NamedTuple):
    """The lines' principal components, each with a sum of squares of one."""

    to_components: Array  # (terms, components), the constant included
    variances: Array
    constant: Array  # the coefficients of the mean
    moments: Array  # (components, outputs)

    def kept_shares(self, ridge: float) -> Array:
        return self.variances / (self.variances + ridge)

    def coef(self, ridge: float) -> Array:
        return self.constant + self.to_components @ (
            self.kept_shares(ridge)[:, None] * self.moments
        )


def _decompose(design: Design, gram: Array, moments: Array) -> _Ridge:
    mean = gram[0, 1:] / gram[0, 0]
    centred = gram[1:, 1:] - np.outer(mean, gram[0, 1:])
    length = np.sqrt(np.maximum(centred.diagonal(), 0.0))
    is_indicator = design.terms.kind[1:] != FactorKind.LINE
    length[is_indicator | (length == 0)] = _INDICATOR_SPREAD * np.sqrt(gram[0, 0])
    variances, vectors = np.linalg.eigh(centred / length / length[:, None])
    real = variances > _ROUNDING
    slopes = vectors[:, real] / length[:, None] / np.sqrt(variances[real])
    to_components = np.vstack([-mean @ slopes, slopes])
    constant = np.zeros_like(moments)
    constant[0] = moments[0] / gram[0, 0]
    return _Ridge(to_components, variances[real], constant, to_components.T @ moments)


def _leave_one_out(block: Block, design: Design, ridge: _Ridge, total_weight: float) -> Array:
    """The sum of squares under each of the ridges."""
    components = design.times(ridge.to_components, block)
    shares = np.array([ridge.kept_shares(strength) for strength in _RIDGES])
    spare = 1 - block.weight * (shares @ components**2 + 1 / total_weight)
    squares = np.zeros(len(_RIDGES))
    for y, mean, moments in zip(block.y, ridge.constant[0], ridge.moments.T, strict=True):
        residuals = y - mean - (shares * moments) @ components
        squares += (residuals / np.maximum(spare, _ROUNDING)) ** 2 @ block.weight
    return squares


def _squared_difference(block: Block, first: Estimate, second: Estimate) -> Array:
    difference = first.design.times(first.coef, block) - second.design.times(second.coef, block)
    return (difference**2 * block.weight).sum()


def _joined(first: Estimate, second: Estimate, share: float) -> tuple[Design, Array]:
    """The mixture, with the terms of both."""
    coef = np.vstack([(1 - share) * first.coef, share * second.coef[1:]])
    coef[0] += share * second.coef[0]
    return first.design.joined(second.design), coef


def _shortened(
    gram: Array, coef: Array, allowance: float, least: int, most: int
) -> tuple[Array, Array, float]:
    """Few of the terms, and coefficients with which they predict as all of them do.

    After the first `least`, terms are taken greedily, until the sum of squares that is missed is
    within the `allowance`. That sum is returned too.
    """
    left, kept, term = gram.copy(), [], 0  # the Gram matrix of what the kept terms do not span
    while True:
        kept.append(term)
        left -= np.outer(left[term], left[term] / left[term, term])
        if len(kept) < least:
            term += 1
            continue
        moments, free = left @ coef, left.diagonal()
        missed, is_new = float((coef * moments).sum()), free > INDEPENDENT * gram.diagonal()
        if missed <= allowance or len(kept) == most or not is_new.any():
            break
        gains = np.divide((moments**2).sum(axis=1), free, out=np.zeros(len(free)), where=is_new)
        term = int((gains >= gains.max() * (1 - TIE)).argmax())
    chosen = np.sort(kept)
    return chosen, solve_gram(gram[np.ix_(chosen, chosen)], gram[chosen] @ coef), missed


def mix_in_lines(
    formula: Estimate, blocks: Rows, layout: Layout, fixed: int, max_terms: int
) -> Estimate | None:
    """The best mixture of at most `max_terms` terms, unless the formula is about as good alone.

    The formula's first terms, `fixed` of them, stay.
    """
    size, slots = len(formula.design.nodes), np.diff(layout.grid.start)
    count = np.where(layout.grid.is_text, slots - 1, 1).sum()
    if count > _MAX_LINES or blocks.count > _ROWS_PER_TERM * (count + size) or max_terms == 1:
        return None
    design = design_of(all_lines(layout, centred=False))
    if len(design.nodes) == 1:
        return None
    gram, moments, squares, _ = blocks.total(normal_sums, design)
    ridge = _decompose(design, gram, moments)
    least_rss = squares.sum() - (moments[0] * ridge.constant[0]).sum() - (ridge.moments**2).sum()
    if least_rss >= _HOPELESS * formula.error:
        return None

    errors = blocks.total(_leave_one_out, design, ridge, gram[0, 0])
    lines = Estimate(design, ridge.coef(_RIDGES[errors.argmin()]), errors.min())
    difference = blocks.total(_squared_difference, formula, lines)
    if difference <= _NEGLIGIBLE * formula.error:
        return None
    share = np.clip(0.5 + (formula.error - lines.error) / (2 * difference), 0.0, 1.0)
    error = (1 - share) * formula.error + share * lines.error - share * (1 - share) * difference
    if error >= (1 - _WORTHWHILE) * formula.error:
        return None
    mixed, coef = _joined(formula, lines, share)
    gram = blocks.total(plain_gram, mixed)
    kept, coef, missed = _shortened(gram, coef, _NEGLIGIBLE * error, fixed, max_terms)
    if error + missed >= formula.error:
        return None
    design = Design(*mixed.terms.trimmed(mixed.nodes[kept]))
    return Estimate(design, coef, error + missed, float(share))


def spread_by_feature(estimate: Estimate, blocks: Rows, features: int) -> Array:
    """For each feature, the sum of squares of the terms that use it."""
    (terms, nodes), gram = estimate.design, blocks.total(plain_gram, estimate.design)
    centred = gram - np.outer(gram[0], gram[0]) / gram[0, 0]
    uses = np.zeros((features, len(nodes)), dtype=bool)
    for place, node in enumerate(nodes):
        uses[terms.input[terms.lineage(node)], place] = True
    spreads = np.zeros(features)
    for feature in np.flatnonzero(uses.any(axis=1)):
        coef = estimate.coef[uses[feature]]
        spreads[feature] = (coef * (centred[np.ix_(uses[feature], uses[feature])] @ coef)).sum()
    return np.maximum(spreads, 0.0)
