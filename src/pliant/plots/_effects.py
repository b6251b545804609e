"""Drawing one input's effect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pliant._estimators.base import Estimator
from pliant._explain.sweeps import Cycle
from pliant._runtime.records import Array
from pliant.plots._canvas import (
    ACCENT,
    COLOURS,
    FAINT,
    canvas,
    dot_style,
    literal,
    logarithmic,
    place,
)
from pliant.plots._effect_tables import COVERAGE, Curve, Effect, effect_of, predicted_by, probe_of
from pliant.plots._probe import Probe

_FEW_POINTS = 8  # each then has a bar, as a band would claim to know what lies between
_BAND_ALPHA, _MARGIN = 0.3, 0.06
_STRAYS = 0.01  # of the dots at each end, which may fall outside the plot rather than flatten it
_WIDE_SHARE = 0.1  # likewise of a band's points: it can be very wide where there are no rows
_FEW_KNOTS = 6  # more trace a smooth curve, and their intervals would only hide it
_NAME_CHARACTERS = 14  # of a class, so that three fit across a legend
_JITTER = 0.22  # of the distance between levels
_LEGEND_ABOVE: dict[str, Any] = {  # as five curves leave no corner free
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "ncols": 3,
    "frameon": False,
    "fontsize": "small",
    "handlelength": 1.2,
    "columnspacing": 1,
}


def _limits(effect: Effect) -> tuple[float, float] | None:
    """Of the axis of the target."""
    values = []
    for curve in effect.curves:
        values += [curve.prediction.min(), curve.prediction.max()]
        if curve.band is not None:
            values.append(np.quantile(curve.band[0], _WIDE_SHARE, method="lower"))
            values.append(np.quantile(curve.band[1], 1 - _WIDE_SHARE, method="higher"))
        if curve.dots and len(curve.dots.values):
            values.append(np.quantile(curve.dots.values, _STRAYS, method="lower"))
            values.append(np.quantile(curve.dots.values, 1 - _STRAYS, method="higher"))
    ends = np.log([v for v in values if v > 0]) if effect.is_logarithmic else np.array(values)
    if not np.ptp(ends) > 1e-9 * np.abs(ends).max():
        return None
    low, high = ends.min() - _MARGIN * np.ptp(ends), ends.max() + _MARGIN * np.ptp(ends)
    return (np.exp(low), np.exp(high)) if effect.is_logarithmic else (low, high)


def _draw_dots(ax: Axes, x: Array, y: Array, colour: str | None) -> None:
    ax.plot(x, y, color=colour or FAINT, zorder=1, **dot_style(len(x) * (8 if colour else 1)))


def _jitter(curve: Curve) -> Array:
    """So that rows of one level do not hide each other."""
    assert curve.dots
    count = len(curve.dots.places)
    spread = 0.0 if curve.dots.are_means else _JITTER
    return np.random.default_rng(0).uniform(-spread, spread, count)


def _draw_levels(effect: Effect, names: list[str | None], ax: Axes) -> None:
    """A row for each level. Weekdays keep their order; other levels go by their effect."""
    sweep, count = effect.sweep, len(effect.sweep.grid)
    order = np.argsort(
        -sweep.grid if sweep.feature.kind == "weekday" else effect.curves[0].prediction
    )
    place(ax.yaxis, sweep.decoded(sweep.grid[order]))
    heights = np.argsort(order)
    shifts = np.linspace(0.4, -0.4, len(names) + 2)[1:-1]
    for curve, name, colour, shift in zip(effect.curves, names, COLOURS, shifts, strict=False):
        ax.plot(curve.prediction, heights + shift, "o", color=colour, markersize=5, label=name)
        if curve.band is not None:
            ax.hlines(heights + shift, *curve.band, color=colour, linewidth=2)
        if curve.dots and not name:
            rows = heights[np.searchsorted(sweep.grid, curve.dots.places.round())]
            _draw_dots(ax, curve.dots.values, rows + _jitter(curve), None)
    ax.set_ylim(-0.6, count - 0.4)
    ax.grid(axis="y", alpha=0.3)


def _draw_knots(effect: Effect, x: Array, ax: Axes) -> None:
    grid, are_few = effect.sweep.grid, len(effect.knots) <= _FEW_KNOTS
    for knot in effect.knots:
        height = np.interp(knot.value, grid, effect.curves[0].prediction)
        at, *ends = np.interp(knot[1:], grid, x)
        ax.plot(at, height, "o", color=ACCENT, markersize=4.5 if are_few else 3, zorder=3)
        if are_few:
            ax.plot(ends, [height] * 2, color=ACCENT, linewidth=1.2, zorder=3)


def _draw_curves(effect: Effect, names: list[str | None], ax: Axes) -> None:
    sweep = effect.sweep
    x, is_few = place(ax.xaxis, sweep.decoded(sweep.grid)), len(sweep.grid) < _FEW_POINTS
    for curve, name, colour in zip(effect.curves, names, COLOURS, strict=False):
        ax.plot(x, curve.prediction, color=colour, marker="." * is_few, linewidth=1.8, label=name)
        if curve.band is not None and is_few:
            ax.vlines(x, *curve.band, color=colour, linewidth=7, alpha=1.5 * _BAND_ALPHA)
        elif curve.band is not None:
            alpha = _BAND_ALPHA / len(names) ** 0.7
            ax.fill_between(x, *curve.band, color=colour, alpha=alpha, linewidth=0, zorder=1.5)
        if curve.dots:
            places = np.interp(curve.dots.places, sweep.grid, x)
            if sweep.is_stepped and 1 < len(x) < len(places) / _FEW_POINTS:
                places = places + _jitter(curve) * min(np.diff(x).min(), np.ptp(x) / 4)
            _draw_dots(ax, places, curve.dots.values, colour if name else None)
    if len(names) == 1:
        _draw_knots(effect, x, ax)
    if not any(curve.dots and not curve.dots.are_means for curve in effect.curves):
        deciles = np.interp(effect.deciles, sweep.grid, x)
        ax.plot(deciles, np.full(9, 0.015), "|", color=FAINT, transform=ax.get_xaxis_transform())
    if sweep.feature.kind == "hour":
        ax.set_xticks(range(0, 25, 6))
    if sweep.is_logarithmic:
        ax.set_xscale("log")
        logarithmic(ax.xaxis)


def draw_effect(effect: Effect, probe: Probe, ax: Axes | None) -> Axes:
    outputs = [curve.output for curve in effect.curves]
    label, names = probe.label(outputs[0]), list[str | None]([None])
    if outputs[1:]:
        label = "Probability"
        names = [literal(probe.model.classes_[output], _NAME_CHARACTERS) for output in outputs]
    if effect.sweep.column.kind == "text":
        ax, axis = canvas(ax, label, effect.sweep.column.name), "x"
        _draw_levels(effect, names, ax)
    else:
        ax, axis = canvas(ax, effect.sweep.column.label, label), "y"
        _draw_curves(effect, names, ax)
    if effect.is_logarithmic:
        ax.set(**{f"{axis}scale": "log"})
    if limits := _limits(effect):
        ax.set(**{f"{axis}lim": limits})
    if effect.is_logarithmic:
        logarithmic(getattr(ax, f"{axis}axis"))
    if outputs[1:]:
        curves = [line for line in ax.lines if line.get_label() in names]
        # Matplotlib before 3.10 would drop a class whose name starts with an underscore.
        legend = ax.legend(curves, ["class"] * len(curves), **_LEGEND_ABOVE)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
    return ax


def shown_outputs(probe: Probe) -> list[int]:
    """Of more than two classes, the commonest that there are colours for; or else the last."""
    if len(getattr(probe.model, "classes_", ())) <= 2:
        return [len(probe.surface.labels) - 1]
    shares = probe.surface.predict(probe.x).mean(axis=1)
    return np.argsort(-shares, kind="stable")[: len(COLOURS)].tolist()


def plot_effect(
    model: Estimator,
    X: object,
    name: str | int,
    *,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    output: int | None = None,
    cycle: Cycle | None = None,
    coverage: float = COVERAGE,
    ax: Axes | None = None,
) -> Axes:
    """One input's effect: the mean prediction as it changes and the others stay as they are.

    A formula's knots are orange dots. With `y`, the plot also has a band for the curve, bars for
    the intervals of up to six knots, the rows as partial residuals, and a logarithmic axis if `y`
    is skewed.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    X : table
        The rows to average over.
    name : str or int
        The input, by name or position.
    y : array-like, optional
        The targets of those rows, for the dots and the band.
    sample_weight, groups : array-like, optional
        As in `fit`.
    output : int, optional
        The position of an output or a class. By default the last is drawn; but of more than two
        classes, the five commonest.
    cycle : str, optional
        For a date: "hour", "weekday" or "day_of_year", in place of its trend.
    coverage : float, default=0.9
        The share of the points at which the band should hold the true curve.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    probe = probe_of(model, X, y, sample_weight, groups)
    outputs = shown_outputs(probe) if output is None else [output]
    return draw_effect(
        effect_of(probe, name, outputs, cycle, coverage, predicted_by(probe)), probe, ax
    )
