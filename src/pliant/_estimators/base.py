"""What every estimator shares: reading tables, the fitted state, predictions and intervals.

Of an estimator's settings, only `n_jobs` is read after `fit`. Everything else is in its state.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from pliant._data.census import Census, take_census
from pliant._data.exposure import as_rates, exposed
from pliant._data.lazy import is_lazy, map_lazily
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample, Target, make_sample, numeric_target
from pliant._data.schema import Schema, describe
from pliant._dependence.fallback import Fallback, Level, WithFallbacks, levelled
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.errors import error_facts, leak_in_words
from pliant._explain.features import exposure_in_words
from pliant._explain.summary import Summary
from pliant._explain.views import SelectionView, Surface
from pliant._families.losses import Loss
from pliant._holdout.splits import ListedSplit
from pliant._intervals.assessment import Assessment, Assessor, Subject
from pliant._intervals.calibration import Calibration
from pliant._intervals.held_out import HeldOut
from pliant._methods.method import Fitted, Pending
from pliant._runtime import threads
from pliant._runtime.models import Fit, Model
from pliant._runtime.once import Once
from pliant._runtime.records import Array, require

_MAX_FALLBACKS = 2  # in a file: one for time, and one for a group


@dataclass(frozen=True)
class Reported:
    """The headline error that a user was given, to set later errors beside."""

    rows: str  # that it is for, in words
    figures: tuple[tuple[str, float], ...]  # by their keys in JSON

    @classmethod
    def of(cls, rows: str, figures: dict[str, float]) -> "Reported":
        return cls(rows, tuple((k, float(v)) for k, v in figures.items() if np.isfinite(v)))


@dataclass(frozen=True)
class State(Generic[Fit]):
    """All that `fit` learns, and so all that a model file holds beside the settings."""

    schema: Schema
    target: Target
    fit: Fit
    calibration: Calibration | None = None  # from the user's own rows; it outranks the next's
    assessment: Assessment | None = None
    level: Level | None = None  # that `fit` was fitted without
    fallbacks: tuple[Fallback[Fit], ...] = ()
    loss: Loss = field(default_factory=Loss)  # that its errors are reported by
    census: tuple[Census, ...] = ()  # of the inputs that it uses
    reported: Reported | None = None  # by the command line

    @classmethod
    def of(cls, schema: Schema, target: Target, fitted: Fitted[Fit]) -> "State[Fit]":
        return cls(schema, target, fitted.fit, level=fitted.level, fallbacks=fitted.fallbacks)

    @property
    def model(self) -> Model:
        main = levelled(self.fit.model, self.level)
        return exposed(WithFallbacks(main, self.fallbacks) if self.fallbacks else main, self.schema)

    @property
    def importances(self) -> Array:
        """Along a series, the main model would credit the time with what it copies from nearby."""
        first = self.fallbacks[0] if self.fallbacks else None
        return first.importances if first and first.way.kind == "time" else self.fit.importances

    @property
    def used(self) -> list[int]:
        """The inputs that move its predictions."""
        used = np.flatnonzero(self.importances + self.fit.importances).tolist()
        return sorted({*used, self.schema.exposure.input}) if self.schema.exposure else used

    @property
    def subject(self) -> Subject:
        is_of_logs = getattr(self.fit.model, "is_of_logarithms", False)
        least = getattr(self.fit.model, "least_error", 0.0)
        return Subject(self.model, self.importances, self.schema, self.loss, is_of_logs, least)

    def check(self) -> None:
        self.schema.check()
        self.loss.check()
        level_counts, outputs = self.schema.level_counts, len(self.target.names)
        require(outputs == 1 if self.target.flat else outputs > 0, "target")
        require(len(self.fallbacks) <= _MAX_FALLBACKS, "fallbacks")
        for record in self.fit, self.calibration, self.assessment, self.level, *self.fallbacks:
            if record:
                record.check(level_counts, outputs)
        for census in self.census:
            census.check(level_counts)
        for error in self.assessment.errors if self.assessment else ():
            require(error.kind != "time" or error.column in self.schema.names, "errors")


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
        state = replace(self.state, assessment=self._assessment)

        def finish() -> State[Fit]:
            with threads.fitting(self.n_jobs):
                return self._finish(replace(state, census=state.census or self._census()))

        return self._finished.get(finish)

    def _census(self) -> tuple[Census, ...]:
        state, pending = self.state, self._pending
        return take_census(pending.sample, state.used, state.schema.level_counts) if pending else ()

    @property
    def _assessment(self) -> Assessment:
        state, pending = self.state, self._pending
        if state.assessment or not pending:
            return state.assessment or Assessment()

        def assess() -> Assessment:
            with threads.fitting(self.n_jobs):
                return self._assess(pending)

        return self._assessed.get(assess)

    def _assess(self, pending: Pending) -> Assessment:
        return pending.assess(self.state.subject)

    def _finish(self, state: State[Fit]) -> State[Fit]:
        return state

    def _adopt(self, state: State[Fit], pending: Pending | None = None) -> Self:
        self._state: State[Fit] = state
        self._pending = pending
        self._assessed: Once[Assessment] = Once()
        self._finished: Once[State[Fit]] = Once()
        self.n_features_in_ = len(state.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if state.schema.named:
            self.feature_names_in_ = np.array(state.schema.names, dtype=object)
        return self

    def _amended(self, **changes: Any) -> Self:
        """With some fields of its state replaced."""
        return self._adopt(replace(self.state, **changes), self._pending)

    def _for_workers(self) -> Self:
        """A copy that only predicts. Dask runs the parts side by side."""
        return type(self)(**self.get_params(deep=False) | {"n_jobs": 1})._adopt(self.state)

    @property
    def feature_importances_(self) -> Array:
        return self.state.importances.copy()

    def summary(self) -> Summary:
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows its summary."""
        if not hasattr(self, "_state"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Any:
        if not hasattr(self, "_state"):
            return super()._repr_html_
        return lambda: self.summary()._repr_html_()

    def view_selection(self) -> SelectionView:
        """For `pliant.plots`. Not part of the public interface."""
        raise NotImplementedError

    def view_surface(self) -> Surface:
        """For `pliant.plots`. Not part of the public interface."""
        state = self.state
        return Surface(
            state.schema, state.target.names, self._predict_encoded, self.feature_importances_
        )

    @with_shared_docs
    def predict_gradient(self, X: Any) -> Array:
        """Find how fast the prediction changes with each input.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (rows, inputs) or (rows, outputs, inputs)
            The slopes in the inputs' own units, and per day for dates. A classifier has an output
            for each class's probability. The slope is zero for text, at gaps, and where the model
            has levelled off.
        """
        with threads.using(self.n_jobs):
            slopes = self.state.model.gradient(self._encode(X)).swapaxes(1, 2)
        slopes[..., self.state.schema.level_counts > 0] = 0.0
        return self._shaped(slopes)

    def _title(self) -> str:
        return f"{type(self).__name__} for {', '.join(self.state.target.names)}"

    def _loss_facts(self) -> dict[str, Any]:
        return {"Loss": str(self.state.loss)} if self.state.loss.family.reweighted else {}

    def _error_facts(self) -> dict[str, Any]:
        return error_facts(self._assessment, self.state.schema, self.state.loss)

    def _leak_in_words(self) -> list[str]:
        return leak_in_words(self._assessment, self.state.schema, self.state.target.names[0])

    def _common_notes(self) -> list[str]:
        schema, target = self.state.schema, self.state.target.names[0]
        return self._leak_in_words() + exposure_in_words(schema) + schema.units_in_words(target)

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
            return self.state.model.predict(x)

    def _predict(self, X: Any) -> Array:
        return self._shaped(self._predict_encoded(self._encode(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def require_coverage(coverage: Any) -> None:
    if not (isinstance(coverage, float | np.floating) and 0 < coverage < 1):
        raise ValueError(f"coverage must be a number between 0 and 1, not {coverage!r}.")


class Regressor(RegressorMixin, Estimator[Fit]):
    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Target, Sample]:
        self._refuse_lazy(X, y, sample_weight)
        target, values = numeric_target(y)
        schema, x = describe(X)
        return schema, target, make_sample(x, values, sample_weight)

    @with_shared_docs
    def predict(self, X: Any) -> Any:
        """Predict the target for each row.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            The predictions, in the target's units. A Dask collection gives a lazy Dask array.
        """
        return map_lazily(self, "predict", X) if is_lazy(X) else self._predict(X)

    @with_shared_docs
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Predict a range that each row's target is likely to fall in.

        The intervals are conformal: they come from the model's errors on rows that it was not
        fitted to, so the first call may refit it a few times. They are wider for rows that are
        later in time, of an unseen level, between the levels of a design or outside the training
        range. A model fitted on Dask needs `calibrate` first.

        Parameters
        ----------
        $X
        coverage : float, default=0.9
            The share of new targets that the intervals should hold, between 0 and 1.

        Returns
        -------
        ndarray of shape (rows, 2) or (rows, outputs, 2)
            The lower and upper ends.

        Raises
        ------
        ValueError
            If there are too few held-out errors: it takes `coverage / (1 - coverage)` of them.
        """
        require_coverage(coverage)
        return self._shaped(self._intervals_at(self._encode(X), coverage))

    def _intervals_at(self, x: Array, coverage: float) -> Array:
        calibration = self.state.calibration or self._assessment.calibration
        if calibration is None:
            raise ValueError(
                f"This {type(self).__name__} has no out-of-sample errors to calibrate intervals "
                "on. Call calibrate(X, y) with rows that it was not fitted to."
            )
        with threads.using(self.n_jobs):
            intervals = calibration.intervals(x, self.state.model.predict, coverage)
        intervals[:, self.state.schema.amounts(x) == 0] = 0.0
        return intervals

    @with_shared_docs
    def calibrate(self, X: Any, y: Any, *, predictions: Any = None) -> Self:
        """Base `predict_interval` on rows of your choice.

        Use it when you have rows that the model was not fitted to, and that are like those you
        will ask about. It changes this model's intervals, and leaves its predictions as they are.

        Parameters
        ----------
        $X
        $y
        predictions : array-like with the shape of y, or None, default=None
            Predictions to take the errors from, instead of the model's own. To calibrate on the
            training rows, give their cross-validated predictions.

        Returns
        -------
        $self
        """
        sample = make_sample(self._encode(X), numeric_target(y)[1], None)
        if predictions is None:
            values = self._predict_encoded(sample.x)
        else:
            values = numeric_target(predictions)[1]
        if not values.shape == sample.y.shape == (len(self.state.target.names), len(sample)):
            raise ValueError("y and predictions must have the shape of the model's output.")
        schema = self.state.schema
        exposed_rows = np.flatnonzero(schema.amounts(sample.x))
        rates = as_rates(replace(sample, y=values), schema).y[:, exposed_rows]
        sample, rows = merge_copies(as_rates(sample, schema).take(exposed_rows))
        held_out = HeldOut.of(None, [ListedSplit(sample, np.arange(len(rows)))], rates[:, rows])
        periodic = self._pending.method.plain.periodic if self._pending else ()
        assessor = Assessor(self.state.subject, sample, periodic)
        with threads.using(self.n_jobs):
            return self._amended(calibration=assessor.assess(held_out, [], None).calibration)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
