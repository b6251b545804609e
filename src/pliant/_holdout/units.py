"""Units: the sets of rows that are held out together, as copies and groups must be."""

from typing import Any

import numpy as np
from scipy import sparse

from pliant._data.repeats import identify_rows, merge_copies
from pliant._data.sample import Sample
from pliant._data.sources import as_array, label_of
from pliant._runtime.records import Array


def number_groups(groups: Any, rows: int) -> Array:
    """A number for each group. A row whose group is a gap is a group of its own."""
    cells = as_array(groups)
    if cells.shape != (rows,):
        raise ValueError(f"groups has shape {cells.shape}, but X has {rows:,} rows.")
    labels = list(map(label_of, cells.tolist()))
    named = sorted({label for label in labels if label is not None})
    codes: dict[str | None, int] = {label: code for code, label in enumerate(named)}
    return np.array([codes.get(label, len(codes) + row) for row, label in enumerate(labels)])


def find_units(sample: Sample, groups: Array | None) -> Array:
    """A number for each row, shared by accidental copies and by the rows of a group."""
    units = identify_rows(sample)
    if groups is None:
        return units
    from scipy.sparse.csgraph import connected_components  # slow to import

    # A graph whose nodes are the distinct rows and then the groups, with an edge for each row.
    nodes = len(units) + groups.max() + 1
    edges = np.ones(len(units), dtype=bool), (units, len(units) + groups)
    graph = sparse.coo_array(edges, shape=(nodes, nodes))
    _, component = connected_components(graph, directed=False)
    return np.unique(component[units], return_inverse=True)[1]


def merge_into_units(sample: Sample, groups: Any) -> tuple[Sample, Array]:
    """The rows with weight, merged as by `merge_copies`, and the unit of each."""
    merged, rows = merge_copies(sample.weighted())
    if groups is None:
        return merged, np.arange(len(merged))
    numbers = number_groups(groups, len(sample))[sample.weight > 0]
    return merged, find_units(sample.weighted(), numbers)[rows]
