"""A plot as an image that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

_INCHES = 4.4, 3.1  # at a third of the page, text then has the size of the captions
_MOST_SHAPES = 200  # more dots are smaller as pixels, and quicker to show
# Text stays text, so the reader's own fonts draw every script.
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pliant",
    "savefig.dpi": 170,  # of those dots: about two pixels to one of the page
    "font.size": 10,
    "text.usetex": False,
}


class Picture(NamedTuple):
    source: str
    caption: str


def render(draw: Callable[..., Any], caption: str) -> Picture:
    """`draw` is called with an `ax`."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, image = Figure(figsize=_INCHES), io.BytesIO()
        ax = figure.add_subplot()
        draw(ax=ax)
        for line in ax.lines:
            line.set_rasterized(len(np.asarray(line.get_xdata())) > _MOST_SHAPES)
        figure.tight_layout(pad=0.4)
        figure.set_layout_engine(None)
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return Picture(
        "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode(), caption
    )
