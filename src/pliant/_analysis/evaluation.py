"""Out-of-sample error: every choice that a model makes is made again inside each fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from pliant._data.sample import Sample, numeric_target
from pliant._data.schema import describe
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import by_fold, deal, tested_rows
from pliant._holdout.units import find_units, number_groups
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
FOLDS = 5  # each model sees four fifths of the rows, for five times the wait
LARGE_TABLE = 50_000  # past this many rows, one held-out fold measures the error well enough
_MIN_ROWS = FOLDS
_MIN_FOLDS = 3  # so that each model has two units to choose its own settings on


@dataclass(frozen=True)
class Score:
    name: str
    predictions: Array  # for the tested rows; probabilities (rows, classes) when classifying
    measures: dict[str, float]
    seconds: float  # for one fit


@dataclass(frozen=True)
class _Frames:
    """Rows as an estimator takes them."""

    inputs: pl.DataFrame
    target: pl.Series
    groups: pl.Series | None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array) -> "_Frames":
        groups = None if self.groups is None else self.groups[rows]
        return _Frames(self.inputs[rows], self.target[rows], groups)


@dataclass(frozen=True)
class _OneClass:
    """What is left of a classifier when its training rows have no other class."""

    classes_: Array

    def predict_proba(self, X: pl.DataFrame) -> Array:
        return np.ones((len(X), 1))


@dataclass(frozen=True)
class _EstimatorLearner(Learner[_Frames, Any]):
    estimator: Any
    classify: bool

    def fit(self, training: _Frames) -> Any:
        if self.classify and training.target.n_unique() == 1:
            return _OneClass(training.target[:1].to_numpy())
        model = clone(self.estimator)
        if training.groups is not None and has_fit_parameter(model, "groups"):
            return model.fit(training.inputs, training.target, groups=training.groups.to_numpy())
        return model.fit(training.inputs, training.target)


class Evaluation:
    """One set of folds, on which any number of models can be scored."""

    def __init__(self, data: Training, *, classify: bool) -> None:
        self.data, self.classify = data, classify
        if classify:
            self.classes, y = np.unique(data.target.to_numpy(), return_inverse=True)
        else:
            y = numeric_target(data.target)[1][0]
        self.schema, self.x = describe(data.inputs)
        groups = None if data.groups is None else number_groups(data.groups.to_numpy(), len(y))
        units = find_units(Sample(self.x, y[None].astype(np.float64), np.ones(len(y))), groups)
        self._frames = _Frames(data.inputs, data.target, data.groups)
        splits = by_fold(self._frames, deal(units, FOLDS))
        if len(y) < _MIN_ROWS or len(splits) < _MIN_FOLDS:
            raise ValueError(
                f"Measuring an error takes at least {_MIN_ROWS} rows, in {_MIN_FOLDS} or more "
                f"different groups or values; {data.source} has too few."
            )
        self._splits = splits[:1] if len(y) > LARGE_TABLE else splits
        self.rows = tested_rows(self._splits)
        self.observed = y[self.rows]

    @property
    def method(self) -> str:
        how = f"{len(self._splits)}-fold cross-validation"
        if len(self._splits) == 1:
            how = f"{len(self.rows):,} held-out rows"
        return how if self.data.groups is None else f"{how}, grouped by {self.data.groups.name}"

    def fit_all_rows(self, estimator: Any) -> Any:
        return _EstimatorLearner(estimator, classify=False).fit(self._frames)

    def score(self, name: str, estimator: Any) -> Score:
        learner = _EstimatorLearner(estimator, self.classify)
        folds = cross_fit(learner, self._splits, f"Measuring the error of {name}")
        predictions = folds.predict(self._predict).T
        seconds = float(np.median(folds.seconds))
        return Score(name, predictions, self._measures(predictions), seconds)

    def _predict(self, model: Any, test: _Frames) -> Array:
        if not self.classify:
            return model.predict(test.inputs)
        # A rare class may be absent from the training rows; it then has probability zero.
        probabilities = np.zeros((len(self.classes), len(test)))
        probabilities[np.isin(self.classes, model.classes_)] = model.predict_proba(test.inputs).T
        return probabilities

    def _measures(self, predictions: Array) -> dict[str, float]:
        if not self.classify:
            return measures(self.observed, predictions)
        from sklearn.metrics import log_loss

        labels = range(len(self.classes))
        return {
            "accuracy": float(np.mean(predictions.argmax(axis=1) == self.observed)),
            "log_loss": float(log_loss(self.observed, predictions, labels=labels)),
        }


def score_table(scores: list[Score]) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {"model": [score.name for score in scores]}
    for key, heading in HEADINGS.items():
        if key in scores[0].measures:
            table[heading] = [score.measures[key] for score in scores]
    return table | {"seconds": [round(score.seconds, 3) for score in scores]}
