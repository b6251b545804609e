"""How a formula reads its table carries through exports, files and plots."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from generated import takings
from kinds import terms_of

from pliant import MARSRegressor, load, plots, save


@pytest.fixture(scope="module")
def model():
    return MARSRegressor(cyclic={"wind": 360}).fit(*takings(1500))


@pytest.fixture(scope="module")
def rows():
    X = takings(200, seed=1)[0]
    for place, name in enumerate(X):
        X.loc[place, name] = None
    X.loc[10:14, "area"], X.loc[15:19, "wind"] = [0, -3, 1e-9, 1e9, 1], [-30, 360, 725, 0, 1e5]
    X.loc[20:22, "score"], X.loc[23, "when"] = [-1e6, -3, 50], pd.Timestamp("1931-02-28 23:59:59")
    return X


def test_every_kind_of_term_is_found(model):
    terms = terms_of(model)
    for factor in "log(area)", "(heat >", "missing(score)", "weekday(", "sin(hour(", "cos(mod(wind":
        assert sum(factor in term for term in terms) == 1
    assert len(terms) <= 8  # a line in score takes two hinges, beside its code
    assert "Formula" not in model.summary().facts  # too long for one line


def test_exports_and_files_agree_with_predict(model, rows, tmp_path):
    namespace, sqlite = {}, sqlite3.connect(":memory:")
    exec(model.export("python"), namespace)
    rows.to_sql("data", sqlite, index=False)
    save(model, tmp_path / "model")
    answers = [
        [namespace["predict"](row) for row in rows.to_dict("records")],
        sqlite.execute(model.export("sql")).fetchall(),
        duckdb.connect().register("data", rows).execute(model.export("sql")).fetchall(),
        load(tmp_path / "model").predict(rows),
    ]
    sqlite.close()
    for answer in answers:
        np.testing.assert_allclose(np.ravel(answer), model.predict(rows), rtol=1e-9)


def test_an_effect_is_drawn_without_codes_and_without_short_cycles(model):
    X = takings(1500)[0]
    assert plots.effect_table(model, X, "score")["value"].min() >= 0
    of_date = plots.effect_table(model, X, "when")["prediction"]
    np.testing.assert_allclose(of_date, of_date[0], rtol=1e-6)
