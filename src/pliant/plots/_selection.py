"""Plots of how a model chose its settings. These errors chose, so they are optimistic."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from pliant.plots._canvas import ACCENT, FAINT, INK, Table, canvas, literals, tick


def selection_table(model: Any) -> Table:
    """The model's `search_`, or for plain MARS its `pruning_path_`."""
    _ = model.state  # an unfitted model says so
    table = model.search_ if hasattr(model, "search_") else model.pruning_path_
    if not len(next(iter(table.values()))):
        raise ValueError("Nothing was searched, as every setting was fixed.")
    return table


def plot_selection(model: Any, *, ax: Axes | None = None) -> Axes:
    """The path that led to the model's settings, with the choice marked.

    MARS: the criterion by size. CD-MARS: the steps of the descent. The local model: error by the
    number of neighbours. The mesh: full and restricted error by complexity. The automatic model:
    the error of its parts and of their blend.
    """
    table = selection_table(model)
    drawers = {
        "cycle": _descent,
        "n_neighbors": _neighbours,
        "complexity": _complexity,
        "part": _parts,
    }
    return drawers.get(next(iter(table)), _sizes)(model, table, ax)


def _mark(ax: Axes, x: float, y: float) -> Axes:
    ax.plot(
        x, y, "o", color=ACCENT, markersize=9, fillstyle="none", markeredgewidth=2, label="chosen"
    )
    ax.legend(frameon=False, fontsize="small")
    return ax


def _logarithmic(ax: Axes, values: np.ndarray) -> None:
    ax.set_xscale("log")
    ticks = values[:: -(-len(values) // 7)]
    ax.set_xticks(ticks, map(tick, ticks))
    ax.xaxis.set_minor_locator(NullLocator())


def _sizes(model: Any, table: Table, ax: Axes | None) -> Axes:
    criterion, size = list(table)[1], model.coef_.shape[-1]
    ax = canvas(
        ax, "Terms", "GCV, relative to a constant's" if criterion == "gcv" else criterion.upper()
    )
    values = table[criterion]
    ax.plot(table["terms"], np.where(values <= values[0], values, np.nan), color=INK)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _mark(ax, size, values[size - 1])


def _chosen_step(model: Any, table: Table) -> int:
    chosen = (table["terms"] == model.n_terms_) & (table["degree"] == model.degree_)
    return int(np.flatnonzero(chosen & (table["alpha"] == model.alpha_))[-1])


def _descent(model: Any, table: Table, ax: Axes | None) -> Axes:
    name = list(table)[5]
    scores, ax = table[name], canvas(ax, "Step of the descent", name.upper())
    for varied, marker, colour in (
        ("alpha", "s", FAINT),
        ("degree", "^", "#2e8b57"),
        ("terms", "o", INK),
    ):
        steps = np.flatnonzero(table["varied"] == varied)
        ax.plot(
            steps + 1,
            scores[steps],
            marker,
            color=colour,
            markersize=3.5,
            label=f"varying {varied}",
        )
    step = _chosen_step(model, table)
    return _mark(ax, step + 1, scores[step])


def plot_folds(model: Any, *, ax: Axes | None = None) -> Axes:
    """The error of CD-MARS's chosen setting in each fold, and over all of them."""
    table = selection_table(model)
    if "fold_1" not in table:
        raise ValueError("plot_folds needs a CDMARSRegressor that was fitted with criterion='cv'.")
    step, ax = _chosen_step(model, table), canvas(ax, "Fold", "RMSE")
    errors = [column[step] for name, column in table.items() if name.startswith("fold_")]
    ax.bar(range(1, len(errors) + 1), errors, color=INK)
    ax.axhline(table["rmse"][step], color=ACCENT, linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set_xlim(0.4, len(errors) + 0.6)
    return ax


def _neighbours(model: Any, table: Table, ax: Axes | None) -> Axes:
    ax, tried = canvas(ax, "Neighbours", "Leave-one-out RMSE"), table["n_neighbors"]
    counts = np.unique(tried)
    best = np.array([table["rmse"][tried == count].min() for count in counts])
    ax.plot(tried, table["rmse"], ".", color=FAINT, label="settings tried")
    ax.plot(counts, best, color=INK)
    _logarithmic(ax, counts)
    return _mark(ax, model.n_neighbors_, np.interp(model.n_neighbors_, counts, best))


def _complexity(model: Any, table: Table, ax: Axes | None) -> Axes:
    ax, (complexity, full, restricted) = canvas(ax, "Complexity", "RMSE"), table.values()
    ax.plot(complexity, restricted, ".-", color=INK, label="restricted: without the row")
    ax.plot(complexity, full, ".--", color=FAINT, label="full: with the row")
    _logarithmic(ax, complexity)
    return _mark(ax, model.complexity_, np.interp(model.complexity_, complexity, restricted))


def _parts(model: Any, table: Table, ax: Axes | None) -> Axes:
    ax, places = canvas(ax, "Out-of-fold RMSE", ""), -np.arange(len(table["part"]))
    ax.barh(
        places, table["rmse"], color=[ACCENT if part == "blend" else INK for part in table["part"]]
    )
    ax.set_yticks(places, literals(table["part"]))
    return ax
