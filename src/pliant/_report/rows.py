"""The report's tables of columns and of unusual rows."""

from typing import Any

import numpy as np

from pliant._analysis.unusual import isolation
from pliant._data.schema import Column
from pliant._explain.formula import GAP
from pliant._report.findings import Findings

_UNUSUAL_ROWS = 8  # few enough that a reader will check them
_SHOWN_INPUTS = 4  # beside each of them, within the page's width
_DISTANCE_INPUTS = 12  # in more dimensions all rows are about equally far apart
_SHOWN_LEVELS = 3  # of a column, as examples
_MOST_COLUMNS = 300  # in their list, which bounds the page


def _cell(column: Column, value: float) -> Any:
    if column.kind == "text":
        return (column.levels[int(value) - 1] or GAP) if value else column.show(value)
    if np.isnan(value):
        return value if column.kind == "number" else ""
    if column.kind == "date":
        return column.show(value)
    return value


def _main_inputs(findings: Findings) -> np.ndarray:
    importances = findings.model.feature_importances_
    return np.argsort(-importances, kind="stable")[: np.count_nonzero(importances) or None]


def columns_table(findings: Findings) -> dict[str, list[Any]]:
    evaluation, importances, rows = findings.evaluation, findings.model.feature_importances_, []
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
    findings: Findings, rows: np.ndarray, facts: dict[str, Any]
) -> dict[str, list[Any]]:
    evaluation, inputs = findings.evaluation, _main_inputs(findings)
    numbers = evaluation.data.row_numbers
    table = {"row": (rows + 1).tolist() if numbers is None else numbers[rows].to_list()}
    table |= {name: list(values) for name, values in facts.items()}
    for index in inputs[:_SHOWN_INPUTS]:
        column = evaluation.schema.columns[index]
        table[column.name + " "] = [_cell(column, value) for value in evaluation.x[index, rows]]
    return table


def worst_rows(findings: Findings) -> dict[str, list[Any]]:
    """Among rows held out at random, as a slip stands out best beside its neighbours."""
    evaluation, held = findings.evaluation, findings.held_out()
    observed = held.tested.y[0]
    if evaluation.classify:
        codes = observed.astype(int)
        given = held.predictions[codes, np.arange(len(codes))]
        worst = np.argsort(given)[:_UNUSUAL_ROWS]
        facts = {"observed": evaluation.classes[codes[worst]], "its probability": given[worst]}
    else:
        worst = np.argsort(-np.abs(observed - held.predictions[0]))[:_UNUSUAL_ROWS]
        facts = {"observed": observed[worst], "predicted": held.predictions[0, worst]}
    return _rows_table(findings, findings.table_rows(held)[worst], facts)


def lonely_rows(findings: Findings) -> dict[str, list[Any]]:
    evaluation, inputs = findings.evaluation, _main_inputs(findings)
    distances = isolation(
        evaluation.x[inputs[:_DISTANCE_INPUTS]],
        evaluation.schema.level_counts[inputs[:_DISTANCE_INPUTS]],
    )
    rows = np.argsort(-distances)[:_UNUSUAL_ROWS]
    return _rows_table(findings, rows, {"distance": distances[rows]})
