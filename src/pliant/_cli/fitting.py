"""`pliant fit` and `pliant compare`."""

from dataclasses import asdict, replace
from typing import Any

import click
import polars as pl

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.scores import HEADINGS, Case, Score, named_cases, score_table
from pliant._cli.inputs import remember_reading, training_table, wants_classes
from pliant._cli.request import MODELS, Request
from pliant._cli.terminal import print_json, reporting, say
from pliant._estimators import estimator_class
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.summary import printable, show, text_table
from pliant._runtime import progress
from pliant._runtime.atomic import replacing
from pliant._storage.model_file import save
from pliant._tables.training import Training


def _prepare(request: Request, data: Training | None = None) -> Evaluation:
    data = data or training_table(request)
    classify = wants_classes(request, data.target)
    if classify and data.target.dtype.is_float() and (data.target % 1 == 0).all():
        data = replace(data, target=data.target.cast(pl.Int64))
    return Evaluation(data, classify=classify)


def _fit_all_rows(name: str, evaluation: Evaluation) -> Any:
    estimator = estimator_class("MARSClassifier" if evaluation.classify else MODELS[name])()
    with progress.stage("Fitting to all rows"):
        return remember_reading(evaluation.fit_all_rows(estimator), evaluation.data)


def _write_report(
    request: Request,
    model: Any,
    evaluation: Evaluation,
    scores: list[Score],
    cases: dict[str, Case],
) -> None:
    from pliant._report.page import render_report

    assert request.report
    page = render_report(model, evaluation, scores, cases)
    with replacing(request.report) as stream:
        stream.write(page.encode(errors="replace"))
    say(f"Wrote the report to {request.report}.")


def save_model(request: Request, model: Any) -> None:
    if request.out:
        save(model, request.out)
        say(f"Saved the model to {request.out}.")
        if not hasattr(model, "export"):
            say("It contains training rows. To save only a formula, fit with --model cd-mars.")


def _figures(score: Score, cases: dict[str, Case]) -> dict[str, Any]:
    """For JSON: the cautious error, and then each with the rows that it is for."""
    errors = [
        {"rows": rows, "method": case.method, **score.like(case).measures}
        for rows, case in cases.items()
    ]
    return errors[0] | {"errors": errors}


def _heading(rows: str, case: Case) -> str:
    return printable(f"({case.method})" if rows == USUAL_ROWS else f"{rows} ({case.method})")


def print_fit(request: Request, model: Any, data: Training, score: Score) -> None:
    with reporting():  # the automatic model may have its formula still to find
        summary = model.summary()
    cases = named_cases([score], model.state.schema)
    if request.as_json:
        about = {"model": type(model).__name__, "target": data.target.name}
        rest = {"left_out": data.left_out, "summary": asdict(summary)}
        print_json(about | _figures(score, cases) | rest)
        return
    click.echo(f"{summary}\n")
    for place, (rows, case) in enumerate(cases.items()):
        error = case.measures
        figures = (f"{label} {show(error[key])}" for key, label in HEADINGS.items() if key in error)
        start = "  beside that," if place else "Out-of-sample error"
        click.echo(f"{start} {_heading(rows, case)}: {', '.join(figures)}")


def run_fit(request: Request, data: Training | None = None) -> None:
    if request.scheduler:
        from pliant._cli.cluster import fit_on_cluster

        with reporting():
            fitted = fit_on_cluster(request)
            save_model(request, fitted[0])
        print_fit(request, *fitted)
        return
    with reporting():
        evaluation = _prepare(request, data)
        name = "mars" if evaluation.classify else request.model
        model = _fit_all_rows(name, evaluation)
        score = evaluation.score(name, model)
        save_model(request, model)
        if request.report:
            cases = named_cases([score], evaluation.schema)
            _write_report(request, model, evaluation, [score, evaluation.score_baseline()], cases)
    print_fit(request, model, evaluation.data, score)


def run_compare(request: Request) -> None:
    with reporting():
        evaluation = _prepare(request)
        names = ["mars"] if evaluation.classify else MODELS
        models = {name: _fit_all_rows(name, evaluation) for name in names}
        scores = [evaluation.score(name, model) for name, model in models.items()]
        cases = named_cases(scores, evaluation.schema)
        rows, headline = next(iter(cases.items()))
        scores.sort(key=lambda score: score.like(headline).loss)
        scores.append(evaluation.score_baseline())
        best, target = models[scores[0].name], evaluation.data.target.name
        if request.report:
            _write_report(request, best, evaluation, scores, cases)
    for sentence in best._leak_in_words():
        say(sentence)
    if request.as_json:
        results = [{"model": s.name, **_figures(s, cases), "seconds": s.seconds} for s in scores]
        print_json({"target": target, "rows": rows, "method": headline.method, "models": results})
        return
    click.echo(f"Out-of-sample error of {printable(target)} {_heading(rows, headline)}\n")
    click.echo("\n".join(text_table(score_table(scores, cases))))
