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
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pliant.plots as plots
from pliant._analysis.evaluation import Evaluation
from pliant._analysis.measures import classes_of_interest
from pliant._analysis.scores import Case, Score
from pliant._data.sources import label_of
from pliant._data.thinning import evenly
from pliant._estimators.auto import AutoRegressor
from pliant._estimators.base import Estimator
from pliant._estimators.mars_base import MarsEstimator
from pliant._explain.views import DescentPath
from pliant._intervals.held_out import HeldOut
from pliant._runtime.records import Array

_EFFECTS = 6  # two rows of the gallery
_CLASSES = 5  # the commonest: there are as many colours
_SAMPLE_ROWS = 5_000  # enough for deciles, and to rank interactions
_INCHES = 4.4, 3.1  # at a third of the page, text then has the size of the captions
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
        figure, image = Figure(figsize=_INCHES), io.BytesIO()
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


def _strongest_pair(model: Estimator, evaluation: Evaluation, names: list[str]) -> list[str]:
    """The pair whose joint terms vary most; with no formula to tell, the two main inputs."""
    formula = model.formula_ if isinstance(model, AutoRegressor) else model
    if not isinstance(formula, MarsEstimator):
        return names[:2] if len(names) > 1 else []
    x = evaluation.x[:, evenly(evaluation.x.shape[1], _SAMPLE_ROWS)]
    strength: Counter[tuple[int, int]] = Counter()
    for group, values in formula.state.fit.model.contributions(x).items():
        for pair in combinations(group, 2):
            strength[pair] += values.var()
    return [evaluation.schema.names[index] for pair, _ in strength.most_common(1) for index in pair]


def input_pictures(model: Estimator, evaluation: Evaluation) -> list[Picture]:
    names = list(plots.importance_table(model)["input"])
    if not names:
        return []
    used = evaluation.data.inputs
    X = used.sample(_SAMPLE_ROWS, seed=0) if len(used) > _SAMPLE_ROWS else used
    pictures = [
        _render(partial(plots.plot_importance, model), "How much the model relies on each input.")
    ]
    pictures += [
        _render(partial(plots.plot_effect, model, X, name), f"The effect of {name}.")
        for name in names[:_EFFECTS]
    ]
    if pair := _strongest_pair(model, evaluation, names):
        caption = f"{pair[0]} and {pair[1]} together. Trust it only where such rows occur."
        pictures.append(_render(partial(plots.plot_interaction, model, X, *pair), caption))
    return pictures


def _ranking_pictures(held: HeldOut, evaluation: Evaluation) -> list[Picture]:
    y, outcomes = held.tested.y[0], {"": (held.tested.y[0], held.predictions[0])}
    if evaluation.classify:
        name, codes = evaluation.data.target.name, classes_of_interest(held)[:_CLASSES]
        outcomes = {
            f"{name} = {label_of(evaluation.classes.tolist()[code])}": (
                y == code,
                held.predictions[code],
            )
            for code in codes
        }

    def curves(plot: Callable[..., Axes], ax: Axes) -> None:
        for label, (observed, predicted) in outcomes.items():
            if observed.any():
                plot(observed, predicted, held.tested.weight, label=label, ax=ax)

    captions = {
        plots.plot_calibration: "Calibration: each point is a tenth of the rows, with two standard "
        "errors. On the dashed line, predictions are right on average.",
        plots.plot_lift: "Lift: how much more the rows that are ranked highest have than average.",
    }
    return [_render(partial(curves, plot), text) for plot, text in captions.items()]


def error_pictures(headline: Case, scores: list[Score], evaluation: Evaluation) -> list[Picture]:
    """Of the first score, for the rows of the `headline`."""
    if evaluation.family.link.name != "identity":  # single rows of such targets say little
        held = scores[0].like(headline).held_out
        assert held
        return _ranking_pictures(held, evaluation)

    def pairs(score: Score) -> tuple[Array, Array]:
        held = score.like(headline).held_out
        assert held
        held = held.in_totals(evaluation.schema)
        return held.tested.y[0], held.predictions[0]

    def curves(ax: Axes) -> None:
        for score in scores:
            plots.plot_rec(*pairs(score), label=score.name, ax=ax)

    captions = {
        plots.plot_observed: "A perfect model would put every row on the line.",
        plots.plot_residuals: "A funnel means that some predictions are less certain than others.",
        plots.plot_qq: "Ends that leave the line mean more large errors than normal noise has.",
    }
    pictures = [_render(partial(plot, *pairs(scores[0])), text) for plot, text in captions.items()]
    return [
        *pictures,
        _render(curves, "The share of rows predicted within a tolerance. Higher is better."),
    ]


def selection_pictures(model: Estimator) -> list[Picture]:
    pictures = [
        _render(partial(plots.plot_selection, model), "What was tried in fitting this model.")
    ]
    path = model.view_selection().path
    if isinstance(path, DescentPath) and len(path.chosen_fold_scores):
        pictures.append(
            _render(partial(plots.plot_folds, model), "The chosen setting, fold by fold.")
        )
    return pictures
