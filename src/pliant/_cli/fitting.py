"""`pliant fit` and `pliant compare`."""

from dataclasses import asdict, replace
from typing import Any

import click
import polars as pl

import pliant
from pliant._analysis.evaluation import HEADINGS, Score, Trial, fit_on, score_table
from pliant._cli.inputs import training_table, wants_classes
from pliant._cli.request import MODELS, Request
from pliant._cli.terminal import print_json, reporting, say
from pliant._explain.summary import printable, show, text_table
from pliant._runtime import progress
from pliant._runtime.atomic import replacing
from pliant._tables.training import Training


def _prepare(request: Request, data: Training | None = None) -> Trial:
    data = data or training_table(request)
    classify = wants_classes(request, data.target)
    if classify and data.target.dtype.is_float() and (data.target % 1 == 0).all():
        data = replace(data, target=data.target.cast(pl.Int64))
    return Trial(data, classify=classify)


def _estimator(name: str, trial: Trial) -> Any:
    return getattr(pliant, "MARSClassifier" if trial.classify else MODELS[name])()


def _fit_all_rows(name: str, trial: Trial) -> Any:
    with progress.stage("Fitting to all rows"):
        model = fit_on(_estimator(name, trial), trial.data)
        model.summary()  # the automatic model finds its formula now, so that it is saved too
    return model


def _baseline(trial: Trial) -> Score:
    from pliant._analysis.baseline import LinearBaseline

    return trial.score("linear", LinearBaseline(trial.classify))


def _write_report(request: Request, model: Any, trial: Trial, scores: list[Score]) -> None:
    from pliant._report.page import render_report

    assert request.report
    page = render_report(model, trial, scores)
    with replacing(request.report) as stream:
        stream.write(page.encode(errors="replace"))
    say(f"Wrote the report to {request.report}.")


def save_model(request: Request, model: Any) -> None:
    if request.out:
        pliant.save(model, request.out)
        contents = "" if hasattr(model, "export") else " It contains the training rows."
        say(f"Saved the model to {request.out}.{contents}")


def print_fit(
    request: Request, model: Any, data: Training, method: str, error: dict[str, float]
) -> None:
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
        trial = _prepare(request, data)
        name = "mars" if trial.classify else request.model
        model = _fit_all_rows(name, trial)
        score = trial.score(name, _estimator(name, trial))
        if request.out and not trial.classify:
            model.calibrate(
                trial.data.inputs[trial.rows], trial.observed, predictions=score.predictions
            )
        save_model(request, model)
        if request.report:
            _write_report(request, model, trial, [score, _baseline(trial)])
    print_fit(request, model, trial.data, trial.method, score.measures)


def run_compare(request: Request) -> None:
    with reporting():
        trial = _prepare(request)
        names, key = (["mars"], "log_loss") if trial.classify else (MODELS, "rmse")
        scores = [trial.score(name, _estimator(name, trial)) for name in names]
        scores = [*sorted(scores, key=lambda score: score.measures[key]), _baseline(trial)]
        if request.report:
            _write_report(request, _fit_all_rows(scores[0].name, trial), trial, scores)
    if request.as_json:
        models = [{"model": s.name, **s.measures, "seconds": s.seconds} for s in scores]
        print_json({"target": trial.data.target.name, "method": trial.method, "models": models})
        return
    click.echo(
        printable(f"Out-of-sample error for {trial.data.target.name} ({trial.method})") + "\n"
    )
    click.echo("\n".join(text_table(score_table(scores))))
