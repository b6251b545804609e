"""Arrays and frames of any library, behind one small interface."""

from collections import Counter
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from pliant._runtime.records import Array

NUMERIC = "biuf"  # kinds of dtype


class Source:
    """A two-dimensional array, read column by column."""

    named = False

    def __init__(self, table: Any) -> None:
        self.table = table
        self.height, self.width = table.shape

    @cached_property
    def names(self) -> list[str]:
        return [f"x{index}" for index in range(self.width)]

    def select(self, names: list[str]) -> "Source":
        return self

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
        super().__init__(table)
        self.labels = list(table.columns)
        self.named = all(isinstance(label, str) for label in self.labels)
        if self.named:
            self.names = self.labels

    @cached_property
    def dtypes(self) -> list[Any]:
        return list(self.table.schema.values())

    def select(self, names: list[str]) -> Source:
        return self if names == self.names else _Frame(self.table.select(names))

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
        series, dtype = self.table.get_column(self.labels[index]), self.dtypes[index]
        if dtype.is_nested():
            raise ValueError(f"Column {self.names[index]!r} holds lists or records.")
        if dtype == nw.Datetime and dtype.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if dtype.is_float() or dtype.is_integer() or dtype.is_temporal():
            return series.to_numpy()
        return np.fromiter(series.to_list(), object, self.height)

    def is_categorical(self, index: int) -> bool:
        return self.dtypes[index] in (nw.Categorical, nw.Enum)


def open_source(table: Any) -> Source:
    if not isinstance(table, np.ndarray):
        if sparse.issparse(table):
            raise TypeError("Sparse input is not supported; pass X.toarray().")
        if nw.dependencies.is_into_dataframe(table):
            labels = (
                table.column_names if nw.dependencies.is_pyarrow_table(table) else table.columns
            )
            repeated = [label for label, count in Counter(labels).items() if count > 1]
            if repeated:
                raise ValueError(f"The column name {repeated[0]!r} is repeated.")
            return _Frame(nw.from_native(table, eager_only=True))
    array = as_array(table)
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return Source(array)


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
