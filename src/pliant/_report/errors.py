"""The report's plots of where a model errs, and of how it was chosen."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

import pliant.plots as plots
from pliant._analysis.measures import classes_of_interest
from pliant._data.sources import label_of
from pliant._estimators.base import Estimator
from pliant._explain.views import DescentPath
from pliant._intervals.held_out import HeldOut
from pliant._report.findings import Findings
from pliant._report.pictures import Picture, render
from pliant._runtime.records import Array
from pliant.plots._canvas import COLOURS, literal


def _outcomes(findings: Findings, held: HeldOut) -> dict[str, tuple[Array, Array]]:
    """Observed and predicted values: of the target, or of each class that is drawn."""
    evaluation, y = findings.evaluation, held.tested.y[0]
    if not evaluation.classify:
        return {"": (y, held.predictions[0])}
    name, labels = evaluation.data.target.name, evaluation.classes.tolist()
    return {
        f"{name} = {label_of(labels[code])}": (y == code, held.predictions[code])
        for code in classes_of_interest(held)[: len(COLOURS)]
    }


def _ranking_pictures(findings: Findings) -> list[Picture]:
    held = findings.scores[0].like(findings.headline).held_out  # in rates
    assert held

    def curves(plot: Callable[..., Axes], ax: Axes) -> None:
        for label, (observed, predicted) in _outcomes(findings, held).items():
            if observed.any():
                plot(observed, predicted, held.tested.weight, label=label, ax=ax)

    captions = {
        plots.plot_calibration: "Calibration: each point is a tenth of the rows, with two standard "
        "errors. On the dashed line, predictions are right on average.",
        plots.plot_lift: "Lift: how much more the rows that are ranked highest have than average.",
    }
    return [render(partial(curves, plot), text) for plot, text in captions.items()]


def _residual_pictures(findings: Findings) -> list[Picture]:
    def pair(held: HeldOut) -> tuple[Array, Array]:
        return held.tested.y[0], held.predictions[0]

    def curves(ax: Axes) -> None:
        for score in findings.scores:
            plots.plot_rec(
                *pair(findings.held_out(findings.headline, score)), label=score.name, ax=ax
            )

    captions = {
        plots.plot_observed: "A perfect model would put every row on the line.",
        plots.plot_residuals: "A funnel means that some predictions are less certain than others.",
        plots.plot_qq: "Ends that leave the line mean more large errors than normal noise has.",
    }
    own = pair(findings.held_out(findings.headline))
    return [
        *(render(partial(p, *own, log=findings.is_skewed), text) for p, text in captions.items()),
        render(curves, "The share of rows predicted within a tolerance. Higher is better."),
    ]


def _time_input(findings: Findings) -> int | None:
    """The one that forecasts were made along or that the user named; or else the first date."""
    schema = findings.evaluation.schema
    names = [case.column for case in findings.scores[0].cases if case.kind == "time"]
    asked = getattr(findings.model, "time", None)
    names += [schema.names[asked] if isinstance(asked, int) else str(asked)] * (asked != "auto")
    names += [column.name for column in schema.columns if column.kind == "date"]
    return next((schema.names.index(name) for name in names if name in schema.names), None)


def _time_pictures(findings: Findings) -> list[Picture]:
    if (index := _time_input(findings)) is None:
        return []
    column = findings.evaluation.schema.columns[index]

    def draw(held: HeldOut, ax: Axes) -> None:
        time = held.tested.x[index]
        time = (time * 86_400).round().astype("datetime64[s]") if column.kind == "date" else time
        observed, predicted = next(iter(_outcomes(findings, held).values()))
        plots.plot_over_time(time, observed, predicted, log=findings.is_skewed, ax=ax)
        ax.set_xlabel(literal(column.label))

    usual, *others = map(findings.held_out, findings.scores[0].cases)
    of_usual = "Errors all through the table. A line that wanders shows a drift that was missed."
    of_forecasts = "Errors of forecasts, each made from earlier rows alone."
    captioned = [(usual, of_usual), *((held, of_forecasts) for held in others if held.is_forecast)]
    return [
        render(partial(draw, held), caption)
        for held, caption in captioned
        if not np.isnan(held.tested.x[index]).all()
    ]


def error_pictures(findings: Findings) -> list[Picture]:
    if findings.evaluation.family.link.name == "identity":
        return _time_pictures(findings) + _residual_pictures(findings)
    # A single row of classes or counts says little, but one of a positive amount does.
    of_rows = _residual_pictures(findings) if findings.is_skewed else []
    return _ranking_pictures(findings) + _time_pictures(findings) + of_rows


def selection_pictures(model: Estimator) -> list[Picture]:
    view = model.view_selection()
    if not any(map(len, view.table.values())):  # every setting was fixed
        return []
    pictures = [
        render(partial(plots.plot_selection, model), "What was tried in fitting this model.")
    ]
    if isinstance(view.path, DescentPath) and len(view.path.chosen_fold_scores):
        pictures.append(
            render(partial(plots.plot_folds, model), "The chosen setting, fold by fold.")
        )
    return pictures
