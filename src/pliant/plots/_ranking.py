"""Plots of how well predictions of rare outcomes hold on average, and rank the rows.

`observed` is 0 or 1 beside a probability, or a count or an amount beside its expected value.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from pliant.metrics import gain_curve
from pliant.plots._canvas import FAINT, Table, canvas, labelled, literal, next_colour
from pliant.plots._errors import observed_table

_BANDS = 10
_SHARES = np.linspace(0.02, 1.0, 50)  # of the rows. The lift of fewer is mostly luck


def calibration_table(
    observed: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None
) -> Table:
    """For each tenth of the rows by prediction: both means, and a standard error.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        0 or 1 beside a probability, or a count or an amount beside its expected value.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.

    Returns
    -------
    dict of arrays
        "predicted", "observed" and "standard_error".
    """
    observed, predicted, _ = observed_table(observed, predicted).values()
    weight = np.ones(len(observed)) if sample_weight is None else np.asarray(sample_weight, float)
    shares = np.arange(1, _BANDS) / _BANDS
    edges = np.quantile(predicted, shares, weights=weight, method="inverted_cdf")
    bands = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    totals = np.maximum(np.bincount(bands, weight), np.finfo(float).tiny)
    means = [np.bincount(bands, weight * values) / totals for values in (predicted, observed)]
    errors = np.sqrt(np.bincount(bands, (weight * (observed - means[1][bands])) ** 2)) / totals
    return {"predicted": means[0], "observed": means[1], "standard_error": errors}


def plot_calibration(
    observed: ArrayLike,
    predicted: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed against predicted means, with two standard errors. Call it again to add another.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        0 or 1 beside a probability, or a count or an amount beside its expected value.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.
    label : str, optional
        The curve's name in a legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    x, y, errors = calibration_table(observed, predicted, sample_weight).values()
    ax = canvas(ax, "Predicted", "Observed")
    colour = next_colour(ax)
    ax.plot(x, y, "o-", color=colour, markersize=4, linewidth=1, label=label and literal(label))
    ax.vlines(x, np.maximum(y - 2 * errors, min(y.min(), 0)), y + 2 * errors, colour, linewidth=1)
    ax.axline((x[0], x[0]), slope=1, color=FAINT, linewidth=1, linestyle="--", label="_guide")
    return labelled(ax, "upper left")


def lift_table(
    observed: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None
) -> Table:
    """For shares of the rows from the highest prediction down: their mean over the overall mean.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        0 or 1 beside a probability, or a count or an amount beside its expected value.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.

    Returns
    -------
    dict of arrays
        "share" and "lift".
    """
    gains = np.interp(_SHARES, *gain_curve(observed, predicted, sample_weight))
    return {"share": _SHARES.copy(), "lift": gains / _SHARES}


def plot_lift(
    observed: ArrayLike,
    predicted: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The lift of the rows with the highest predictions. Call it again to add another.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        0 or 1 beside a probability, or a count or an amount beside its expected value.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.
    label : str, optional
        The curve's name in a legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    share, lift = lift_table(observed, predicted, sample_weight).values()
    ax = canvas(ax, "Rows, from the highest prediction", "Times the overall rate")
    ax.plot(share, lift, color=next_colour(ax), label=label and literal(label))
    ax.axhline(1, color=FAINT, linewidth=1, linestyle="--", label="_guide")
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return labelled(ax, "upper right")
