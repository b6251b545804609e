"""The straight-line model that every other must beat to be worth its trouble."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from pliant._data.schema import describe
from pliant._local.embedding import fixed_embedding
from pliant._runtime.records import Array

_RIDGES = np.logspace(-3, 4, 8)  # from all but none to the weight of ten thousand rows
_MAX_ITERATIONS = 2_000  # the default of 100 is too few where classes nearly separate


class LinearBaseline(BaseEstimator):
    """Ridge or logistic regression on standardised inputs, with indicators for levels and gaps."""

    def __init__(self, classify: bool = False) -> None:
        self.classify = classify

    def fit(self, X: Any, y: Any) -> Self:
        from sklearn.linear_model import LogisticRegression, RidgeCV

        self.schema_, x = describe(X)
        self.embedding_ = fixed_embedding(x, self.schema_.level_counts, "standard")
        places = self.embedding_.place(x)
        self.centre_, self.unit_ = places.mean(axis=0), places.std(axis=0).max() or 1.0
        if self.classify:
            self.linear_ = LogisticRegression(max_iter=_MAX_ITERATIONS)
        else:
            self.linear_ = RidgeCV(alphas=_RIDGES)
        self.linear_.fit((places - self.centre_) / self.unit_, np.asarray(y))
        return self

    @property
    def classes_(self) -> Array:
        return self.linear_.classes_

    def _design(self, X: Any) -> Array:
        return (self.embedding_.place(self.schema_.encode(X)) - self.centre_) / self.unit_

    def predict(self, X: Any) -> Array:
        return self.linear_.predict(self._design(X))

    def predict_proba(self, X: Any) -> Array:
        return self.linear_.predict_proba(self._design(X))
