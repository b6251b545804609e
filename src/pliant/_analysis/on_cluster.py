"""A fit and its held-out error, for rows that stay on Dask's workers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from pliant._analysis.scores import Case, Score
from pliant._data.cluster_reading import read_lazily
from pliant._data.rows import Rows, mean_target
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators.mars_base import MarsRegressorBase
from pliant._holdout.anywhere import last_stretch, ruled_folds
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.ways import FOLDS
from pliant._intervals.assessment import Assessment
from pliant._intervals.held_out import Error, Kind
from pliant._runtime import progress
from pliant._runtime.models import Model
from pliant._runtime.records import Array


@dataclass(frozen=True)
class _RowsLearner(Learner[Rows, MarsRegressorBase]):
    estimator: MarsRegressorBase
    schema: Schema
    target: Target

    def fit(self, training: Rows) -> MarsRegressorBase:
        return clone(self.estimator).fit_encoded(self.schema, self.target, training)


def _error_sums(sample: Sample, model: Model, mean: Array) -> Array:
    errors, departures = sample.y - model.predict(sample.x), sample.y - mean
    return np.array([(errors**2).sum(), np.abs(errors).sum(), (departures**2).sum()])


def _measures(fitted: MarsRegressorBase, test: Rows) -> dict[str, float]:
    sums = test.total(_error_sums, fitted.state.fit.model, mean_target(test))
    mse, mae, variance = (sums / test.count).tolist()
    r2 = 1 - mse / variance if variance else np.nan
    return {"r2": r2, "mse": mse, "rmse": mse**0.5, "mae": mae}


def fit_and_score(estimator: MarsRegressorBase, X: Any, y: Any) -> tuple[MarsRegressorBase, Score]:
    """The model of all the rows, and the errors of models without some of them."""
    schema, target, rows = read_lazily(X, y, None)
    learner = _RowsLearner(estimator, schema, target)
    with progress.stage("Fitting to all rows"):
        model = learner.fit(rows)
    cases: list[Case] = []
    errors: list[Error] = []
    for way in None, *model._mars.ways:
        is_time = bool(way and way.kind == "time")
        split = last_stretch(rows, way) if way and is_time else ruled_folds(rows, FOLDS, 0, way)[0]
        if not (tested := split.test().count):
            if way:
                continue
            raise ValueError("The table has too few distinct rows to measure an error.")
        (figures,) = cross_fit(learner, [split], "Measuring the error").test(_measures)
        kind: Kind = way.kind if way else "row"
        column = schema.names[way.input] if way else ""
        method = f"the last {tested:,} rows" if is_time else f"{tested:,} held-out rows"
        if not way or way.matters(figures["rmse"], errors[0].rmse):
            cases.append(Case(kind, column, method, figures))
            errors.append(
                Error(kind, column, figures["rmse"], figures["mae"], figures["r2"], tested)
            )
    return model._amended(assessment=Assessment(errors=tuple(errors))), Score("", cases, cases)
