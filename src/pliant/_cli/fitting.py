"""`pliant fit` and `pliant compare`."""

from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any

import click
import polars as pl

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.measures import HEADINGS
from pliant._analysis.scores import Case, Score, named_cases, score_table
from pliant._cli.inputs import remember_reading, training_table, wants_classes
from pliant._cli.precompiling import compiling_ahead
from pliant._cli.request import MODELS, Request
from pliant._cli.settings import Asked, assigned, estimator_with, lacking, settings_of
from pliant._cli.terminal import print_json, reporting, say
from pliant._estimators.base import Reported
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.summary import printable, show, text_table
from pliant._runtime import progress
from pliant._storage.model_file import save
from pliant._tables.training import Training


def _prepare(request: Request, data: Training | None = None) -> Evaluation:
    assigned(request)  # so that a mistake in --set is refused before the table is read
    data = data or training_table(request)
    classify = wants_classes(request, data.target)
    if classify and data.target.dtype.is_float() and (data.target % 1 == 0).all():
        data = replace(data, target=data.target.cast(pl.Int64))
    return Evaluation(data, classify=classify)


def _fit_all_rows(name: str, evaluation: Evaluation, asked: dict[str, Asked]) -> Any:
    estimator = estimator_with("MARSClassifier" if evaluation.classify else MODELS[name], asked)
    with (
        progress.stage("Fitting to all rows"),
        compiling_ahead() if name == "auto" else nullcontext(),
    ):
        return remember_reading(evaluation.fit_all_rows(estimator), evaluation.data)


def _write_report(
    request: Request,
    model: Any,
    evaluation: Evaluation,
    scores: list[Score],
    constant: Score,
    cases: dict[str, Case],
) -> None:
    from pliant._report.findings import Findings
    from pliant._report.page import write_report

    assert request.report
    write_report(request.report, Findings(model, evaluation, scores, constant, cases))
    say(f"Wrote the report to {request.report}.")


def save_model(request: Request, model: Any, score: Score) -> None:
    if request.out:
        rows, case = next(iter(named_cases([score], model.state.schema).items()))
        save(model._amended(reported=Reported.of(rows, case.measures)), request.out)
        say(f"Saved the model to {request.out}.")
        if not hasattr(model, "export"):
            way = "use show --formula --out" if request.model == "auto" else "fit --model cd-mars"
            say(f"It contains training rows. To save only a formula, {way}.")


def _figures(score: Score, constant: Score, cases: dict[str, Case]) -> dict[str, Any]:
    """For JSON: the cautious error, and then each with the rows that it is for."""
    errors = [
        {
            "rows": rows,
            "method": case.method,
            **score.like(case).measures,
            "baseline": constant.like(case).measures,
        }
        for rows, case in cases.items()
    ]
    return errors[0] | {"errors": errors}


def _heading(rows: str, case: Case) -> str:
    return printable(f"({case.method})" if rows == USUAL_ROWS else f"{rows} ({case.method})")


def _in_words(measures: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {show(measures[key])}" for key, name in HEADINGS.items() if key in measures
    )


def _baseline_in_words(case: Case) -> str:
    """Without the figures that are themselves against a constant."""
    own = {
        key: value for key, value in case.measures.items() if not key.endswith(("r2", "_explained"))
    }
    return f"baseline, a constant that knows no input: {_in_words(own)}"


def print_fit(request: Request, model: Any, data: Training, score: Score, constant: Score) -> None:
    with reporting():  # the automatic model may have its formula still to find
        summary = model.summary()
    cases = named_cases([score], model.state.schema)
    if request.as_json:
        about = {"model": type(model).__name__, "target": data.target.name}
        rest = {"left_out": data.left_out, "summary": asdict(summary)}
        print_json(about | _figures(score, constant, cases) | rest)
        return
    click.echo(f"{summary}\n")
    for place, (rows, case) in enumerate(cases.items()):
        start = "  beside that," if place else "Out-of-sample error"
        click.echo(f"{start} {_heading(rows, case)}: {_in_words(case.measures)}")
        if not place:
            click.echo(f"  {_baseline_in_words(constant.like(case))}")


def run_fit(request: Request, data: Training | None = None) -> None:
    if request.scheduler:
        from pliant._cli.cluster import fit_on_cluster

        with reporting():
            fitted = fit_on_cluster(request)
            save_model(request, fitted[0], fitted[2])
        print_fit(request, *fitted)
        return
    with reporting():
        evaluation = _prepare(request, data)
        name = "mars" if evaluation.classify else request.model
        model = _fit_all_rows(name, evaluation, settings_of(request, evaluation.data))
        score, constant = evaluation.score(name, model, alone=True), evaluation.score_constant()
        save_model(request, model, score)
        if request.report:
            cases = named_cases([score], evaluation.schema)
            _write_report(
                request, model, evaluation, [score, evaluation.score_linear()], constant, cases
            )
    print_fit(request, model, evaluation.data, score, constant)


def _models_that_take(asked: dict[str, Asked]) -> list[str]:
    """If none does, one is left to say why."""
    lacks = {name: lacking(class_name, asked) for name, class_name in MODELS.items()}
    if all(lacks.values()):
        return ["mars"]
    for name in filter(lacks.get, lacks):
        say(f"Left out the model {name}, which does not take {lacks[name]}.")
    return [name for name, option in lacks.items() if not option]


def run_compare(request: Request) -> None:
    with reporting():
        evaluation = _prepare(request)
        asked = settings_of(request, evaluation.data)
        names = ["mars"] if evaluation.classify else _models_that_take(asked)
        models = {name: _fit_all_rows(name, evaluation, asked) for name in names}
        scores = [evaluation.score(name, model) for name, model in models.items()]
        cases = named_cases(scores, evaluation.schema)
        rows, headline = next(iter(cases.items()))
        scores.sort(key=lambda score: score.like(headline).loss)
        best, target = models[scores[0].name], evaluation.data.target.name
        scores += [evaluation.score_boosting(best), evaluation.score_linear()]
        constant = evaluation.score_constant()
        if request.report:  # it is about the best of pliant's own models, which comes first
            _write_report(request, best, evaluation, scores, constant, cases)
        scores[:-1] = sorted(scores[:-1], key=lambda score: score.like(headline).loss)
    for sentence in best._leak_in_words():
        say(sentence)
    if request.as_json:
        results = [
            {"model": s.name, **_figures(s, constant, cases), "seconds": s.seconds} for s in scores
        ]
        print_json({"target": target, "rows": rows, "method": headline.method, "models": results})
        return
    click.echo(f"Out-of-sample error of {printable(target)} {_heading(rows, headline)}\n")
    click.echo("\n".join(text_table(score_table(scores, cases))))
    click.echo(f"\nThe {_baseline_in_words(constant.like(headline))}")
