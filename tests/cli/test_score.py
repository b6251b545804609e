"""`pliant score`: errors on new rows beside those at fit, and drift."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import mixed, rmse
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score

from pliant import MARSRegressor, load, save
from pliant._analysis.drift import drifted


def fit(run, rows, *options):
    rows.to_csv("t.csv", index=False)
    arguments = "t.csv", "--target", "y", "--model", "mars", "--out", "m", "--json"
    return json.loads(run("fit", *arguments, *options).stdout)


def score(run, rows, *options):
    rows.to_csv("new.csv", index=False)
    return json.loads(run("score", "m", "new.csv", "--json", *options).stdout)


def test_errors_and_coverage_stand_beside_those_at_fit(run):
    (X, y), (X_new, y_new) = mixed(300), mixed(500, seed=1)
    fitted = fit(run, X.assign(y=y))
    scored, model = score(run, X_new.assign(y=y_new, note="a"), "--interval", 0.8), load("m")
    assert set(scored) > set(fitted)
    assert scored["rmse"] == pytest.approx(rmse(y_new, model.predict(X_new)))
    assert scored["coverage"] == y_new.between(*model.predict_interval(X_new, 0.8).T).mean()
    assert all(value == fitted[key] for key, value in scored["at_fit"].items())
    assert (scored["count"], scored["drift"]) == (500, [])
    assert scored["left_out"] == {"note": "not an input"}

    X_new["size"] = np.sqrt(10 * X_new["size"])  # within its range
    X_new.loc[:99, "colour"], X_new.loc[:199, "load"] = "mauve", np.nan
    changes = {d["input"]: d["change"] for d in score(run, X_new.assign(y=y_new))["drift"]}
    assert set(changes) == {"size", "colour", "load"}
    medians = (each["size"].quantile(0.5, interpolation="higher") for each in (X_new, X))
    assert "median {:.4g}, was {:.4g}".format(*medians) in changes["size"]
    assert "20% of new levels" in changes["colour"]
    assert "gaps 4" in changes["load"]
    printed = run("score", "m", "new.csv").stdout
    assert all(words in printed for words in ("at fit", "coverage of 90%", *changes.values()))


def test_classes_are_read_as_in_training(run):
    X, y = mixed(500)
    rows = X.assign(y=np.where(y + np.random.default_rng(0).normal(size=500) > 7, "Yes", "No"))
    fitted, new = fit(run, rows[:300]), rows[300:]
    scored, chances = score(run, new.assign(y=new.y.str.upper())), load("m").predict_proba(new)
    assert scored["log_loss"] == pytest.approx(log_loss(new.y, chances))
    assert scored["auc"] == pytest.approx(roc_auc_score(new.y, chances[:, 1]))
    assert (scored["at_fit"]["auc"], scored["coverage"]) == (fitted["auc"], None)
    assert score(run, new[new.y == "No"])["auc"] is None
    new.assign(y="Maybe").to_csv("new.csv", index=False)
    run("score", "m", "new.csv", fails="'Maybe', which is a new class")


def test_counts_with_an_exposure_and_weights(run):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.random(600), "years": random.integers(0, 9, 600) / 4})
    rows["y"] = random.poisson(rows.years * np.exp(2 * rows.age))
    fit(run, rows[:300], "--loss", "poisson", "--exposure", "years")
    new = rows[300:].assign(w=random.integers(0, 4, 300))
    scored, kept = score(run, new, "--weight", "w"), new[new.years * new.w > 0]
    rates = load("m").predict(kept) / kept.years
    expected = mean_poisson_deviance(kept.y / kept.years, rates, sample_weight=kept.years * kept.w)
    assert (scored["deviance"], scored["count"]) == (pytest.approx(expected), len(kept))
    new.assign(y=-1).to_csv("new.csv", index=False)
    run("score", "m", "new.csv", fails="needs counts")


def test_a_model_from_python_and_an_untidy_table(run):
    x = np.arange(60.0) % 20
    y = 3 * x + np.cos(np.arange(60))
    save(model := MARSRegressor().fit(x[:, None], y), "m")
    rows = pd.DataFrame({"name": "a", "x0": x, "wear": y})
    untidy = pd.concat(
        [rows, pd.DataFrame([["b", 1, None], ["Total", x.sum() + 1, y.sum()]], columns=list(rows))]
    )
    scored = score(run, untidy, "--target", "wear")
    assert scored["rmse"] == pytest.approx(rmse(y, model.predict(x[:, None])))
    assert scored["at_fit"]["rmse"] == model.summary().facts["RMSE (held out)"]
    run("score", "m", "new.csv", fails="has no column 'y'")
    rows.assign(y=None).to_csv("new.csv", index=False)
    run("score", "m", "new.csv", fails="is empty in every row")


def test_a_released_model_is_checked_against_its_ranges(run):
    path = Path(__file__).parents[1] / "storage" / "released" / "1" / "MARSRegressor.pliant"
    save(model := load(path), "m")
    X, y = mixed(200)
    X["size"] += 5
    scored = score(run, X.assign(**{model.state.target.names[0]: y}))
    assert [drift["input"] for drift in scored["drift"]] == ["size"]
    assert "outside the training range" in scored["drift"][0]["change"]


@pytest.mark.parametrize("rows", [10, 100, 5_000])
def test_rows_like_the_training_rows_seldom_drift(rows):
    X, y = mixed(150)
    state = MARSRegressor().fit(X, y).finished_state()
    alarms = [bool(drifted(state, state.schema.encode(mixed(rows, s)[0]))) for s in range(1, 41)]
    assert sum(alarms) <= 2
