"""A sweep: the values that one input is set to in turn, to show its effect."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pliant._data.cycles import DAYS_A_YEAR, cycle_features
from pliant._data.domain import profile_of
from pliant._data.features import Feature
from pliant._data.schema import Column, Schema
from pliant._data.traits import traits_of
from pliant._explain.features import feature_column
from pliant._explain.formula import GAP
from pliant._runtime.records import Array

Cycle = Literal["hour", "weekday", "day_of_year"]

_MOST_LEVELS = 14  # as many labels as fit along an axis
_TRIM = 0.005  # of the rows at each end, so that a stray value does not squeeze the plot
_WEEK = 7.0
_PERIODS = (52 * _WEEK, _WEEK, 1.0)  # in days. Each is a whole number of the next
_MOST_TURNS = 4  # of a cycle along an axis; the curve's points could not follow more
_LEAST_SPAN = 4.0  # a logarithmic axis that spans a smaller factor looks like a plain one
_FEW_ROWS, _SPAN_OF_FEW = 30, 50.0  # so few are often lopsided by chance, and must span more
_LOPSIDED = 2.0  # the upper tail's length, over the lower one's


def is_skewed(values: Array) -> bool:
    """Whether a logarithmic axis would spread the values more evenly than a plain one."""
    if not len(values) or not values.min() > 0:
        return False
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    span = _SPAN_OF_FEW if len(values) < _FEW_ROWS else _LEAST_SPAN
    return bool(high > span * low and high - middle > _LOPSIDED * (middle - low))


def _feature_of(index: int, cycle: Cycle) -> Feature:
    if cycle == "day_of_year":
        return Feature(index, "phase", DAYS_A_YEAR)
    return Feature(index, cycle)


def cycles_in(schema: Schema, x: Array, index: int) -> list[Cycle]:
    """Those of a date that the training rows went round, and that the rows `x` differ in."""
    offered, dates = cycle_features(schema, {}).added, x[index][~np.isnan(x[index])]
    cycles: list[Cycle] = ["hour", "weekday", "day_of_year"]
    features = {cycle: _feature_of(index, cycle) for cycle in cycles}
    return [c for c, f in features.items() if f in offered and len(np.unique(f.values(dates))) > 1]


def _keeping_cycles(wanted: Array, seen: Array, days: float) -> Array:
    """Near the `wanted` dates, each row keeps its season, its weekday or its time of day.

    A cycle that is too short to draw over `days` is then averaged out, and not sampled at random.
    """
    for period in _PERIODS:
        if days > _MOST_TURNS * period:
            return wanted + np.nan_to_num((seen - wanted + period / 2) % period - period / 2)
    return wanted


@dataclass(frozen=True)
class Sweep:
    feature: Feature  # what is swept: the input without its codes, or a cycle of a date
    column: Column  # that the feature reads as
    grid: Array
    is_logarithmic: bool = False
    is_stepped: bool = False  # whether the rows have only a few values, which the grid holds

    @property
    def input(self) -> int:
        return self.feature.input

    def places(self, x: Array) -> Array:
        """Where the rows lie along it."""
        return self.feature.values(x[self.input])

    def moved(self, x: Array, wanted: Array) -> Array:
        """The input's values that put the rows `x` at the `wanted` places."""
        seen = x[self.input]
        if self.feature.kind == "value":
            is_date = self.column.kind == "date"
            return _keeping_cycles(wanted, seen, np.ptp(self.grid)) if is_date else wanted
        ahead = wanted - self.places(x)
        if self.feature.kind == "hour":
            return seen + ahead / 24
        return seen + (ahead if self.feature.kind == "weekday" else _WEEK * np.round(ahead / _WEEK))

    def decoded(self, values: Array) -> Array:
        """Places as levels, dates or numbers."""
        if self.column.kind == "text":
            names = ["(unseen)", *(GAP if level is None else level for level in self.column.levels)]
            return np.array(names, dtype=object)[values.astype(int)]
        if self.column.kind == "date":
            return (values * 86400).round().astype("datetime64[s]")
        return values


def sweep_over(
    schema: Schema,
    x: Array,
    index: int,
    points: int,
    cycle: Cycle | None = None,
    *,
    between: bool = False,
) -> Sweep:
    """Over the range of the rows `x`. With `between`, also between an input's few values."""
    source, feature = schema.columns[index], Feature(index)
    known = x[index][~np.isnan(x[index])]
    if cycle:
        if cycle not in (cycles := cycles_in(schema, x, index)):
            raise ValueError(f"The cycles of {source.name!r} are {cycles}, and not {cycle!r}.")
        feature = _feature_of(index, cycle)
    elif source.kind != "text" and len(np.unique(known)) > points:
        feature = Feature(index, "value", 0.0, *traits_of(profile_of(known)).uncoded)
    column, places = feature_column(feature, source), feature.values(known)
    places = places[~np.isnan(places)] if len(known) else np.zeros(1)
    distinct, counts = np.unique(places, return_counts=True)
    if column.kind == "text":
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return Sweep(feature, column, np.sort(distinct[commonest]), is_stepped=True)

    is_log = not cycle and column.kind == "number" and len(distinct) > 3 and is_skewed(places)
    is_flag = np.isin(distinct, [0, 1]).all()
    if len(distinct) == 1 or is_flag or (len(distinct) <= points and not between):
        return Sweep(feature, column, distinct, is_log, is_stepped=True)
    low, high = (
        np.quantile(places, _TRIM, method="lower"),
        np.quantile(places, 1 - _TRIM, method="higher"),
    )
    if cycle or low == high:
        low, high = distinct[[0, -1]]
    if cycle == "day_of_year":  # rows move by whole weeks, and should stay within their year
        low, high = np.clip([low, high], _WEEK / 2, DAYS_A_YEAR - _WEEK / 2)
    return Sweep(
        feature, column, (np.geomspace if is_log else np.linspace)(low, high, points), is_log
    )


def tiled(background: Array, settings: list[tuple[Sweep, Array]]) -> Array:
    """The `background` rows once for each point, with each sweep at its place for that point."""
    x = np.tile(background, len(settings[0][1]))
    for sweep, places in settings:
        x[sweep.input] = sweep.moved(x, np.repeat(places, background.shape[1]))
    return x
