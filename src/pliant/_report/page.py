"""The report: its parts, put into the page."""

import os
from typing import Any

import jinja2

from pliant._analysis.scores import score_table
from pliant._estimators.mars_base import MarsEstimator
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.features import exposure_in_words
from pliant._explain.summary import is_numeric, show
from pliant._report.errors import error_pictures, selection_pictures
from pliant._report.findings import Findings
from pliant._report.inputs import effects, input_pictures, knots_table
from pliant._report.rows import columns_table, lonely_rows, worst_rows
from pliant._report.verdict import verdict
from pliant._runtime import progress, threads
from pliant._runtime.atomic import replacing
from pliant.plots._probe import formula_of

_MOST_CHARACTERS = 400  # in a cell, which bounds the page


def _shortened(value: Any) -> str:
    text = show(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def _template() -> jinja2.Template:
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
    return environment.get_template("page.html")


def _notation(formula: MarsEstimator) -> str:
    return " ".join(
        [formula._formula.notation_in_words(), *exposure_in_words(formula.state.schema)]
    )


def _page(findings: Findings) -> str:
    model, cases, headline = findings.model, findings.cases, findings.headline
    rows, formula, shown = next(iter(cases)), formula_of(model), effects(findings)
    scores = score_table(findings.scores, cases)
    if len(findings.scores) == 2:  # times matter only in a choice between pliant's models
        del scores["seconds"]
    return _template().render(
        data=findings.evaluation.data,
        verdict=verdict(findings) + model._leak_in_words(),
        method=headline.method,
        remark=findings.remark,
        tested_rows="" if rows == USUAL_ROWS else rows,
        plotted_rows=rows if len(cases) > 1 and headline.kind != "between" else "",
        formula=formula.summary()._abridged() if formula else None,
        notation=_notation(formula) if formula else "",
        summary=None if formula is model else model.summary()._abridged(),
        knots=knots_table(findings),
        has_bands=[effect.curves[0].band is not None for effect in shown],
        are_dots_means=any(c.dots and c.dots.are_means for e in shown for c in e.curves),
        has_knots=any(effect.knots and len(effect.curves) == 1 for effect in shown),
        input_pictures=input_pictures(findings, shown),
        scores=scores,
        loss_name=headline.loss_name,
        error_pictures=error_pictures(findings),
        selection_pictures=selection_pictures(model),
        columns=columns_table(findings),
        worst=worst_rows(findings),
        lonely=lonely_rows(findings),
    )


def write_report(path: str | os.PathLike[str], findings: Findings) -> None:
    with progress.stage("Writing the report"), threads.fitting(findings.model.n_jobs):
        page = _page(findings)
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))
