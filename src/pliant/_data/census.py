"""How the training rows were spread over each input, so that new rows can be compared with them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pliant._data.hashing import thinned
from pliant._data.rows import as_rows
from pliant._data.sample import Sample
from pliant._runtime.records import Array, require, require_arrays, require_numbers

_BANDS = 10  # finer ones would show the noise of a few hundred new rows
_COUNTED_ROWS = 20_000  # they fix a share to a third of a point


@dataclass(frozen=True)
class Census:
    """Of one input. Numbers are counted in bands and then as gaps, and text by its codes."""

    input: int
    typical: float  # the median, or the code of the commonest level
    edges: Array  # between the bands; none for text
    counts: Array

    @classmethod
    def of(cls, index: int, values: Array, levels: int) -> "Census":
        if levels:
            counts = count(values, np.empty(0), levels)
            return cls(index, float(counts.argmax()), np.empty(0), counts)
        ordered = np.sort(values[~np.isnan(values)])
        if not len(ordered):
            return cls(index, np.nan, np.empty(0), count(values, np.empty(0), 0))
        # Edges lie halfway between values, so that no rounding moves a common value across one.
        distinct, marks = np.unique(ordered), ordered[np.arange(1, _BANDS) * len(ordered) // _BANDS]
        places = np.searchsorted(distinct, marks)
        is_common = np.searchsorted(ordered, marks, "right") - np.searchsorted(ordered, marks) > 1
        places = np.intersect1d([*places, *places[is_common] + 1], np.arange(1, len(distinct)))
        edges = (distinct[places - 1] + distinct[places]) / 2
        return cls(index, float(ordered[len(ordered) // 2]), edges, count(values, edges, 0))

    def check(self, level_counts: Array) -> None:
        require(0 <= self.input < len(level_counts), "census")
        levels = level_counts[self.input]
        require_numbers("census", (self.edges.size,), self.edges)
        require_arrays("census", np.int64, (_size(self.edges, levels),), self.counts)
        require(self.counts.min() >= 0 and self.counts.sum() > 0, "census")
        require(0 <= self.typical <= levels if levels else not np.isinf(self.typical), "census")


def _size(edges: Array, levels: int) -> int:
    return levels + 1 if levels else len(edges) + 2


def count(values: Array, edges: Array, levels: int) -> Array:
    size = _size(edges, levels)
    bins = values if levels else np.where(np.isnan(values), size - 1, edges.searchsorted(values))
    return np.bincount(bins.astype(np.int64), minlength=size)


def take_census(sample: Sample, inputs: Iterable[int], level_counts: Array) -> tuple[Census, ...]:
    blocks = thinned(as_rows(sample.weighted()), _COUNTED_ROWS).gather(lambda block: block)
    x = Sample.joined(blocks).x
    return tuple(Census.of(int(index), x[index], level_counts[index]) for index in inputs)
