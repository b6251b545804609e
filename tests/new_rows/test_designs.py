import numpy as np
import pandas as pd
import pytest
import unlike
from asserts import assert_covers, widths
from generated import REGRESSORS, finite_differences, rmse

from pliant import AutoRegressor, CDMARSRegressor, FuzzyLocalRegressor, MARSRegressor

FORMULAS_AND_BLEND = [MARSRegressor, CDMARSRegressor, AutoRegressor]


@pytest.mark.parametrize("kind", [*FORMULAS_AND_BLEND, FuzzyLocalRegressor])
def test_the_error_between_the_levels_of_a_grid(kind):
    X, y, X_new, y_new = unlike.ishigami_grid()
    model = kind().fit(X, y)
    facts = model.summary().facts
    assert facts["Error held out"] == "between the inputs' levels"
    assert facts["RMSE (held out)"] == pytest.approx(rmse(y_new, model.predict(X_new)), rel=0.25)
    assert_covers(model, X_new, y_new)
    assert widths(model, X).mean() < 0.6 * widths(model, X_new).mean()


def test_a_true_quadratic_loses_nothing_between_its_levels():
    levels = np.linspace(0, 1, 4)
    X = np.array(np.meshgrid(levels, levels, levels)).reshape(3, -1).T
    y = 4 * X[:, 0] ** 2 + X[:, 1] * X[:, 2] + 0.01 * np.random.default_rng(0).normal(size=64)
    assert MARSRegressor().fit(X, y).summary().facts["RMSE (held out)"] < 0.015


@pytest.mark.parametrize("kind", [AutoRegressor, FuzzyLocalRegressor])
def test_an_assay_is_continuous_and_rising(kind, real_table):
    X, y = real_table("assay")
    rises = np.diff(
        kind().fit(X, y).predict(np.geomspace(X.conc.min(), X.conc.max(), 4000)[:, None])
    )
    assert 0 < rises.min() <= rises.max() < 0.002


def test_the_blend_is_continuous_and_its_gradient_shows_its_steps():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, 6, 400) * 2.5, random.random(400)])
    y = np.array([0, 3, -1, 4, 0, 2])[(X[:, 0] / 2.5).astype(int)] * (1 + X[:, 1])
    model = AutoRegressor().fit(X, y + np.sin(9 * X[:, 1]) + 0.2 * random.normal(size=400))

    def largest_step(points):
        path = np.linspace([0, 0.1], [12.5, 0.9], points)
        return np.abs(np.diff(model.predict(path))).max()

    assert largest_step(20_000) < 0.15 * largest_step(2_000)
    queries = random.random((20, 2)) * [12.5, 1]
    expected = finite_differences(model.predict, queries, 1e-7)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, atol=1e-3)


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("noise", [0.001, 0.01])
def test_between_tight_clusters_on_a_cubic(gap, noise):
    x = (np.linspace(-1, 1, 8)[:, None] + [-gap, 0, gap]).reshape(-1, 1)
    y = x[:, 0] ** 3 + noise * np.random.default_rng(0).normal(size=24)
    between = np.linspace(-1, 1, 200)
    assert (
        np.abs(FuzzyLocalRegressor().fit(x, y).predict(between[:, None]) - between**3).max() < 0.1
    )


def test_the_slope_at_evenly_spaced_points():
    x = np.linspace(0, 1, 15)[:, None]
    model = FuzzyLocalRegressor(link="identity").fit(x, np.exp(x[:, 0]))
    np.testing.assert_allclose(model.predict_gradient(x), np.exp(x), rtol=0.2)
    between = x[1:] - 0.02
    np.testing.assert_allclose(
        model.neighbor_weights(between) @ np.exp(x[:, 0]), model.predict(between)
    )


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_plane_half_a_range_outside(kind):
    X, y, X_new, y_new = unlike.plane()
    model = kind().fit(X, y)
    assert_covers(model, X_new, y_new)
    if kind in FORMULAS_AND_BLEND:
        assert rmse(y_new, model.predict(X_new)) < 0.07
    outwards = np.column_stack([[0.5, 1.3, 2.0, 5.0], np.full(4, 0.5)])
    assert (np.diff(widths(model, outwards)) > 0).all()


@pytest.mark.parametrize("kind", [MARSRegressor, AutoRegressor])
def test_just_past_the_hottest_day(kind, real_table):
    X, y = real_table("ozone_new_york")
    X = X[["Solar.R", "Wind", "Temp"]]
    model, hot = kind().fit(X, y), X.nlargest(10, "Temp")
    past = widths(model, hot.assign(Temp=X.Temp.max() + 1))
    assert (past >= 0.95 * widths(model, hot.assign(Temp=X.Temp.max() - 3))).all()
    assert past.min() > 20


def test_an_unseen_level_among_few():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"alloy": random.choice(list("abcd"), 300), "x": random.random(300)})
    y = X.alloy.map({"a": 0, "b": 2, "c": -3, "d": 5}) + X.x + 0.1 * random.normal(size=300)
    model = MARSRegressor().fit(X, y)
    assert widths(model, X).max() < 0.5 < 5 < widths(model, X.assign(alloy="e")).min()
