"""How far off predictions are for one kind of row: conformal, and wider where the noise is.

A few small MARS models learn the size of held-out errors from the inputs and the prediction. Each
error is divided by the size given by a model that did not see it, and quantiles of those ratios
scale the interval.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pliant._data.sample import Sample
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import by_fold, deal, tested_rows
from pliant._mars.choosing import Recipe
from pliant._mars.finishing import MarsLearner
from pliant._mars.growth import Growth
from pliant._mars.model import MarsModel
from pliant._runtime.limits import MAX_MAGNITUDE
from pliant._runtime.records import Array, require, require_numbers

_FOLDS = 4  # every prediction of an interval evaluates as many models
_MAX_NOISE_ROWS = 10_000  # plenty for a dozen terms
_MIN_NOISE_UNITS = 40  # fewer errors show no pattern, and get one width
_CAP = 0.98  # errors above this quantile count as it, so that an outlier widens nothing
_FLOOR = 0.3  # least root size, as a share of the mean: no interval is under a tenth of the usual
_ROUNDING = 1e-9  # as a share of a range or of a rank
_LEAST_TAIL_ROWS = 2  # beyond each end of an interval, for the ends to be set apart
# The sizes of errors are mostly noise themselves, so their model is small and heavily charged.
_NOISE = Growth(max_degree=1, max_terms=13, penalty=6.0, tol=1e-3, refine=False)
# Knots this far apart, in shares of the rows, cannot fit a bump to the errors around one outlier.
_MIN_SPAN_SHARE, _END_SPAN_SHARE = 1 / 4, 1 / 16


@dataclass(frozen=True)
class Spread:
    noise: tuple[MarsModel, ...]  # the root of an error's size, relative to the mean of that
    ratios: Array  # (outputs, rows), ascending: of errors, observed less predicted, to their sizes
    is_signed: bool = True  # if not, the ratios are those of the errors' own sizes
    typical: Array | None = None  # (outputs, 1): the mean prediction, if errors grow in proportion

    def reaches(self, x: Array, predictions: Array, coverage: float) -> Array:
        """How far an interval reaches below and above each prediction: (2, outputs, rows)."""
        features = np.concatenate([x, predictions])
        sizes = [_size(model, features) for model in self.noise] or [np.ones_like(predictions)]
        growth = 1.0 if self.typical is None else np.abs(predictions) / self.typical
        return growth * np.mean(sizes, axis=0) * self._ends(coverage)[:, :, None]

    def _ends(self, coverage: float) -> Array:
        """(2, outputs), in sizes."""
        rows = self.ratios.shape[1]
        rank = max(1, math.ceil(coverage * (rows + 1) - _ROUNDING))
        if rank > rows:
            needed = math.ceil(coverage / (1 - coverage) - _ROUNDING)
            raise ValueError(
                f"A coverage of {coverage:g} needs at least {needed:,} rows to calibrate on, "
                f"and there are {rows:,}."
            )
        tail = (1 - coverage) / 2
        if not self.is_signed or tail * (rows + 1) < _LEAST_TAIL_ROWS:
            return np.tile(np.sort(np.abs(self.ratios), axis=1)[:, rank - 1], (2, 1))
        low, high = np.quantile(self.ratios, [tail, 1 - tail], axis=1, method="weibull")
        return np.maximum([-low, high], 0.0)  # an interval always holds its prediction

    def check(self, level_counts: Array, outputs: int) -> None:
        require(self.ratios.ndim == 2 and len(self.noise) <= _FOLDS, "calibration")
        require_numbers("calibration", (outputs, self.ratios.shape[1]), self.ratios)
        require(np.abs(self.ratios).sum() < MAX_MAGNITUDE**1.5, "calibration")
        if self.typical is not None:
            require_numbers("calibration", (outputs, 1), self.typical)
            require(self.typical.min() > 1 / MAX_MAGNITUDE, "calibration")
        level_counts = _with_predictions(level_counts, outputs)
        for model in self.noise:
            model.check(level_counts, outputs)
            require(np.abs(model.response.upper).max() <= self.ratios.shape[1], "calibration")


def _with_predictions(level_counts: Array, outputs: int) -> Array:
    return np.append(level_counts, np.zeros(outputs, dtype=np.int64))


def _size(model: MarsModel, features: Array) -> Array:
    return np.maximum(model.predict(features), _FLOOR) ** 2


@dataclass(frozen=True)
class _NoiseLearner(Learner[Sample, MarsModel]):
    level_counts: Array
    rows_per_unit: float

    def fit(self, training: Sample) -> MarsModel:
        training = training.take(slice(None, None, math.ceil(len(training) / _MAX_NOISE_ROWS)))
        growth = replace(
            _NOISE,
            min_span=int(len(training) * _MIN_SPAN_SHARE),
            end_span=int(len(training) * _END_SPAN_SHARE),
            penalty=(_NOISE.penalty or 0.0) * self.rows_per_unit,
        )
        return MarsLearner(Recipe(growth), self.level_counts).fit(training).model


def learn_spread(
    rows: Sample, errors: Array, level_counts: Array, pattern: Array | None = None
) -> Spread:
    """`rows` hold predictions as their targets. Sizes are learned from `pattern`, or the errors."""
    sizes = np.abs(errors if pattern is None else pattern)
    units = rows.numbered_units()
    roots = np.sqrt(np.minimum(sizes, np.quantile(sizes, _CAP, axis=1, keepdims=True)))
    only_rounding = roots.mean(axis=1) ** 2 <= _ROUNDING * np.ptp(rows.y + errors, axis=1)
    if units.max() + 1 < _MIN_NOISE_UNITS or only_rounding.any():
        return Spread((), np.sort(errors, axis=1))

    features = np.concatenate([rows.x, rows.y])
    level_counts = _with_predictions(level_counts, len(errors))
    table = Sample(features, roots / roots.mean(axis=1, keepdims=True), np.ones(len(rows)))
    splits = by_fold(table, deal(units, _FOLDS, seed=1))  # unlike the fit's folds
    learner = _NoiseLearner(level_counts, len(rows) / (units.max() + 1))
    folds = cross_fit(learner, splits, "Learning the sizes of errors")
    ratios = errors[:, tested_rows(splits)] / folds.predict(
        lambda model, test: _size(model, test.x)
    )
    return Spread(tuple(folds.models), np.sort(ratios, axis=1))


def learn_proportional_spread(rows: Sample, errors: Array, level_counts: Array) -> Spread:
    """For a fit to logarithms. A sum of sizes would take small predictions' intervals to zero."""
    if rows.y.min() <= 1 / MAX_MAGNITUDE:
        return learn_spread(rows, errors, level_counts)
    typical = rows.y.mean(axis=1, keepdims=True)
    return replace(learn_spread(rows, errors * (typical / rows.y), level_counts), typical=typical)
