"""What pliant's models must beat to be worth their trouble: a constant, lines, and boosting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pliant._blend.formula import default_recipe
from pliant._data.cycles import cycle_features
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._data.schema import Schema
from pliant._families.classes import Classes
from pliant._families.family import Family
from pliant._families.losses import Loss
from pliant._local.embedding import common_levels, fixed_embedding
from pliant._mars.finishing import MarsLearner
from pliant._mars.monotone import Signs
from pliant._mars.plan import Plan
from pliant._runtime.models import Constant
from pliant._runtime.records import Array

_RIDGES = np.logspace(-3, 4, 8)  # from all but none to the weight of ten thousand rows
_MAX_LEVELS = 254  # of one input, that boosting takes beside gaps
_NEAREST_LOSS = {"huber": "absolute_error", "tweedie": "poisson"}  # to those that it lacks
_MAX_ITERATIONS = 2_000  # the default of 100 is too few where classes nearly separate


@dataclass(frozen=True)
class Baseline:
    """One of scikit-learn's models, and what turns encoded inputs into its matrix."""

    design: Callable[[Array], Array]
    peer: Any
    classes: int

    @classmethod
    def fitted(
        cls, design: Callable[[Array], Array], peer: Any, sample: Sample, classes: int
    ) -> "Baseline":
        with _without_openmp():
            peer.fit(design(sample.x), sample.y[0], sample.weight / sample.weight.mean())
        return cls(design, peer, classes)

    def predict(self, x: Array) -> Array:
        with _without_openmp():
            if not self.classes:
                return self.peer.predict(self.design(x))[None]
            # A rare class may be absent from the training rows; it then has probability zero.
            probabilities, seen = np.zeros((self.classes, x.shape[1])), self.peer.classes_
            probabilities[seen.astype(int)] = self.peer.predict_proba(self.design(x)).T
            return probabilities


def _without_openmp() -> Any:
    """The folds already run side by side."""
    return threadpool_limits(1, user_api="openmp")


def _classes_of(family: Family) -> int:
    return len(family.shares) if isinstance(family, Classes) else 0


def fit_constant(sample: Sample, family: Family) -> Constant:
    return Constant(family.best_constant(sample.y, sample.weight))


def _lines_under_loss(sample: Sample, schema: Schema, family: Family) -> Any:
    """A generalised linear model, shrunk as a formula is."""
    inputs, recipe = len(schema.columns), default_recipe(1, family)
    features = Features(inputs).hiding(schema.exposure_inputs)
    growth = replace(recipe.growth, linear=tuple(range(inputs)))
    recipe = replace(recipe, growth=growth, plan=Plan(features))
    return MarsLearner(recipe, schema.level_counts).fit(sample).model


def fit_linear(sample: Sample, schema: Schema, family: Family) -> Any:
    """Ridge or logistic regression on standardised inputs, with indicators for levels and gaps."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    y, classes = sample.y[0], _classes_of(family)
    if not np.ptp(y):
        return fit_constant(sample, family)
    if schema.exposure or (family.reweighted and not classes):
        return _lines_under_loss(sample, schema, family)
    embedding = fixed_embedding(sample.x, schema.level_counts, "standard")
    places = embedding.place(sample.x)
    linear = LogisticRegression(max_iter=_MAX_ITERATIONS) if classes else RidgeCV(alphas=_RIDGES)
    centre, unit = places.mean(axis=0), places.std(axis=0).max() or 1.0
    return Baseline.fitted(lambda x: (embedding.place(x) - centre) / unit, linear, sample, classes)


def fit_boosting(sample: Sample, schema: Schema, family: Family, monotone: Signs) -> Any:
    """Histogram boosting with its defaults. It gets the same calendars, loss and constraints."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    features = cycle_features(schema, {}, without=tuple(dict(monotone)))
    features = features.hiding(schema.exposure_inputs)
    values = features.values(sample.x)
    varied = np.flatnonzero([len(np.unique(column)) > 1 for column in values])
    if not (np.ptp(sample.y) and len(varied)):
        return fit_constant(sample, family)
    is_text = features.level_counts(schema.level_counts)[varied] > 0
    common = {at: common_levels(values[varied[at]], _MAX_LEVELS) for at in np.flatnonzero(is_text)}

    def design(x: Array) -> Array:
        columns = features.values(x, varied)
        for at, codes in common.items():
            columns[at, ~np.isin(columns[at], codes)] = np.nan
        return columns.T

    options = {
        "categorical_features": is_text,
        "monotonic_cst": [dict(monotone).get(j, 0) for j in varied.tolist()] if monotone else None,
        "early_stopping": False,  # its own held-out rows would be random ones, and few of a class
        "random_state": 0,
    }
    if classes := _classes_of(family):
        return Baseline.fitted(design, HistGradientBoostingClassifier(**options), sample, classes)
    settings = Loss.of(family).settings
    loss, quantile = _NEAREST_LOSS.get(family.name, family.name), settings.get("quantile")
    peer = HistGradientBoostingRegressor(loss=loss, quantile=quantile, **options)
    return Baseline.fitted(design, peer, sample, 0)
