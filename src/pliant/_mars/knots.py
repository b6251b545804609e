"""Which of an input's values are candidate knots."""

import math
from functools import lru_cache

import numpy as np

from pliant._runtime.records import Array

_MAX_KNOTS = 64  # the winner is then refined among the values near it, so more would add little
_FEW_ROWS = 50_000  # below this, the knots cost as much as the rows, and half as many are used
_TOTAL_KNOTS = 30_000  # wide tables share these, which bounds the memory of a parent's candidates
_MIN_KNOTS = 12  # even so, enough to land near a bend
_TAIL_HALVINGS = 6  # reach into the last sixty-fourth of the outer bins
_TAIL_ROWS = 8  # the end span would forbid a knot with fewer rows beyond it
_MOST_PIECES = 8  # between two values, always an even number; more would fit only noise
_LEAST_FINE_VALUES = 6  # fewer cannot place a bend between two of them
_FEW_TIES = 0.75  # with this share of distinct values, knots by rank seldom coincide


def knots_per_input(inputs: int) -> int:
    return min(_MAX_KNOTS, max(_MIN_KNOTS, _TOTAL_KNOTS // inputs))


def distinct(ordered: Array) -> Array:
    keep = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=keep[1:])
    return ordered[keep]


@lru_cache(maxsize=32)  # the inputs of one table ask for the same ranks
def _ranks(count: int, knots: int) -> Array:
    """Even ranks, and halving steps into each tail, where long tails keep their information."""
    step = (count - 1) / (knots - 1)
    halvings = min(_TAIL_HALVINGS, int(math.log2(max(step / _TAIL_ROWS, 1))))
    tail = step / 2.0 ** np.arange(1, halvings + 1)
    ranks = np.concatenate([np.arange(knots) * step, tail, count - 1 - tail])
    return np.unique(ranks.round().astype(np.int64))


def choose_knots(ordered: Array, allowed: int, rows: int, *, fine: bool) -> tuple[Array, bool]:
    """About `allowed` of the `ordered` values, and whether any value lies between them.

    With `fine`, a very small table gets knots between its values too.
    """
    most = min(allowed, _MAX_KNOTS // 2) if rows < _FEW_ROWS else allowed
    count = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if count > max(allowed, _FEW_TIES * len(ordered)):
        return distinct(ordered[_ranks(len(ordered), most)]), True
    values = distinct(ordered)
    pieces = min(_MOST_PIECES, allowed // len(values)) // 2 * 2
    if fine and pieces and rows <= allowed and len(values) >= _LEAST_FINE_VALUES:
        between = values[:-1, None] + np.diff(values)[:, None] * (np.arange(pieces) / pieces)
        return distinct(np.append(between, values[-1])), False
    if len(values) <= allowed:
        return values, False
    # Under heavy ties, knots by rank alone would crowd into a few values.
    by_row = ordered[_ranks(len(ordered), most // 2)]
    by_value = values[_ranks(len(values), most // 2)]
    return np.union1d(by_row, by_value), True
