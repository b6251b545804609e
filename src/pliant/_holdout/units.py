"""Units: the sets of rows that are held out together, as copies, twins and groups must be."""

from dataclasses import replace
from typing import Any

import numpy as np

from pliant._data.repeats import identify_rows
from pliant._data.sample import Sample
from pliant._data.sources import as_array, label_of
from pliant._holdout.components import components
from pliant._holdout.splits import deal
from pliant._holdout.twins import find_twins
from pliant._runtime.records import Array

_TUNING_FOLDS = 8  # each costs a tree, and leaves the others nearly as dense as they will be


def number_groups(groups: Any, rows: int) -> Array:
    """A number for each group. A row whose group is a gap is a group of its own."""
    cells = as_array(groups)
    if cells.shape != (rows,):
        raise ValueError(f"groups has shape {cells.shape}, but X has {rows:,} rows.")
    labels = list(map(label_of, cells.tolist()))
    named = sorted({label for label in labels if label is not None})
    codes: dict[str | None, int] = {label: code for code, label in enumerate(named)}
    return np.array([codes.get(label, len(codes) + row) for row, label in enumerate(labels)])


def with_twins(sample: Sample, level_counts: Array, *, copies: bool = True) -> Sample:
    """With its twins as units, if it has many. Without `copies`, accidental ones do not count."""
    weighted = sample.weighted()
    twins = find_twins(weighted.x, level_counts)
    if twins is None or (not copies and twins.max() == identify_rows(weighted).max()):
        return replace(sample, units=None)
    units = np.zeros(len(sample), dtype=np.int64)
    units[sample.weight > 0] = twins
    return replace(sample, units=units)


def units_of(sample: Sample) -> Array:
    """A number for each row, from 0 up, shared by accidental copies and within its own units."""
    identities = identify_rows(sample)
    if sample.units is None:
        return identities
    joined = components(identities, len(sample) + sample.units)[identities]
    return np.unique(joined, return_inverse=True)[1]


def tuning_folds(sample: Sample) -> Array | None:
    """For a model that would leave out one row at a time: a fold for each, if they have units."""
    if sample.units is None or sample.units.min() == sample.units.max():
        return None
    return deal(sample.numbered_units(), _TUNING_FOLDS)
