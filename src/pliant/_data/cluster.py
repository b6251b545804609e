"""Rows that stay on Dask's workers. Each part is a `LocalRows`, so the algorithm is the same."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.sizeof import sizeof

from pliant._data.domain import Profile
from pliant._data.folds import ranks_with_tails
from pliant._data.lazy import is_lazy, parts_of
from pliant._data.rows import LocalRows, Result, Rows, add
from pliant._data.sample import Sample, Target, checked_weights, numeric_target
from pliant._data.schema import Column, Schema, describe, text_column
from pliant._runtime.records import Array

_FAN_IN = 16
_SKETCH_RANKS = 8_192
_SKETCH_TAIL = 128  # the extremes are kept exactly, to tell a long tail from a wild value


@sizeof.register(LocalRows)
def _bytes_held(rows: LocalRows) -> int:
    """Workers spill to disk by this figure."""
    parts = (block if isinstance(block, tuple) else vars(block).values() for block in rows.blocks)
    return sum(array.nbytes for part in parts for array in part)


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Bound arguments are opaque to Dask, which would otherwise search them for collections."""
    return dask.delayed(
        partial(function, *arguments), name=f"pliant{function.__name__}", pure=False
    )


def _reduce(parts: list[Any], merge: Callable[[Sequence[Any]], Any]) -> Any:
    """Merge in a tree of fixed shape, so that the result does not depend on the schedule."""
    while len(parts) > _FAN_IN:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(merge, pure=False)(group) for group in groups]
    return merge(dask.compute(*parts, optimize_graph=False))


def _call(method: str, arguments: tuple[Any, ...], rows: LocalRows) -> Any:
    return getattr(rows, method)(*arguments)


def _add_copies(parts: Sequence[Any]) -> Any:
    """A task may run again, so it must not overwrite its input."""
    return add([deepcopy(parts[0]), *parts[1:]])


class ClusterRows(Rows):
    exact = False

    def __init__(self, parts: list[Any], count: int) -> None:
        self.parts, self.count = parts, count

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(map(_task(function, *arguments), self.parts))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        results = dask.compute(
            *self._each(_call, "gather", (function, *arguments)), optimize_graph=False
        )
        return [result for part in results for result in part]

    def derive(self, function: Callable[..., Any], *arguments: Any) -> "ClusterRows":
        return self._kept(self._each(_call, "derive", (function, *arguments)))

    def narrow(self, function: Callable[..., Any], *arguments: Any) -> "ClusterRows":
        return self._kept(self._each(_call, "narrow", (function, *arguments)))

    def _kept(self, parts: list[Any]) -> "ClusterRows":
        return ClusterRows(list(dask.persist(*parts, optimize_graph=False)), self.count)

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return _reduce(self._each(_call, "total", (function, *arguments)), _add_copies)

    def map_profiles(self, function: Callable[[int, Profile], Result], part: str) -> list[Result]:
        sketches = _reduce(self._each(_sketch_part, part), _merge_sketches)
        return [function(index, Profile(s.values, s.gaps)) for index, s in enumerate(sketches)]


class _Sketch(NamedTuple):
    values: Array  # ascending
    counts: Array  # the rows that each stands for
    gaps: int


def _sketch(_: int, profile: Profile) -> _Sketch:
    ranks = ranks_with_tails(len(profile.ordered), _SKETCH_RANKS, _SKETCH_TAIL)
    return _Sketch(profile.ordered[ranks], np.diff(ranks, prepend=-1), profile.gaps)


def _sketch_part(part: str, rows: LocalRows) -> list[_Sketch]:
    return rows.map_profiles(_sketch, part)


def _merge_sketches(parts: Sequence[list[_Sketch]]) -> list[_Sketch]:
    merged = []
    for column in zip(*parts, strict=True):
        values, counts, gaps = zip(*column, strict=True)
        order = np.argsort(np.concatenate(values), kind="stable")
        ends = np.concatenate(counts)[order].cumsum()
        ranks = ranks_with_tails(int(ends[-1]) if len(ends) else 0, _SKETCH_RANKS, _SKETCH_TAIL)
        chosen = np.concatenate(values)[order[np.searchsorted(ends, ranks, "right")]]
        merged.append(_Sketch(chosen, np.diff(ranks, prepend=-1), sum(gaps)))
    return merged


class _Description(NamedTuple):
    schema: Schema
    blank: Array  # per column, whether it has only gaps
    target: Target
    rows: int  # with weight
    heaviest: float


def _checked_part(x_rows: int, y: Any, weight: Any) -> tuple[Target, Array, Array]:
    target, values = numeric_target(y)
    if values.shape[1] != x_rows:
        raise ValueError("X and y must be partitioned alike, but a partition's lengths differ.")
    return target, values, checked_weights(weight, x_rows)


def _describe_part(X: Any, y: Any, weight: Any) -> _Description:
    schema, x = describe(X)
    target, _, weight = _checked_part(x.shape[1], y, weight)
    blank = np.array([not len(c) or (np.isnan(c[0]) and np.isnan(c).all()) for c in x])
    return _Description(
        schema, blank, target, int(np.count_nonzero(weight)), weight.max(initial=0.0)
    )


def _merge_columns(versions: Sequence[Column], blank: Array) -> Column:
    kinds = {column.kind for column, empty in zip(versions, blank, strict=True) if not empty}
    if len(kinds) > 1:
        raise ValueError(
            f"Column {versions[0].name!r} holds {sorted(kinds)} in different partitions."
        )
    if kinds != {"text"}:
        ends = [end for column in versions for end in column.extent or ()]
        extent = (min(ends), max(ends)) if ends else None
        return Column(versions[0].name, kinds.pop() if kinds else "number", (), extent)
    return text_column(versions[0].name, (level for column in versions for level in column.levels))


def _merge_descriptions(parts: Sequence[_Description]) -> _Description:
    schemas, blanks, targets, rows, heaviest = zip(*parts, strict=True)
    blank = np.array(blanks)
    versions = zip(*(schema.columns for schema in schemas), strict=True)
    columns = list(map(_merge_columns, versions, blank.T))
    for index in np.flatnonzero(blank[np.array(rows) > 0].any(axis=0)):
        if columns[index].levels:  # a partition with nothing but gaps could not tell it was text
            columns[index] = text_column(columns[index].name, (*columns[index].levels, None))
    schema = replace(schemas[0], columns=tuple(columns))
    return _Description(schema, np.logical_and.reduce(blank), targets[0], sum(rows), max(heaviest))


def _encode_part(schema: Schema, heaviest: float, X: Any, y: Any, weight: Any) -> LocalRows:
    x = schema.encode(X, checked=True)
    _, values, weight = _checked_part(x.shape[1], y, weight)
    return LocalRows.of(Sample(x, values, weight / heaviest).weighted())


def _aligned(X: Any, other: Any, name: str, count: int) -> list[Any]:
    if other is None and name != "y":
        return [None] * count
    if not is_lazy(other):
        raise ValueError(f"X is a Dask collection, so {name} must be one too.")
    if (
        isinstance(X, da.Array)
        and isinstance(other, da.Array)
        and not np.isnan(X.shape[0] + other.shape[0])
    ):
        if len(other) != len(X):
            raise ValueError(f"X has {len(X):,} rows, but {name} has {len(other):,}.")
        other = other.rechunk({0: X.chunks[0]})
    parts = parts_of(other)
    if len(parts) != count:
        raise ValueError(f"X has {count} partitions, but {name} has {len(parts)}.")
    return parts


def read_lazily(X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Target, Rows]:
    """Learn the columns in one pass. The samples stay lazy: only blocks made of them are kept."""
    inputs = parts_of(X)
    parts = (
        inputs,
        _aligned(X, y, "y", len(inputs)),
        _aligned(X, sample_weight, "sample_weight", len(inputs)),
    )
    whole = _reduce(list(map(_task(_describe_part), *parts)), _merge_descriptions)
    if not whole.rows:
        raise ValueError("The table has no rows, or every sample_weight is zero.")
    samples = list(map(_task(_encode_part, whole.schema, whole.heaviest), *parts))
    return whole.schema, whole.target, ClusterRows(samples, whole.rows)


def _fold_of_rows(sample: Sample, folds: int, seed: int) -> Array:
    """A hash of each row's cells: the same in any partition, and for any copy of the row."""
    mixed = np.full(len(sample), seed, dtype=np.uint64)
    for column in (*sample.x, *sample.y):
        mixed = (mixed ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed % np.uint64(folds)


def _side(sample: Sample, fold: int, folds: int, seed: int, held_out: bool) -> Sample:
    return sample.take((_fold_of_rows(sample, folds, seed) == fold) == held_out)


def _length(sample: Sample) -> int:
    return len(sample)


def split_lazily(rows: Any, fold: int, folds: int, seed: int) -> tuple[Rows, Rows]:
    """One fold's training and test rows."""
    test = rows.derive(_side, fold, folds, seed, True)
    test.count = test.total(_length)
    if test.count == rows.count:
        raise ValueError("The table has too few distinct rows to cross-validate.")
    training = rows._each(_call, "derive", (_side, fold, folds, seed, False))
    return ClusterRows(training, rows.count - test.count), test
