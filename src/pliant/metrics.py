"""Measures of a regression's error, for any model."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils import check_consistent_length

__all__ = ["measures", "rec_curve"]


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
