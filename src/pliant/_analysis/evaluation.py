"""Out-of-sample error: every choice that a model makes is made again inside each fold."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from pliant._data.folds import assign_folds, number_groups
from pliant._data.sample import Sample, numeric_target
from pliant._data.schema import describe
from pliant._runtime import progress
from pliant._runtime.records import Array
from pliant._tables.training import Training
from pliant.metrics import measures

HEADINGS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "accuracy": "accuracy",
    "log_loss": "log loss",
}
FOLDS = 5
LARGE_TABLE = 50_000  # past this many rows, one held-out fold measures the error well enough
_MIN_ROWS = 5


@dataclass(frozen=True)
class Score:
    name: str
    predictions: Array  # for the tested rows; probabilities (rows, classes) when classifying
    measures: dict[str, float]
    seconds: float  # for one fit


def fit_on(model: Any, data: Training, rows: Array | slice = slice(None)) -> Any:
    grouped = data.groups is not None and has_fit_parameter(model, "groups")
    extra = {"groups": data.groups[rows].to_numpy()} if grouped else {}  # type: ignore[index]
    return clone(model).fit(data.inputs[rows], data.target[rows], **extra)


class Trial:
    """One set of folds, on which any number of models can be scored."""

    def __init__(self, data: Training, *, classify: bool) -> None:
        self.data, self.classify = data, classify
        if classify:
            self.classes, y = np.unique(data.target.to_numpy(), return_inverse=True)
        else:
            y = numeric_target(data.target)[1][0]
        self.schema, self.x = describe(data.inputs)
        groups = None if data.groups is None else number_groups(data.groups.to_numpy(), len(y))
        self.folds = assign_folds(Sample(self.x, y[None] + 0.0, np.ones(len(y))), FOLDS, groups)
        count = self.folds.max() + 1
        if len(y) < _MIN_ROWS or count < 3:
            raise ValueError(
                f"Measuring an error takes at least {_MIN_ROWS} rows, in 3 or more different "
                f"groups or values; {data.source} has too few."
            )
        self.tested = 1 if len(y) > LARGE_TABLE else int(count)
        self.rows = np.flatnonzero(self.folds < self.tested)
        self.observed = y[self.rows]

    @property
    def method(self) -> str:
        how = (
            f"{self.tested}-fold cross-validation"
            if self.tested > 1
            else f"{len(self.rows):,} held-out rows"
        )
        return how if self.data.groups is None else f"{how}, grouped by {self.data.groups.name}"

    def score(self, name: str, model: Any) -> Score:
        shape = (len(self.folds), len(self.classes)) if self.classify else len(self.folds)
        predictions, seconds = np.zeros(shape), []
        with progress.stage(f"Measuring the error of {name}", self.tested) as advance:
            for fold in range(self.tested):
                test, start = np.flatnonzero(self.folds == fold), time.perf_counter()
                training = np.flatnonzero(self.folds != fold)
                if self.classify:
                    predictions[test] = self._probabilities(model, training, test)
                else:
                    predictions[test] = fit_on(model, self.data, training).predict(
                        self.data.inputs[test]
                    )
                seconds.append(time.perf_counter() - start)
                advance()
        predictions = predictions[self.rows]
        return Score(name, predictions, self._measures(predictions), float(np.median(seconds)))

    def _probabilities(self, model: Any, training: Array, test: Array) -> Array:
        """A rare class may be absent from the training rows; it then has probability zero."""
        present = np.isin(self.classes, self.data.target[training].unique().to_numpy())
        probabilities = np.tile(present + 0.0, (len(test), 1))
        if present.sum() > 1:
            fitted = fit_on(model, self.data, training)
            probabilities[:, present] = fitted.predict_proba(self.data.inputs[test])
        return probabilities

    def _measures(self, predictions: Array) -> dict[str, float]:
        if not self.classify:
            return measures(self.observed, predictions)
        from sklearn.metrics import log_loss

        return {
            "accuracy": float(np.mean(predictions.argmax(axis=1) == self.observed)),
            "log_loss": float(
                log_loss(self.observed, predictions, labels=range(len(self.classes)))
            ),
        }


def score_table(scores: list[Score]) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {"model": [score.name for score in scores]}
    for key in filter(scores[0].measures.__contains__, HEADINGS):
        table[HEADINGS[key]] = [score.measures[key] for score in scores]
    return table | {"seconds": [round(score.seconds, 3) for score in scores]}
