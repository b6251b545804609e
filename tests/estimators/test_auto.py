import numpy as np
import pandas as pd
import pytest
from generated import finite_differences, friedman, rmse
from sklearn.model_selection import KFold, cross_val_predict

from pliant import AutoRegressor


@pytest.fixture(scope="module")
def model():
    return AutoRegressor().fit(*friedman(800, inputs=8))


def test_it_matches_mars_on_its_home_ground_and_reports_its_error_honestly(model):
    X, y = friedman(4000, inputs=8, seed=1)
    error, facts = rmse(y, model.predict(X)), model.summary().facts
    assert error < rmse(y, model.formula_.predict(X))
    assert 0.95 * error < facts["RMSE (held out)"] < 1.12 * error
    assert f"{len(model.formula_.term_coef_)} terms" in facts["Best single formula"]
    assert sum(model.summary().table["weight"]) == pytest.approx(1)


def test_importances_and_gradients(model):
    assert model.feature_importances_[:5].min() > 10 * model.feature_importances_[5:].max()
    queries = friedman(20, inputs=8, seed=2)[0]
    expected = finite_differences(model.predict, queries, 1e-8)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, atol=1e-2)


@pytest.mark.parametrize(("rows", "inputs"), [(100, 50), (600, 5)])
def test_pure_noise_gives_the_mean(rows, inputs):
    for seed in range(3):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(2 * rows, inputs)), random.normal(size=rows)
        model = AutoRegressor().fit(X[:rows], y)
        assert abs(model.summary().facts["R² (held out)"]) < 0.05
        assert rmse(y.mean(), model.predict(X[rows:])) < 0.15


def test_replicates_are_held_out_together():
    random = np.random.default_rng(0)
    X, groups = np.repeat(random.random((50, 3)), 6, axis=0), np.repeat(np.arange(50), 6)
    y = random.normal(size=50)[groups] + 0.05 * random.normal(size=300)
    alone, grouped = (
        AutoRegressor().fit(X, y, groups=g).summary().facts["R² (held out)"] for g in (None, groups)
    )
    assert -0.1 < grouped < 0.2
    assert -0.1 < alone < 0.2


def test_ahead_of_catboost_on_a_real_table(real_table, data_folder):
    X, y = real_table("auto_mpg")
    predictions = cross_val_predict(
        AutoRegressor(), X, y, cv=KFold(5, shuffle=True, random_state=0)
    )
    assert (
        rmse(y, predictions)
        < pd.read_csv(data_folder / "peer_rmse.csv", index_col=0).catboost["auto_mpg"]
    )
