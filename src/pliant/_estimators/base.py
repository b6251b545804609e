"""What every estimator shares: reading tables, the fitted state, predictions and intervals.

Of an estimator's settings, only `n_jobs` is read after `fit`. Everything else is in its state.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from pliant._data.lazy import is_lazy, map_lazily
from pliant._data.sample import Sample, Target, make_sample, numeric_target
from pliant._data.schema import Schema, describe
from pliant._explain.summary import Summary
from pliant._explain.views import SelectionView, Surface
from pliant._intervals.calibration import Calibration, calibrate
from pliant._runtime import blas, threads
from pliant._runtime.once import Once
from pliant._runtime.records import Array, require


class Model(Protocol):
    def predict(self, x: Array) -> Array: ...
    def gradient(self, x: Array) -> Array: ...


class FitRecord(Protocol):
    """An estimator's own frozen dataclass."""

    @property
    def model(self) -> Model: ...
    @property
    def importances(self) -> Array: ...
    def check(self, level_counts: Array, outputs: int) -> None: ...


Fit = TypeVar("Fit", bound=FitRecord)


@dataclass(frozen=True)
class State(Generic[Fit]):
    """All that `fit` learns, and so all that a model file holds beside the settings."""

    schema: Schema
    target: Target
    fit: Fit
    calibration: Calibration | None = None

    def check(self) -> None:
        self.schema.check()
        outputs = len(self.target.names)
        require(outputs == 1 if self.target.flat else outputs > 0, "target")
        self.fit.check(self.schema.level_counts, outputs)
        if self.calibration:
            self.calibration.check(self.schema.level_counts, outputs)


class Estimator(BaseEstimator, Generic[Fit]):
    n_jobs: int | None
    fit_type: ClassVar[type]

    @property
    def state(self) -> State[Fit]:
        """The fitted model as plain data. Its layout is not part of the public interface."""
        try:
            return self._state
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet; call fit first.") from None

    def finished_state(self) -> State[Fit]:
        """The state, with any work that `fit` put off. Not part of the public interface."""
        state = self.state

        def finish() -> State[Fit]:
            with threads.using(self.n_jobs), blas.on_one_thread():
                return self._finish(state)

        return self._finished.get(finish)

    def _finish(self, state: State[Fit]) -> State[Fit]:
        return state

    def _adopt(self, state: State[Fit]) -> Self:
        self._state: State[Fit] = state
        self._finished: Once[State[Fit]] = Once()
        self.n_features_in_ = len(state.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if state.schema.named:
            self.feature_names_in_ = np.array(state.schema.names, dtype=object)
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each input's share of the model: not negative, summing to one unless none is used."""
        return self.state.fit.importances.copy()

    def summary(self) -> Summary:
        raise NotImplementedError

    def view_selection(self) -> SelectionView:
        """For `pliant.plots`. Not part of the public interface."""
        raise NotImplementedError

    def view_surface(self) -> Surface:
        """For `pliant.plots`. Not part of the public interface."""
        state = self.state
        return Surface(
            state.schema, state.target.names, self._predict_encoded, self.feature_importances_
        )

    def predict_gradient(self, X: Any) -> Array:
        """Slopes of the prediction in the inputs' own units, per day for dates.

        The shape is (rows, inputs), or (rows, outputs, inputs) for several outputs or classes.
        Text inputs, gaps and values past the bounds have a slope of zero.
        """
        with threads.using(self.n_jobs):
            slopes = self.state.fit.model.gradient(self._encode(X)).swapaxes(1, 2)
        slopes[..., self.state.schema.level_counts > 0] = 0.0
        return self._shaped(slopes)

    def _title(self) -> str:
        return f"{type(self).__name__} for {', '.join(self.state.target.names)}"

    def _units(self) -> list[str]:
        return self.state.schema.units_in_words(self.state.target.names[0])

    def _encode(self, X: Any) -> Array:
        self._refuse_lazy(X)
        return self.state.schema.encode(X, type(self).__name__)

    def _refuse_lazy(self, *collections: Any) -> None:
        if any(map(is_lazy, collections)):
            raise ValueError(
                f"{type(self).__name__} cannot do this on a Dask collection. Only predictions, "
                "and fits of the MARS estimators, run where the rows lie."
            )

    def _shaped(self, values: Array) -> Array:
        return self.state.target.shaped(values)

    def _predict_encoded(self, x: Array) -> Array:
        with threads.using(self.n_jobs):
            return self.state.fit.model.predict(x)

    def _predict(self, X: Any) -> Array:
        return self._shaped(self._predict_encoded(self._encode(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator[Fit]):
    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Target, Sample]:
        self._refuse_lazy(X, y, sample_weight)
        target, values = numeric_target(y)
        schema, x = describe(X)
        return schema, target, make_sample(x, values, sample_weight)

    def predict(self, X: Any) -> Any:
        """Predict for the rows of `X`. A Dask collection gives a lazy result."""
        return map_lazily(self, "predict", X) if is_lazy(X) else self._predict(X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Conformal intervals that hold about a share `coverage` of new targets.

        The shape is (rows, 2), or (rows, outputs, 2) for several outputs.
        """
        if not (isinstance(coverage, float | np.floating) and 0 < coverage < 1):
            raise ValueError(f"coverage must be a number between 0 and 1, not {coverage!r}.")
        x = self._encode(X)
        calibration = self.state.calibration or self.finished_state().calibration
        if calibration is None:
            raise ValueError(
                f"This {type(self).__name__} has no out-of-sample errors to calibrate intervals "
                "on. Call calibrate(X, y) with rows that it was not fitted to."
            )
        centre = self._predict_encoded(x)
        with threads.using(self.n_jobs):
            return self._shaped(calibration.intervals(x, centre, coverage))

    def calibrate(self, X: Any, y: Any, *, predictions: Any = None) -> Self:
        """Base `predict_interval` on rows that the model was not fitted to.

        To use the training rows instead, give their cross-validated `predictions`.
        """
        sample = make_sample(self._encode(X), numeric_target(y)[1], None)
        if predictions is None:
            values = self._predict_encoded(sample.x)
        else:
            values = numeric_target(predictions)[1]
        if not values.shape == sample.y.shape == (len(self.state.target.names), len(sample)):
            raise ValueError("y and predictions must have the shape of the model's output.")
        with threads.using(self.n_jobs):
            calibration = calibrate(sample, values, self.state.schema.level_counts)
        return self._adopt(replace(self.state, calibration=calibration))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
