"""The words and tables of the report."""

from typing import Any

import jinja2
import numpy as np

from pliant._analysis.evaluation import Score, Trial, score_table
from pliant._analysis.unusual import isolation
from pliant._data.schema import Column
from pliant._explain.formula import GAP
from pliant._explain.summary import is_numeric, show
from pliant._report.figures import error_pictures, input_pictures, selection_pictures
from pliant._runtime import progress, threads

_UNUSUAL_ROWS = 8
_SHOWN_INPUTS = 4
_MOST_COLUMNS = 300
_MOST_CHARACTERS = 400


def _verdict(trial: Trial, main: Score, linear: Score) -> list[str]:
    target, ours, theirs = trial.data.target.name, main.measures, linear.measures
    if trial.classify:
        commonest = np.bincount(trial.observed).max() / len(trial.observed)
        return [
            f"On rows it had not seen, the model gets {target} right "
            f"{ours['accuracy']:.1%} of the time.",
            f"A linear (logistic) model gets {theirs['accuracy']:.1%}, and always guessing the "
            f"commonest class gets {commonest:.1%}.",
        ]
    ratio = ours["mae"] / theirs["mae"] if theirs["mae"] else 1.0
    comparison = "about the same"
    if abs(ratio - 1) >= 0.02:
        comparison = (
            f"so this model's error is {abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}"
        )
    explained = f"It explains {np.floor(1000 * ours['r2']) / 10:g}% of the variation in {target}"
    if not ours["r2"] > 0.02:
        explained = f"It explains next to none of the variation in {target}"
    within = np.quantile(np.abs(trial.observed - main.predictions), 0.9)
    return [
        f"On rows it had not seen, the model misses {target} by {show(ours['mae'])} on average.",
        f"A straight-line model misses by {show(theirs['mae'])}, {comparison}. {explained}, and "
        f"nine predictions in ten are within {show(within)}.",
    ]


def _cell(column: Column, value: float) -> Any:
    if column.kind == "text":
        return column.levels[int(value) - 1] or GAP
    if np.isnan(value):
        return value if column.kind == "number" else ""
    if column.kind == "date":
        return column.show(value)
    return value


def _columns_table(trial: Trial, importances: np.ndarray) -> dict[str, list[Any]]:
    rows = []
    for index in np.argsort(-importances, kind="stable")[:_MOST_COLUMNS]:
        column, values = trial.schema.columns[index], trial.x[index]
        if column.kind == "text":
            common = np.argsort(-np.bincount(values.astype(int))[1:], kind="stable")
            levels = [column.levels[i] for i in common if column.levels[i] is not None]
            held = ", ".join(map(str, levels[:3])) + (
                f" and {len(levels) - 3:,} more" if levels[3:] else ""
            )
        else:
            held = " to ".join(map(column.show, column.extent or ()))
        rows.append((column.name, column.kind, held, trial.data.inputs[column.name].null_count()))
    return dict(
        zip(
            ("column", "read as", "values", "gaps"), map(list, zip(*rows, strict=True)), strict=True
        )
    )


def _rows_table(
    trial: Trial, rows: np.ndarray, facts: dict[str, Any], inputs: np.ndarray
) -> dict[str, list[Any]]:
    numbers = trial.data.row_numbers
    table = {"row": (rows + 1).tolist() if numbers is None else numbers[rows].to_list()}
    table |= {name: list(values) for name, values in facts.items()}
    for index in inputs[:_SHOWN_INPUTS]:
        column = trial.schema.columns[index]
        table[column.name + " "] = [_cell(column, value) for value in trial.x[index, rows]]
    return table


def _worst_rows(trial: Trial, main: Score, inputs: np.ndarray) -> dict[str, list[Any]]:
    if trial.classify:
        given = main.predictions[np.arange(len(trial.observed)), trial.observed]
        worst = np.argsort(given)[:_UNUSUAL_ROWS]
        facts = {"observed": trial.classes[trial.observed[worst]], "its probability": given[worst]}
    else:
        worst = np.argsort(-np.abs(trial.observed - main.predictions))[:_UNUSUAL_ROWS]
        facts = {"observed": trial.observed[worst], "predicted": main.predictions[worst]}
    return _rows_table(trial, trial.rows[worst], facts, inputs)


def _lonely_rows(trial: Trial, inputs: np.ndarray) -> dict[str, list[Any]]:
    distances = isolation(trial.x[inputs[:12]], trial.schema.level_counts[inputs[:12]])
    rows = np.argsort(-distances)[:_UNUSUAL_ROWS]
    return _rows_table(trial, rows, {"distance": distances[rows]}, inputs)


def _shortened(value: Any) -> str:
    text = show(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def render_report(model: Any, trial: Trial, scores: list[Score]) -> str:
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
    with progress.stage("Writing the report"), threads.using(model.n_jobs):
        return environment.get_template("page.html").render(
            data=trial.data,
            method=trial.method,
            verdict=_verdict(trial, main, scores[-1]),
            scores=score_table(scores),
            summary=model.summary(),
            formula=model.formula_.summary() if hasattr(model, "formula_") else None,
            input_pictures=input_pictures(model, trial),
            error_pictures=error_pictures(trial, main, scores),
            selection_pictures=selection_pictures(model),
            columns=_columns_table(trial, importances),
            worst=_worst_rows(trial, main, inputs),
            lonely=_lonely_rows(trial, inputs),
        )
