"""The one place where a table becomes an array.

The array has one row per input column. Numbers and booleans are kept, dates become days since
1970, and gaps are NaN. Text becomes the level's position, from 1, with 0 for a level not seen
in training.
"""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from pliant._data.sources import NUMERIC, Source, open_source
from pliant._runtime.limits import MAX_COLUMNS, MAX_LEVELS, MAX_MAGNITUDE
from pliant._runtime.records import Array, Caching, require

Kind = Literal["number", "date", "text"]
EPOCH = dt.datetime(1970, 1, 1)
_DAY = np.timedelta64(1, "D")
_LAST_DAY = 1e9  # later than any calendar needs, and well within what NumPy can spell
_MANY_LEVELS = 100
_FOLD = 64


@dataclass(frozen=True)
class Column(Caching):
    name: str
    kind: Kind
    levels: tuple[str | None, ...] = ()  # None stands for a gap
    extent: tuple[float, float] | None = None  # the least and greatest number in training

    @cached_property
    def codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels, 1)}

    def show(self, value: float) -> str:
        """An encoded value, as the user would write it."""
        if self.kind == "text":
            return str(self.levels[int(value) - 1]) if value else "(unseen)"
        if self.kind == "date" and abs(value) < _LAST_DAY:
            moment = np.datetime64(round(value * 86400), "s")
            return str(moment).removesuffix("T00:00:00")
        return f"{value:.7g}" if abs(value) < 1e7 else f"{value:.13g}"


@dataclass(frozen=True)
class Schema(Caching):
    """The inputs seen in training."""

    columns: tuple[Column, ...]
    named: bool  # whether the names are the user's own

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def level_counts(self) -> Array:
        """Per input, its levels; 0 for numbers and dates."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)

    def outside(self, x: Array) -> Array:
        """Which encoded rows have a number beyond its column's extent."""
        low, high = np.array([c.extent or (-np.inf, np.inf) for c in self.columns]).T[:, :, None]
        return ((x < low) | (x > high)).any(axis=0)

    def renamed(self, names: list[str]) -> "Schema":
        if len(names) != len(self.columns):
            raise ValueError(f"input_features should have length equal to {len(self.columns)}.")
        if self.named and names != self.names:
            raise ValueError("input_features is not equal to feature_names_in_.")
        pairs = zip(self.columns, names, strict=True)
        return Schema(tuple(replace(column, name=name) for column, name in pairs), named=True)

    def check(self) -> None:
        require(0 < len(self.columns) <= MAX_COLUMNS, "columns")
        require(len(set(self.names)) == len(self.names), "column names")
        require(all((c.kind == "text") == bool(c.levels) for c in self.columns), "levels")

    def encode(self, table: Any, owner: str = "the model", *, checked: bool = False) -> Array:
        """The inputs of `table`, shape (inputs, rows). Frames are matched by column name.

        A table that `describe` has already `checked` is not searched for infinities again.
        """
        source = open_source(table)
        if self.named and source.named:
            missing = set(self.names).difference(source.names)
            if missing:
                raise ValueError(f"The table lacks the columns {sorted(missing)}, used in fit.")
            source = source.select(self.names)
        elif source.width != len(self.columns):
            raise ValueError(
                f"X has {source.width} features, but {owner} is expecting "
                f"{len(self.columns)} features as input."
            )
        x = self._encode(source)
        if not checked:
            require_bounded(x, self.names)
        return x

    def _encode(self, source: Source) -> Array:
        encoded = None if self.level_counts.any() else source.as_numbers()
        if encoded is None:
            encoded = np.empty((source.width, source.height))
            for index, column in enumerate(self.columns):
                encoded[index] = _encode_column(column, source.values(index))
        return encoded


def describe(table: Any) -> tuple[Schema, Array]:
    """Learn the columns of a training table, and encode it."""
    source = open_source(table)
    if source.width == 0:
        raise ValueError(
            f"The table has 0 feature(s) (shape=({source.height}, 0)) "
            "while a minimum of 1 is required."
        )
    if source.width > MAX_COLUMNS:
        raise ValueError(f"The table has {source.width:,} columns; the limit is {MAX_COLUMNS:,}.")
    columns = tuple(
        Column(name, "number") if source.is_numeric(index) else _describe_column(source, index)
        for index, name in enumerate(source.names)
    )
    x = Schema(columns, source.named)._encode(source)
    extents = _extents(x)
    require_bounded(extents, source.names)
    columns = tuple(
        Column(column.name, column.kind, (), (low, high))
        if low <= high and not column.levels
        else column
        for column, (low, high) in zip(columns, extents.tolist(), strict=True)
    )
    return Schema(columns, source.named), x


def _extents(x: Array) -> Array:
    """(inputs, 2); NaN for an input that has no values."""
    whole = x.shape[1] // _FOLD * _FOLD if x.flags.f_contiguous else 0
    ends = []
    for extreme in np.fmin, np.fmax:
        rest = x[:, whole:]
        if whole:  # NumPy is slow down the columns of short rows, so lay many rows side by side
            folded = extreme.reduce(x.T[:whole].reshape(-1, _FOLD * len(x)))
            rest = np.concatenate([rest, folded.reshape(_FOLD, -1).T], axis=1)
        ends.append(extreme.reduce(rest, axis=1, initial=np.nan))
    return np.stack(ends, axis=1)


def text_column(name: str, labels: Iterable[str | None]) -> Column:
    levels = sorted(set(labels), key=lambda label: (label is None, label))
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(levels):,} levels; the limit is {MAX_LEVELS:,}."
        )
    return Column(name, "text", tuple(levels))


def require_bounded(values: Array, names: Sequence[str]) -> None:
    """Refuse infinities, and numbers whose squares would be infinite. Gaps pass."""
    if not values.size:
        return
    if (
        np.fmax.reduce(values, None) > MAX_MAGNITUDE
        or np.fmin.reduce(values, None) < -MAX_MAGNITUDE
    ):
        name = names[int((np.abs(values) > MAX_MAGNITUDE).any(axis=1).argmax())]
        raise ValueError(f"Column {name!r} holds infinity or a value beyond ±{MAX_MAGNITUDE:g}.")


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


def _spells_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _describe_column(source: Source, index: int) -> Column:
    name, values = source.names[index], source.values(index)
    if source.is_categorical(index):
        return text_column(name, map(label_of, set(values.tolist())))
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported (column {name!r}).")
    if values.dtype.kind in "Mm":
        return Column(name, "date" if values.dtype.kind == "M" else "number")
    try:
        distinct = set(values.tolist())
    except TypeError:
        raise TypeError(f"Column {name!r}: an argument must be a string or a number.") from None
    present = [value for value in distinct if not is_gap(value)]
    numbers = sum(isinstance(value, Real | Decimal | np.bool_) for value in present)
    if numbers == len(present):
        return Column(name, "number")
    if all(isinstance(value, dt.date | np.datetime64) for value in present):
        return Column(name, "date")
    words = sorted(v for v in present if isinstance(v, str) and not _spells_number(v))
    if not words and values.dtype.kind == "U":  # beside a text column, an array's numbers are text
        return Column(name, "number")
    spelled = len(present) > _MANY_LEVELS and 0 < len(words) < len(present) / 10
    if spelled or numbers > max(10, len(present) / 2):
        raise ValueError(
            f"Column {name!r} mixes numbers with text such as {words[:5]}. Correct those cells, "
            "or give the column a categorical type."
        )
    return text_column(name, map(label_of, distinct))


def _encode_column(column: Column, values: Array) -> Array:
    if column.kind == "text":
        cells = values.tolist()
        codes = {cell: column.codes.get(label_of(cell), 0) for cell in set(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
    if values.dtype.kind in NUMERIC:
        return values
    if values.dtype.kind == "m":
        return values / _DAY
    try:
        if values.dtype.kind != "M":
            values = np.fromiter((None if is_gap(v) else v for v in values), object, len(values))
        if column.kind == "date":
            return (values.astype("datetime64[us]") - np.datetime64(EPOCH)) / _DAY
        if values.dtype.kind != "M":
            return values.astype(np.float64)
        reason = "it holds dates"
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise ValueError(f"Column {column.name!r} held {column.kind}s in training, but {reason}.")
