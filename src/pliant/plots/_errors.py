"""Plots of predictions against observations. Give them out-of-sample predictions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pliant._data.thinning import ranks_with_tails
from pliant.metrics import rec_curve
from pliant.plots._canvas import (
    ACCENT,
    FAINT,
    INK,
    Table,
    canvas,
    dot_style,
    labelled,
    literal,
    logarithmic,
    next_colour,
    place,
)

_MOST_POINTS = 1_500  # more would be a blot, and swell the report
_EXTREMES = 25  # at each end, all drawn, as they are the rows that a reader looks for
_MOST_RUNS, _ROWS_PER_RUN = 40, 8  # along time: a line that shows drift, and not the noise
_SHOWN_SHARE = 0.98  # of the rows; the largest errors would squeeze the curve


def _thinned(count: int) -> np.ndarray:
    return ranks_with_tails(count, _MOST_POINTS, _EXTREMES)


def observed_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """Observed, predicted and residual values.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.

    Returns
    -------
    dict of arrays
        "observed", "predicted" and "residual".
    """
    observed, predicted = np.asarray(observed, dtype=float), np.asarray(predicted, dtype=float)
    if observed.ndim != 1 or observed.shape != predicted.shape:
        raise ValueError("observed and predicted must be vectors of one length.")
    return {"observed": observed, "predicted": predicted, "residual": observed - predicted}


def _on_scale(observed: ArrayLike, predicted: ArrayLike, *, log: bool) -> Table:
    """With `log`, a residual is a ratio. A prediction with no logarithm is drawn at the edge."""
    table = observed_table(observed, predicted)
    if not log:
        return table
    if not (least := table["observed"].min()) > 0:
        raise ValueError("A logarithmic axis needs every observed value to be positive.")
    predicted = np.maximum(table["predicted"], least / 2)
    return table | {"predicted": predicted, "residual": table["observed"] / predicted}


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, residuals: np.ndarray) -> None:
    rows = np.argsort(residuals)[_thinned(len(residuals))]
    ax.plot(x[rows], y[rows], color=INK, **dot_style(len(rows)))


def _residual_canvas(ax: Axes | None, x_label: str, *, log: bool) -> Axes:
    return canvas(ax, x_label, "Observed / predicted" if log else "Observed − predicted")


def _on_log_scales(ax: Axes, axes: str) -> None:
    ax.set(**{f"{name}scale": "log" for name in axes})
    for name in axes:
        logarithmic(getattr(ax, f"{name}axis"))


def plot_observed(
    observed: ArrayLike, predicted: ArrayLike, *, log: bool = False, ax: Axes | None = None
) -> Axes:
    """Observed against predicted. Of many rows, a sample and the largest errors are drawn.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.
    log : bool, default=False
        Whether both axes are logarithmic. That suits a skewed target.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    observed, predicted, residuals = _on_scale(observed, predicted, log=log).values()
    ax, ends = canvas(ax, "Predicted", "Observed"), (predicted.min(), predicted.max())
    _scatter(ax, predicted, observed, residuals)
    ax.plot(ends, ends, color=ACCENT, linewidth=1)
    _on_log_scales(ax, "xy" * log)
    return ax


def plot_residuals(
    observed: ArrayLike, predicted: ArrayLike, *, log: bool = False, ax: Axes | None = None
) -> Axes:
    """Residuals against predictions.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.
    log : bool, default=False
        Whether to show errors as ratios, on logarithmic axes. That suits a skewed target.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _, predicted, residuals = _on_scale(observed, predicted, log=log).values()
    ax = _residual_canvas(ax, "Predicted", log=log)
    _scatter(ax, predicted, residuals, residuals)
    ax.axhline(1 if log else 0, color=ACCENT, linewidth=1)
    _on_log_scales(ax, "xy" * log)
    return ax


def over_time_table(time: ArrayLike, observed: ArrayLike, predicted: ArrayLike) -> Table:
    """For up to 40 runs of rows in the order of time: their middle time, and their means.

    Parameters
    ----------
    time : array-like of shape (rows,)
        Dates or numbers. Rows with a gap are left out.
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.

    Returns
    -------
    dict of arrays
        "time", "observed", "predicted" and "residual".
    """
    table, time = observed_table(observed, predicted), np.asarray(time)
    if time.shape != table["observed"].shape or time.dtype.kind not in "Miuf":
        raise ValueError("time must hold a date or a number for each row.")
    order = np.argsort(time, kind="stable")[: np.count_nonzero(~np.isnan(time))]  # gaps sort last
    if not len(order):
        raise ValueError("time has only gaps.")
    runs = np.array_split(order, np.clip(len(order) // _ROWS_PER_RUN, 1, _MOST_RUNS))
    means = {name: np.array([column[run].mean() for run in runs]) for name, column in table.items()}
    return {"time": time[[run[len(run) // 2] for run in runs]], **means}


def plot_over_time(
    time: ArrayLike,
    observed: ArrayLike,
    predicted: ArrayLike,
    *,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Residuals against time, with a line through the means of runs of rows.

    Parameters
    ----------
    time : array-like of shape (rows,)
        Dates or numbers. Rows with a gap are left out.
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.
    log : bool, default=False
        Whether to show errors as ratios, on logarithmic axes. That suits a skewed target.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    means, time = over_time_table(time, observed, predicted), np.asarray(time)
    is_known = ~np.isnan(time)
    residuals = _on_scale(observed, predicted, log=log)["residual"][is_known]
    ax = _residual_canvas(ax, "Time", log=log)
    of_runs, of_rows = np.split(
        place(ax.xaxis, np.append(means["time"], time[is_known])), [len(means["time"])]
    )
    _scatter(ax, of_rows, residuals, residuals)
    ax.axhline(1 if log else 0, color=FAINT, linewidth=1)
    line = _on_scale(means["observed"], means["predicted"], log=log)["residual"]
    ax.plot(of_runs, line, color=ACCENT)
    _on_log_scales(ax, "y" * log)
    return ax


def qq_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """The sorted residuals, beside the quantiles of a standard normal.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.

    Returns
    -------
    dict of arrays
        "normal" and "residual".
    """
    residuals = np.sort(observed_table(observed, predicted)["residual"])
    return {
        "normal": ndtri((np.arange(len(residuals)) + 0.5) / len(residuals)),
        "residual": residuals,
    }


def plot_qq(
    observed: ArrayLike, predicted: ArrayLike, *, log: bool = False, ax: Axes | None = None
) -> Axes:
    """The residuals' QQ plot, with a line through their quartiles.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.
    log : bool, default=False
        Whether to take the residuals of the logarithms. That suits a skewed target.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if log:
        observed, predicted, _ = np.log(list(_on_scale(observed, predicted, log=True).values()))
    table = qq_table(observed, predicted)
    ax = canvas(ax, "Normal quantile", "log(observed / predicted)" if log else "Residual")
    normal, residual = (column[_thinned(len(column))] for column in table.values())
    ax.plot(normal, residual, color=INK, **dot_style(len(normal)))
    low, high = np.quantile(table["residual"], [0.25, 0.75])
    ends = normal[[0, -1]]
    ax.plot(
        ends, (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75)), color=ACCENT, linewidth=1
    )
    return ax


def rec_table(observed: ArrayLike, predicted: ArrayLike) -> Table:
    """The share of rows that are predicted within each tolerance.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.

    Returns
    -------
    dict of arrays
        "tolerance" and "share".
    """
    return dict(zip(("tolerance", "share"), rec_curve(observed, predicted), strict=True))


def plot_rec(
    observed: ArrayLike, predicted: ArrayLike, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The regression error characteristic. Call it again on the same `ax` to add a model.

    Parameters
    ----------
    observed, predicted : array-like of shape (rows,)
        The targets, and out-of-sample predictions of them.
    label : str, optional
        The curve's name in a legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table, ax = rec_table(observed, predicted), canvas(ax, "Tolerance", "Rows predicted within it")
    tolerance, share = (np.append(0, column[_thinned(len(column))]) for column in table.values())
    reach = max(
        tolerance[np.searchsorted(share, _SHOWN_SHARE)], ax.get_xlim()[1] if ax.lines else 0
    )
    ax.step(tolerance, share, where="post", color=next_colour(ax), label=label and literal(label))
    ax.set(xlim=(0, reach or 1.0), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return labelled(ax, "lower right")
