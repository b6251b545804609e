"""`pliant predict`, a batch of rows at a time."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from pliant._cli.inputs import opened
from pliant._cli.request import Request, check_output
from pliant._cli.terminal import reporting, say
from pliant._data.cells import has_text
from pliant._data.interpreter import Interpreter
from pliant._data.schema import Column
from pliant._data.sources import label_of
from pliant._runtime import progress
from pliant._runtime.atomic import replacing
from pliant._storage.model_file import load
from pliant._tables.new_rows import find_inputs, read_inputs
from pliant._tables.predictions import (
    Batch,
    as_numbers,
    beside,
    keeps_types,
    respelled,
    write_table,
)
from pliant._tables.table import Table


def _results(model: Any, inputs: pl.DataFrame, interval: float | None) -> pl.DataFrame:
    if is_classifier(model):
        probabilities = model.predict_proba(inputs)
        names = [f"probability_{label_of(label)}" for label in model.classes_.tolist()]
        results = {"prediction": model.classes_[probabilities.argmax(axis=1)]}
        return pl.DataFrame(results | dict(zip(names, probabilities.T, strict=True)))
    targets = model.state.target.names
    values = {"prediction": model.predict(inputs)}
    if interval:
        values["lower"], values["upper"] = np.moveaxis(
            model.predict_interval(inputs, interval), -1, 0
        )
    return pl.DataFrame(
        {
            f"{kind}_{target}" if targets[1:] else kind: array.reshape(-1, len(targets))[:, output]
            for output, target in enumerate(targets)
            for kind, array in values.items()
        }
    )


def _reasons(formula: Any, inputs: pl.DataFrame, count: int) -> dict[str, pl.Series]:
    words = formula.predict_reasons(inputs, count).T.tolist()
    return {f"reason_{n}": pl.Series(each, dtype=pl.String) for n, each in enumerate(words, 1)}


def _formula_of(model: Any) -> Any:
    if hasattr(model, "predict_reasons"):
        return model
    if not hasattr(model, "formula_"):
        raise ValueError(f"--reasons needs a formula, and a {type(model).__name__} has none.")
    say("The predictions are the blend's; the reasons are those of its best single formula.")
    return model.formula_


def _for_text(cells: Batch, values: Batch, columns: dict[str, Column]) -> Batch:
    """The cells as typed, but with the model's numbers spelled as every reader takes them."""
    numbers = [
        name
        for name, column in columns.items()
        if column.kind == "number" and not column.reading.duration and has_text(cells[name])
    ]
    return cells | {name: respelled(cells[name], values[name]) for name in numbers}


def _with_types(cells: Batch, values: Batch, columns: dict[str, Column], table: Table) -> Batch:
    """The cells for a format that has types. A text file's numbers and dates become such."""
    if not table.separator:
        return cells
    typed = {}
    for name in cells:
        column = columns.get(name)
        if column and column.kind != "text" and not column.reading.duration:
            typed[name] = values[name]
        elif not column and table.labels[name] in table.plain_numbers:
            typed[name] = as_numbers(cells[name])
    return cells | typed


def _predicted(
    model: Any,
    table: Table,
    interpreter: Interpreter,
    results_of: Callable[[pl.DataFrame], Batch],
    suffix: str,
    tally: Counter[str],
) -> Iterator[Batch]:
    """The table's batches, with their results. `tally` counts the rows that deserve a word."""
    schema = model.state.schema
    columns = find_inputs(table, schema.columns)
    for cells in table.batches():
        values = read_inputs(cells, columns, interpreter)
        inputs = pl.DataFrame({column.name: values[name] for name, column in columns.items()})
        x = schema.encode(inputs)
        tally["rows"] += len(inputs)
        tally["outside"] += schema.outside(x).sum()
        has_levels = [any(column.levels) for column in schema.columns]  # unused ones have none
        tally["unseen"] += (x[has_levels] == 0).any(axis=0).sum()
        if keeps_types(suffix):
            given = _with_types(cells, values, columns, table)
        else:
            given = _for_text(cells, values, columns)
        yield beside(given, results_of(inputs))
    if not tally["rows"]:
        raise ValueError(f"{table.source} has a header but no rows.")


def run_predict(
    model_path: Path, request: Request, interval: float | None, reasons: int | None
) -> None:
    if request.out:
        check_output(request.out, [model_path])
    model = load(model_path)
    if interval and is_classifier(model):
        raise ValueError("--interval is for regression; a classifier gives probabilities instead.")
    formula = _formula_of(model) if reasons else None

    def results_of(inputs: pl.DataFrame) -> Batch:
        results = _results(model, inputs, interval).to_dict()
        return results | (_reasons(formula, inputs, reasons) if reasons else {})

    suffix = request.out.suffix.lower() if request.out else ""
    tally: Counter[str] = Counter()
    with (
        reporting(bars=bool(request.out)),
        opened(request, model.state.schema.names) as (table, interpreter),
        replacing(request.out) if request.out else nullcontext(sys.stdout.buffer) as stream,
        progress.stage("Predicting"),
    ):
        write_table(
            stream, _predicted(model, table, interpreter, results_of, suffix, tally), suffix
        )
    for note in table.notes:
        say(note)
    say(
        f"Predicted {tally['rows']:,} rows; "
        f"{tally['outside']:,} outside the training range of some input."
    )
    if tally["unseen"]:
        say(f"{tally['unseen']:,} rows have a level that was not seen in training.")
