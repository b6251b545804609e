"""Conformal intervals that widen where the noise does.

A few small MARS models learn the size of out-of-sample errors from the inputs and the prediction.
Each error is divided by the size given by a model that did not see it, and a quantile of those
ratios scales the interval.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample
from pliant._families.response import Response
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import by_fold, deal, tested_rows
from pliant._mars.finishing import MarsLearner
from pliant._mars.fitting import Recipe
from pliant._mars.growth import Growth
from pliant._mars.model import MarsModel
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

_FOLDS = 4  # every prediction of an interval evaluates as many models
_MAX_NOISE_ROWS = 10_000  # plenty for a dozen terms
_MIN_NOISE_ROWS = 40  # fewer errors show no pattern, and get one width
_CAP = 0.98  # errors above this quantile count as it, so that an outlier widens nothing
_FLOOR = 0.3  # least root size, as a share of the mean: no interval is under a tenth of the usual
_ROUNDING = 1e-9  # as a share of a range or of a rank
# The sizes of errors are mostly noise themselves, so their model is small and heavily charged.
_NOISE = Growth(max_degree=1, max_terms=13, penalty=6.0, tol=1e-3, refine=False)
# Knots this far apart, in shares of the rows, cannot fit a bump to the errors around one outlier.
_MIN_SPAN_SHARE, _END_SPAN_SHARE = 1 / 4, 1 / 16


@dataclass(frozen=True)
class Calibration:
    noise: tuple[MarsModel, ...]  # the root of an error's size, relative to the mean of that
    ratios: Array  # (outputs, rows), ascending
    floor: Response | None = None

    def intervals(self, x: Array, predictions: Array, coverage: float) -> Array:
        """(outputs, rows, 2)"""
        half = self._half_widths(x, predictions, coverage)
        ends = np.array([predictions - half, predictions + half])
        return np.moveaxis(self.floor.predict(ends) if self.floor else ends, 0, -1)

    def _half_widths(self, x: Array, predictions: Array, coverage: float) -> Array:
        rows = self.ratios.shape[1]
        rank = max(1, math.ceil(coverage * (rows + 1) - _ROUNDING))
        if rank > rows:
            needed = math.ceil(coverage / (1 - coverage) - _ROUNDING)
            raise ValueError(
                f"A coverage of {coverage:g} needs at least {needed:,} rows to calibrate on, "
                f"and there are {rows:,}."
            )
        features = np.concatenate([x, predictions])
        sizes = [_size(model, features) for model in self.noise] or [np.ones_like(predictions)]
        return np.mean(sizes, axis=0) * self.ratios[:, [rank - 1]]

    def check(self, level_counts: Array, outputs: int) -> None:
        require(self.ratios.ndim == 2 and len(self.noise) <= _FOLDS, "calibration")
        require_numbers("calibration", (outputs, self.ratios.shape[1]), self.ratios)
        require((self.ratios >= 0).all() and self.ratios.sum() < MAX_MAGNITUDE**1.5, "calibration")
        if self.floor:
            self.floor.check(outputs)
            require(self.floor.link_name == "identity", "calibration")
        for model in self.noise:
            model.check(_with_predictions(level_counts, outputs), outputs)
            require(np.abs(model.response.upper).max() <= self.ratios.shape[1], "calibration")


def _with_predictions(level_counts: Array, outputs: int) -> Array:
    return np.append(level_counts, np.zeros(outputs, dtype=np.int64))


def _size(model: MarsModel, features: Array) -> Array:
    return np.maximum(model.predict(features), _FLOOR) ** 2


@dataclass(frozen=True)
class _NoiseLearner(Learner[Sample, MarsModel]):
    level_counts: Array

    def fit(self, training: Sample) -> MarsModel:
        training = training.take(slice(None, None, math.ceil(len(training) / _MAX_NOISE_ROWS)))
        min_span, end_span = (
            int(len(training) * _MIN_SPAN_SHARE),
            int(len(training) * _END_SPAN_SHARE),
        )
        recipe = Recipe(replace(_NOISE, min_span=min_span, end_span=end_span))
        return MarsLearner(recipe, self.level_counts).fit(training).model


def calibrate(sample: Sample, predictions: Array, level_counts: Array) -> Calibration:
    """Calibrate on `predictions` for `sample` that were made without its rows."""
    merged, rows = merge_copies(sample)
    errors = np.abs(merged.y - predictions[:, rows])
    floor = Response.floored(np.minimum(merged.y, predictions[:, rows]))
    roots = np.sqrt(np.minimum(errors, np.quantile(errors, _CAP, axis=1, keepdims=True)))
    only_rounding = roots.mean(axis=1) ** 2 <= _ROUNDING * np.ptp(merged.y, axis=1)
    if len(rows) < _MIN_NOISE_ROWS or only_rounding.any():
        return Calibration((), np.sort(errors, axis=1), floor)

    features = np.concatenate([merged.x, predictions[:, rows]])
    sizes = Sample(features, roots / roots.mean(axis=1, keepdims=True), np.ones(len(rows)))
    splits = by_fold(sizes, deal(np.arange(len(rows)), _FOLDS, seed=1))  # unlike the fit's folds
    learner = _NoiseLearner(_with_predictions(level_counts, len(errors)))
    folds = cross_fit(learner, splits, "Learning the sizes of errors")
    expected = folds.predict(lambda model, test: _size(model, test.x))
    ratios = errors[:, tested_rows(splits)] / expected
    return Calibration(tuple(folds.models), np.sort(ratios, axis=1), floor)
