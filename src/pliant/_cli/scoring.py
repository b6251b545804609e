"""`pliant score`: a saved model on a new table that has the target."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from pliant._analysis.measures import HEADINGS
from pliant._analysis.scoring import Scored, score, target_columns
from pliant._cli.inputs import opened
from pliant._cli.request import Request
from pliant._cli.terminal import print_json, reporting, say
from pliant._explain.summary import Summary, text_table
from pliant._runtime import progress
from pliant._storage.model_file import load
from pliant._tables.labelled import read_labelled


def _as_json(scored: Scored, source: str, interval: float) -> dict[str, Any]:
    at_fit = scored.at_fit
    error = {"rows": f"for the rows of {source}", "method": f"{scored.rows:,} new rows"}
    figures = error | scored.measures | {"baseline": scored.baseline}
    return {
        **figures,
        "errors": [figures],
        "count": scored.rows,
        "interval": None if scored.coverage is None else interval,
        "coverage": scored.coverage,
        "at_fit": {"rows": at_fit.rows, **dict(at_fit.figures)} if at_fit else None,
        "drift": list(map(asdict, scored.drift)),
    }


def _errors(scored: Scored, title: str, interval: float) -> Summary:
    at_fit = dict(scored.at_fit.figures if scored.at_fit else ())
    columns = {"these rows": scored.measures, "at fit": at_fit, "a constant": scored.baseline}
    names = {key: name for key, name in HEADINGS.items() if key in scored.measures}
    if scored.coverage is not None:
        names["coverage"] = f"coverage of {100 * interval:g}% intervals"
        columns["these rows"] = scored.measures | {"coverage": scored.coverage}
        columns["at fit"] = at_fit | {"coverage": interval}
    table: dict[str, list[Any]] = {"measure": list(names.values())}
    table |= {name: [own.get(key, math.nan) for key in names] for name, own in columns.items()}
    note = "The model holds no errors from its fit."
    if scored.at_fit:
        note = f"The errors at fit were held out, {scored.at_fit.rows}."
    aim = "" if scored.coverage is None else " The coverage at fit is the one aimed at."
    return Summary(title, {}, table, [note + aim])


def _drift_in_words(scored: Scored, has_census: bool) -> str:
    if not scored.drift:
        how = "has drifted" if has_census else "has left its training range or levels"
        return f"No input that the model uses {how}."
    table: dict[str, list[Any]] = {
        "drifted input": [drift.input for drift in scored.drift],
        "rows moved": [f"{drift.moved:.0%}" for drift in scored.drift],
        "change": [drift.change for drift in scored.drift],
    }
    return "\n".join(text_table(table))


def run_score(model_path: Path, request: Request, interval: float) -> None:
    model = load(model_path)
    schema, targets = model.state.schema, target_columns(model, request.target)
    with reporting(), progress.stage("Scoring"):
        with opened(request, schema.names) as (table, interpreter):
            data = read_labelled(table, schema.columns, targets, request.weight, interpreter)
        scored = score(model, data, interval)
    for note in data.notes:
        say(note)
    if request.as_json:
        about = {"model": type(model).__name__, "target": ", ".join(t.name for t in targets)}
        rest = {"left_out": data.left_out, "summary": asdict(model.summary())}
        print_json(about | _as_json(scored, table.source, interval) | rest)
        return
    title = f"{model._title()}, on {scored.rows:,} row{'s' * (scored.rows > 1)} of {table.source}"
    drift = _drift_in_words(scored, bool(model.state.census))
    click.echo(f"{_errors(scored, title, interval)}\n\n{drift}")
