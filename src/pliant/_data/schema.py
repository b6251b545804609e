"""The one place where a table becomes an array.

The array has one row per input column. Numbers and booleans are kept, dates become days since
1970, durations become days, and gaps are NaN. Text becomes the level's position, from 1, with 0
for a level not seen in training. New cells are read as each column's `Reading` says.
"""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from pliant._data.reading import GAP_WORDS, TRUTH_WORDS, Reading, level_key, matching_names, tidy
from pliant._data.sources import NUMERIC, Source, is_gap, label_of, open_source
from pliant._runtime.limits import MAX_COLUMNS, MAX_LEVELS, MAX_MAGNITUDE
from pliant._runtime.records import Array, Caching, require

Kind = Literal["number", "date", "text"]
EPOCH = dt.datetime(1970, 1, 1)
_DAY = np.timedelta64(1, "D")
_DIGITS, _MOST_DIGITS = 7, 15  # enough to tell knots apart; all that a double is sure of
_LAST_DAY = 1e9  # later than any calendar needs, and well within what NumPy can spell
_DURATIONS = (dt.timedelta, dt.time)
_MANY_LEVELS = 100  # more numerals than this, beside a few words, are measurements and not codes
_FOLD = 64  # rows laid side by side, which makes even one column's run long enough to vectorise


@dataclass(frozen=True)
class Column(Caching):
    name: str
    kind: Kind
    levels: tuple[str | None, ...] = ()  # None stands for a gap
    extent: tuple[float, float] | None = None  # the least and greatest number in training
    reading: Reading = field(default_factory=Reading)

    @property
    def label(self) -> str:
        """The name, with the unit if there is one."""
        return self.reading.with_unit(self.name)

    @cached_property
    def codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels, 1)}

    @cached_property
    def levels_by_key(self) -> dict[str, str | None]:
        """The level, or gap, of each `level_key` that can mean only one."""
        alike: dict[str, list[str]] = {}
        for level in filter(None, self.levels):
            alike.setdefault(level_key(level), []).append(level)
        truths = {
            key: [level for word in words for level in alike.get(word, [])]
            for key, words in TRUTH_WORDS.items()
        }
        gaps = dict.fromkeys((*GAP_WORDS, *map(level_key, self.reading.gaps)))
        return {key: found[0] for key, found in (truths | alike).items() if len(found) == 1} | gaps

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return dict(self.reading.spellings)

    def level_of(self, text: str | None) -> str | None:
        """The level that a cell means, or None for a gap. One not seen in training is kept."""
        if text is None or text in self.codes:
            return text
        text = tidy(text)
        text = self._spellings.get(text, text)
        return text if text in self.codes else self.levels_by_key.get(level_key(text), text)

    def encode(self, values: Array) -> Array:
        return _encode_column(self, values)

    def show(self, value: float) -> str:
        """An encoded value, as the user would write it."""
        if self.kind == "text":
            return str(self.levels[int(value) - 1]) if value else "(unseen)"
        if self.kind == "date" and abs(value) < _LAST_DAY:
            moment = np.datetime64(round(value * 86400), "s")
            return str(moment).removesuffix("T00:00:00")
        digits = _DIGITS if abs(value) < 10**_DIGITS else _MOST_DIGITS
        low, high = self.extent or (0.0, 0.0)
        if low < high and abs(value) > high - low:  # the leading digits are the same in every row
            digits = max(digits, _DIGITS - 1 + np.log10(abs(value)) - np.log10(high - low))
        return f"{value:.{int(min(digits, _MOST_DIGITS))}g}"


@dataclass(frozen=True)
class Exposure:
    """The column that multiplies predictions. Models do not read it."""

    input: int
    idle_rows: int = 0  # of the training table, left out as their exposure was zero


@dataclass(frozen=True)
class Schema(Caching):
    """The inputs seen in training."""

    columns: tuple[Column, ...]
    named: bool  # whether the names are the user's own
    target_reading: Reading = field(default_factory=Reading)
    exposure: Exposure | None = None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def level_counts(self) -> Array:
        """Per input, its levels; 0 for numbers and dates."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)

    @cached_property
    def _gap_codes(self) -> list[tuple[int, list[float]]]:
        """The numeric inputs that have codes for a gap, with those codes."""
        return [
            (index, column.reading.gap_codes)
            for index, column in enumerate(self.columns)
            if column.kind == "number" and column.reading.gap_codes
        ]

    @property
    def greatest_exposure(self) -> float:
        extent = self.columns[self.exposure.input].extent if self.exposure else None
        return extent[1] if extent and extent[1] > 0 else 1.0

    @property
    def exposure_inputs(self) -> list[int]:
        """The exposure's position, if there is one. A model of rates must not read it."""
        return [self.exposure.input] if self.exposure else []

    def amounts(self, x: Array) -> Array:
        """The exposure of encoded rows, or ones."""
        if not self.exposure:
            return np.ones(x.shape[1])
        amounts = x[self.exposure.input]
        if not (amounts >= 0).all():
            name = self.names[self.exposure.input]
            raise ValueError(f"The exposure {name!r} must have no gaps, and not be negative.")
        return amounts

    def with_extents(self, x: Array) -> "Schema":
        """With those of the encoded training rows."""
        extents = extents_of(x)
        require_bounded(extents, self.names)
        columns = tuple(
            replace(column, extent=(low, high)) if low <= high and not column.levels else column
            for column, (low, high) in zip(self.columns, extents.tolist(), strict=True)
        )
        return replace(self, columns=columns)

    def with_readings(self, readings: Mapping[str, Reading], target: str) -> "Schema":
        """With the record of how the training table's columns, by name, were written."""
        columns = (replace(c, reading=readings.get(c.name, c.reading)) for c in self.columns)
        return replace(self, columns=tuple(columns), target_reading=readings.get(target, Reading()))

    def units_in_words(self, target: str) -> list[str]:
        """A sentence for a summary, if any column has a unit."""
        readings = {target: self.target_reading} | {c.name: c.reading for c in self.columns}
        units = [f"{name} in {reading.unit}" for name, reading in readings.items() if reading.unit]
        return [f"Units: {', '.join(units)}."] if units else []

    def outside(self, x: Array) -> Array:
        """Which encoded rows have a number beyond its column's extent."""
        low, high = np.array([c.extent or (-np.inf, np.inf) for c in self.columns]).T[:, :, None]
        is_outside = (x < low) | (x > high)
        if self.exposure:  # any amount of it is as good as another
            is_outside[self.exposure.input] = False
        return is_outside.any(axis=0)

    def renamed(self, names: list[str]) -> "Schema":
        if len(names) != len(self.columns):
            raise ValueError(f"input_features should have length equal to {len(self.columns)}.")
        if self.named and names != self.names:
            raise ValueError("input_features is not equal to feature_names_in_.")
        pairs = zip(self.columns, names, strict=True)
        columns = tuple(replace(column, name=name) for column, name in pairs)
        return replace(self, columns=columns, named=True)

    def check(self) -> None:
        require(0 < len(self.columns) <= MAX_COLUMNS, "columns")
        require(len(set(self.names)) == len(self.names), "column names")
        require(all((c.kind == "text") == bool(c.levels) for c in self.columns), "levels")
        if self.exposure:
            index = self.exposure.input
            require(index in range(len(self.names)) and not self.level_counts[index], "exposure")

    def encode(self, table: Any, owner: str = "the model", *, checked: bool = False) -> Array:
        """The inputs of `table`, shape (inputs, rows). Frames are matched by column name.

        A table that `describe` has already `checked` is not searched for infinities again.
        """
        source = open_source(table)
        if self.named and source.named and source.names != self.names:
            source = self._by_name(source)
        if source.width != len(self.columns):
            raise ValueError(
                f"X has {source.width} features, but {owner} is expecting "
                f"{len(self.columns)} features as input."
            )
        x = self._encode(source)
        if not checked:
            require_bounded(x, self.names)
        if self.exposure:
            self.amounts(x)
        return x

    def _by_name(self, source: Source) -> Source:
        positions = {name: position for position, name in enumerate(source.names)}
        matches = {
            name: [name] if name in positions else matching_names(name, positions)
            for name in self.names
        }
        missing = [name for name, found in matches.items() if len(found) != 1]
        if not missing:
            return source.select([positions[found[0]] for found in matches.values()])
        if missing == self.names and not any(isinstance(label, str) for label in source.labels):
            return source  # its columns are only numbered, so their order counts
        raise ValueError(f"The table lacks the columns {sorted(missing)}, used in fit.")

    def _encode(self, source: Source) -> Array:
        x = None if self.level_counts.any() else source.as_numbers()
        if x is None:
            x = np.empty((source.width, source.height))
            for index, values in enumerate(self._values(source)):
                x[index] = _encode_column(self.columns[index], values)
        elif self._gap_codes:
            x = x.copy()  # it may be the caller's array
        for index, codes in self._gap_codes:
            x[index, np.isin(x[index], codes)] = np.nan
        return x

    def _values(self, source: Source) -> list[Array]:
        """Each column, with the numbers and dates that are spelled as text read as in training."""
        values = {column.name: source.values(i) for i, column in enumerate(self.columns)}
        spelled = [c for c in self.columns if c.kind != "text" and _is_spelled(values[c.name])]
        if spelled:  # polars takes a while to import, and most tables do not need it
            from pliant._data.cells import series_of
            from pliant._data.interpreter import Interpreter

            cells = {
                c.name: (series_of(values[c.name].tolist()), c.kind, c.reading) for c in spelled
            }
            for name, read in Interpreter().read_as_trained(cells).items():
                values[name] = read.to_numpy()
        return list(values.values())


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
    schema = Schema(columns, source.named)
    x = schema._encode(source)
    return schema.with_extents(x), x


def extents_of(x: Array) -> Array:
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
    durations = Column(name, "number", reading=Reading(duration=True, unit="days"))
    if values.dtype.kind == "M":
        return Column(name, "date")
    if values.dtype.kind == "m":
        ticks = float(_DAY / np.ones((), values.dtype))
        return replace(durations, reading=replace(durations.reading, ticks=ticks))
    try:
        distinct = set(values.tolist())
    except TypeError:
        raise TypeError(f"Column {name!r}: an argument must be a string or a number.") from None
    present = [value for value in distinct if not is_gap(value)]
    numbers = sum(isinstance(value, Real | Decimal | np.bool_) for value in present)
    if numbers == len(present):
        return Column(name, "number")
    if all(isinstance(_start_of(value), dt.date | np.datetime64) for value in present):
        return Column(name, "date")
    if all(isinstance(value, _DURATIONS) for value in present):
        return durations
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


def _start_of(value: Any) -> Any:
    """A pandas period counts as the moment that it starts. Any other value is kept."""
    return getattr(value, "start_time", value)


def _is_spelled(values: Array) -> bool:
    """Whether there are cells that NumPy alone cannot turn into numbers or dates."""
    if values.dtype != object:
        return values.dtype.kind in "UT"
    return any(issubclass(kind, (str, *_DURATIONS)) for kind in set(map(type, values)))


def _encode_column(column: Column, values: Array) -> Array:
    if column.kind == "text":
        cells = values.tolist()
        codes = {cell: column.codes.get(column.level_of(label_of(cell)), 0) for cell in set(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
    if values.dtype.kind in NUMERIC:
        return values
    if values.dtype.kind == "m":
        return values / _DAY
    try:
        if values.dtype.kind != "M":
            known = (None if is_gap(value) else _start_of(value) for value in values)
            values = np.fromiter(known, object, len(values))
        if column.kind == "date":
            return (values.astype("datetime64[us]") - np.datetime64(EPOCH)) / _DAY
        if values.dtype.kind != "M":
            return values.astype(np.float64)
        reason = "it holds dates"
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise ValueError(f"Column {column.name!r} held {column.kind}s in training, but {reason}.")
