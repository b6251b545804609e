"""Plots of predictions against observations. Give them out-of-sample predictions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pliant._data.thinning import ranks_with_tails
from pliant.metrics import rec_curve
from pliant.plots._canvas import ACCENT, INK, Table, canvas, labelled, literal, next_colour

_MOST_POINTS = 1_500  # more would be a blot, and swell the report
_EXTREMES = 25  # at each end, all drawn, as they are the rows that a reader looks for
_SHOWN_SHARE = 0.98  # of the rows; the largest errors would squeeze the curve


def _thinned(count: int) -> np.ndarray:
    return ranks_with_tails(count, _MOST_POINTS, _EXTREMES)


def observed_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """Observed, predicted and residual values."""
    observed, predicted = np.asarray(observed, dtype=float), np.asarray(predicted, dtype=float)
    if observed.ndim != 1 or observed.shape != predicted.shape:
        raise ValueError("observed and predicted must be vectors of one length.")
    return {"observed": observed, "predicted": predicted, "residual": observed - predicted}


def _scatter(ax: Axes, table: Table, y: str) -> None:
    rows = np.argsort(table["residual"])[_thinned(len(table[y]))]
    ax.plot(table["predicted"][rows], table[y][rows], ".", color=INK, alpha=0.4, markeredgewidth=0)


def plot_observed(observed: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Observed against predicted. Of many rows, a sample and the largest errors are drawn."""
    table, ax = observed_table(observed, predicted), canvas(ax, "Predicted", "Observed")
    _scatter(ax, table, "observed")
    ends = table["predicted"].min(), table["predicted"].max()
    ax.plot(ends, ends, color=ACCENT, linewidth=1)
    return ax


def plot_residuals(observed: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Residuals against predictions."""
    ax = canvas(ax, "Predicted", "Observed − predicted")
    _scatter(ax, observed_table(observed, predicted), "residual")
    ax.axhline(0, color=ACCENT, linewidth=1)
    return ax


def qq_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """The sorted residuals, beside the quantiles of a standard normal."""
    residuals = np.sort(observed_table(observed, predicted)["residual"])
    return {
        "normal": ndtri((np.arange(len(residuals)) + 0.5) / len(residuals)),
        "residual": residuals,
    }


def plot_qq(observed: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """The residuals' QQ plot, with a line through their quartiles."""
    table, ax = qq_table(observed, predicted), canvas(ax, "Normal quantile", "Residual")
    normal, residual = (column[_thinned(len(column))] for column in table.values())
    ax.plot(normal, residual, ".", color=INK, markersize=4, markeredgewidth=0)
    low, high = np.quantile(table["residual"], [0.25, 0.75])
    ends = normal[[0, -1]]
    ax.plot(
        ends, (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75)), color=ACCENT, linewidth=1
    )
    return ax


def rec_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """The share of rows that are predicted within each tolerance."""
    return dict(zip(("tolerance", "share"), rec_curve(observed, predicted), strict=True))


def plot_rec(
    observed: ArrayLike, predicted: ArrayLike, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The regression error characteristic. Call it again on the same `ax` to add a model."""
    table, ax = rec_table(observed, predicted), canvas(ax, "Tolerance", "Rows predicted within it")
    tolerance, share = (np.append(0, column[_thinned(len(column))]) for column in table.values())
    reach = max(
        tolerance[np.searchsorted(share, _SHOWN_SHARE)], ax.get_xlim()[1] if ax.lines else 0
    )
    ax.step(tolerance, share, where="post", color=next_colour(ax), label=label and literal(label))
    ax.set(xlim=(0, reach or 1.0), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return labelled(ax, "lower right")
