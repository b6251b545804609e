"""The constant and the straight-line model, which others must beat to be worth their trouble."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pliant._blend.formula import default_recipe
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._data.schema import Schema
from pliant._families.classes import Classes
from pliant._families.family import Family
from pliant._local.embedding import Embedding, fixed_embedding
from pliant._mars.finishing import MarsLearner
from pliant._mars.plan import Plan
from pliant._runtime.models import Constant
from pliant._runtime.records import Array

_RIDGES = np.logspace(-3, 4, 8)  # from all but none to the weight of ten thousand rows
_MAX_ITERATIONS = 2_000  # the default of 100 is too few where classes nearly separate


@dataclass(frozen=True)
class Baseline:
    """Ridge or logistic regression on standardised inputs, with indicators for levels and gaps."""

    embedding: Embedding
    centre: Array
    unit: float
    linear: Any
    classes: int

    def design(self, x: Array) -> Array:
        return (self.embedding.place(x) - self.centre) / self.unit

    def predict(self, x: Array) -> Array:
        if not self.classes:
            return self.linear.predict(self.design(x))[None]
        # A rare class may be absent from the training rows; it then has probability zero.
        probabilities = np.zeros((self.classes, x.shape[1]))
        probabilities[self.linear.classes_.astype(int)] = self.linear.predict_proba(
            self.design(x)
        ).T
        return probabilities


def fit_constant(sample: Sample, family: Family) -> Constant:
    return Constant(family.best_constant(sample.y, sample.weight))


def _lines_under_loss(sample: Sample, schema: Schema, family: Family) -> Any:
    """A generalised linear model, shrunk as a formula is."""
    inputs, recipe = len(schema.columns), default_recipe(1, family)
    features = Features(inputs).hiding([schema.exposure.input] if schema.exposure else [])
    growth = replace(recipe.growth, linear=tuple(range(inputs)))
    recipe = replace(recipe, growth=growth, plan=Plan(features))
    return MarsLearner(recipe, schema.level_counts).fit(sample).model


def fit_linear(sample: Sample, schema: Schema, family: Family) -> Any:
    from sklearn.linear_model import LogisticRegression, RidgeCV

    y, classes = sample.y[0], len(family.shares) if isinstance(family, Classes) else 0
    if not np.ptp(y):
        return fit_constant(sample, family)
    if schema.exposure or (family.reweighted and not classes):
        return _lines_under_loss(sample, schema, family)
    embedding = fixed_embedding(sample.x, schema.level_counts, "standard")
    places = embedding.place(sample.x)
    linear = LogisticRegression(max_iter=_MAX_ITERATIONS) if classes else RidgeCV(alphas=_RIDGES)
    baseline = Baseline(
        embedding, places.mean(axis=0), places.std(axis=0).max() or 1.0, linear, classes
    )
    linear.fit(baseline.design(sample.x), y, sample.weight / sample.weight.mean())
    return baseline
