"""Far values, codes, gaps, jumps, and rows outside the training range."""

import numpy as np
import pandas as pd
import pytest
from generated import REGRESSORS, rmse
from kinds import FORMULAS, WITH_BLEND, terms_of
from sklearn.feature_selection import RFE, SelectFromModel


def with_large_inputs(seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((1000, 2)), columns=["x", "z"])
    X.loc[:8, "x"] = random.uniform(5, 10, 9)
    return X


@WITH_BLEND
@pytest.mark.parametrize("slope", [1, 0.05])
def test_a_large_input_that_its_target_follows_is_data(kind, slope):
    X = with_large_inputs()
    model = kind().fit(X, slope * X.x + X.z)
    assert len(terms_of(model)) == 2
    query = pd.DataFrame({"x": [5.55], "z": [0.5]})
    assert model.predict(query) == pytest.approx(slope * 5.55 + 0.5, abs=1e-3)


@WITH_BLEND
def test_a_slip_does_no_harm_and_is_named(kind):
    X = with_large_inputs()
    y = X.x % 1 + X.z
    model = kind().fit(X, y)
    assert len(terms_of(model)) == 2
    np.testing.assert_allclose(model.predict(X[9:]), y[9:], atol=1e-4)
    assert "9 training rows with a far value of x" in str(model.summary())


@pytest.mark.parametrize("kind", REGRESSORS)
def test_any_far_code_is_a_level_of_its_own(kind):
    random = np.random.default_rng(0)
    x, coded = random.random(2000), np.arange(2000) % 10 == 0
    truth = np.where(coded, 3.0, np.sin(6 * x))
    y, errors = truth + 0.1 * random.normal(size=2000), []
    for code in -999, -9999, 99999999:
        X = np.where(coded, code, x)[:, None]
        errors.append(rmse(truth[1000:], kind().fit(X[:1000], y[:1000]).predict(X[1000:])))
    assert max(errors) < min(0.04, 1.3 * min(errors))


@FORMULAS
def test_codes_and_gaps_are_told_apart(kind):
    x = np.tile([*np.linspace(0, 1, 17), -9999, -8888, np.nan], 20)
    y = np.tile([*np.linspace(0, 1, 17), 5, 7, -3], 20)
    model = kind().fit(x[:, None], y)
    np.testing.assert_allclose(model.predict(x[:, None]), y, atol=1e-6)
    assert "is a code" in str(model.summary())


@WITH_BLEND
@pytest.mark.parametrize("gaps", [1, 3, 24])
def test_rows_with_gaps_do_not_bend_the_others(kind, gaps):
    random = np.random.default_rng(gaps)
    X = pd.DataFrame({"x": np.arange(240.0), "z": random.random(240)})
    y = 2 * X.x + 30 * X.z
    X.loc[random.choice(np.r_[:80, 160:240], gaps, replace=False), "x"] = np.nan
    model, complete = kind().fit(X, y), X.x.notna()
    np.testing.assert_allclose(model.predict(X[complete]), y[complete], atol=1e-3)
    assert "no value of x" in str(model.summary())


@WITH_BLEND
@pytest.mark.parametrize("rows", [60, 200, 3000])
def test_a_jump_is_one_term(kind, rows):
    random, x = np.random.default_rng(rows), np.linspace(0, 10, rows)
    truth = np.where(x < 4.4, x, 17.6 - x)
    model = kind().fit(pd.DataFrame({"x": x}), truth + 0.1 * random.normal(size=rows))
    away = np.abs(x - 4.4) > 2 * 10 / rows
    assert np.abs(model.predict(pd.DataFrame({"x": x})) - truth)[away].max() < 0.3
    assert sum(name.startswith("(x > 4.") and "*" not in name for name in terms_of(model)) == 1
    assert len(terms_of(model)) <= 4


@FORMULAS
def test_a_steep_but_smooth_rise_gets_no_jump(kind):
    x = np.linspace(0, 10, 500)[:, None]
    y = np.tanh(3 * (x[:, 0] - 5)) + 0.05 * np.random.default_rng(0).normal(size=500)
    assert not any(">" in name for name in terms_of(kind().fit(x, y)))


@WITH_BLEND
def test_a_plane_continues_and_then_levels_off(kind):
    X = np.random.default_rng(0).random((400, 2))
    model = kind().fit(X, X @ [3, -2] - 7)
    outside = np.array([[1.5, 0.5], [-0.5, 0.5], [1.4, -0.4]])
    np.testing.assert_allclose(model.predict(outside), outside @ [3, -2] - 7, atol=1e-6)
    assert model.predict([[3, 0.5]]) == model.predict([[1e9, 0.5]])


@WITH_BLEND
def test_a_hinge_on_the_last_few_rows_does_not_run_on(kind):
    days = np.arange(3000.0)[:, None]
    y = 50 * np.sin(days[:, 0] / 500) + 2 * np.maximum(days[:, 0] - 2985, 0)
    model = kind().fit(days, y + 0.1 * np.random.default_rng(0).normal(size=3000))
    assert np.abs(model.predict([[3100], [3700]]) - y[-1]).max() < 50


@FORMULAS
def test_terms_of_an_input_far_from_zero_have_distinct_names(kind):
    x = np.random.default_rng(0).random((2000, 1))
    names = terms_of(kind().fit(1e6 + x, np.sin(20 * x[:, 0])))
    assert len(set(names)) == len(names) > 10


@FORMULAS
def test_feature_selection_finds_the_inputs_that_matter(kind):
    X = np.random.default_rng(0).random((200, 5))
    y = np.abs(X[:, 4] - 0.5) + 0.3 * X[:, 2]
    for selector in RFE(kind(), n_features_to_select=2), SelectFromModel(kind()):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2, 4]
