"""The joint effect of two inputs: a contour plot, or cells where an input has levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import FuncFormatter

from pliant._estimators.base import Estimator
from pliant._explain.sweeps import Sweep, is_skewed
from pliant._runtime.records import Array
from pliant.plots._canvas import Table, canvas, dot_style, literal, logarithmic, place, tick
from pliant.plots._probe import Probe

_POINTS, _FINE_POINTS = 13, 33  # along an axis; more where there is nothing to average over
_DOTTED_ROWS = 300  # show where the rows lie without hiding the surface
_LEVEL_CHARACTERS = 24  # that fit side by side under the plot
_CONTOURS = 10  # about as many as the eye tells apart


@dataclass(frozen=True)
class Interaction:
    across: Sweep
    up: Sweep
    means: Array  # (up, across)
    rows: Array  # (2, rows): the places of some


def interaction_of(probe: Probe, first: str | int, second: str | int, output: int) -> Interaction:
    points = _FINE_POINTS if len(probe.x) == 2 else _POINTS
    across, up = (probe.sweep(name, points, between=True) for name in (first, second))
    if across.input == up.input:
        raise ValueError("An interaction needs two different inputs.")
    xs, ys = np.meshgrid(across.grid, up.grid)
    means = probe.average([(across, xs.ravel()), (up, ys.ravel())])[output].reshape(xs.shape)
    rows = np.array([sweep.places(probe.x[:, :_DOTTED_ROWS]) for sweep in (across, up)])
    return Interaction(across, up, means, rows)


def interaction_table(
    model: Estimator, X: object, first: str | int, second: str | int, *, output: int = -1
) -> Table:
    """The mean prediction on a grid of two inputs.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    X : table
        The rows to average over.
    first, second : str or int
        The inputs, by name or position. A plot has the first across and the second up.
    output : int, default=-1
        The position of an output or a class.

    Returns
    -------
    dict of arrays
        "first", "second" and "prediction", with a row for each point.
    """
    joint = interaction_of(Probe(model, X), first, second, output)
    xs, ys = np.meshgrid(*(sweep.decoded(sweep.grid) for sweep in (joint.across, joint.up)))
    return {"first": xs.ravel(), "second": ys.ravel(), "prediction": joint.means.ravel()}


def _draw_contours(joint: Interaction, x: Array, y: Array, ax: Axes) -> ScalarMappable:
    levels: Any = _CONTOURS
    if is_log := is_skewed(joint.means.ravel()):
        # The ends leave room for rounding to two digits.
        steps = np.geomspace(joint.means.min() / 1.05, joint.means.max() * 1.05, _CONTOURS)
        levels = np.unique([float(f"{step:.2g}") for step in steps])
    surface = ax.contourf(x, y, joint.means, levels, norm="log" if is_log else None, alpha=0.85)
    ax.contour(x, y, joint.means, levels=surface.levels, colors="white", linewidths=0.4)
    ends = np.array([joint.across.grid[[0, -1]], joint.up.grid[[0, -1]]])
    rows = joint.rows[:, ((joint.rows >= ends[:, :1]) & (joint.rows <= ends[:, 1:])).all(axis=0)]
    style = dot_style(rows.shape[1])
    style.update(markeredgewidth=0.5, markeredgecolor="black")
    across = np.interp(rows[0], joint.across.grid, x)
    ax.plot(across, np.interp(rows[1], joint.up.grid, y), color="white", clip_on=False, **style)
    for sweep, axis, name in (joint.across, ax.xaxis, "xscale"), (joint.up, ax.yaxis, "yscale"):
        if sweep.is_logarithmic:
            ax.set(**{name: "log"})
            logarithmic(axis)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    return surface


def draw_interaction(joint: Interaction, label: str, ax: Axes | None) -> Axes:
    across, up = joint.across, joint.up
    ax = canvas(ax, across.column.label, up.column.label)
    x, y = place(ax.xaxis, across.decoded(across.grid)), place(ax.yaxis, up.decoded(up.grid))
    if across.is_stepped or up.is_stepped or not np.ptp(joint.means):
        surface: ScalarMappable = ax.pcolormesh(x, y, joint.means, shading="nearest")
    else:
        surface = _draw_contours(joint, x, y, ax)
    if (
        across.column.kind == "text"
        and sum(map(len, across.decoded(across.grid))) > _LEVEL_CHARACTERS
    ):
        ax.tick_params(axis="x", labelrotation=90)
    ax.figure.colorbar(surface, ax=ax, label=literal(label), format=FuncFormatter(tick))
    return ax


def plot_interaction(
    model: Estimator,
    X: object,
    first: str | int,
    second: str | int,
    *,
    output: int = -1,
    ax: Axes | None = None,
) -> Axes:
    """The joint effect of two inputs. Dots show where there are rows to support it.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    X : table
        The rows to average over.
    first, second : str or int
        The inputs, by name or position. A plot has the first across and the second up.
    output : int, default=-1
        The position of an output or a class.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    probe = Probe(model, X)
    return draw_interaction(interaction_of(probe, first, second, output), probe.label(output), ax)
