import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import mixed, rmse

import pliant


@pytest.fixture
def table(run):
    X, y = mixed(300)
    X.assign(wear=y).to_csv("t.csv", index=False)
    return X, y


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize("name", ["auto", "mars", "cd-mars", "local", "mesh", "smooth"])
def test_fit_show_and_predict_with_intervals(run, table, name):
    fitted = json.loads(
        run("fit", "t.csv", "--target", "wear", "--model", name, "--out", "m", "--json").stdout
    )
    assert fitted["summary"]["title"] in run("show", "m").stdout
    X, y = mixed(600, seed=1)
    X.iloc[:, ::-1].to_csv("new.csv", index=False)
    found = frame_of(run("predict", "m", "new.csv", "--interval", "0.9"))
    assert list(found) == [*X.columns[::-1], "prediction", "lower", "upper"]
    assert 0.55 < rmse(y, found.prediction) / fitted["rmse"] < 1.3
    assert 0.85 < y.between(found.lower, found.upper).mean() < (0.99 if name == "mesh" else 0.98)


def test_the_command_and_the_library_agree(run, table):
    run("fit", "t.csv", "--target", "wear", "--model", "mars", "--out", "m")
    X, y = table
    expected = pliant.MARSRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(frame_of(run("predict", "m", "t.csv")).prediction, expected)
    np.testing.assert_allclose(pliant.load("m").predict(X), expected)
    for form, words in ("python", "def predict"), ("sql", "SELECT"), ("latex", "align"):
        assert words in run("show", "m", "--format", form).stdout


def test_predict_keeps_cells_as_typed_and_disarms_formulas(run):
    Path("t.csv").write_text(
        "x,code,y\n"
        + "".join(f"{i},{['007', 'b'][i % 2]},{i - 10 + 50 * (i % 2)}\n" for i in range(40))
    )
    run("fit", "t.csv", "--target", "y", "--model", "mars", "--out", "m")
    Path("new.csv").write_text(
        "=note;X;code;zip;prediction\n=1+1;-1,5;007;00123;-4\n@cmd;2;007;-A1;\n"
    )
    result = run("predict", "m", "new.csv")
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert header == ["'=note", "X", "code", "zip", "prediction_input", "prediction"]
    assert [row[:5] for row in rows] == [
        ["'=1+1", "-1.5", "007", "00123", "-4"],
        ["'@cmd", "2", "007", "'-A1", ""],
    ]
    assert [float(row[5]) for row in rows] == pytest.approx([-11.5, -8])
    assert "1 outside the training range" in result.stderr


def test_a_failed_prediction_leaves_the_old_output(run, table):
    run("fit", "t.csv", "--target", "wear", "--model", "mars", "--out", "m")
    Path("old.csv").write_text("precious")
    table[0].assign(size="big").to_csv("bad.csv", index=False)
    run("predict", "m", "bad.csv", "--out", "old.csv", fails="'size' holds numbers")
    table[0].drop(columns="load").to_csv("bad.csv", index=False)
    run("predict", "m", "bad.csv", "--out", "old.csv", fails="no column 'load'")
    run("predict", "m", "t.csv", "--out", "m", fails="overwrite")
    assert Path("old.csv").read_text() == "precious"
    assert not list(Path().glob(".*"))


def test_classification_is_chosen_and_can_be_overridden(run, table):
    table[0].assign(worn=(table[1] > 8).astype(int)).to_csv("t.csv", index=False)
    result = run("fit", "t.csv", "--target", "worn", "--out", "m")
    assert "classification" in result.stderr
    found = frame_of(run("predict", "m", "t.csv"))
    assert list(found)[-3:] == ["prediction", "probability_0", "probability_1"]
    assert (found.prediction == found.worn).mean() > 0.9
    run("predict", "m", "t.csv", "--interval", "0.9", fails="probabilities")
    run("fit", "t.csv", "--target", "worn", "--model", "mesh", fails="--model mars")
    run("fit", "t.csv", "--target", "colour", "--task", "regression", fails="needs numbers")
    assert (
        "MARSRegressor"
        in run("fit", "t.csv", "--target", "worn", "--task", "regression", "--model", "mars").stdout
    )


def test_copies_and_groups_do_not_flatter_the_error(run, table):
    def error(*options):
        return json.loads(
            run("fit", "t.csv", "--target", "wear", "--model", "local", "--json", *options).stdout
        )["rmse"]

    once, frame = error(), pd.read_csv("t.csv")
    pd.concat([frame, frame]).to_csv("t.csv", index=False)
    assert error() == pytest.approx(once, rel=0.01)
    frame["unit"] = range(len(frame))
    pd.concat([frame, frame.assign(wear=frame.wear + 1e-3)]).to_csv("t.csv", index=False)
    assert min(error("--ignore", "unit"), error("--group", "unit")) > 0.7 * once


def test_compare(run, table):
    result = run("compare", "t.csv", "--target", "wear", "--json", "--report", "page.html")
    assert "straight-line model" in Path("page.html").read_text(encoding="utf-8")
    models = json.loads(result.stdout)["models"]
    assert {model["model"] for model in models} == {
        "auto",
        "mars",
        "cd-mars",
        "local",
        "mesh",
        "smooth",
        "boosting",
        "linear",
    }
    assert 0.8 < next(model["r2"] for model in models if model["model"] == "boosting") < 1
    assert max(models, key=lambda model: model["rmse"])["model"] == "linear"


def test_a_large_table_holds_out_one_part(run):
    x = np.random.default_rng(0).random(60_000)
    pd.DataFrame({"x": x, "y": x * x}).to_parquet("t.parquet")
    assert (
        "12,000 held-out rows" in run("fit", "t.parquet", "--target", "y", "--model", "mars").stdout
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "waer"], "Did you mean 'wear'"),
        (["--target", "wear", "--ignore", "nothing"], "no column 'nothing'"),
        (["--target", "wear", "--ignore", "wear"], "both --target and --ignore"),
        (["--target", "wear", "--out", "nowhere/m"], "does not exist"),
        (["--target", "wear", "--out", "./t.csv"], "overwrite"),
        (["--target", "wear", "--out", "a", "--report", "a"], "overwrite"),
        (["--target", "wear", "--scheduler", "local"], "--model mars"),
        (["--target", "when"], "dates"),
    ],
)
def test_mistakes(run, table, options, words):
    before = Path("t.csv").read_bytes()
    assert not run("fit", "t.csv", *options, fails=words).stdout
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_the_demo_never_overwrites(run):
    Path("pliant-demo.html").write_text("mine")
    assert "h(x1 - " in run("demo").stdout
    assert Path("pliant-demo.html").read_text() == "mine"
    assert "What predicts y" in Path("pliant-demo-2.html").read_text(encoding="utf-8")


def test_house_prices(run, data_folder):
    path = data_folder / "house_prices.csv"
    result = run(
        "fit", path, "--target", "SalePrice", "--ignore", "Id", "--model", "mars", "--out", "m"
    )
    assert "OverallQual" in result.stdout
    found = frame_of(run("predict", "m", path))
    assert rmse(found.SalePrice, found.prediction) < 25_000


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pliant", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert "numpy" not in result.stderr
