"""Dask collections as `ClusterRows`: the partitions' columns are described, merged and encoded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from pliant._data.cluster import ClusterRows, merge_results, task
from pliant._data.labels import check_classes, class_codes, read_labels
from pliant._data.lazy import is_lazy, parts_of
from pliant._data.rows import LocalRows, Rows
from pliant._data.sample import Sample, Target, checked_weights, numeric_target
from pliant._data.schema import Column, Schema, describe, text_column
from pliant._runtime.limits import MAX_CLASSES
from pliant._runtime.records import Array

TargetReader = Callable[[Any], tuple[Target, Array]]


class _Description(NamedTuple):
    schema: Schema
    blank: Array  # per column, whether it has only gaps
    target: Target
    rows: int  # with weight
    heaviest: float


def _checked_part(
    read_target: TargetReader, x_rows: int, y: Any, weight: Any
) -> tuple[Target, Array, Array]:
    target, values = read_target(y)
    if values.shape[1] != x_rows:
        raise ValueError("X and y must be partitioned alike, but a partition's lengths differ.")
    return target, values, checked_weights(weight, x_rows)


def _describe_part(read_target: TargetReader, X: Any, y: Any, weight: Any) -> _Description:
    schema, x = describe(X)
    target, _, weight = _checked_part(read_target, x.shape[1], y, weight)
    blank = np.array([np.isnan(column).all() for column in x])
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
        filled = versions[int(blank.argmin())]
        return replace(filled, kind=kinds.pop() if kinds else "number", levels=(), extent=extent)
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


def _encode_part(
    read_target: TargetReader, schema: Schema, heaviest: float, X: Any, y: Any, weight: Any
) -> LocalRows:
    x = schema.encode(X, checked=True)
    _, values, weight = _checked_part(read_target, x.shape[1], y, weight)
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


def _parts(X: Any, y: Any, sample_weight: Any) -> tuple[list[Any], list[Any], list[Any]]:
    inputs = parts_of(X)
    targets = _aligned(X, y, "y", len(inputs))
    return inputs, targets, _aligned(X, sample_weight, "sample_weight", len(inputs))


def read_lazily(
    X: Any, y: Any, sample_weight: Any, read_target: TargetReader = numeric_target
) -> tuple[Schema, Target, Rows]:
    """Learn the columns in one pass. The samples stay lazy: only blocks made of them are kept."""
    parts = _parts(X, y, sample_weight)
    descriptions = list(map(task(_describe_part, read_target), *parts))
    whole = merge_results(descriptions, _merge_descriptions)
    if not whole.rows:
        raise ValueError("The table has no rows, or every sample_weight is zero.")
    samples = list(map(task(_encode_part, read_target, whole.schema, whole.heaviest), *parts))
    return whole.schema, whole.target, ClusterRows(samples, whole.rows)


def _classes_of_part(y: Any, weight: Any) -> tuple[Target, Array]:
    target, labels = read_labels(y)
    present = np.unique(labels[checked_weights(weight, len(labels)) > 0])
    return target, present[: MAX_CLASSES + 1]  # enough to refuse by


def _merge_classes(parts: Sequence[tuple[Target, Array]]) -> tuple[Target, Array]:
    found = [classes for _, classes in parts if len(classes)]  # an empty part has no type
    return parts[0][0], np.unique(np.concatenate(found or [np.empty(0)]))


def _read_codes(classes: Array, y: Any) -> tuple[Target, Array]:
    target, labels = read_labels(y)
    return target, class_codes(classes, labels)


def read_classes_lazily(X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Target, Rows, Array]:
    """As `read_lazily`, after one more pass that finds the classes."""
    _, targets, weights = _parts(X, y, sample_weight)
    found = list(map(task(_classes_of_part), targets, weights))
    target, classes = merge_results(found, _merge_classes)
    check_classes(target, classes)
    return *read_lazily(X, y, sample_weight, partial(_read_codes, classes)), classes
