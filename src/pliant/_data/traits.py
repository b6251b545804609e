"""What a sorted column says about how it should be read."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from pliant._data.domain import FEW_GAPS, WILD_INPUT_JUMP, Profile, tame_range
from pliant._data.repeats import sort_rows
from pliant._runtime.records import Array

_CODE_DISTANCE = 10.0  # ranges of the other values; nearer, a hinge copes with a code by itself
_MOST_CODES = 3  # at either end; surveys have a few, such as -7, -8 and -9
_LEAST_VALUES = 5  # that are not codes. With fewer, the column is a list of settings
MOST_LEVELS = 32  # of a numeric input: enough for the hours of a day or the days of a month
_GLANCE_ROWS = 1_000  # enough to rule out a continuous input without sorting all of it
_LEAST_GAP = 1e-11  # of their size: levels that are nearer differ only by rounding
_FULL_GRID = 0.5  # of all combinations of the inputs' values, which only a design has rows for
TAIL = 0.025  # far enough out to show a tail, and not yet set by single rows


class Traits(NamedTuple):
    least: float
    greatest: float
    tame: tuple[float, float]  # the range without wild values
    bulk: tuple[float, float]  # the range without its thin tails
    gaps: int
    skew: float  # the length of the upper tail over that of the lower
    codes: tuple[float, ...]  # far values that repeat, such as -9999
    uncoded: tuple[float, float]  # the range of the others


def _end_runs(ordered: Array) -> list[int]:
    """Where the first few runs of a repeated value end, starting with 0 for none."""
    ends = [0]
    while len(ends) <= _MOST_CODES and ends[-1] + 1 < len(ordered):
        value = ordered[ends[-1]]
        if ordered[ends[-1] + 1] != value:
            break
        ends.append(int(ordered.searchsorted(value, "right")))
    return ends


def _without_codes(ordered: Array) -> slice:
    """The fewest values that are left when far, repeated ones are taken from the ends."""
    count = len(ordered)
    best = slice(0, count)
    for first, cut in product(_end_runs(ordered), _end_runs(-ordered[::-1])):
        stop = count - cut
        if first + cut < FEW_GAPS or not _LEAST_VALUES <= stop - first < best.stop - best.start:
            continue
        width = ordered[stop - 1] - ordered[first]
        low_is_far = first == 0 or ordered[first] - ordered[first - 1] > _CODE_DISTANCE * width
        high_is_far = cut == 0 or ordered[stop] - ordered[stop - 1] > _CODE_DISTANCE * width
        is_cut_off = width and low_is_far and high_is_far
        if is_cut_off and len(np.unique(ordered[first:stop])) >= _LEAST_VALUES:
            best = slice(first, stop)
    return best


def traits_of(profile: Profile) -> Traits:
    ordered = profile.ordered if len(profile.ordered) else np.zeros(1)
    count, least, greatest = len(ordered), ordered[0], ordered[-1]
    tail, median = int(count * TAIL), ordered[count // 2]
    lower_tail, upper_tail = median - ordered[tail], ordered[count - 1 - tail] - median
    skew = upper_tail / lower_tail if lower_tail else np.inf if upper_tail else 1.0

    codes: tuple[float, ...] = ()
    uncoded = least, greatest
    if count > _LEAST_VALUES and (ordered[1] == least or ordered[-2] == greatest):
        kept = _without_codes(ordered)
        codes = tuple(sorted({*ordered[: kept.start].tolist(), *ordered[kept.stop :].tolist()}))
        uncoded = ordered[kept.start], ordered[kept.stop - 1]
    tame = tame_range(ordered, WILD_INPUT_JUMP)
    return Traits(
        least,
        greatest,
        tame,
        (ordered[tail], ordered[count - 1 - tail]),
        profile.gaps,
        skew,
        codes,
        uncoded,
    )


def are_counts(values: Array) -> bool:
    """Whether distinct values are such as rooms or cylinders, which have nothing between them."""
    return bool(not (values % 1).any() and np.median(np.diff(values)) == 1)


def is_grid(x: Array) -> bool:
    settings = np.count_nonzero(sort_rows(x, x.shape[1])[1])
    combinations = math.prod(len(np.unique(column)) for column in x)
    return len(x) > 1 and int(settings / _FULL_GRID) >= combinations


def levels_of(column: Array, rows_per_level: int) -> Array | None:
    """The distinct values of a numeric input, if they are few, as in a design."""
    most = min(MOST_LEVELS, len(column) // rows_per_level)
    if len(np.unique(column[:: len(column) // _GLANCE_ROWS + 1])) > most + 1:
        return None
    levels = np.unique(column[~np.isnan(column)])
    if not 1 < len(levels) <= most:
        return None
    return levels if np.diff(levels).min() > _LEAST_GAP * np.abs(levels).max() else None
