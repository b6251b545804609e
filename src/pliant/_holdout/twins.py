"""Twins: rows with the same setting of the inputs, or all but the same, as replicates have."""

import math

import numpy as np

from pliant._data.repeats import sort_rows
from pliant._data.schema import extents_of
from pliant._data.thinning import evenly
from pliant._data.traits import are_counts
from pliant._holdout.components import components
from pliant._runtime.records import Array

# Twins lie within this share of every input's range, and the next row is so many times as far.
_CLOSE, _STANDS_APART = 0.02, 8.0
_USUAL = 0.4  # of the rows must have a twin. On one input, chance gives a seventh of them one
_PROBES = 32  # rows that look for a twin, so that a table without any costs next to nothing
_SLAB_ROWS = 2_048  # among which they look
_SPARSE = 10  # combinations of values to each setting that was seen, if new rows are to be new ones
_LINKS = 8  # nearest rows that a row is joined to; more are reached through those
# Fewer exact settings are a list of cases that will recur, and are not held out whole.
_LEAST_SETTINGS, _LEAST_CLUSTERS = 20, 5


def _places(x: Array, low: Array, unit: Array) -> Array:
    """Shares of each input's range. Two levels lie far apart, and so do a gap and any value."""
    return np.fmax(np.subtract(x, low, order="C") / unit, -1.0)


def _slab(x: Array, low: Array, unit: Array) -> tuple[Array, Array]:
    """The places of some rows that lie together, and how far each is from any of the others."""
    rows: Array | slice = slice(None)
    cuts = []
    for index in range(len(x)):
        column = x[index, rows]
        if len(column) <= _SLAB_ROWS:
            break
        column = _places(column, low[index], unit[index])
        is_inside = column <= np.partition(column, _SLAB_ROWS - 1)[_SLAB_ROWS - 1]
        cuts.append((index, column.min(where=~is_inside, initial=np.inf)))
        rows = np.arange(x.shape[1])[rows][is_inside]
    places = _places(x[:, rows][:, :_SLAB_ROWS], low, unit)
    room = np.full(places.shape[1], np.inf)
    for index, beyond in cuts:
        np.minimum(room, beyond - places[index], out=room)
    return places, room


def _have_close_rows(places: Array, probes: Array) -> bool:
    """Each input is read only for the pairs that are still close."""
    first = places[0].astype(np.float32)  # which halves the time
    pairs = np.flatnonzero(np.abs(first - first[probes, None]) <= _CLOSE)
    probe, row = np.divmod(pairs, len(first))
    for column in places[1:]:
        is_close = np.abs(column[probes[probe]] - column[row]) <= _CLOSE
        probe, row = probe[is_close], row[is_close]
        if len(probe) < (1 + _USUAL) * len(probes):  # each is close to itself
            return False
    return True


def _radius(places: Array, room: Array) -> float | None:
    """How far apart twins lie, if it is usual to have one."""
    probes = np.argsort(places.sum(axis=0))[evenly(places.shape[1], _PROBES)]
    if not _have_close_rows(places, probes):
        return None
    distances = np.zeros((len(probes), places.shape[1]))
    for column in places:
        np.maximum(distances, np.abs(column - column[probes, None]), out=distances)
    distances.sort(axis=1)
    nearer = distances[:, 1:]
    farther = np.minimum(np.column_stack([distances[:, 2:], room[probes]]), room[probes, None])
    is_last_twin = (nearer <= _CLOSE) & (farther > _STANDS_APART * nearer)
    radii = np.where(is_last_twin, nearer, -1.0).max(axis=1)
    if np.mean(radii >= 0) < _USUAL:
        return None
    return 2 * float(np.median(radii[radii >= 0]))


def _clusters(places: Array, radius: float) -> Array:
    from scipy.spatial import KDTree  # slow to import

    distances, found = KDTree(places.T).query(
        places.T, 1 + _LINKS, p=np.inf, distance_upper_bound=radius
    )
    rows, ranks = np.nonzero(np.isfinite(distances))
    return components(rows, found[rows, ranks])


def _can_be_new(settings: Array, level_counts: Array) -> bool:
    """Whether another setting is likely: between these, or as a combination that they lack."""
    if settings.shape[1] < _LEAST_SETTINGS:
        return False
    values = [np.unique(column[~np.isnan(column)]) for column in settings]
    numbers = (each for each, levels in zip(values, level_counts, strict=True) if not levels)
    if any(len(each) >= _LEAST_CLUSTERS and not are_counts(each) for each in numbers):
        return True
    return math.prod(max(len(each), 1) for each in values) > _SPARSE * settings.shape[1]


def find_twins(x: Array, level_counts: Array) -> Array | None:
    """A number for each row, shared by twins, whatever the order of the rows; None if few are."""
    if x.shape[1] < 2 * _LEAST_CLUSTERS:
        return None
    low, high = extents_of(x).T[:, :, None]
    unit = np.where((high > low) & (level_counts[:, None] == 0), high - low, 1.0)
    radius = _radius(*_slab(x, low, unit))
    if radius is None:
        return None
    order, first = sort_rows(x, x.shape[1])
    settings = np.empty(len(order), dtype=np.int64)
    settings[order] = first.cumsum() - 1
    distinct = x[:, order[first]]
    if radius:
        settings = _clusters(_places(distinct, low, unit), radius)[settings]
        return settings if settings.max() + 1 >= _LEAST_CLUSTERS else None
    return settings if _can_be_new(distinct, level_counts) else None
