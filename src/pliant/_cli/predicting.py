"""`pliant predict`, a batch of rows at a time."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from pliant._cli.inputs import opened
from pliant._cli.request import Request, check_output
from pliant._cli.terminal import reporting, say
from pliant._data.schema import Column, label_of
from pliant._runtime import progress
from pliant._runtime.atomic import replacing
from pliant._storage.model_file import load
from pliant._tables.columns import read_as_trained
from pliant._tables.predictions import write_rows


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


def _as_written(
    batch: pl.DataFrame, inputs: pl.DataFrame, columns: dict[str, Column]
) -> pl.DataFrame:
    """The cells as typed, but with the model's numbers spelled as every reader takes them."""
    respelled = []
    for name, column in columns.items():
        cells, values = batch[name], inputs[column.name]
        if column.kind == "number" and cells.dtype == pl.String:
            odd = cells.cast(pl.Float64, strict=False).ne_missing(values).arg_true()
            odd = odd.filter(
                values.gather(odd).is_not_null() & cells.gather(odd).str.contains(r"\d")
            )
            if len(odd):
                respelled.append(cells.clone().scatter(odd, values.gather(odd).cast(pl.String)))
    return batch.with_columns(respelled)


def run_predict(model_path: Path, request: Request, interval: float | None) -> None:
    if request.out:
        check_output(request.out, [model_path])
    model = load(model_path)
    schema = model.state.schema
    if interval and is_classifier(model):
        raise ValueError("--interval is for regression; a classifier gives probabilities instead.")
    rows = outside = unseen = 0
    output = replacing(request.out) if request.out else nullcontext(sys.stdout.buffer)
    with (
        reporting(bars=bool(request.out)),
        opened(request, schema.names) as (table, spelling),
        output as stream,
        progress.stage("Predicting"),
    ):
        columns = {table.find(column.name): column for column in schema.columns}
        for batch in filter(len, table.batches()):
            inputs = read_as_trained(batch, columns, spelling)
            results = _results(model, inputs, interval)
            write_rows(stream, _as_written(batch, inputs, columns), results, header=not rows)
            x = schema.encode(inputs)
            rows, outside = rows + len(batch), outside + schema.outside(x).sum()
            unseen += (x[schema.level_counts > 0] == 0).any(axis=0).sum()
        if not rows:
            raise ValueError(f"{request.table.name} has a header but no rows.")
    say(f"Predicted {rows:,} rows; {outside:,} outside the training range of some input.")
    if unseen:
        say(f"{unseen:,} rows have a level that was not seen in training.")
