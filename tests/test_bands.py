"""Bands and knots' intervals, against functions that are known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from pliant import AutoRegressor, FuzzyLocalRegressor, MARSClassifier, MARSRegressor, plots
from pliant._explain.correction import Misfit, correction


def lines(t):
    return 2 * t.a - t.b + t.c / 2


def hinges(t):
    return 3 * abs(t.a - 0.35) + 4 * np.maximum(t.b - 0.7, 0) + t.c


def waves(t):
    return np.sin(2 * np.pi * t.a) + np.exp(2 * t.b) / 3 + 4 * t.a * t.c


def tables(count, rows):
    for seed in range(count):
        random = np.random.default_rng(seed)
        yield pd.DataFrame(random.random((rows, 4)), columns=list("abcd")), random


def share_held(model, X, y, function, **told):
    shares = []
    for name in "ab":
        table = plots.effect_table(model, X, name, y=y, **told)
        rows = [pd.Series({**X.to_dict("series"), name: value}) for value in table["value"]]
        truth = [np.mean(function(each)) for each in rows]
        assert (table["lower"] <= table["prediction"]).all()
        assert (table["prediction"] <= table["upper"]).all()
        shares.append(np.mean((table["lower"] <= truth) & (truth <= table["upper"])))
    return np.mean(shares)


@pytest.mark.parametrize(
    ("function", "rows", "noise"), [(lines, 60, 0.3), (hinges, 200, 0.3), (waves, 500, 0.1)]
)
def test_a_band_holds_the_true_curve_at_nine_points_in_ten(function, rows, noise):
    shares = []
    for X, random in tables(15, rows):
        y = function(X) + noise * random.normal(size=rows)
        shares.append(share_held(MARSRegressor().fit(X, y), X, y, function))
    assert 0.85 <= np.mean(shares) <= 0.97


def test_so_does_a_band_of_probabilities():
    def chance(t):
        return expit(hinges(t) - 2)

    shares = []
    for X, random in tables(10, 1500):
        y = random.random(len(X)) < chance(X)
        shares.append(share_held(MARSClassifier().fit(X, y), X, y, chance))
    assert 0.85 <= np.mean(shares) <= 0.97


def test_so_does_the_band_of_a_blend():
    shares = []
    for X, random in tables(4, 100):
        y = waves(X) + 0.3 * random.normal(size=len(X))
        shares.append(share_held(AutoRegressor().fit(X, y), X, y, waves))
    assert 0.85 <= np.mean(shares) <= 0.97


def test_rows_of_one_group_count_as_one_and_must_be_named():
    shares, groups = [], np.arange(400) // 8
    for X, random in tables(12, 400):
        y = lines(X) + 0.3 * random.normal(size=50)[groups] + 0.1 * random.normal(size=400)
        model = MARSRegressor().fit(X, y, groups=groups)
        shares.append(share_held(model, X, y, lines, groups=groups))
    assert 0.85 <= np.mean(shares) <= 0.97
    assert "lower" not in plots.effect_table(model, X, "a", y=y)
    assert "lower" not in plots.effect_table(model, X, "a", y=y, groups=groups // 10)


def test_a_knots_interval_holds_the_true_knot_and_is_short():
    found = []
    for X, random in tables(30, 200):
        y = hinges(X) + 0.3 * random.normal(size=len(X))
        knots = pd.DataFrame(plots.knot_table(MARSRegressor().fit(X, y), X, y))
        knots["truth"] = knots["input"].map({"a": 0.35, "b": 0.7})
        knots["miss"] = (knots["knot"] - knots["truth"]).abs()
        found.append(knots.dropna().sort_values("miss").drop_duplicates("input"))
    found = pd.concat(found)
    assert 0.85 <= found["truth"].between(found["lower"], found["upper"]).mean() <= 0.99
    assert (found["upper"] - found["lower"]).median() < 0.2


def test_on_many_rows_an_interval_is_that_of_statsmodels():
    random = np.random.default_rng(0)
    x = np.vstack([np.ones(4000), random.normal(size=(2, 4000))])
    y = x[1] * 0.2 + (1 + x[2] ** 2) * random.normal(size=4000)
    misfit = Misfit(y, np.ones(4000), np.ones(4000), [], [], is_linked=False)
    coef, width = correction(misfit, x, np.eye(3), 0.9)
    expected = sm.OLS(y, x.T).fit(cov_type="HC2").conf_int(0.1)
    np.testing.assert_allclose(np.transpose([coef - width, coef + width]), expected, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_band_is_in_the_targets_unit(unit):
    X, random = next(tables(1, 100))
    y = hinges(X) + 0.3 * random.normal(size=100)
    plain, scaled = (
        plots.effect_table(MARSRegressor().fit(X, values), X, "a", y=values)["upper"]
        for values in (y, y * unit)
    )
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-6)


@pytest.mark.parametrize("model", [MARSRegressor(loss="quantile"), FuzzyLocalRegressor()])
def test_there_is_no_band_where_none_would_be_honest(model):
    X, random = next(tables(1, 80))
    y = lines(X) + 0.3 * random.normal(size=80)
    assert list(plots.effect_table(model.fit(X, y), X, "a", y=y)) == ["value", "prediction", "knot"]
    assert not len(plots.knot_table(model, X, y)["knot"])
