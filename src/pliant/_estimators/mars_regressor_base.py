"""What the two MARS regressors share: from a table and its settings to what a fit needs."""

from typing import Any, Self

from pliant._data.exposure import Table, rates_of
from pliant._data.lazy import is_lazy
from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample, Target, make_sample, numeric_target
from pliant._data.schema import Schema
from pliant._estimators.base import Regressor, State
from pliant._estimators.loss_settings import loss_of, with_exposure
from pliant._estimators.mars_base import MarsEstimator
from pliant._estimators.mars_settings import recipe_of
from pliant._estimators.reading_settings import formula_learner
from pliant._families.losses import Loss
from pliant._formula.learner import FormulaLearner
from pliant._runtime.models import Fit
from pliant._runtime.records import Array


class MarsRegressorBase(MarsEstimator[Fit], Regressor[Fit]):
    def _read_anywhere(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Schema, Target, Sample | Rows]:
        """The rows in memory, or on a cluster."""
        if is_lazy(X):
            from pliant._data.cluster_reading import read_lazily

            return read_lazily(X, y, sample_weight)
        return self._read(X, y, sample_weight)

    def _prepared(
        self, schema: Schema, target: Target, table: Table, criterion: str, *, smooth: bool = False
    ) -> tuple[Schema, Table, Loss, FormulaLearner]:
        """The rows as rates, if there is an exposure; and the settings as they apply to them."""
        table, schema = rates_of(table, with_exposure(self, schema))
        rows = as_rows(table)
        loss = loss_of(self, target, rows)
        recipe = recipe_of(self, schema, loss.family, criterion, smooth=smooth)
        return schema, table, loss, formula_learner(self, recipe, schema, target, rows)

    def _for_refit(
        self, schema: Schema, x: Array, y: Any, sample_weight: Any
    ) -> tuple[State[Fit], Sample, FormulaLearner]:
        target, values = numeric_target(y)
        if len(values) != len(self.state.target.names):
            raise ValueError("y must have the shape of the model's output.")
        sample = make_sample(x, values, sample_weight)
        schema, sample, loss, plain = self._prepared(schema, target, sample, "gcv")
        return State(schema, target, self.state.fit, loss=loss), sample, plain

    def fit_encoded(
        self, schema: Schema, target: Target, table: Sample | Rows, groups: Any = None
    ) -> Self:
        """`fit`, for rows that have been read already. Not part of the public interface."""
        raise NotImplementedError
