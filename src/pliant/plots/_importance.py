"""How much a model relies on each input."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pliant._explain.views import Viewable
from pliant.plots._canvas import INK, Table, canvas, place

_LEAST_BARS = 5  # that there is room for, so that one or two are not as thick as the plot


def importance_table(model: Viewable) -> Table:
    """The inputs that the model uses, the most important first.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.

    Returns
    -------
    dict of arrays
        "input" and "importance", a share of one.
    """
    surface = model.view_surface()
    shares = surface.importances
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {
        "input": np.array(surface.schema.names, dtype=object)[order],
        "importance": shares[order],
    }


def plot_importance(model: Viewable, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Bars for the most important inputs.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    most : int, default=12
        The most bars to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    names, shares = (column[:most][::-1] for column in importance_table(model).values())
    ax = canvas(ax, "Importance", "")
    ax.barh(place(ax.yaxis, names), shares, color=INK)
    ax.set_ylim(len(names) - max(len(names), _LEAST_BARS) - 0.6, len(names) - 0.4)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return ax
