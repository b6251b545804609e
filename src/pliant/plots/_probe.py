"""A model and a table, made ready for the plots of its inputs. Nothing here draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from pliant._data.counts import counted_rows
from pliant._data.events import rarity
from pliant._data.exposure import as_rates
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample, checked_weights, make_sample
from pliant._estimators.auto import AutoRegressor
from pliant._estimators.base import Estimator
from pliant._estimators.mars_base import MarsEstimator
from pliant._explain.bands import Evidence, Knot
from pliant._explain.sweeps import Cycle, Sweep, is_skewed, sweep_over, tiled
from pliant._explain.targets import encoded_target
from pliant._holdout.units import number_groups
from pliant._runtime import blas
from pliant._runtime.records import Array

# A band from so many rows is a few hundredths of the noise wide; more would only cost time.
_SAMPLE_ROWS = 20_000
_MOST_RARITY = 5.0  # times as many are taken where events are rare
_QUICK_CELLS = 1_000_000  # predictions for a plot that a formula can afford: some tens of ms
_SLOW_CELLS = 3_000  # and a model that searches its training rows


def formula_of(model: Estimator) -> MarsEstimator | None:
    formula = model.formula_ if isinstance(model, AutoRegressor) else model
    return formula if isinstance(formula, MarsEstimator) else None


def was_grouped(model: Estimator) -> bool:
    """Whether it was fitted with `groups` that no input marks."""
    if model._pending:
        return bool(model._pending.groups)
    errors = model.state.assessment.errors if model.state.assessment else ()
    return bool(errors) and errors[0].kind == "group"


@dataclass(frozen=True)
class Observed:
    """Targets to set beside a model, and what `fit` would be told of their rows."""

    y: Any
    sample_weight: Any = None
    groups: Any = None


class Probe:
    """Partial dependence: the mean prediction with some inputs set and the rest as seen."""

    def __init__(self, model: Estimator, X: object, observed: Observed | None = None) -> None:
        self.model, self.surface, self.observed = model, model.view_surface(), observed
        self.schema = self.surface.schema
        x = self.schema.encode(X)
        count, most = x.shape[1], _SAMPLE_ROWS
        if not count:
            raise ValueError("X has no rows.")
        self.table: Sample | None = None
        """All the rows, if their targets are known."""
        if observed:
            self.table = make_sample(x, encoded_target(model, observed.y), observed.sample_weight)
            most = int(most * min(rarity(self.table), _MOST_RARITY))
        self._rows = np.random.default_rng(0).choice(count, min(count, most), replace=False)
        self.x = x[:, self._rows[:_SAMPLE_ROWS]]
        """Some of the rows, in random order."""
        self._unseen_share = 1 - self.x.shape[1] / count
        self._knots: dict[tuple[int, float], list[Knot]] = {}

    def label(self, output: int) -> str:
        return self.schema.target_reading.with_unit(self.surface.labels[output])

    def is_skewed(self, output: int) -> bool:
        """Whether the target is known, and is best shown on a logarithmic axis."""
        if not self.table or is_classifier(self.model):
            return False
        return is_skewed(self.table.y[output, self.table.weight > 0])

    def find(self, name: str | int) -> int:
        if name not in (*self.schema.names, *range(len(self.schema.names))):
            raise ValueError(f"The model has no input {name!r}.")
        return self.schema.names.index(name) if isinstance(name, str) else name

    def sweep(
        self, name: str | int, points: int, cycle: Cycle | None = None, *, between: bool = False
    ) -> Sweep:
        return sweep_over(self.schema, self.x, self.find(name), points, cycle, between=between)

    def average(self, settings: list[tuple[Sweep, Array]]) -> Array:
        """The mean prediction (outputs, points), with each sweep at its place for each point."""
        points, is_quick = len(settings[0][1]), self.surface.is_quick
        rows = max((_QUICK_CELLS if is_quick else _SLOW_CELLS) // points, 1)
        swept = [self.schema.columns[sweep.input] for sweep, _ in settings]
        if len(swept) == len(self.x) and all(column.kind != "date" for column in swept):
            rows = 1  # nothing is left to differ in
        means = _mean_over(self.surface.predict, self.x[:, :rows], settings)
        if is_quick or not 1 < rows < self.x.shape[1] or not self._formula:
            return means
        # So few rows are not typical, and the blend's formula shows by how much.
        predict, many = self._formula._predict_encoded, _QUICK_CELLS // points
        of_few, of_many = (_mean_over(predict, self.x[:, :n], settings) for n in (rows, many))
        if self._formula._mars.model.response.link_name == "log" and of_few.min() > 0:
            return means * (of_many / of_few)
        return means + (of_many - of_few)

    @cached_property
    def _formula(self) -> MarsEstimator | None:
        return formula_of(self.model)

    @cached_property
    def _evidence(self) -> Evidence | None:
        """None where no band would be honest."""
        observed, table, loss = self.observed, self.table, self.model.state.loss.family
        if not (observed and table and loss.predicts_means and self._formula):
            return None
        if observed.groups is None and was_grouped(self.model):
            return None
        sample = as_rates(table, self.schema).take(self._rows)
        if observed.groups is not None:
            sample = replace(sample, units=number_groups(observed.groups, len(table))[self._rows])
        elif is_classifier(self.model):
            counts = checked_weights(observed.sample_weight, len(table))[self._rows]
            sample = counted_rows(sample, counts)[0]
        sample = merge_copies(sample.weighted())[0]
        order = np.random.default_rng(0).permutation(len(sample))[
            : int(_MOST_RARITY * _SAMPLE_ROWS)
        ]
        return Evidence.of(self._formula._mars, self.schema, sample.take(order), loss)

    @property
    def marks(self) -> list[int]:
        """The inputs that say which rows err alike, as far as the targets are known."""
        return self._evidence.marks if self._evidence else []

    def band(self, sweep: Sweep, output: int, coverage: float) -> Array | None:
        if not self._evidence:
            return None
        with blas.on_one_thread():
            return self._evidence.band(sweep, output, self.x, self._unseen_share, coverage)

    def knots(self, output: int, coverage: float) -> list[Knot]:
        """Those of the model's formula, with intervals."""
        if self._evidence and (output, coverage) not in self._knots:
            with blas.on_one_thread():
                self._knots[output, coverage] = self._evidence.knots(output, coverage)
        return self._knots.get((output, coverage), [])


def _mean_over(predict: Any, background: Array, settings: list[tuple[Sweep, Array]]) -> Array:
    """A few points at a time, so that a wide table does not fill the memory."""
    points, step = len(settings[0][1]), max(_QUICK_CELLS // background.size, 1)
    means = []
    for first in range(0, points, step):
        x = tiled(background, [(sweep, places[first : first + step]) for sweep, places in settings])
        predictions = predict(x)
        means.append(predictions.reshape(len(predictions), -1, background.shape[1]).mean(axis=2))
    return np.hstack(means)
