"""Predictions for rows that were held out in one way, and the error that they show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pliant._data.events import rarity
from pliant._data.exposure import as_totals
from pliant._data.sample import Sample, pooled_rmse, spreads_of
from pliant._data.schema import Schema
from pliant._data.thinning import evenly
from pliant._dependence.level import SEEN
from pliant._dependence.offsets import Offsets
from pliant._families.family import Family
from pliant._families.losses import mean_loss
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import ListedSplit, enough_of, tested_rows
from pliant._holdout.units import units_of
from pliant._holdout.ways import Way, at_random
from pliant._runtime.models import Model
from pliant._runtime.records import Array, require

_FOLDS = 10  # so that each refit is nearly as good as the model
_ENOUGH_ROWS = 4_000  # tested: they fix a coverage of 90% to about a point

Kind = Literal["row", "setting", "group", "time", "between"]


@dataclass(frozen=True)
class Error:
    """For rows that are new in one way. Several outputs count in the units of the first."""

    kind: Kind
    column: str  # that marks the group or the time, or nothing
    rmse: float
    mae: float
    r2: float
    rows: int  # that it was measured on
    loss: float | None = None  # the mean, for a family that has a measure of its own
    explained: float = 0.0  # the share of a constant's loss that the model removes

    @property
    def size(self) -> float:
        """What errors for different rows are compared by."""
        return self.rmse if self.loss is None else self.loss**0.5

    def check(self) -> None:
        require(0 <= self.rmse < np.inf and 0 <= self.mae < np.inf and self.rows > 0, "errors")
        require(self.loss is None or self.loss >= 0, "errors")


@dataclass(frozen=True)
class HeldOut:
    way: Way | None  # None for folds of whole units
    rows: Array  # their positions in the table
    tested: Sample
    predictions: Array
    split: Array  # of each row
    ahead: Array  # how far each row's time lies past its split's training rows
    seconds: float = 0.0  # of one fit

    @classmethod
    def of(
        cls,
        way: Way | None,
        splits: list[ListedSplit[Sample]],
        predictions: Array,
        seconds: float = 0.0,
    ) -> "HeldOut":
        sample, rows = splits[0].table, tested_rows(splits)
        split = np.repeat(np.arange(len(splits)), [len(each.test_rows) for each in splits])
        ahead = np.zeros(len(rows))
        if way and way.kind == "time":
            times = sample.x[way.input]
            ahead = times[rows] - np.array([times[s.training_rows].max() for s in splits])[split]
        return cls(way, rows, sample.take(rows), predictions, split, ahead, seconds)

    @property
    def is_forecast(self) -> bool:
        return bool(self.way and self.way.kind == "time")

    def splits_of(self, sample: Sample) -> list[ListedSplit[Sample]]:
        """The splits that held these rows out of `sample`, if they trained on all the others."""
        return [
            ListedSplit(sample, self.rows[self.split == each]) for each in np.unique(self.split)
        ]

    def carried_on(self, level: Offsets | None) -> "HeldOut":
        """Forecasts as they would be from the last time, if errors are in proportion to a level."""
        if not (self.way and self.is_forecast and level and level.link_name == "log"):
            return self
        end = level.curves[0].x[SEEN][-1]
        growth = level.scores(end + self.ahead) - level.scores(self.tested.x[self.way.input])
        factor = np.exp(self.split_means(growth))
        tested = replace(self.tested, y=self.tested.y * factor)
        return replace(self, tested=tested, predictions=self.predictions * factor)

    def split_means(self, values: Array) -> Array:
        """For each row, the mean over its split of `values` (outputs, rows)."""
        counts = np.bincount(self.split)
        return np.array([(np.bincount(self.split, row) / counts)[self.split] for row in values])

    def in_totals(self, schema: Schema) -> "HeldOut":
        """From rates, if there is an exposure."""
        predictions = self.predictions * schema.amounts(self.tested.x)
        return replace(self, tested=as_totals(self.tested, schema), predictions=predictions)

    def error(self, kind: Kind, column: str, schema: Schema, family: Family) -> Error:
        error = self.in_totals(schema)._squared_error(kind, column)
        if (own := mean_loss(family, self.tested, self.predictions)) is None:
            return error
        constant = family.best_constant(self.tested.y, self.tested.weight)
        of_constant = mean_loss(family, self.tested, constant)
        return replace(error, loss=own, explained=1 - own / of_constant if of_constant else 0.0)

    def _squared_error(self, kind: Kind, column: str) -> Error:
        """A forecast's R² is about its own period's mean, as it will be once that is known."""
        y, weight = self.tested.y, self.tested.weight
        means = np.average(y, axis=1, weights=weight, keepdims=True)
        of_mean = pooled_rmse(self.tested, self.split_means(y) if self.is_forecast else means)
        rmse, spreads = pooled_rmse(self.tested, self.predictions), spreads_of(y)
        sizes = (np.abs(y - self.predictions) / spreads).mean(axis=0)
        mae = float(spreads[0, 0] * np.average(sizes, weights=weight))
        r2 = float(1 - np.square(rmse / of_mean)) if np.ptp(y) and of_mean else 0.0
        return Error(kind, column, rmse, mae, r2, len(self.rows))


Refit = Callable[[Sample, Way | None], Model]
"""From training rows to a model for rows that are new in a way, with every choice made anew."""


@dataclass(frozen=True)
class _Refitter(Learner[Sample, Model]):
    refit: Refit
    way: Way | None

    def fit(self, training: Sample) -> Model:
        return self.refit(training, self.way)


def hold_out(
    refit: Refit, way: Way | None, splits: list[ListedSplit[Sample]], label: str
) -> HeldOut:
    folds = cross_fit(_Refitter(refit, way), splits, label)
    predictions = folds.predict(lambda model, test: model.predict(test.x))
    return HeldOut.of(way, splits, predictions, float(np.median(folds.seconds)))


def few_splits(sample: Sample, way: Way | None) -> list[ListedSplit[Sample]]:
    """No more than it takes to measure an error. There are none if the rows are all one unit."""
    splits = way.splits(sample) if way else at_random(sample, _FOLDS)
    enough = int(_ENOUGH_ROWS * rarity(sample))
    if way and way.kind == "time":
        return [_with_few_tests(split, enough) for split in splits]
    if len(splits) < 2:
        return []
    units = units_of(way.with_units(sample) if way else sample)
    return [_with_few_tests(split, enough) for split in enough_of(splits, units, enough)]


def _with_few_tests(split: ListedSplit[Sample], most: int) -> ListedSplit[Sample]:
    rows = split.test_rows
    return replace(split, test_rows=rows[evenly(len(rows), most)], chosen_rows=split.training_rows)
