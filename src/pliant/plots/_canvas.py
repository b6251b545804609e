"""What all plots share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from pliant._explain.summary import printable

Table = dict[str, np.ndarray]
INK, ACCENT, FAINT = "#1f5f8b", "#c2571a", "#8a939b"
GREEN, PURPLE = "#2e8b57", "#7b4fa0"
COLOURS = INK, ACCENT, FAINT, GREEN, PURPLE
# For an axis of up to so many decades, the round values within each that get a tick.
_ROUND_STEPS = (0.8, (1, 1.5, 2, 3, 5, 7)), (1.7, (1, 2, 5)), (2.7, (1, 3)), (np.inf, (1,))
_FEW_VALUES = 5  # each gets a tick
_LABEL_CHARACTERS, _TICK_CHARACTERS = 40, 22  # what fits a plot of the report's size


def literal(text: object, most: int = _LABEL_CHARACTERS) -> str:
    """Users' text, shortened, and safe from being typeset as mathematics."""
    text = printable(str(text))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def literals(texts: Iterable[object]) -> list[str]:
    return [literal(text, _TICK_CHARACTERS) for text in texts]


def tick(value: float, _: object = None) -> str:
    return f"{value:,.12g}" if value == 0 or 1e4 <= abs(value) < 1e10 else f"{value:.10g}"


def canvas(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=literal(x_label), ylabel=literal(y_label))
    ax.spines[["top", "right"]].set_visible(False)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick))
    return ax


def logarithmic(axis: Axis) -> None:
    """Call it once the limits are set, as the ticks depend on how many decades they span."""
    low, high = axis.get_view_interval()
    decades = np.log10(high / low)
    if decades < 0.45:  # too few of a logarithm's round values would lie within it
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        steps = next(steps for most, steps in _ROUND_STEPS if decades < most)
        axis.set_major_locator(LogLocator(subs=steps, numticks=6))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick))


def place(axis: Axis, values: np.ndarray) -> np.ndarray:
    """Positions along `axis` for levels, dates or numbers, with ticks to suit."""
    if values.dtype == object:
        axis.set_ticks(range(len(values)), literals(values))
        return np.arange(len(values))
    if values.dtype.kind != "M":
        if len(values) <= _FEW_VALUES:
            axis.set_ticks(
                values, [f"{value:.4g}" if abs(value) < 1e4 else tick(value) for value in values]
            )
        return values
    locator = AutoDateLocator(minticks=3, maxticks=7)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))
    return date2num(values)


def dot_style(count: int) -> dict[str, Any]:
    """A few dots are large and solid, and many are small and faint."""
    crowding = np.log10([15, 150, 1500])
    size, alpha = (
        np.interp(np.log10(count or 1), crowding, at) for at in ([6.5, 4.5, 3], [0.9, 0.55, 0.35])
    )
    return {
        "marker": "o",
        "linestyle": "",
        "markersize": size,
        "alpha": alpha,
        "markeredgewidth": 0,
    }


def next_colour(ax: Axes) -> str:
    """For one more curve on `ax`. Guides do not count."""
    return COLOURS[sum(line.get_label() != "_guide" for line in ax.lines) % len(COLOURS)]


def labelled(ax: Axes, corner: Any) -> Axes:
    """With a legend, if a curve has a label."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, loc=corner)
    return ax
