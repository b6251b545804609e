"""The report's plots, as images that need no other file."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from pliant import plots
from pliant._analysis.evaluation import Score, Trial
from pliant._mars.model import MarsModel

_EFFECTS = 6
_SAMPLE_ROWS = 5_000
# Text stays text, so the reader's own fonts draw every script.
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pliant",
    "font.size": 10,
    "text.usetex": False,
}


class Picture(NamedTuple):
    source: str
    caption: str


def _render(draw: Callable[..., Any], caption: str) -> Picture:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, image = Figure(figsize=(4.4, 3.1)), io.BytesIO()
        ax = figure.add_subplot()
        draw(ax=ax)
        figure.tight_layout(pad=0.4)
        figure.set_layout_engine(None)
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return Picture(
        "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode(), caption
    )


def _strongest_pair(model: Any, trial: Trial, names: list[str]) -> list[str]:
    """The pair whose joint terms vary most; with no formula to tell, the two main inputs."""
    inner = getattr(model, "formula_", model).state.fit.model
    if not isinstance(inner, MarsModel):
        return names[:2] if len(names) > 1 else []
    strength: Counter[tuple[int, int]] = Counter()
    for group, values in inner.contributions(
        trial.x[:, :: trial.x.shape[1] // _SAMPLE_ROWS + 1]
    ).items():
        for pair in combinations(group, 2):
            strength[pair] += values.var()
    return [trial.schema.names[index] for pair, _ in strength.most_common(1) for index in pair]


def input_pictures(model: Any, trial: Trial) -> list[Picture]:
    names = list(plots.importance_table(model)["input"])
    if not names:
        return []
    used = trial.data.inputs
    X = used.sample(_SAMPLE_ROWS, seed=0) if len(used) > _SAMPLE_ROWS else used
    pictures = [
        _render(partial(plots.plot_importance, model), "How much the model relies on each input.")
    ]
    pictures += [
        _render(partial(plots.plot_effect, model, X, name), f"The effect of {name}.")
        for name in names[:_EFFECTS]
    ]
    if pair := _strongest_pair(model, trial, names):
        caption = f"{pair[0]} and {pair[1]} together. Trust it only where such rows occur."
        pictures.append(_render(partial(plots.plot_interaction, model, X, *pair), caption))
    return pictures


def error_pictures(trial: Trial, main: Score, scores: list[Score]) -> list[Picture]:
    if trial.classify:
        return []

    def curves(ax: Any) -> None:
        for score in scores:
            plots.plot_rec(trial.observed, score.predictions, label=score.name, ax=ax)

    captions = {
        plots.plot_observed: "A perfect model would put every row on the line.",
        plots.plot_residuals: "A funnel means that some predictions are less certain than others.",
        plots.plot_qq: "Ends that leave the line mean more large errors than normal noise has.",
    }
    pictures = [
        _render(partial(plot, trial.observed, main.predictions), text)
        for plot, text in captions.items()
    ]
    return [
        *pictures,
        _render(curves, "The share of rows predicted within a tolerance. Higher is better."),
    ]


def selection_pictures(model: Any) -> list[Picture]:
    pictures = [
        _render(partial(plots.plot_selection, model), "What was tried in fitting this model.")
    ]
    if "fold_1" in plots.selection_table(model):
        pictures.append(
            _render(partial(plots.plot_folds, model), "The chosen setting, fold by fold.")
        )
    return pictures
