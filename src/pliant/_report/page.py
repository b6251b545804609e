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
from pliant._report.verdict import verdict
from pliant._runtime import progress, threads

_UNUSUAL_ROWS = 8  # few enough that a reader will check them
_SHOWN_INPUTS = 4  # beside each of them, within the page's width
_DISTANCE_INPUTS = 12  # in more dimensions all rows are about equally far apart
_SHOWN_LEVELS = 3  # of a column, as examples
_MOST_COLUMNS, _MOST_CHARACTERS = 300, 400  # in their list, and in a cell: they bound the page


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
    held = held.in_totals(evaluation.schema)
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
    model: Estimator,
    evaluation: Evaluation,
    scores: list[Score],
    constant: Score,
    cases: dict[str, Case],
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
            verdict=verdict(evaluation, cases, main, scores[-1], constant) + model._leak_in_words(),
            scores=score_table(scores, cases),
            loss_name=headline.loss_name,
            summary=model.summary(),
            formula=model.formula_.summary() if isinstance(model, AutoRegressor) else None,
            input_pictures=input_pictures(model, evaluation),
            error_pictures=error_pictures(headline, scores, evaluation),
            selection_pictures=selection_pictures(model),
            columns=_columns_table(evaluation, importances),
            worst=_worst_rows(evaluation, usual, inputs),
            lonely=_lonely_rows(evaluation, inputs),
        )
