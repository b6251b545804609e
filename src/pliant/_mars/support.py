"""Bounds for a noisy model under a log link, where the exponential magnifies every guess.

The few rows with the lowest or the highest predictions cannot show that they differ from the next
ones, so predictions stop where the evidence beyond them runs out.
"""

from dataclasses import replace

import numpy as np

from pliant._families.family import Family
from pliant._families.response import Response
from pliant._mars.fitting import Draft
from pliant._mars.grid import Block
from pliant._mars.least_squares import Design
from pliant._mars.shrinking import Estimate
from pliant._runtime.records import Array

_LEAST_EVENTS = 2.0  # or their worth in information: fewer do not fix a rate to a factor of two
# Scores are counted in bins of a fiftieth, up to this far from the logarithm of the mean.
_FARTHEST, _BINS = 40.0, 4_000


def _information(block: Block, family: Family, design: Design, coef: Array) -> list[Array]:
    """By the bin of the score; and the sum that sets the noise."""
    scores = design.times(coef, block)
    bins = ((scores[0] / _FARTHEST + 1) * (_BINS / 2)).clip(0, _BINS - 1).astype(np.int64)
    expected = family.derivatives(family.link.mean(scores), scores).curvature[0]
    variance = family.variance(block.y, scores) @ block.weight**2
    return [np.bincount(bins, expected * block.weight, _BINS), variance]


def supported(response: Response, draft: Draft, estimate: Estimate) -> Response:
    """The more of the deviance is explained, the more room is left for trends to continue."""
    information, variance = draft.blocks.total(
        _information, draft.family, estimate.design, estimate.coef
    )
    least = min(_LEAST_EVENTS * variance / information.sum(), information.sum() / 4)
    first = np.searchsorted(information.cumsum(), least, "right")
    stop = _BINS - np.searchsorted(information[::-1].cumsum(), least, "right")
    low, high = (np.array([first, stop]) * (2 / _BINS) - 1) * _FARTHEST
    room = max(1 - draft.unexplained, 0.0) ** 2 * (high - low)
    lower, upper = np.exp([[[low - room]], [[high + room]]]) * draft.layout.target_unit
    bounds = response.lower, response.upper
    return replace(response, lower=lower.clip(*bounds), upper=upper.clip(*bounds))
