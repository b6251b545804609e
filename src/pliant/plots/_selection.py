"""Plots of how a model chose its settings. These errors chose, so they are optimistic."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from pliant._explain.views import (
    ComplexityTrials,
    DescentPath,
    LikelihoodPath,
    NeighbourTrials,
    PartErrors,
    PruningPath,
    SelectionView,
    Viewable,
)
from pliant.plots._canvas import ACCENT, FAINT, GREEN, INK, Table, canvas, literals, tick

_MOST_TICKS = 7  # as many labels as fit under a plot of the report's width
_MARKS = {"alpha": ("s", FAINT), "degree": ("^", GREEN), "terms": ("o", INK)}


def _view(model: Viewable) -> SelectionView:
    view = model.view_selection()
    if not any(map(len, view.table.values())):
        raise ValueError("Nothing was searched, as every setting was fixed.")
    return view


def selection_table(model: Viewable) -> Table:
    """The model's `search_`, or for plain MARS its `pruning_path_`.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.

    Returns
    -------
    dict of arrays
        A row for each setting that was tried. The columns depend on the model.
    """
    return _view(model).table


def plot_selection(model: Viewable, *, ax: Axes | None = None) -> Axes:
    """The path that led to the model's settings, with the choice marked.

    MARS: the criterion by size. CD-MARS: the steps of the descent. The local model: error by the
    number of neighbours. The mesh: full and restricted error by complexity. The automatic model:
    the error of its parts and of their blend. The Gaussian process: its likelihood by step.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    match path := _view(model).path:
        case PruningPath():
            return _sizes(path, ax)
        case DescentPath():
            return _descent(path, ax)
        case NeighbourTrials():
            return _neighbours(path, ax)
        case ComplexityTrials():
            return _complexity(path, ax)
        case PartErrors():
            return _parts(path, ax)
        case LikelihoodPath():
            return _likelihood(path, ax)


def plot_folds(model: Viewable, *, ax: Axes | None = None) -> Axes:
    """The error of CD-MARS's chosen setting in each fold, and over all of them.

    Parameters
    ----------
    model : CDMARSRegressor
        Fitted with ``criterion="cv"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    path = _view(model).path
    if not (isinstance(path, DescentPath) and len(path.chosen_fold_scores)):
        raise ValueError("plot_folds needs a CDMARSRegressor that was fitted with criterion='cv'.")
    ax, errors = canvas(ax, "Fold", _heading(path.measure)), path.chosen_fold_scores
    ax.bar(range(1, len(errors) + 1), errors, color=INK)
    ax.axhline(path.scores[path.chosen_step], color=ACCENT, linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set_xlim(0.4, len(errors) + 0.6)
    return ax


def _heading(measure: str) -> str:
    return "Root of the mean deviance" if measure == "root_deviance" else measure.upper()


def _mark(ax: Axes, x: float, y: float) -> Axes:
    ax.plot(
        x, y, "o", color=ACCENT, markersize=9, fillstyle="none", markeredgewidth=2, label="chosen"
    )
    ax.legend(frameon=False, fontsize="small")
    return ax


def _logarithmic(ax: Axes, values: np.ndarray) -> None:
    ax.set_xscale("log")
    ticks = values[:: math.ceil(len(values) / _MOST_TICKS)]
    ax.set_xticks(ticks, map(tick, ticks))
    ax.xaxis.set_minor_locator(NullLocator())


def _sizes(path: PruningPath, ax: Axes | None) -> Axes:
    label = "GCV, relative to a constant's" if path.criterion == "gcv" else path.criterion.upper()
    ax, values = canvas(ax, "Terms", label), path.values
    useful = np.where(values <= values[0], values, np.nan)  # the rest would squeeze the plot
    ax.plot(np.arange(1, len(values) + 1), useful, color=INK)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _mark(ax, path.chosen_terms, values[path.chosen_terms - 1])


def _descent(path: DescentPath, ax: Axes | None) -> Axes:
    ax = canvas(ax, "Step of the descent", _heading(path.measure))
    for varied, (marker, colour) in _MARKS.items():
        steps, label = np.flatnonzero(path.varied == varied), f"varying {varied}"
        ax.plot(steps + 1, path.scores[steps], marker, color=colour, markersize=3.5, label=label)
    return _mark(ax, path.chosen_step + 1, path.scores[path.chosen_step])


def _neighbours(path: NeighbourTrials, ax: Axes | None) -> Axes:
    ax, counts = canvas(ax, "Neighbours", "Leave-one-out RMSE"), np.unique(path.neighbours)
    best = np.array([path.rmse[path.neighbours == count].min() for count in counts])
    ax.plot(path.neighbours, path.rmse, ".", color=FAINT, label="settings tried")
    ax.plot(counts, best, color=INK)
    _logarithmic(ax, counts)
    return _mark(ax, path.chosen, np.interp(path.chosen, counts, best))


def _complexity(path: ComplexityTrials, ax: Axes | None) -> Axes:
    ax, tried = canvas(ax, "Complexity", "RMSE"), path.complexity
    ax.plot(tried, path.restricted_rmse, ".-", color=INK, label="restricted: without the row")
    ax.plot(tried, path.full_rmse, ".--", color=FAINT, label="full: with the row")
    _logarithmic(ax, tried)
    return _mark(ax, path.chosen, np.interp(path.chosen, tried, path.restricted_rmse))


def _parts(path: PartErrors, ax: Axes | None) -> Axes:
    ax, places = canvas(ax, f"Out-of-fold {path.measure}", ""), -np.arange(len(path.names))
    ax.barh(places, path.errors, color=[*(INK for _ in path.names[1:]), ACCENT])
    ax.set_yticks(places, literals(path.names))
    return ax


def _likelihood(path: LikelihoodPath, ax: Axes | None) -> Axes:
    ax, gains = (
        canvas(ax, "Step of the search", "Log-likelihood gained"),
        path.costs[0] - path.costs,
    )
    for link, style, colour in ("identity", ".-", INK), ("log", ".--", GREEN):
        if (own := path.links == link).any():
            ax.plot(path.steps[own], gains[own], style, color=colour, label=f"{link} link")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    last = np.flatnonzero(path.links == path.chosen_link)[-1]
    return _mark(ax, path.steps[last], gains[last])
