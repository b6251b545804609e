"""The shortest formula whose held-out error is within a standard error of the best one's."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from pliant._data.sample import Sample, spreads_of
from pliant._families.family import Family
from pliant._formula.clear_cut import FEW_ROWS
from pliant._formula.tuning import sizes_up_to
from pliant._runtime.records import Array

# Of what the best formula gains over a constant. In a noisy table, such as one of claims, all of
# that gain can lie within a standard error.
_MOST_LOST = 0.1


def _losses(family: Family, tested: Sample, predictions: Array) -> Array:
    """Of each row, as a share of their weighted mean."""
    if family.measure:
        losses = family.loss(tested.y, predictions)[0]
    else:
        losses = (((predictions - tested.y) / spreads_of(tested.y)) ** 2).mean(axis=0)
    return losses * tested.weight / tested.weight.sum()


def _standard_error(losses: Array, tested: Sample) -> float:
    """Rows of one unit are not independent, so they count together."""
    departures = losses - losses.sum() * tested.weight / tested.weight.sum()
    return float(np.linalg.norm(np.bincount(tested.numbered_units(), departures)))


def fewest_terms(
    size: int, predict: Callable[[int | None], Array], tested: Sample, family: Family
) -> int | None:
    """A limit below `size`, if one does about as well.

    `predict` gives held-out predictions for the `tested` rows, under a limit or under none.
    """
    if len(tested) <= FEW_ROWS:
        return None
    best = _losses(family, tested, predict(None))
    constant = _losses(family, tested, family.best_constant(tested.y, tested.weight))
    gain = max(constant.sum() - best.sum(), 0.0)
    bar = best.sum() + min(_standard_error(best, tested), _MOST_LOST * gain)

    def is_enough(limit: int) -> bool:
        return bool(_losses(family, tested, predict(limit)).sum() <= bar)

    limits = sizes_up_to(size)[:-1]
    place = bisect_left(limits, True, key=is_enough)  # the error falls as terms are added
    return limits[place] if place < len(limits) else None
