import numpy as np
import pandas as pd
import pytest
import unlike
from asserts import assert_covers, widths
from generated import REGRESSORS, rmse

from pliant import AutoRegressor, CDMARSRegressor, MARSRegressor, load, save
from pliant._dependence.level import SEEN, follow_level, level_times


@pytest.mark.parametrize("kind", [MARSRegressor, AutoRegressor])
def test_power_demand(kind, data_folder):
    X, y, X_weeks, y_weeks = unlike.power_demand(data_folder, "weeks")
    X_later, y_later = unlike.power_demand(data_folder, "later")[2:]
    model = kind().fit(X, y)
    assert rmse(y_weeks, model.predict(X_weeks)) < 0.33
    later = rmse(y_later, model.predict(X_later))
    assert later < 0.42
    assert_covers(model, X_weeks, y_weeks)
    assert_covers(model, X_later, y_later)
    usual, forecast = model._assessment.errors
    assert 1 / 1.5 < forecast.rmse / later < 1.5
    assert usual.rmse < (0.1 if kind is AutoRegressor else 0.25)  # nearby rows still help
    hot, mild = (model.predict(X[::7].assign(Temperature=degrees)) for degrees in (38.0, 20.0))
    assert np.mean(hot - mild) > 2


@pytest.mark.parametrize(
    ("kind", "most"), [(MARSRegressor, 550), (CDMARSRegressor, 550), (AutoRegressor, 480)]
)
def test_daily_births(kind, most, data_folder):
    X, y, X_new, y_new = unlike.daily_births(data_folder)
    model = kind().fit(X, y)
    assert rmse(y_new, model.predict(X_new)) < most
    if kind is not CDMARSRegressor:
        assert_covers(model, X_new, y_new)


def test_hotel_rates(data_folder):
    X, y, X_new, y_new = unlike.hotel_rates(data_folder)
    model = AutoRegressor().fit(X, y)
    assert_covers(model, X_new, y_new)
    reported = max(error.rmse for error in model._assessment.errors)
    assert 1 / 1.5 < reported / rmse(y_new, model.predict(X_new)) < 1.5


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_random_walk_is_not_explained_and_its_intervals_widen(kind, tmp_path):
    X, y, X_new, _ = unlike.random_walk(rows=250)
    model = kind().fit(X, y)
    facts = model.summary().facts
    assert facts["Error held out"] == "for later dates"
    assert facts["R² (held out)"] < 0.1 < 0.8 < facts["R² among known dates"]
    assert "GRSq" not in facts
    assert np.abs(model.predict(X_new) - y[-1]).max() < 2 * np.sqrt(len(X_new))

    ahead = pd.DataFrame({"day": X.day.iloc[-1] + pd.to_timedelta([-30, 10, 50, 400], "D")})
    assert (np.diff(np.log(widths(model, ahead))) > 0.3).all()
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(widths(load(tmp_path / "model"), ahead), widths(model, ahead))


def test_intervals_for_random_walks_cover_on_average():
    missed = []
    for seed in range(16):
        X, y, X_new, y_new = unlike.random_walk(seed, rows=150)
        missed.append(sum(unlike.interval_scores(MARSRegressor().fit(X, y), X_new, y_new)[:2]))
    assert 0.02 < np.mean(missed) < 0.2


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_drifting_level_leaves_the_trend_the_season_and_the_inputs(kind):
    X, y, X_new, y_new = unlike.sales(seed=1)
    model = kind().fit(X, y)
    assert rmse(y_new, model.predict(X_new)) < 0.6 * y_new.std()
    warm, cool = (model.predict(X_new.assign(heat=value)) for value in (0.5, -0.5))
    assert np.mean(warm - cool) == pytest.approx(2, abs=0.5)

    step = pd.Timedelta(minutes=1)
    rows = pd.concat([X[-3:], X_new[:12]]).assign(day=lambda f: f.day + pd.Timedelta(hours=7))
    later, earlier = (model.predict(rows.assign(day=rows.day + sign * step)) for sign in (1, -1))
    slopes = (later - earlier) / (2 * step / pd.Timedelta(days=1))
    np.testing.assert_allclose(model.predict_gradient(rows)[:, 0], slopes, atol=0.02)


def test_time_may_be_a_number_or_be_turned_off():
    X, y, _, _ = unlike.random_walk(rows=200)
    numbered = pd.DataFrame({"step": np.arange(len(y))})
    facts = MARSRegressor(time="step").fit(numbered, y).summary().facts
    assert facts["Error held out"] == "for a later step"
    assert facts["R² (held out)"] < 0.1
    assert "Error held out" not in MARSRegressor(time=None).fit(X, y).summary().facts


@pytest.mark.parametrize(
    ("time", "words"),
    [("nothing", "not an input"), ("word", "must be a date"), ("flag", "3 different")],
)
def test_a_time_that_cannot_be_one_is_refused(time, words):
    X = pd.DataFrame({"word": list("abcd") * 5, "flag": [0, 1] * 10})
    with pytest.raises(ValueError, match=words):
        MARSRegressor(time=time).fit(X, np.arange(20.0))


def test_the_level_continues_a_line_holds_a_walk_and_forgets_noise():
    times, random = np.arange(90.0), np.random.default_rng(0)
    ahead, noise = level_times(times)[-3], random.normal(size=90)  # a quarter of a span

    def forecast(means):
        level, doubt = follow_level(times, means, np.full(90, 1e-3), np.inf, "any")
        np.testing.assert_allclose(level[SEEN], means, atol=0.1)
        return level[-3], doubt[-3]

    assert forecast(times + noise) == pytest.approx((ahead, 1), abs=1)
    assert forecast(noise) == pytest.approx((0, 1), abs=0.3)
    level, doubt = forecast(noise.cumsum())
    assert level == pytest.approx(noise.sum(), abs=3)
    assert doubt == pytest.approx(np.sqrt(ahead - times[-1]), rel=0.35)


def test_a_few_surveys_are_not_told_apart_by_their_weekdays():
    random, wave = np.random.default_rng(0), np.arange(300) % 6
    X = pd.DataFrame(
        {"when": pd.date_range("2020", periods=6, freq="YS")[wave], "x": random.random(300)}
    )
    y = np.array([0, 4, -3, 5, -1, 2])[wave] + X.x + 0.5 * random.normal(size=300)
    assert MARSRegressor().fit(X, y).summary().facts["Error held out"] == "for later dates"
