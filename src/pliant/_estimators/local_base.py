"""What the two local estimators share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from pliant._combine.intervals import Calibration, calibrate
from pliant._data.domain import with_margin
from pliant._data.folds import deal, evenly
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample
from pliant._estimators import settings
from pliant._estimators.base import Regressor, State
from pliant._explain.summary import Summary, show
from pliant._local.space import SCALINGS
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, require

_CALIBRATION_FOLDS = 10
_CALIBRATION_ROWS = 4_000

Model = TypeVar("Model", bound=Any)


@dataclass(frozen=True)
class LocalFit(Generic[Model]):
    model: Model
    search: Array  # a row for each setting tried, ending in its leave-one-out RMSE

    @property
    def importances(self) -> Array:
        return self.model.space.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        require(self.search.dtype == np.float64 and self.search.ndim == 2, "search")
        require(self.search.shape[1] == self.model.SEARCH_COLUMNS, "search")


def bounds_of_trends(y: Array) -> str:
    lows, highs = with_margin(y.min(axis=1), y.max(axis=1))
    ranges = "; ".join(
        f"{show(low)} to {show(high)}" for low, high in zip(lows, highs, strict=True)
    )
    return (
        "Bounds: a trend continues for a tenth of each input's range past the training rows, "
        f"and predictions stay within {ranges}."
    )


class LocalRegressor(Regressor[LocalFit[Model]]):
    scaling: str

    @abstractmethod
    def _fit_sample(self, sample: Sample, level_counts: Array) -> LocalFit[Model]: ...

    @abstractmethod
    def _setting_facts(self) -> dict[str, Any]: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep the rows, and choose whatever is left to "auto". Weights are relative."""
        settings.choice(self, "scaling", SCALINGS)
        schema, target, sample = self._read(X, y, sample_weight)
        with threads.using(self.n_jobs):
            fit = self._fit_sample(sample, schema.level_counts)
            fit.model.space.cloud  # noqa: B018 (built now, so that the first query is as quick as any)
        return self._adopt(State(schema, target, fit))

    def predict_loo(self) -> Array:
        """Each training row predicted without itself, in the order given to `fit`.

        Scales and settings are held. They were chosen to make this error small, so it is
        somewhat optimistic.
        """
        model = self.state.fit.model
        if np.count_nonzero(model.space.sample.weight) < 2:
            raise ValueError("Leaving a row out needs at least two training rows.")
        with threads.using(self.n_jobs):
            return self._shaped(model.predict_loo())

    @property
    def scales_(self) -> Array:
        """How far each input spreads the rows, relative to the input that spreads them most."""
        scales = self.state.fit.model.space.scales
        return scales / (scales.max() or 1.0)

    def _late_calibration(self) -> Calibration:
        """Refit, scales and settings included, without each of a few sets of rows."""
        level_counts = self.state.schema.level_counts
        sample, _ = merge_copies(self.state.fit.model.space.sample.weighted())
        if len(sample) < 2:
            return Calibration((), np.empty((len(sample.y), 0)))
        held = evenly(len(sample), _CALIBRATION_ROWS)
        count = min(len(held), -(-_CALIBRATION_FOLDS * len(held) // len(sample)))
        folds, predictions = deal(len(held), count), np.empty((len(sample.y), len(held)))
        with progress.stage("Calibrating intervals", count) as advance:
            for fold in range(count):
                test = held[folds == fold]
                training = sample.take(np.delete(np.arange(len(sample)), test))
                model = self._fit_sample(training, level_counts).model
                predictions[:, folds == fold] = model.predict(sample.x[:, test])
                advance()
        return calibrate(sample.take(held), predictions, level_counts)

    def summary(self) -> Summary:
        """The settings in use, and each input's weight in the distance."""
        state, order = self.state, np.argsort(-self.feature_importances_, kind="stable")
        used = order[self.scales_[order] > 0]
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
        if len(state.fit.search):
            facts["Leave-one-out RMSE (optimistic: it chose the settings)"] = state.fit.search[
                :, -1
            ].min()
        title = f"{type(self).__name__} for {', '.join(state.target.names)}"
        return Summary(title, facts, table, [self._bounds_note(sample.y)])

    @abstractmethod
    def _bounds_note(self, y: Array) -> str: ...
