"""Exports of models that were fitted, and not made up."""

from contextlib import closing

import engines
import numpy as np
import pandas as pd
import pytest
from generated import mixed

from pliant import CDMARSRegressor, MARSClassifier, MARSRegressor

AWKWARD = {"size": "si\"ze'; --", "load": "lo\\ad\n{x}", "colour": "$col_our%"}
CASES = {
    "plain": (MARSRegressor(max_degree=3), lambda y: y),
    "smooth": (MARSRegressor(smooth=True, extrapolation="linear"), lambda y: y),
    "counts": (MARSRegressor(loss="poisson"), lambda y: y.abs().round()),
    "exposure": (MARSRegressor(loss="gamma", exposure="years"), lambda y: np.exp(y / 9)),
    "outputs": (MARSRegressor(), lambda y: pd.DataFrame({"a'": y, 'b"': -(y**2)})),
    "constant": (MARSRegressor(max_terms=1), lambda y: y),
    "lasso": (CDMARSRegressor(cv=3), lambda y: y),
    "two classes": (MARSClassifier(), lambda y: y > 8),
    "three classes": (
        MARSClassifier(),
        lambda y: np.array(["lo'w", 'm"id', "high"])[np.digitize(y, [6, 10])],
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    (model, target), (X, y) = CASES[request.param], mixed(900)
    model.fit(X.rename(columns=AWKWARD).assign(years=2.0), target(y))
    rows = mixed(120, seed=1)[0]
    rows.loc[:9, "colour"], rows.loc[10:19, "size"], rows.loc[20:24, "when"] = (
        "unseen",
        np.nan,
        pd.NaT,
    )
    rows.loc[30:49, "size"] *= np.tile([-9, 9], 10)
    rows["when"] += pd.Timedelta(hours=7, seconds=5)
    rows = rows.rename(columns=AWKWARD).assign(years=np.arange(len(rows)) / 40)
    expected = getattr(model, "predict_proba", model.predict)(rows)
    return model, rows, expected.reshape(len(rows), -1)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("target", ["python", "duckdb", "c", "onnx"])
def test_it_equals_predict(case, target):
    model, rows, expected = case
    expected = engines.needed(expected, model) if target == "c" else expected
    assert_same(getattr(engines, f"run_{target}")(model, rows), expected)


def test_python_needs_no_pliant_and_sqlite_reads_any_table(case):
    model, rows, expected = case
    assert "pliant" not in model.export("python")
    with closing(engines.sqlite_with(rows, 'my "rows"')) as connection:
        assert_same(connection.execute(model.export("sql", table='my "rows"')).fetchall(), expected)


def test_latex_escapes_names_and_states_the_bounds():
    x = np.arange(21.0)
    model = MARSRegressor().fit(pd.DataFrame({"a_1 \\x $": x}), np.maximum(x - 10, 0))
    text = model.export("latex")
    assert r"(\text{a\_1 \textbackslash{}x \$} - 10)_+" in text
    assert r"\min(\max(s_{1}, 0), 20)" in text
