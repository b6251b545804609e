"""`pliant show`, and the way from a blend to its formula."""

from pathlib import Path

import duckdb
import engines
import numpy as np
import pandas as pd
import pytest
from generated import friedman, mixed, rmse

from pliant import AutoRegressor, FuzzyLocalRegressor, MARSRegressor, load, save
from pliant._blend.shortening import fewest_terms
from pliant._data.sample import Sample
from pliant._explain.summary import show
from pliant._export.formats import FORMATS
from pliant._families.squared_error import SquaredError

RELEASED = Path(__file__).parents[1] / "storage" / "released"


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed(200)
    return AutoRegressor(link="log").fit(X, y + 3)


@pytest.fixture
def blend(fitted, run):
    save(fitted, "m")
    return fitted


def test_a_blend_leads_to_its_formula_and_states_both_errors(run, blend):
    errors = [show(each.summary().facts["RMSE (held out)"]) for each in (blend.formula_, blend)]
    words = "RMSE is {}, and the blend's is {}.".format(*errors)
    assert "show --formula" in run("show", "m").stdout
    run("show", "m", "--format", "sql", fails="Add --formula")
    shown = run("show", "m", "--formula").stdout
    assert words in shown
    assert all(term in shown for term in blend.formula_.get_feature_names_out())
    assert "multiplier" in run("show", "m", "--format", "multipliers").stdout

    assert words in run("show", "m", "--formula", "--out", "short").stderr
    rows = mixed(50, seed=1)[0].assign(id=range(50))
    expected = blend.formula_.predict(rows)
    assert type(load("short")) is MARSRegressor
    np.testing.assert_array_equal(load("short").predict(rows), expected)

    options = "--format", "sql", "--dialect", "duckdb", "--table", "new rows", "--keep", "id"
    result = run("show", "m", "--formula", *options)
    assert words in result.stderr
    found = duckdb.connect().register("new rows", rows).sql(result.stdout).df()
    np.testing.assert_allclose(found[["id", "prediction"]], np.c_[rows.id, expected], rtol=1e-12)


def test_the_name_of_the_file_gives_the_format(run, blend):
    for name, form in {"f.c": "c", "f.py": "python", "f.tex": "latex", "f.sql": "sql"}.items():
        run("show", "m", "--formula", "--out", name)
        assert Path(name).read_bytes().decode() == blend.formula_.export(form)
    run("show", "m", "--formula", "--out", "f.onnx")
    printed = run("show", "m", "--formula", "--format", "onnx").stdout_bytes
    assert Path("f.onnx").read_bytes() == printed == blend.formula_.export("onnx")
    result = run("show", "m", "--formula", "--format", "excel")
    assert result.stdout.startswith("=")
    assert "from column A on: size, load, colour, sealed, when." in result.stderr


def test_the_calculator_starts_at_a_typical_row(run, blend, tmp_path):
    run("show", "m", "--formula", "--format", "excel", "--out", "calculator.xlsx")
    (sheet, _), X = engines.recalculated(tmp_path)["calculator"], mixed(200)[0]
    labels = [row[0] for row in sheet]
    inputs = {row[0]: [row[1]] for row in sheet[labels.index("Inputs") + 1 :][: X.shape[1]]}
    assert inputs["size"] == [pytest.approx(X["size"].quantile(0.5, interpolation="higher"))]
    expected = blend.formula_.predict(pd.DataFrame(inputs))[0]
    assert sheet[labels.index("prediction")][1] == pytest.approx(expected, rel=1e-12)


def test_mistakes_are_named_and_leave_no_file(run, blend):
    run("show", "m", "--formula", "--keep", "id", fails="--keep is only for --format sql")
    run("show", "m", "--formula", "--out", "m", fails="would overwrite")
    run("show", "m", "--formula", "--out", "f.csv", fails="named like a table")
    run("show", "m", "--formula", "--format", "c", "--out", "f.xlsx", fails="named like a table")
    run("show", "m", "--formula", "--out", "f.sql", "--keep", "prediction", fails="cannot be kept")
    assert [path.name for path in Path().iterdir()] == ["m"]
    save(FuzzyLocalRegressor().fit(*friedman(40)), "local")
    run("show", "local", "--formula", fails="has no formula")
    with pytest.raises(ValueError, match="dialect must be one of"):
        blend.formula_.export("sql", dialect="oracle")


def test_released_models_export(run):
    paths = [path for path in RELEASED.glob("*/*.pliant") if hasattr(load(path), "export")]
    for path in *paths, RELEASED / "1" / "AutoRegressor.pliant":
        for form in FORMATS:
            out = "f.xlsx" if form == "excel" else "f"
            run("show", path, "--formula", "--format", form, "--out", out)
            assert Path(out).stat().st_size > 100
    assert len(paths) > 3


def test_the_formula_is_short_unless_its_terms_are_limited_instead():
    (X, y), (X_new, y_new) = friedman(500), friedman(4000, seed=1)
    short, best, least = (
        AutoRegressor(max_terms=terms, max_degree=2).fit(X, y).formula_
        for terms in ("auto", 1000, 6)
    )
    assert len(least.term_coef_) <= 6 < len(short.term_coef_) < len(best.term_coef_)
    assert rmse(y_new, short.predict(X_new)) < 1.1 * rmse(y_new, best.predict(X_new))


@pytest.mark.parametrize(("signal", "expected"), [(10.0, 8), (0.1, 32)])
def test_fewer_terms_give_up_a_standard_error_but_not_most_of_a_weak_signal(signal, expected):
    """Eight terms have all the signal but 0.01 of variance; a standard error is about 0.045."""
    random = np.random.default_rng(0)
    main, rest, noise = np.linalg.qr(random.normal(size=(1000, 3)))[0].T * 1000**0.5
    tested = Sample(main[None], (signal * main + 0.1 * rest + noise)[None], np.ones(1000))

    def predict(limit):
        limit = limit or 100
        return (signal * main * (limit >= 8) + 0.1 * rest * (limit >= 30))[None]

    assert 0.9 * expected <= fewest_terms(100, predict, tested, SquaredError()) <= 1.25 * expected
