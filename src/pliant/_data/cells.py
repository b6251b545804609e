"""Columns of cells as polars series, including those that hold both numbers and text."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from pliant._data.reading import PADDING
from pliant._data.sources import is_gap, label_of

# A column with a dash among its numbers. Every cell has its text, and a numeric one also keeps
# its number, so that it is never read back from text, where "1.234" could mean two things.
MIXED = pl.Struct({"number": pl.Float64, "text": pl.String})
_EXACT_INTEGERS = 2**53  # a double holds every whole number below this
_MICROSECONDS_A_DAY = 86_400e6


def series_of(values: Sequence[Any]) -> pl.Series:
    """Python's values as a series of their common type; failing that, text or `MIXED`."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str} or types == {bool}:
        return pl.Series(values, dtype=pl.Boolean if bool in types else pl.String)
    if types <= {dt.date, dt.datetime} and not any(getattr(v, "tzinfo", None) for v in values):
        return pl.Series(np.array(values, "datetime64[us]" if dt.datetime in types else "M8[D]"))
    if types == {int} and all(value is None or abs(value) < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    numeric = {kind for kind in types if issubclass(kind, Real | Decimal) and kind is not bool}
    numbers = pl.Series(
        [float(v) if type(v) in numeric else None for v in values], dtype=pl.Float64
    )
    if numeric == types:
        is_whole = (numbers % 1 == 0) & (numbers.abs() < _EXACT_INTEGERS)
        return numbers.cast(pl.Int64) if is_whole.all() else numbers
    text = pl.Series(list(map(spell, values)), dtype=pl.String)
    if not numeric:
        return text
    return pl.DataFrame({"number": numbers.fill_nan(None), "text": text}).to_struct()


def spell(value: Any) -> str | None:
    """One value as text that can be read in only one way, unless it is a number."""
    if isinstance(value, dt.timedelta) and not is_gap(value):
        return f"{value.days} days {dt.timedelta(0, value.seconds, value.microseconds)}"
    return label_of(value)


def text_of(cells: pl.Series) -> pl.Series:
    """The cells as text. Whole numbers have no ".0"."""
    if cells.dtype == MIXED:
        return cells.struct.field("text").alias(cells.name)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        return pl.Series(cells.name, list(map(spell, cells.to_list())), pl.String)
    return cells.cast(pl.String)


def trimmed(cells: pl.Series) -> pl.Series:
    """The cells as text without padding, and null where nothing is left."""
    text = text_of(cells).str.strip_chars(PADDING)
    return nulled(text, text == "")


def nulled(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None) if where.any() else cells


def has_text(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum, MIXED)


def days_of(cells: pl.Series) -> pl.Series:
    """Durations in days. A time of day is the time since midnight."""
    return cells.cast(pl.Duration("us")).cast(pl.Float64) / _MICROSECONDS_A_DAY
