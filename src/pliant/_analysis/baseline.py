"""The straight-line model that every other must beat to be worth its trouble."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pliant._data.sample import Sample
from pliant._local.embedding import Embedding, fixed_embedding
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


def fit_baseline(sample: Sample, level_counts: Array, classes: int) -> Baseline | Constant:
    """With no `classes`, for a numeric target."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    y = sample.y[0]
    if not np.ptp(y):
        return Constant(np.eye(classes)[:, [int(y[0])]] if classes else sample.y[:, :1])
    embedding = fixed_embedding(sample.x, level_counts, "standard")
    places = embedding.place(sample.x)
    linear = LogisticRegression(max_iter=_MAX_ITERATIONS) if classes else RidgeCV(alphas=_RIDGES)
    baseline = Baseline(
        embedding, places.mean(axis=0), places.std(axis=0).max() or 1.0, linear, classes
    )
    linear.fit(baseline.design(sample.x), y, sample.weight / sample.weight.mean())
    return baseline
