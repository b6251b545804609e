"""Arrays and frames of any library, behind one small interface."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from pliant._runtime.records import Array

NUMERIC = "biuf"  # kinds of dtype


class Source:
    """A two-dimensional array, read column by column."""

    labels: Sequence[Any] = ()  # the user's own, which need not be text

    def __init__(self, table: Any, labels: Sequence[Any] = ()) -> None:
        self.table = table
        self.height, self.width = table.shape
        self._label(labels)

    def _label(self, labels: Sequence[Any]) -> None:
        # pandas numbers the columns from 0 when it is given no labels.
        if len(labels) and list(labels) != list(range(self.width)):
            self.labels = labels
            if len(set(self.names)) < self.width:
                _refuse_repeats(self.names)

    @property
    def named(self) -> bool:
        return len(self.labels) > 0

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self.labels)) or [f"x{index}" for index in range(self.width)]

    def select(self, positions: list[int]) -> "Source":
        return Source(self.table[:, positions])

    def is_numeric(self, index: int) -> bool:
        return self.table.dtype.kind in NUMERIC

    def as_numbers(self) -> Array | None:
        """All columns at once, without a copy if possible; None unless all are numbers."""
        return self.table.astype(np.float64, copy=False).T if self.is_numeric(0) else None

    def values(self, index: int) -> Array:
        return self.table[:, index]

    def is_categorical(self, index: int) -> bool:
        return False


class _Frame(Source):
    """A pandas, polars or Arrow frame."""

    def __init__(self, table: Any) -> None:
        super().__init__(table, table.columns)

    @cached_property
    def dtypes(self) -> list[Any]:
        return list(self.table.schema.values())

    def select(self, positions: list[int]) -> Source:
        return _Frame(self.table[:, positions])  # by name, polars would take "*" for a pattern

    def is_numeric(self, index: int) -> bool:
        return self.dtypes[index].is_numeric() or self.dtypes[index] == nw.Boolean

    def as_numbers(self) -> Array | None:
        if not all(dtype.is_float() or dtype.is_integer() for dtype in self.dtypes):
            return None
        native = self.table.to_native()
        if self.table.implementation.is_pandas():  # narwhals would go column by column
            return native.to_numpy(np.float64).T
        return self.table.to_numpy().astype(np.float64, copy=False).T

    def values(self, index: int) -> Array:
        series, dtype = self.table[:, index], self.dtypes[index]
        if dtype.is_nested():
            raise ValueError(f"Column {self.names[index]!r} holds lists or records.")
        if dtype == nw.Datetime and dtype.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if dtype.is_float() or dtype.is_integer() or dtype.is_temporal():
            return series.to_numpy()
        return np.fromiter(series.to_list(), object, self.height)

    def is_categorical(self, index: int) -> bool:
        return self.dtypes[index] in (nw.Categorical, nw.Enum)


class _Columns(Source):
    """A dictionary of columns, each of any library. A single value stands for a whole column."""

    def __init__(self, table: Mapping[Any, Any]) -> None:
        self.table = table
        self.parts = [_one_column(label, values) for label, values in table.items()]
        heights = {
            part.height
            for part, values in zip(self.parts, table.values(), strict=True)
            if np.ndim(values)
        }
        if len(heights) > 1:
            raise ValueError(f"The columns of X differ in length: {sorted(heights)}.")
        self.height, self.width = max(heights, default=1), len(self.parts)
        self._label(list(table))

    def select(self, positions: list[int]) -> Source:
        items = list(self.table.items())
        return _Columns(dict(items[position] for position in positions))

    def is_numeric(self, index: int) -> bool:
        return self.parts[index].is_numeric(0)

    def as_numbers(self) -> None:
        return None

    def values(self, index: int) -> Array:
        return np.broadcast_to(self.parts[index].values(0), self.height)

    def is_categorical(self, index: int) -> bool:
        return self.parts[index].is_categorical(0)


def _one_column(label: Any, values: Any) -> Source:
    if nw.dependencies.is_into_series(values):
        return _Frame(nw.from_native(values, series_only=True).alias(str(label)).to_frame())
    array = as_array(values)
    if array.ndim > 1:
        raise ValueError(f"Column {label!r} must be a vector, but its shape is {array.shape}.")
    return Source(array.reshape(-1, 1))


def _refuse_repeats(labels: Sequence[Any]) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"The column name {label!r} is repeated.")


def open_source(table: Any) -> Source:
    if isinstance(table, np.ndarray):
        return _open_array(table)
    if sparse.issparse(table):
        raise TypeError("Sparse input is not supported; pass X.toarray().")
    if nw.dependencies.is_into_dataframe(table):
        is_arrow = nw.dependencies.is_pyarrow_table(table)
        _refuse_repeats(table.column_names if is_arrow else table.columns)
        return _Frame(nw.from_native(table, eager_only=True))
    if isinstance(table, Mapping):
        return _Columns(table)
    is_xarray = hasattr(table, "coords")
    if nw.dependencies.is_into_series(table) or (is_xarray and table.ndim == 1):
        name = getattr(table, "name", None)
        return _Columns({0 if name is None or name == "" else name: table})
    if is_xarray and table.ndim == 2:
        return _open_array(table, table[table.dims[1]].to_numpy().tolist())
    return _open_array(table)


def _open_array(table: Any, labels: Sequence[Any] = ()) -> Source:
    array = as_array(table)
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return Source(array, labels)


def as_array(values: Any) -> Array:
    """`values` as an array of real numbers, dates or objects."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)  # numbers beside text stay numbers
    return array


def is_gap(value: Any) -> bool:
    # pandas' NA compares to neither true nor false.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def label_of(value: Any) -> str | None:
    """The level that a cell names. 3 and 3.0 are one level, as a gap turns one into the other."""
    if isinstance(value, str):
        return str(value)
    if is_gap(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)
