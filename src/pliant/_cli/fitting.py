"""`pliant fit` and `pliant compare`."""

from dataclasses import asdict, replace
from typing import Any

import click
import polars as pl

from pliant._analysis.evaluation import HEADINGS, Evaluation, Score, score_table
from pliant._cli.inputs import remember_reading, training_table, wants_classes
from pliant._cli.request import MODELS, Request
from pliant._cli.terminal import print_json, reporting, say
from pliant._estimators import estimator_class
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


def _estimator(name: str, evaluation: Evaluation) -> Any:
    return estimator_class("MARSClassifier" if evaluation.classify else MODELS[name])()


def _fit_all_rows(name: str, evaluation: Evaluation) -> Any:
    with progress.stage("Fitting to all rows"):
        model = evaluation.fit_all_rows(_estimator(name, evaluation))
    return remember_reading(model, evaluation.data)


def _baseline(evaluation: Evaluation) -> Score:
    from pliant._analysis.baseline import LinearBaseline

    return evaluation.score("linear", LinearBaseline(evaluation.classify))


def _write_report(
    request: Request, model: Any, evaluation: Evaluation, scores: list[Score]
) -> None:
    from pliant._report.page import render_report

    assert request.report
    page = render_report(model, evaluation, scores)
    with replacing(request.report) as stream:
        stream.write(page.encode(errors="replace"))
    say(f"Wrote the report to {request.report}.")


def save_model(request: Request, model: Any) -> None:
    if request.out:
        save(model, request.out)
        say(f"Saved the model to {request.out}.")
        if not hasattr(model, "export"):
            say("It contains training rows. To save only a formula, fit with --model cd-mars.")


def print_fit(
    request: Request, model: Any, data: Training, method: str, error: dict[str, float]
) -> None:
    with reporting():  # the automatic model may have its formula still to find
        summary = model.summary()
    if request.as_json:
        about = {"model": type(model).__name__, "target": data.target.name, "method": method}
        print_json(about | error | {"left_out": data.left_out, "summary": asdict(summary)})
        return
    figures = (f"{label} {show(error[key])}" for key, label in HEADINGS.items() if key in error)
    click.echo(f"{summary}\n\nOut-of-sample error ({printable(method)}): {', '.join(figures)}")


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
        score = evaluation.score(name, _estimator(name, evaluation))
        if request.out and not evaluation.classify:
            model.calibrate(
                evaluation.data.inputs[evaluation.rows],
                evaluation.observed,
                predictions=score.predictions,
            )
        save_model(request, model)
        if request.report:
            _write_report(request, model, evaluation, [score, _baseline(evaluation)])
    print_fit(request, model, evaluation.data, evaluation.method, score.measures)


def run_compare(request: Request) -> None:
    with reporting():
        evaluation = _prepare(request)
        names, key = (["mars"], "log_loss") if evaluation.classify else (MODELS, "rmse")
        scores = [evaluation.score(name, _estimator(name, evaluation)) for name in names]
        scores = [*sorted(scores, key=lambda score: score.measures[key]), _baseline(evaluation)]
        if request.report:
            _write_report(request, _fit_all_rows(scores[0].name, evaluation), evaluation, scores)
    if request.as_json:
        models = [{"model": s.name, **s.measures, "seconds": s.seconds} for s in scores]
        print_json(
            {"target": evaluation.data.target.name, "method": evaluation.method, "models": models}
        )
        return
    click.echo(
        printable(f"Out-of-sample error for {evaluation.data.target.name} ({evaluation.method})")
        + "\n"
    )
    click.echo("\n".join(text_table(score_table(scores))))
