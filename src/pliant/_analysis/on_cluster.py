"""A fit and its held-out error, for rows that stay on Dask's workers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from pliant._analysis.evaluation import FOLDS
from pliant._data.cluster_reading import read_lazily
from pliant._data.rows import Rows, mean_target
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators.base import Model
from pliant._estimators.mars_base import MarsRegressorBase
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import HashedSplit
from pliant._runtime import progress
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


def fit_and_score(
    estimator: MarsRegressorBase, X: Any, y: Any
) -> tuple[MarsRegressorBase, str, dict[str, float]]:
    """The model of all the rows, and how and how well a model without some of them was scored."""
    schema, target, rows = read_lazily(X, y, None)
    learner, split = _RowsLearner(estimator, schema, target), HashedSplit(rows, 0, FOLDS)
    if not split.test().count:
        raise ValueError("The table has too few distinct rows to measure an error.")
    (error,) = cross_fit(learner, [split], "Measuring the error").test(_measures)
    with progress.stage("Fitting to all rows"):
        return learner.fit(rows), f"{split.test().count:,} held-out rows", error
