"""Folds for out-of-sample error, and samples of rows."""

from typing import Any

import numpy as np
from scipy import sparse

from pliant._data.repeats import identify_rows, merge_copies
from pliant._data.sample import Sample
from pliant._data.schema import label_of
from pliant._data.sources import as_array
from pliant._runtime.records import Array


def deal(units: int, folds: int, seed: int = 0) -> Array:
    """A fold for each of `units` things, as evenly as can be."""
    return np.random.default_rng(seed).permutation(units) % folds


def evenly(count: int, most: int) -> Array:
    """At most `most` of `count` positions. Rows in sorted order make it a stratified sample."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def ranks_with_tails(count: int, most: int, tail: int) -> Array:
    """At most `most` even ranks among `count`, and all of the `tail` at either end."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
    ends = np.arange(min(count, tail))
    return np.unique(np.concatenate([even, ends, count - 1 - ends]))


def number_groups(groups: Any, rows: int) -> Array:
    """A number for each group. A row whose group is a gap is a group of its own."""
    cells = as_array(groups)
    if cells.shape != (rows,):
        raise ValueError(f"groups has shape {cells.shape}, but X has {rows:,} rows.")
    labels = list(map(label_of, cells.tolist()))
    codes = {label: code for code, label in enumerate(sorted(set(labels) - {None}))}  # type: ignore[type-var]
    return np.array([codes.get(label, len(codes) + row) for row, label in enumerate(labels)])


def assign_folds(sample: Sample, folds: int, groups: Array | None = None, seed: int = 0) -> Array:
    """A fold for each row."""
    units = inseparable(sample, groups)
    return deal(units.max() + 1, folds, seed)[units]


def inseparable(sample: Sample, groups: Array | None) -> Array:
    """A number for each row, shared by accidental copies and by the rows of a group."""
    units = identify_rows(sample)
    if groups is not None:
        from scipy.sparse.csgraph import connected_components

        nodes = len(units) + groups.max() + 1
        links = np.ones(len(units), dtype=bool), (units, len(units) + groups)
        joined = connected_components(sparse.coo_array(links, shape=(nodes, nodes)), directed=False)
        units = np.unique(joined[1][units], return_inverse=True)[1]
    return units


def resampling_units(sample: Sample, groups: Any) -> tuple[Sample, Array]:
    """The rows with weight, merged as by `merge_copies`, and the unit that each is dealt in."""
    merged, rows = merge_copies(sample.weighted())
    if groups is None:
        return merged, np.arange(len(merged))
    numbers = number_groups(groups, len(sample))[sample.weight > 0]
    return merged, inseparable(sample.weighted(), numbers)[rows]
