"""Calendars, and inputs with a period."""

import numpy as np
import pandas as pd
import pytest
from generated import REGRESSORS, finite_differences, rmse
from kinds import FORMULAS, terms_of

from pliant import MARSClassifier, MARSRegressor, load, save

EVERY = pytest.mark.parametrize("kind", REGRESSORS)


def timestamps(rows, days, seed=0):
    hours = np.random.default_rng(seed).integers(0, 24 * days, rows)
    return pd.DataFrame({"when": pd.Timestamp("2021-03-05") + pd.to_timedelta(hours, "h")})


@EVERY
def test_a_date_brings_its_hour_and_weekday(kind):
    X = timestamps(3000, 400)
    when, noise = X.when.dt, np.random.default_rng(1).normal(size=3000)
    y = 10 * (when.day_of_week < 5) + 5 * np.sin(2 * np.pi * when.hour / 24) + noise
    model = kind().fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.95
    if hasattr(model, "export"):
        assert {"(weekday(when) in {Sat, Sun})", "sin(hour(when))"} <= set(terms_of(model))


@FORMULAS
def test_a_season_carries_into_next_year(kind):
    X = pd.DataFrame({"day": pd.date_range("2018-01-01", "2022-12-31")})
    truth = 20 + 8 * np.cos(2 * np.pi * (X.day.dt.day_of_year - 200) / 365.25)
    past, noise = X.day.dt.year < 2022, np.random.default_rng(0).normal(size=len(X))
    model = kind().fit(X[past], (truth + noise)[past])
    assert rmse(truth[~past], model.predict(X[~past])) < 0.4
    assert any("day_of_year(day)" in name for name in terms_of(model))


def test_less_than_a_year_has_no_season_and_a_plain_trend_no_calendar():
    X = timestamps(600, 300)
    days = (X.when - X.when.min()).dt.total_seconds() / 86400
    y = np.sin(days / 58) + 0.05 * np.random.default_rng(0).normal(size=600)
    assert all(name.lstrip("h").count("(") == 1 for name in terms_of(MARSRegressor().fit(X, y)))


@EVERY
def test_a_cyclic_input_joins_up_and_repeats(kind, tmp_path):
    random = np.random.default_rng(0)
    X = np.column_stack([random.uniform(15, 345, 600), random.random(600)])
    y = 3 * np.cos(np.radians(X[:, 0] - 40)) + X[:, 1] + 0.1 * random.normal(size=600)
    save(kind(cyclic={0: 360}).fit(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.cyclic == {0: 360}
    np.testing.assert_allclose(model.predict(X + np.array([720, 0])), model.predict(X), atol=1e-6)
    assert np.ptp(model.predict([[359.9, 0.5], [0.1, 0.5]])) < 0.1
    expected = finite_differences(model.predict, X[:9] + 1e-3, 1e-7)
    np.testing.assert_allclose(model.predict_gradient(X[:9] + 1e-3), expected, atol=1e-3)


def test_a_classifier_has_a_calendar_too():
    X = timestamps(500, 100)
    assert (
        MARSClassifier().fit(X, X.when.dt.day_of_week > 4).score(X, X.when.dt.day_of_week > 4) == 1
    )


@EVERY
@pytest.mark.parametrize("cyclic", [{"x": 0}, {"x": "day"}, {"kind": 7}, {"nothing": 7}, ["x"]])
def test_a_bad_period_is_named(kind, cyclic):
    X = pd.DataFrame({"x": np.arange(20.0), "kind": ["a", "b"] * 10})
    with pytest.raises(ValueError, match="cyclic"):
        kind(cyclic=cyclic).fit(X, X.x)
