"""A fitted model's error on rows that it never saw, beside that of the baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from pliant._analysis.baseline import fit_constant, fit_linear
from pliant._analysis.measures import of_classes, of_numbers
from pliant._analysis.scores import Case, Score
from pliant._data.exposure import as_rates
from pliant._data.repeats import sort_rows
from pliant._data.rows import as_rows
from pliant._data.sample import Sample
from pliant._families.classes import Classes
from pliant._families.family import Family
from pliant._holdout.splits import ListedSplit
from pliant._holdout.ways import at_random
from pliant._intervals.held_out import HeldOut, hold_out
from pliant._runtime.records import Array
from pliant._tables.training import Training

# Some rows repeat a training row by chance. So few cannot flatter an RMSE by more than 1%.
_CHANCE_SHARE = 0.02


def are_new(model: Any, table: Sample) -> bool:
    """Whether the model still holds its training rows, and those of `table` are not among them."""
    if not model._pending:
        return False
    rates = as_rates(table, model.state.schema).weighted()
    both = Sample.joined([Sample(s.x, s.y, s.weight) for s in (rates, model._pending.sample)])
    order, is_first = sort_rows([*both.y, *both.x], len(both))
    identities = np.empty(len(both), dtype=np.int64)
    identities[order] = is_first.cumsum()
    given, held = np.split(identities, [len(rates)])
    # A formula keeps only some of many rows, so each one found stands for more.
    kept_share = min(len(held) / model._mars.rows, 1.0) if model._pending.is_thinned else 1.0
    return bool(np.isin(given, held).mean() <= _CHANCE_SHARE * kept_share)


class NewRows:
    """Stands in for an `Evaluation`. The model is scored as it is, and nothing is held out."""

    def __init__(self, model: Any, data: Training, table: Sample) -> None:
        """`table` is `data`, as the model encodes it."""
        self.data, self.schema, self.x = data, model.state.schema, table.x
        self.classify = is_classifier(model)
        self.classes: Array = model.classes_ if self.classify else np.empty(0)
        rates = as_rates(table, self.schema)
        self.rows = np.flatnonzero(rates.weight)
        if not len(self.rows):
            raise ValueError("No row has both a weight and an exposure above zero.")
        self._model, self._sample = model, rates.take(self.rows)
        self.training: Sample | None = model._pending.sample.weighted() if model._pending else None
        """What the baselines are fitted to. Without it, they are cross-validated."""
        self.family: Family = model.state.loss.family
        if self.classify:
            self.family = Classes.of(as_rows(self.training or self._sample), len(self.classes))

    def _score(self, name: str, held: HeldOut) -> Score:
        figures = of_classes(held) if self.classify else of_numbers(held, self.schema, self.family)
        case = Case("row", "", f"{len(self.rows):,} new rows", figures, held)
        return Score(name, [case], [case])

    def _of_all_rows(self, predictions: Array) -> HeldOut:
        return HeldOut.of(None, [ListedSplit(self._sample, np.arange(len(self.rows)))], predictions)

    def score(self, name: str) -> Score:
        x = self._sample.x
        return self._score(
            name, self._of_all_rows(self._model._predict_encoded(x) / self.schema.amounts(x))
        )

    def _score_baseline(self, name: str, fit: Callable[[Sample], Any]) -> Score:
        if self.training:
            return self._score(name, self._of_all_rows(fit(self.training).predict(self._sample.x)))
        if len(splits := at_random(self._sample)) < 2:
            raise ValueError("A baseline takes at least two different rows.")
        return self._score(name, hold_out(lambda rows, _: fit(rows), None, splits, name))

    def score_constant(self) -> Score:
        return self._score_baseline("constant", lambda rows: fit_constant(rows, self.family))

    def score_linear(self) -> Score:
        return self._score_baseline(
            "linear", lambda rows: fit_linear(rows, self.schema, self.family)
        )
