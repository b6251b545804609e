"""Measures of a regression's error, for any model."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils import check_consistent_length

__all__ = ["gain_curve", "measures", "rec_curve"]


def measures(observed: Any, predicted: Any) -> dict[str, float]:
    """R², MSE, RMSE, MAE and MAPE (in percent; NaN if an observed value is zero)."""
    observed, predicted = np.asarray(observed, dtype=float), np.asarray(predicted, dtype=float)
    mse, mape = metrics.mean_squared_error(observed, predicted), np.nan
    if observed.all():  # scikit-learn's floor on the divisor is absolute, so make it irrelevant
        ratios = predicted.reshape(observed.shape) / observed
        mape = 100 * metrics.mean_absolute_percentage_error(np.ones_like(ratios), ratios)
    return {
        "r2": float(metrics.r2_score(observed, predicted)) if len(observed) > 1 else np.nan,
        "mse": float(mse),
        "rmse": float(np.sqrt(mse)),
        "mae": float(metrics.mean_absolute_error(observed, predicted)),
        "mape": float(mape),
    }


def rec_curve(observed: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    """The regression error characteristic: tolerances, and the share of rows within each."""
    check_consistent_length(observed, predicted)
    errors = np.abs(np.ravel(observed) - np.ravel(predicted))
    tolerances, counts = np.unique(errors, return_counts=True)
    return tolerances, counts.cumsum() / len(errors)


def gain_curve(
    observed: Any, predicted: Any, sample_weight: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """From the highest prediction down: the share of the rows, and of the observed total in them.

    `observed` holds 0 and 1, counts or amounts. The second share over the first is the lift.
    """
    check_consistent_length(observed, predicted, sample_weight)
    observed = np.ravel(observed).astype(float)
    weight = np.ones(len(observed)) if sample_weight is None else np.ravel(sample_weight)
    if observed.min() < 0 or not observed @ weight:
        raise ValueError("observed must not be negative, nor all zero.")
    ranks = np.unique(-np.ravel(predicted), return_inverse=True)[1]  # tied rows come together
    rows, found = (
        np.append(0, np.bincount(ranks, w).cumsum()) for w in (weight, weight * observed)
    )
    return rows / rows[-1], found / found[-1]
