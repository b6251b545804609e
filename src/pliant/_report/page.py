"""The words and tables of the report."""

from typing import Any

import jinja2
import numpy as np

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.scores import Case, Score, score_table
from pliant._analysis.unusual import isolation
from pliant._data.schema import Column
from pliant._estimators.auto import AutoRegressor
from pliant._estimators.base import Estimator
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.formula import GAP
from pliant._explain.summary import is_numeric, show
from pliant._intervals.held_out import HeldOut
from pliant._report.figures import error_pictures, input_pictures, selection_pictures
from pliant._runtime import progress, threads

_UNUSUAL_ROWS = 8  # few enough that a reader will check them
_SHOWN_INPUTS = 4  # beside each of them, within the page's width
_DISTANCE_INPUTS = 12  # in more dimensions all rows are about equally far apart
_SHOWN_LEVELS = 3  # of a column, as examples
_MOST_COLUMNS, _MOST_CHARACTERS = (
    300,
    400,
)  # in the list of columns and in a cell, to bound the page
_NOTICEABLE = 0.02  # a smaller share of the error or of the variation is within the folds' noise


def _verdict(
    evaluation: Evaluation, cases: dict[str, Case], main: Score, linear: Score
) -> list[str]:
    (rows, headline), *others = cases.items()
    target, case = evaluation.data.target.name, main.like(headline)
    ours, theirs = case.measures, linear.like(headline).measures
    start = "On rows it had not seen" + ("" if rows == USUAL_ROWS else f", {rows}")
    start = rows.capitalize() if case.kind == "between" else start
    assert case.held_out
    observed = case.held_out.tested.y[0]
    if evaluation.classify:
        commonest = np.bincount(observed.astype(int)).max() / len(observed)
        return [
            f"{start}, the model gets {target} right {ours['accuracy']:.1%} of the time.",
            f"A linear (logistic) model gets {theirs['accuracy']:.1%}, and always guessing the "
            f"commonest class gets {commonest:.1%}.",
            *(f"It gets {main.like(c).measures['accuracy']:.1%} {rows}." for rows, c in others),
        ]
    ratio = ours["mae"] / theirs["mae"] if theirs["mae"] else 1.0
    comparison = "about the same"
    if abs(ratio - 1) >= _NOTICEABLE:
        comparison = (
            f"so this model's error is {abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}"
        )
    explained = f"It explains {np.floor(1000 * ours['r2']) / 10:g}% of the variation in {target}"
    if not ours["r2"] > _NOTICEABLE:
        explained = f"It explains next to none of the variation in {target}"
    if case.kind != "between":  # no row was held out there
        within = np.quantile(np.abs(observed - case.held_out.predictions[0]), 0.9)
        explained += f", and nine predictions in ten are within {show(within)}"
    return [
        f"{start}, the model misses {target} by {show(ours['mae'])} on average.",
        f"A straight-line model misses by {show(theirs['mae'])}, {comparison}. {explained}.",
        *(f"It misses by {show(main.like(c).measures['mae'])} {rows}." for rows, c in others),
    ]


def _cell(column: Column, value: float) -> Any:
    if column.kind == "text":
        return column.levels[int(value) - 1] or GAP
    if np.isnan(value):
        return value if column.kind == "number" else ""
    if column.kind == "date":
        return column.show(value)
    return value


def _columns_table(evaluation: Evaluation, importances: np.ndarray) -> dict[str, list[Any]]:
    rows = []
    for index in np.argsort(-importances, kind="stable")[:_MOST_COLUMNS]:
        column, values = evaluation.schema.columns[index], evaluation.x[index]
        if column.kind == "text":
            common = np.argsort(-np.bincount(values.astype(int))[1:], kind="stable")
            levels = [column.levels[i] for i in common if column.levels[i] is not None]
            held = ", ".join(map(str, levels[:_SHOWN_LEVELS]))
            if len(levels) > _SHOWN_LEVELS:
                held += f" and {len(levels) - _SHOWN_LEVELS:,} more"
        else:
            held = " to ".join(map(column.show, column.extent or ()))
        label = evaluation.data.readings.get(column.name, column.reading).with_unit(column.name)
        rows.append((label, column.kind, held, evaluation.data.inputs[column.name].null_count()))
    return dict(
        zip(
            ("column", "read as", "values", "gaps"), map(list, zip(*rows, strict=True)), strict=True
        )
    )


def _rows_table(
    evaluation: Evaluation, rows: np.ndarray, facts: dict[str, Any], inputs: np.ndarray
) -> dict[str, list[Any]]:
    numbers = evaluation.data.row_numbers
    table = {"row": (rows + 1).tolist() if numbers is None else numbers[rows].to_list()}
    table |= {name: list(values) for name, values in facts.items()}
    for index in inputs[:_SHOWN_INPUTS]:
        column = evaluation.schema.columns[index]
        table[column.name + " "] = [_cell(column, value) for value in evaluation.x[index, rows]]
    return table


def _worst_rows(evaluation: Evaluation, held: HeldOut, inputs: np.ndarray) -> dict[str, list[Any]]:
    observed = held.tested.y[0]
    if evaluation.classify:
        codes = observed.astype(int)
        given = held.predictions[codes, np.arange(len(codes))]
        worst = np.argsort(given)[:_UNUSUAL_ROWS]
        facts = {"observed": evaluation.classes[codes[worst]], "its probability": given[worst]}
    else:
        worst = np.argsort(-np.abs(observed - held.predictions[0]))[:_UNUSUAL_ROWS]
        facts = {"observed": observed[worst], "predicted": held.predictions[0, worst]}
    return _rows_table(evaluation, evaluation.rows[held.rows[worst]], facts, inputs)


def _lonely_rows(evaluation: Evaluation, inputs: np.ndarray) -> dict[str, list[Any]]:
    distances = isolation(
        evaluation.x[inputs[:_DISTANCE_INPUTS]],
        evaluation.schema.level_counts[inputs[:_DISTANCE_INPUTS]],
    )
    rows = np.argsort(-distances)[:_UNUSUAL_ROWS]
    return _rows_table(evaluation, rows, {"distance": distances[rows]}, inputs)


def _shortened(value: Any) -> str:
    text = show(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def render_report(
    model: Estimator, evaluation: Evaluation, scores: list[Score], cases: dict[str, Case]
) -> str:
    """The page for `model`. Its score is the first, and the linear baseline's is the last."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pliant._report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        show=show, shortened=_shortened, zip=lambda columns: zip(*columns, strict=True)
    )
    environment.tests["numeric"] = is_numeric
    importances, main = model.feature_importances_, scores[0]
    inputs = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances) or None]
    (rows, headline), usual = next(iter(cases.items())), main.cases[0].held_out
    assert usual  # a slip stands out best beside its neighbours
    with progress.stage("Writing the report"), threads.using(model.n_jobs):
        return environment.get_template("page.html").render(
            data=evaluation.data,
            method=headline.method,
            tested_rows="" if rows == USUAL_ROWS else rows,
            plotted_rows=next(iter(cases)) if len(cases) > 1 and headline.kind != "between" else "",
            verdict=_verdict(evaluation, cases, main, scores[-1]) + model._leak_in_words(),
            scores=score_table(scores, cases),
            summary=model.summary(),
            formula=model.formula_.summary() if isinstance(model, AutoRegressor) else None,
            input_pictures=input_pictures(model, evaluation),
            error_pictures=[] if evaluation.classify else error_pictures(headline, scores),
            selection_pictures=selection_pictures(model),
            columns=_columns_table(evaluation, importances),
            worst=_worst_rows(evaluation, usual, inputs),
            lonely=_lonely_rows(evaluation, inputs),
        )
