"""Measures of a regression's error, for any model."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils import check_consistent_length

__all__ = ["gain_curve", "measures", "rec_curve"]


def measures(observed: Any, predicted: Any) -> dict[str, float]:
    """Compute the usual measures of a regression's error.

    Parameters
    ----------
    observed : array-like of shape (rows,) or (rows, outputs)
        The true values.
    predicted : array-like of the same shape
        The predictions.

    Returns
    -------
    dict of float
        "r2", "mse", "rmse", "mae" and "mape", with all outputs counting alike. MAPE is in percent,
        and is NaN if an observed value is zero. R² is NaN for a single row.

    Examples
    --------
    >>> from pliant.metrics import measures
    >>> errors = measures([10, 20, 40, 50], [10, 20, 40, 60])
    >>> {name: round(value, 2) for name, value in errors.items()}
    {'r2': 0.9, 'mse': 25.0, 'rmse': 5.0, 'mae': 2.5, 'mape': 5.0}
    """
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
    """Find the share of the predictions that lie within each tolerance of the truth.

    This curve is called the regression error characteristic.

    Parameters
    ----------
    observed : array-like of shape (rows,) or (rows, outputs)
        The true values.
    predicted : array-like of the same shape
        The predictions.

    Returns
    -------
    tolerances : ndarray
        The distinct absolute errors, from the least up.
    shares : ndarray
        The share of the errors that are no greater than each tolerance.

    Examples
    --------
    >>> from pliant.metrics import rec_curve
    >>> rec_curve([10, 20, 30, 40], [10, 21, 29, 45])
    (array([0, 1, 5]), array([0.25, 0.75, 1.  ]))
    """
    check_consistent_length(observed, predicted)
    errors = np.abs(np.ravel(observed) - np.ravel(predicted))
    tolerances, counts = np.unique(errors, return_counts=True)
    return tolerances, counts.cumsum() / len(errors)


def gain_curve(
    observed: Any, predicted: Any, sample_weight: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find how much of the observed total lies in the rows with the highest predictions.

    Use it to judge how well a model ranks, for example when only the riskiest tenth of the cases
    can be checked. Rows are taken from the highest prediction down, and ties are taken together.

    Parameters
    ----------
    observed : array-like of shape (rows,)
        Events as 0 and 1, counts or amounts. They must not be negative, nor all zero.
    predicted : array-like of shape (rows,)
        The probabilities, rates or scores to rank the rows by.
    sample_weight : array-like of shape (rows,) or None, default=None
        How much each row counts, in both shares.

    Returns
    -------
    rows : ndarray
        The share of the rows taken so far, from 0 to 1.
    found : ndarray
        The share of the observed total in those rows. Divided by `rows`, it is the lift.

    Examples
    --------
    The top quarter of the rows holds half of the events.

    >>> from pliant.metrics import gain_curve
    >>> rows, found = gain_curve([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
    >>> rows.tolist(), found.tolist()
    ([0.0, 0.25, 0.5, 0.75, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])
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
