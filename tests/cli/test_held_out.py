"""The commands report the cautious error, and the others beside it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import unlike

import pliant


def write(X, y, name="t.csv"):
    X.assign(y=y).to_csv(name, index=False)


def test_one_printout_has_one_error_for_each_kind_of_row(run):
    write(*unlike.random_walk(rows=200)[:2])
    fit = "fit", "t.csv", "--target", "y", "--model", "mars"
    found = json.loads(run(*fit, "--json", "--out", "m", "--report", "r.html").stdout)
    assert [error["rows"] for error in found["errors"]] == ["for later dates", "among known dates"]
    facts = found["summary"]["facts"]
    assert (facts["RMSE (held out)"], facts["R² (held out)"]) == (found["rmse"], found["r2"])
    assert facts["R² among known dates"] == found["errors"][1]["r2"] > 0.8 > 0.1 > found["r2"]
    assert pliant.load("m").summary().facts["R² (held out)"] == found["r2"]
    assert "for later dates, the model misses y by" in Path("r.html").read_text(encoding="utf-8")
    assert "Out-of-sample error for later dates (5 forecasts" in run(*fit).stdout


def test_a_numbered_time_is_named_and_is_no_identifier(run):
    X, y = unlike.random_walk(rows=150)[:2]
    write(X.drop(columns="day").assign(index=np.arange(len(y))), y)
    fit = "fit", "t.csv", "--target", "y", "--model", "mars", "--time"
    assert "for a later index" in run(*fit, "INDEX").stdout
    run(*fit, "y", fails="both --target and --time")


def test_compare_ranks_by_the_cautious_error(run):
    write(*unlike.machines(count=20, runs=6)[:2])
    found = json.loads(run("compare", "t.csv", "--target", "y", "--json").stdout)
    assert found["rows"] == "for a new machine"
    errors = [model["rmse"] for model in found["models"][:-1]]
    assert errors == sorted(errors)
    assert {model["errors"][1]["rows"] for model in found["models"]} == {"for a known machine"}
    assert min(model["errors"][1]["rmse"] for model in found["models"]) < 0.5 * errors[0]


def test_classes_in_a_panel_and_a_leak(run):
    X, y = unlike.machines()[:2]
    write(X, np.where(y > 1.5, "worn", "sound"))
    found = json.loads(run("fit", "t.csv", "--target", "y", "--json").stdout)
    assert found["rows"] == "for a new machine"
    assert found["accuracy"] < found["errors"][1]["accuracy"] - 0.05
    write(X.assign(wear=y), np.where(y > 1.5, "worn", "sound"))
    assert "Likely leak: wear" in run("fit", "t.csv", "--target", "y").stdout


def test_the_error_between_the_levels_of_a_design(run):
    X, y = unlike.ishigami_grid()[:2]
    np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",", header="a,b,c,y", comments="")
    fit = "fit", "t.csv", "--target", "y", "--model", "mars", "--json", "--report", "r.html"
    assert json.loads(run(*fit).stdout)["rmse"] == pytest.approx(0.93, rel=0.25)
    assert "Between the inputs&#39; levels, the model" in Path("r.html").read_text(encoding="utf-8")


def test_the_blends_own_folds_give_the_error_of_new_rows(run):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((5_600, 6)), columns=list("abcdef"))
    y = np.sin(6 * X.a) + X.b * X.c + 0.3 * random.normal(size=len(X))
    write(X[:600], y[:600])
    found = json.loads(run("fit", "t.csv", "--target", "y", "--out", "m", "--json").stdout)
    errors = pliant.load("m").predict(X[600:]) - y[600:]
    assert found["method"] == "5-fold cross-validation"
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.1)
