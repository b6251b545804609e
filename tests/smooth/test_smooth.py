"""What `SmoothRegressor` learns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from designs import branin, branin_runs
from generated import friedman, rmse

from pliant import SmoothRegressor, load, save


def test_fifty_runs_of_a_simulator_with_intervals_that_hold():
    model, (X, y) = SmoothRegressor().fit(*branin_runs(50)), branin_runs(1000, seed=1)
    assert rmse(y, model.predict(X)) < 0.002 * y.std()
    lower, upper = model.predict_interval(X).T
    assert np.mean((lower <= y) & (y <= upper)) > 0.8
    assert np.median(upper - lower) < 0.01 * y.std()


def test_a_power_law_is_found_on_log_scales_and_its_mean_is_predicted():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(size=(1400, 3)), columns=["flow", "head", "idle"])
    law = X.flow**0.8 * X["head"] ** -0.5
    model = SmoothRegressor().fit(X[:400], (law * random.lognormal(0, 0.4, 1400))[:400])
    assert model.link_ == "log"
    assert model.noise_ == pytest.approx(0.4, rel=0.1)
    assert np.median(model.predict(X) / law) == pytest.approx(np.exp(0.4**2 / 2), abs=0.04)
    assert model.summary().table["scale"][:2] == ["near log", "near log"]
    assert model.feature_importances_[2] < 0.01

    plain = SmoothRegressor(link="identity", log_inputs=["head"]).fit(X[:100], law[:100])
    table = plain.summary().table
    scales = dict(zip(table["input"], table["scale"], strict=True))
    assert (plain.link_, scales["flow"], scales["head"]) == ("identity", "plain", "log")


def test_a_log_link_takes_zeros():
    random = np.random.default_rng(0)
    X = random.random((300, 2))
    model = SmoothRegressor(link="log").fit(X, random.poisson(np.exp(4 * X[:, 0] - 1)))
    assert rmse(np.exp(4 * X[:, 0] - 1), model.predict(X)) < 1
    assert model.predict(X).min() >= 0


@pytest.mark.parametrize("gap", [0, 1e-14, 1e-7])
@pytest.mark.parametrize("noise", ["auto", 0])
def test_repeated_and_nearly_equal_rows(gap, noise):
    X = np.repeat(branin_runs(40)[0], 3, axis=0)
    X += gap * np.random.default_rng(0).normal(size=X.shape)
    model, (queries, y) = SmoothRegressor(noise=noise).fit(X, branin(X)), branin_runs(300, seed=1)
    assert rmse(y, model.predict(queries)) < 0.02 * y.std()


def test_replicates_that_disagree_get_their_mean_even_with_no_noise_allowed():
    x = np.repeat(np.linspace(0, 1, 9), 2)[:, None]
    model = SmoothRegressor(noise=0).fit(x, np.sin(3 * x[:, 0]) + np.tile([-0.1, 0.1], 9))
    np.testing.assert_allclose(model.predict(x), np.sin(3 * x[:, 0]), atol=0.05)


def test_a_plane_continues_and_a_curve_that_has_levelled_off_stays_level():
    random = np.random.default_rng(0)
    X = random.random((200, 2))
    y = 2 * X[:, 0] + np.tanh(8 * X[:, 1] - 4) + 0.02 * random.normal(size=200)
    model = SmoothRegressor().fit(X, y)
    found = model.predict([[1.5, 0.5], [0.5, 1.5], [50, 0.5], [500, 0.5]])
    np.testing.assert_allclose(found[:2], [3, 2], atol=0.2)  # levelled off, the first would be 2.2
    assert found[2] == found[3] < 4.2


def test_each_output_has_its_own_process_and_many_share_them(tmp_path):
    X, y = friedman(120)
    model = SmoothRegressor().fit(X, np.column_stack([y, np.exp(3 * X[:, 0] * X[:, 1])]))
    assert model.link_ == ["identity", "log"]
    assert model.noise_[0] > 0.5 > 1e-3 > model.noise_[1]
    assert model.length_scale_.shape == (2, 5)
    curves = np.sin(X[:, :1] * np.linspace(1, 3, 20))
    save(SmoothRegressor().fit(X[:25, :2], curves[:25]), tmp_path / "model")
    assert rmse(curves, load(tmp_path / "model").predict(X[:, :2])) < 0.01


def test_a_large_table_is_approximated_in_bounded_memory():
    X, y = friedman(12_000)
    SmoothRegressor().fit(X[:50], y[:50])
    tracemalloc.start()
    model = SmoothRegressor(n_jobs=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6  # the covariances of all pairs would take 1,150 MB
    queries, truth = friedman(1000, seed=1, noise=0)
    assert rmse(truth, model.predict(queries)) < 0.15


def test_of_very_many_inputs_those_that_say_most_are_read():
    X = np.random.default_rng(0).normal(size=(400, 600))
    y = 3 * X[:, 590] + 2 * X[:, 7] ** 2
    assert SmoothRegressor().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9


def test_a_slipped_digit_is_held_and_named():
    X, y = friedman(60)
    X[0, 3] = 1e6
    assert "1 training row with a far value of x3 was held" in str(
        SmoothRegressor().fit(X, y).summary()
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"kernel": "rbf"},
        {"additive": "yes"},
        {"length_scale": 0},
        {"length_scale": {0: -1}},
        {"length_scale": {"nothing": 1}},
        {"signal": 1.0},
        {"noise": -1},
        {"link": "logit"},
        {"log_inputs": ["nothing"]},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SmoothRegressor(**setting).fit(*friedman(20))
