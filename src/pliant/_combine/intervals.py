"""Conformal intervals that widen where the noise does.

A few small MARS models learn the size of out-of-sample errors from the inputs and the prediction.
Each error is divided by the size given by a model that did not see it, and a quantile of those
ratios scales the interval.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pliant._data.folds import deal
from pliant._data.repeats import merge_copies
from pliant._data.rows import LocalRows
from pliant._data.sample import Sample
from pliant._mars.fitting import Recipe, fit_squares
from pliant._mars.growth import Growth
from pliant._mars.model import MarsModel
from pliant._runtime import threads
from pliant._runtime.records import Array, require, require_numbers

_FOLDS = 4
_MAX_NOISE_ROWS = 10_000
_MIN_NOISE_ROWS = 40
_CAP = 0.98  # errors above this quantile count as it, so that an outlier widens nothing
_FLOOR = 0.3  # least root size, as a share of the mean
_NOISE = Growth(max_degree=1, max_terms=13, penalty=6.0, tol=1e-3, refine=False)


@dataclass(frozen=True)
class Calibration:
    noise: tuple[MarsModel, ...]  # the root of an error's size, relative to the mean of that
    ratios: Array  # (outputs, rows), ascending

    def half_widths(self, x: Array, predictions: Array, coverage: float) -> Array:
        rows = self.ratios.shape[1]
        rank = math.ceil(coverage * (rows + 1) - 1e-9)
        if rank > rows:
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            raise ValueError(
                f"A coverage of {coverage:g} needs at least {needed:,} rows to calibrate on, "
                f"and there are {rows:,}."
            )
        features = np.concatenate([x, predictions])
        sizes = [_size(model, features) for model in self.noise] or [np.ones_like(predictions)]
        return np.mean(sizes, axis=0) * self.ratios[:, [max(rank, 1) - 1]]

    def check(self, level_counts: Array, outputs: int) -> None:
        require(self.ratios.ndim == 2 and len(self.noise) <= _FOLDS, "calibration")
        require_numbers("calibration", (outputs, self.ratios.shape[1]), self.ratios)
        require((self.ratios >= 0).all(), "calibration")
        for model in self.noise:
            require(model.link == "identity", "calibration")
            model.check(_with_predictions(level_counts, outputs), outputs)


def _with_predictions(level_counts: Array, outputs: int) -> Array:
    return np.append(level_counts, np.zeros(outputs, dtype=np.int64))


def _size(model: MarsModel, features: Array) -> Array:
    return np.maximum(model.predict(features), _FLOOR) ** 2


def calibrate(sample: Sample, predictions: Array, level_counts: Array) -> Calibration:
    """Calibrate on `predictions` for `sample` that were made without its rows."""
    merged, rows = merge_copies(sample)
    features = np.concatenate([merged.x, predictions[:, rows]])
    errors = np.abs(merged.y - predictions[:, rows])
    roots = np.sqrt(np.minimum(errors, np.quantile(errors, _CAP, axis=1, keepdims=True)))
    # Errors that are only rounding have no pattern worth learning.
    real = roots.mean(axis=1) ** 2 > 1e-9 * np.ptp(merged.y, axis=1)
    if len(rows) < _MIN_NOISE_ROWS or not real.all():
        return Calibration((), np.sort(errors, axis=1))

    sizes = Sample(features, roots / roots.mean(axis=1, keepdims=True), np.ones(len(rows)))
    folds, counts = deal(len(rows), _FOLDS, seed=1), _with_predictions(level_counts, len(errors))

    def learn(fold: int) -> MarsModel:
        training = np.flatnonzero(folds != fold)
        training = training[:: -(-len(training) // _MAX_NOISE_ROWS)]
        # Knots far apart cannot fit a bump to the errors that one outlier causes around it.
        recipe = Recipe(replace(_NOISE, min_span=len(training) // 4, end_span=len(training) // 16))
        model = fit_squares(LocalRows.of(sizes.take(training)), counts, recipe).model
        errors[:, folds == fold] /= _size(model, features[:, folds == fold])
        return model

    noise = tuple(threads.run_each(learn, range(_FOLDS)))
    return Calibration(noise, np.sort(errors, axis=1))
