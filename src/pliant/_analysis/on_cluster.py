"""A fit and its held-out error, for rows that stay on Dask's workers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from pliant._analysis.measures import figures_of
from pliant._analysis.scores import Case, Score
from pliant._data.cluster_reading import read_lazily
from pliant._data.exposure import rates_of
from pliant._data.rows import Rows, mean_target
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators.mars_regressor_base import MarsRegressorBase
from pliant._families.family import Family
from pliant._holdout.anywhere import last_stretch, ruled_folds
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.ways import FOLDS
from pliant._intervals.assessment import Assessment
from pliant._intervals.held_out import Error, Kind
from pliant._runtime import progress
from pliant._runtime.models import Constant, Model
from pliant._runtime.records import Array


@dataclass(frozen=True)
class _RowsLearner(Learner[Rows, MarsRegressorBase]):
    estimator: MarsRegressorBase
    schema: Schema
    target: Target

    def fit(self, training: Rows) -> MarsRegressorBase:
        return clone(self.estimator).fit_encoded(self.schema, self.target, training)


def _error_sums(rates: Sample, model: Model, schema: Schema, family: Family) -> Array:
    amounts, predictions = schema.amounts(rates.x), model.predict(rates.x)
    y, errors = rates.y[0] * amounts, (rates.y - predictions)[0] * amounts
    of_totals = np.array([np.ones(len(y)), y, errors**2, np.abs(errors)]) @ (rates.weight / amounts)
    loss = family.loss(rates.y, predictions)[0] @ rates.weight if family.measure else 0.0
    return np.array([*of_totals, rates.weight.sum(), loss])


def _squares(rates: Sample, mean: float, schema: Schema) -> Array:
    amounts = schema.amounts(rates.x)
    return (rates.y[0] * amounts - mean) ** 2 @ (rates.weight / amounts)


def _constant(rates: Rows, family: Family) -> Constant:
    if family.predicts_means or not family.measure:
        return Constant(mean_target(rates)[:, None])
    ordered = rates.target_profiles()[0].ordered
    return Constant(family.best_constant(ordered[None], np.ones(len(ordered))))


def _errors(fitted: MarsRegressorBase, test: Rows) -> list[Error]:
    """The model's, and that of the best constant for these rows."""
    schema, family = fitted.state.schema, fitted.state.loss.family
    rates = rates_of(test, schema)[0]
    models = fitted.state.fit.model, _constant(rates, family)
    sums = [rates.total(_error_sums, model, schema, family).tolist() for model in models]
    rows, total, *_, of_constant = sums[1]
    variation, errors = float(rates.total(_squares, total / rows, schema)), []
    for _, _, squares, sizes, weight, loss in sums:
        r2 = 1 - squares / variation if variation else np.nan
        error = Error("row", "", (squares / rows) ** 0.5, sizes / rows, r2, rates.count)
        if family.measure:
            explained = 1 - loss / of_constant if of_constant > 0 else 0.0
            error = replace(error, loss=max(loss / weight, 0.0), explained=explained)
        errors.append(error)
    return errors


def fit_and_score(
    estimator: MarsRegressorBase, X: Any, y: Any, weights: Any
) -> tuple[MarsRegressorBase, Score, Score]:
    """The model of all the rows, the errors of models without some of them, and a constant's."""
    schema, target, rows = read_lazily(X, y, weights)
    learner = _RowsLearner(estimator, schema, target)
    with progress.stage("Fitting to all rows"):
        model = learner.fit(rows)
    cases: list[Case] = []
    of_constant: list[Case] = []
    errors: list[Error] = []
    for way in None, *model._mars.ways:
        is_time = bool(way and way.kind == "time")
        split = last_stretch(rows, way) if way and is_time else ruled_folds(rows, FOLDS, 0, way)[0]
        if not (tested := split.test().count):
            if way:
                continue
            raise ValueError("The table has too few distinct rows to measure an error.")
        ((own, baseline),) = cross_fit(learner, [split], "Measuring the error").test(_errors)
        kind: Kind = way.kind if way else "row"
        column = schema.names[way.input] if way else ""
        method = f"the last {tested:,} rows" if is_time else f"{tested:,} held-out rows"
        if not way or way.matters(own.size, errors[0].size):
            errors.append(replace(own, kind=kind, column=column))
            for found, error in (cases, own), (of_constant, baseline):
                found.append(Case(kind, column, method, figures_of(error, model.state.loss.family)))
    model._amended(assessment=Assessment(errors=tuple(errors)))
    return model, Score("", cases, cases), Score("constant", of_constant, of_constant)
