"""Rows that are equal: finding them, and telling accidents from chance."""

from collections.abc import Iterable

import numpy as np

from pliant._data.sample import Sample
from pliant._runtime.records import Array

_CHANCE = 0.05  # a row expected this often by chance may really have been measured again


def sort_rows(columns: Iterable[Array], count: int) -> tuple[Array, Array]:
    """The lexicographic order of the rows, and a flag on the first of each run of equal rows.

    Only rows that are still tied are sorted by the next column, so most columns are never read.
    """
    order, first = np.arange(count), np.zeros(count + 1, dtype=bool)
    first[0] = first[count] = True
    for column in columns:
        tied = np.flatnonzero(~(first[:-1] & first[1:]))
        if not len(tied):
            break
        values = np.fmin(column[order[tied]], np.inf)  # gaps equal each other, and come last
        starts = first[tied]
        if not ((values[1:] != values[:-1]) & ~starts[1:]).any():
            continue
        within = np.argsort(values)
        if starts[1:].any():
            key = starts.cumsum()[within] * len(tied) + np.arange(len(tied))
            key.sort()
            within = within[key % len(tied)]
        order[tied], values = order[tied[within]], values[within]
        first[tied[1:]] |= values[1:] != values[:-1]
    return order, first[:-1]


def identify_rows(sample: Sample) -> Array:
    """A number for each row, shared only by accidental copies, whatever the order of the rows.

    A repeated row is an accident if columns drawn independently would hardly ever give it.
    """
    columns = [*sample.y, *sample.x]
    order, first = sort_rows(columns, len(sample))
    copies = np.flatnonzero(~first)
    if len(copies):
        expected = np.full(len(copies), float(len(sample)))
        for column in columns:
            if expected.max() < _CHANCE:
                break
            ordered, values = np.sort(column), column[order[copies]]
            alike = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
            expected *= alike / len(sample)
        order = order[np.lexsort((sample.weight[order], first.cumsum()))]
        first[copies[expected >= _CHANCE]] = True
    identities = np.empty(len(sample), dtype=np.int64)
    identities[order] = first.cumsum() - 1
    return identities


def merge_copies(sample: Sample) -> tuple[Sample, Array]:
    """The rows in a fixed order, with accidental copies as one heavier row; and which they are."""
    identities = identify_rows(sample)
    rows = np.empty(identities.max() + 1, dtype=np.int64)
    rows[identities] = np.arange(len(sample))
    weight = np.bincount(identities, sample.weight)
    x, y = sample.x.take(rows, 1), sample.y.take(rows, 1)
    units = None if sample.units is None else sample.units[rows]
    return Sample(x, y, weight / weight.max(), units), rows
