"""Losses, weights, constraints and reasons, through the command line."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pliant import MARSRegressor, load
from pliant._cli import request
from pliant._families.losses import LOSSES


@pytest.fixture
def policies(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"Age": random.uniform(18, 80, 1500).round(1)})
    table["zone"], table["years"] = random.choice([*"abc"], 1500), random.integers(0, 9, 1500) / 4
    table["claims"] = random.poisson(table.years * np.exp(1 - table.Age / 25))
    table["w"] = random.integers(0, 4, 1500)
    table.to_csv("policies.csv", index=False)
    table.to_parquet("policies.parquet")
    return table


PRICING = [
    "--target",
    "claims",
    "--loss",
    "poisson",
    "--exposure",
    "years",
    "--weight",
    "w",
    "--decreasing",
    "age",
]


def test_options_give_the_model_that_python_does(run, policies):
    rest = "--model mars --max-terms 6 --max-degree 1 --set shrinkage=false --out m --json"
    knots = "knots={'Age': [30]}"
    result = run(
        "fit", "policies.csv", *PRICING, *rest.split(), "--set", knots, "--report", "p.html"
    )
    figures, X = json.loads(result.stdout), policies[["Age", "zone", "years"]]
    twin = MARSRegressor(loss="poisson", exposure="years", monotonic_cst={"Age": -1}, max_terms=6)
    twin.set_params(max_degree=1, shrinkage=False, knots={"Age": [30]})
    twin.fit(X, policies.claims, policies.w)
    np.testing.assert_allclose(load("m").predict(X), twin.predict(X))
    assert figures["deviance"] < 0.85 * figures["baseline"]["deviance"]
    assert figures["left_out"] == {"w": "the weight"}
    assert "Calibration" in Path("p.html").read_text(encoding="utf-8")


def test_every_loss_is_offered():
    assert tuple(LOSSES) == request.LOSSES


def test_compare_ranks_by_the_loss_and_says_what_it_left_out(run, policies):
    result = run("compare", "policies.csv", *PRICING, "--set", "max_terms=8", "--json")
    *models, linear = json.loads(result.stdout)["models"]
    assert {each["model"] for each in models} == {"auto", "mars", "cd-mars", "boosting"}
    assert [each["deviance"] for each in models] == sorted(each["deviance"] for each in models)
    assert linear["deviance"] == pytest.approx(models[0]["deviance"], rel=0.05)
    assert "Left out the model local, which does not take --loss" in result.stderr


def test_rare_classes_are_printed_with_their_auc_beside_a_baseline(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 3)), columns=[*"abc"]).round(3)
    table["fraud"] = np.where(random.random(3000) < expit(table.a - 4), "yes", "no")
    table.to_csv("t.csv", index=False)
    *_, own, baseline = run(
        "fit", "t.csv", "--target", "fraud", "--out", "m", "--report", "p.html"
    ).stdout.splitlines()
    assert all(word in own for word in ("log loss", "AUC 0.7", "lift"))
    assert baseline.startswith("  baseline, a constant that knows no input: log loss")
    assert all(
        word in Path("p.html").read_text(encoding="utf-8") for word in ("Calibration", "Lift")
    )
    rows = pd.read_csv(io.StringIO(run("predict", "m", "t.csv", "--reasons", 2).stdout))
    assert rows.reason_1[rows.a.idxmax()].startswith(f"a = {rows.a.max()} raises the odds of yes")


def test_a_table_of_counts_is_scored_as_its_rows_are(run):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"dose": random.integers(1, 4, 3500), "site": random.choice([*"abc"], 3500)}
    )
    rows["cured"] = np.where(random.random(3500) < expit(rows.dose - 2), "yes", "no")
    rows.to_csv("rows.csv", index=False)
    rows.value_counts().reset_index().to_csv("counts.csv", index=False)
    of_rows, of_counts = (
        json.loads(run("fit", *arguments, "--target", "cured", "--json").stdout)
        for arguments in (["rows.csv"], ["counts.csv", "--weight", "count"])
    )
    assert of_counts["log_loss"] == pytest.approx(of_rows["log_loss"])


def test_a_few_whole_values_are_said_to_be_regressed(run, policies):
    result = run("fit", "policies.csv", "--target", "w", "--model", "mars")
    assert "being regressed as a number. If they are classes, add --task" in result.stderr
    assert "baseline, a constant that knows no input: RMSE" in result.stdout


def test_too_many_classes_are_refused_at_once(run):
    pd.DataFrame({"x": np.arange(100_000) % 7, "y": [f"c{n // 2}" for n in range(100_000)]}).to_csv(
        "t.csv", index=False
    )
    run("compare", "t.csv", "--target", "y", fails="50,000 different values, and at most 100")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set max_terms", "NAME=VALUE"),
        ("--set depth=3", "does not take --set depth. Its settings are"),
        ("--set exposure=years", "Use --exposure"),
        ("--max-terms 3 --set max_terms=4", "set twice"),
        ("--model local --loss gamma", "does not take --loss. Use --model"),
        ("--loss gamma", "positive target"),
        ("--weight zone", "'zone' must be a column of numbers"),
        ("--weight years --exposure years", "both --weight and --exposure"),
        ("--increasing age --decreasing Age", "both --increasing and --decreasing"),
        ("--increasing zone", "'zone', which is text"),
    ],
)
def test_mistakes_are_named(run, policies, options, message):
    run("fit", "policies.csv", "--target", "claims", *options.split(), fails=message)
