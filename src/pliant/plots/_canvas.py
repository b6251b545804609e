"""What all plots share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pliant._explain.summary import printable

Table = dict[str, np.ndarray]
INK, ACCENT, FAINT = "#1f5f8b", "#c2571a", "#8a939b"
GREEN, PURPLE = "#2e8b57", "#7b4fa0"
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


def next_colour(ax: Axes) -> str:
    """For one more curve on `ax`. Guides do not count."""
    colours = INK, ACCENT, FAINT, GREEN, PURPLE
    return colours[sum(line.get_label() != "_guide" for line in ax.lines) % len(colours)]


def labelled(ax: Axes, corner: Any) -> Axes:
    """With a legend, if a curve has a label."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, loc=corner)
    return ax
