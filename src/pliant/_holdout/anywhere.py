"""Folds for rows that stay on a cluster, where nothing can be sorted or dealt."""

from functools import partial

import numpy as np

from pliant._data.domain import Profile
from pliant._data.hashing import row_hashes
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._holdout.splits import RuledSplit
from pliant._holdout.ways import Way, block_edges
from pliant._runtime.records import Array

_MANY_VALUES = 100  # of some input. With fewer, a few settings may hold all the rows
_LAST_SHARE = 0.2  # of the rows, in time order, that a forecast is tried on


def _by_hash(fold: int, folds: int, seed: int, inputs: list[int] | None, sample: Sample) -> Array:
    tables = (sample.x, sample.y) if inputs is None else (sample.x[inputs],)
    return row_hashes(*tables, seed=seed) % np.uint64(folds) == fold


def _by_block(fold: int, folds: int, index: int, edges: Array, sample: Sample) -> Array:
    return np.searchsorted(edges, sample.x[index], "right") % folds == fold


def _from(start: float, index: int, sample: Sample) -> Array:
    return sample.x[index] >= start


def _ordered(_: int, profile: Profile) -> Array:
    return profile.ordered


def ruled_folds(rows: Rows, folds: int, seed: int, way: Way | None = None) -> list[RuledSplit]:
    """Of whole blocks of time, groups or settings. A row's copies always land with it."""
    columns = rows.map_profiles(_ordered, "x")
    if way and way.kind == "time":
        edges = np.unique(block_edges(columns[way.input]))
        folds = min(folds, len(edges))
        rules = [partial(_by_block, fold, folds, way.input, edges) for fold in range(folds)]
    else:
        has_settings = any(len(np.unique(column)) >= _MANY_VALUES for column in columns)
        inputs = [way.input] if way else list(range(len(columns))) if has_settings else None
        rules = [partial(_by_hash, fold, folds, seed, inputs) for fold in range(folds)]
    return [RuledSplit(rows, rule) for rule in rules]


def last_stretch(rows: Rows, way: Way) -> RuledSplit:
    """The split that tests on the latest rows."""
    times = rows.map_profiles(_ordered, "x")[way.input]
    start = max(times[int((1 - _LAST_SHARE) * len(times))], times[times > times[0]][0])
    return RuledSplit(rows, partial(_from, start, way.input))
