"""What the two local estimators share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from pliant._data.domain import with_margin
from pliant._data.rows import as_rows
from pliant._data.sample import Sample
from pliant._dependence.finding import Leads
from pliant._estimators.base import Regressor, State
from pliant._estimators.holdout_settings import with_groups
from pliant._estimators.reading_settings import nearby_reading
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.summary import Summary, show
from pliant._families.response import Response
from pliant._holdout.cross_fit import Learner
from pliant._local.fuzzy_fitting import FuzzyFit
from pliant._local.mesh_fitting import MeshFit
from pliant._methods.local import LocalMethod
from pliant._methods.method import Pending
from pliant._runtime import threads
from pliant._runtime.records import Array

LocalFit = TypeVar("LocalFit", bound=FuzzyFit | MeshFit)


def range_in_words(response: Response) -> str:
    ends = zip(response.lower[:, 0], response.upper[:, 0], strict=True)
    return "; ".join(f"{show(low)} to {show(high)}" for low, high in ends)


class LocalRegressor(Regressor[LocalFit]):
    scaling: str

    @abstractmethod
    def _checked_settings(self) -> Any: ...

    @staticmethod
    @abstractmethod
    def _learner(settings: Any, level_counts: Array) -> Learner[Sample, LocalFit]: ...

    @abstractmethod
    def _setting_facts(self) -> dict[str, Any]: ...

    @abstractmethod
    def _search_errors(self) -> Array: ...

    @abstractmethod
    def _bounds_note(self) -> str: ...

    def _range_in_words(self, margin: bool) -> str:
        space = self.state.fit.model.space
        low, high = with_margin(*space.target_range) if margin else space.target_range
        return range_in_words(Response("identity", space.means(low), space.means(high)))

    def _scale_notes(self) -> list[str]:
        state, space = self.state, self.state.fit.model.space
        changed = space.embedding.features.changed if space.embedding.features else ()
        names = [state.schema.names[f.input] for f in changed if f.kind == "log"]
        names = [*(state.target.names if space.scale else ()), *names]
        return [f"Read on a log scale: {', '.join(names)}."] if names else []

    @with_shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Store the rows, and choose the distance and the settings that are left open.

        Parameters
        ----------
        $training_X
        $y
        $sample_weight
        $groups

        Returns
        -------
        $self
        """
        schema, target, sample = self._read(X, y, sample_weight)
        settings = self._checked_settings()
        # Only a learned distance can tell whether a calendar matters, and none else is changed.
        is_learned = settings.learns_distance
        reading = nearby_reading(self, schema, target, as_rows(sample), calendars=is_learned)
        link = "identity" if reading.link == "auto" and not is_learned else reading.link
        sample, leads, name = with_groups(sample, reading.leads, groups)
        learner = self._learner(replace(settings, cycles=reading.features), schema.level_counts)
        method: LocalMethod[LocalFit] = LocalMethod.of(
            learner, leads, link, reading.may_log if is_learned else ()
        )
        with threads.fitting(self.n_jobs):
            method = method.with_scales(sample)
            fitted = method.fit(sample)
            space = fitted.fit.model.space
            space.cloud  # noqa: B018 (built now, so that the first query is as quick as any)
        pending = Pending(method, space.sample, fitted.ways, groups=name)
        return self._adopt(State.of(schema, target, fitted), pending)

    def _adopt(self, state: State[LocalFit], pending: Pending | None = None) -> Self:
        """A file of version 1 may have been saved before its errors were measured."""
        if not (pending or state.assessment or state.calibration):
            learner = self._learner(state.fit.settings, state.schema.level_counts)
            pending = Pending(LocalMethod.of(learner, Leads()), state.fit.model.space.sample)
        return super()._adopt(state, pending)

    def predict_loo(self) -> Array:
        """Predict each training row from the other rows.

        Use it to find rows that disagree with the rest. The distance and the settings stay as they
        are. They were chosen to make this error small, so it is somewhat optimistic.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            The predictions, in the order of the rows given to `fit`.
        """
        model = self.state.fit.model
        if np.count_nonzero(model.space.sample.weight) < 2:
            raise ValueError("Leaving a row out needs at least two training rows.")
        with threads.using(self.n_jobs):
            return self._shaped(model.predict_loo())

    @property
    def scales_(self) -> Array:
        scales = self.state.fit.model.space.scales
        return scales / (scales.max() or 1.0)

    def summary(self) -> Summary:
        """Describe the fitted model, and how well it predicts.

        The first call may refit the model a few times, to measure its held-out error.

        Returns
        -------
        Summary
            Its `table` has each input's scale in the distance and its importance. Its `facts` give
            the settings in use and the error.
        """
        state, order = self.state, np.argsort(-self.feature_importances_, kind="stable")
        used = order[(self.scales_ + self.feature_importances_)[order] > 0]
        table: dict[str, list[Any]] = {
            "input": [state.schema.names[index] for index in used],
            "scale": self.scales_[used].tolist(),
            "importance": self.feature_importances_[used].tolist(),
        }
        sample = state.fit.model.space.sample.weighted()
        facts = {
            "Rows": len(sample),
            "Inputs used": f"{len(used)} of {self.n_features_in_}",
            **self._setting_facts(),
        }
        facts |= self._error_facts()
        if len(errors := self._search_errors()) and "Error held out" not in facts:
            facts["Leave-one-out RMSE (optimistic: it chose the settings)"] = errors.min()
        return Summary(
            self._title(),
            facts,
            table,
            [*self._scale_notes(), self._bounds_note(), *self._common_notes()],
        )
