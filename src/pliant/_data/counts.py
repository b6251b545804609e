"""A table of counts: each combination of inputs and class once, with how often it occurred."""

import math

import numpy as np

from pliant._data.repeats import sort_rows
from pliant._data.sample import Sample
from pliant._runtime.records import Array

_MOST_ROWS = 1_000_000  # a larger total is read as so many, which already prove any visible effect
_ENOUGH_PAIRS = 8  # rows with another's inputs, but never its class: by chance, under one in 250
_FULL_GRID = 0.5  # of all combinations of the inputs' values


def _distinct(columns: list[Array], count: int) -> int:
    return int(np.count_nonzero(sort_rows(columns, count)[1]))


def _was_collapsed(x: Array, y: Array) -> bool:
    """Whether no row repeats, though the inputs have so few values that some would."""
    count = x.shape[1]
    if _distinct([*x, *y], count) < count:
        return False
    settings = _distinct(list(x), count)
    combinations = math.prod(len(np.unique(column)) for column in x)
    is_grid = len(x) > 1 and int(settings / _FULL_GRID) >= combinations
    return is_grid or count - settings >= min(_ENOUGH_PAIRS, count / 4)


def counted_rows(sample: Sample, counts: Array) -> tuple[Sample, Array]:
    """The rows that a table of classes stands for, if its weights are `counts`; and whence."""
    rows = np.flatnonzero(counts)
    are_counts = not (counts % 1).any() and counts.max() > 1
    if not are_counts or not _was_collapsed(sample.x[:, rows], sample.y[:, rows]):
        return sample, np.arange(len(sample))
    copies = np.ceil(counts * min(1.0, _MOST_ROWS / counts.sum())).astype(np.int64)
    rows = np.repeat(np.arange(len(sample)), copies)
    weight = counts[rows] / copies[rows]
    return Sample(sample.x[:, rows], sample.y[:, rows], weight / weight.max()), rows
