"""MARS for classification."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from pliant._data.lazy import is_lazy, map_lazily
from pliant._data.sample import Target, describe_target, make_sample, require_no_gaps
from pliant._data.schema import describe, label_of
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.mars_base import ExtendedFit, MarsEstimator
from pliant._mars.fitting import fit_classes
from pliant._mars.prune import CRITERIA
from pliant._runtime import threads
from pliant._runtime.limits import MAX_CLASSES
from pliant._runtime.records import Array, require


@dataclass(frozen=True)
class ClassifierFit(ExtendedFit):
    classes: tuple[bool | int | float | str, ...]

    def check(self, level_counts: Array, outputs: int) -> None:
        require(outputs == 1 and self.model.link == "logit", "classes")
        require(len(set(self.classes)) == len(self.classes) > 1, "classes")
        self.mars.check(level_counts, len(self.classes) - 1)


def _read_labels(y: Any) -> tuple[Target, Array]:
    target, cells = describe_target(y)
    if len(cells) > 1:
        raise ValueError(f"y must be one column of classes, not {len(cells)}.")
    if not target.flat:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    require_no_gaps(target, cells)
    labels = cells[0]
    if labels.dtype == object:
        kinds = {isinstance(label, str) for label in labels}
        labels = np.array(labels.tolist()) if len(kinds) == 1 else labels
    if labels.dtype.kind not in "biufU":
        raise ValueError(f"Unknown label type in {target.names[0]!r}: use numbers or text.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"The target {target.names[0]!r} holds infinity.")
    if labels.dtype.kind == "f" and (labels % 1).any() and len(np.unique(labels)) > 2:
        raise ValueError(f"Unknown label type: {target.names[0]!r} is continuous, not classes.")
    return Target(target.names, flat=True), labels


class MARSClassifier(ClassifierMixin, MarsEstimator[ClassifierFit]):
    """MARS terms under a logistic model, for two or more classes.

    Terms are chosen by least squares on the class indicators. Their coefficients come from
    logistic regression with a slight ridge, so they stay finite when classes separate.
    The settings are those of `MARSRegressor`, without `loss`.

    Attributes
    ----------
    classes_, coef_, feature_importances_, pruning_path_, n_features_in_, feature_names_in_
    """

    fit_type = ClassifierFit

    def __init__(
        self,
        *,
        max_degree: int = 2,
        max_terms: int | str = "auto",
        max_kept: int | None = None,
        tol: float = 1e-4,
        criterion: str = "gcv",
        penalty: float | str = "auto",
        min_span: int | str = "auto",
        end_span: int | str = "auto",
        min_span_alpha: float = 0.05,
        linear_inputs: Sequence[str | int] = (),
        additive_inputs: Sequence[str | int] = (),
        new_input_penalty: float = 0.0,
        smooth: bool = False,
        extrapolation: str = "bounded",
        n_jobs: int | None = -1,
    ) -> None:
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.max_kept = max_kept
        self.tol = tol
        self.criterion = criterion
        self.penalty = penalty
        self.min_span = min_span
        self.end_span = end_span
        self.min_span_alpha = min_span_alpha
        self.linear_inputs = linear_inputs
        self.additive_inputs = additive_inputs
        self.new_input_penalty = new_input_penalty
        self.smooth = smooth
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table and its class labels. Weights are relative."""
        criterion = settings.choice(self, "criterion", CRITERIA)
        smooth = settings.choice(self, "smooth", (False, True))
        self._refuse_lazy(X, y, sample_weight)
        target, labels = _read_labels(y)
        schema, x = describe(X)
        sample = make_sample(x, np.zeros((1, len(labels))), sample_weight)
        classes, codes = np.unique(labels[sample.weight > 0], return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            count = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise ValueError(
                f"The target {target.names[0]!r} has {count}; it needs 2 to {MAX_CLASSES}."
            )
        sample = sample.weighted()
        sample.y[0] = codes
        with threads.using(self.n_jobs):
            recipe = self._recipe(schema, len(sample), criterion, smooth)
            fit = fit_classes(sample, schema.level_counts, recipe)
        return self._adopt(State(schema, target, ClassifierFit(fit, tuple(classes.tolist()))))

    @property
    def classes_(self) -> Array:
        return np.array(self.state.fit.classes)

    def predict_proba(self, X: Any) -> Any:
        """Probabilities with shape (rows, classes), in the order of `classes_`."""
        return map_lazily(self, "predict_proba", X) if is_lazy(X) else self._predict(X)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        if is_lazy(X):
            return map_lazily(self, "predict", X)
        return self.classes_[self._predict(X).argmax(axis=1)]

    @property
    def _output_names(self) -> tuple[str, ...]:
        return tuple(str(label_of(label)) for label in self.state.fit.classes)

    def _shaped(self, values: Array) -> Array:
        return np.ascontiguousarray(values.swapaxes(0, 1))

    def _fit_facts(self) -> dict[str, Any]:
        return {"GRSq (class indicators)": float(self._mars.grsq)}
