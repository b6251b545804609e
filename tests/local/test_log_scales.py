"""`link` and `log_inputs` in the two local models."""

import numpy as np
import pandas as pd
import pytest
from generated import finite_differences, rmse

from pliant import FuzzyLocalRegressor, MeshKernelRegressor, load, save

BOTH = pytest.mark.parametrize("kind", [FuzzyLocalRegressor, MeshKernelRegressor])


def power_law(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(size=(rows, 2)), columns=["flow", "drop"])
    mean = X.flow**0.8 * X["drop"] ** -0.5
    return X, (mean * random.lognormal(-(0.4**2) / 2, 0.4, rows)).rename("loss"), mean


@BOTH
def test_a_power_law_is_read_on_log_scales_and_its_mean_is_predicted(kind, tmp_path):
    (X, y, _), (queries, _, mean) = power_law(400), power_law(1000, seed=1)
    model, plain = kind().fit(X, y), kind(link="identity", log_inputs=()).fit(X, y)
    assert "Read on a log scale: loss, flow, drop." in model.summary().notes
    found = model.predict(queries)
    assert rmse(np.log(mean), np.log(found)) < 0.8 * rmse(
        np.log(mean), np.log(plain.predict(queries))
    )
    assert np.median(found / mean) == pytest.approx(1, abs=0.05)
    assert np.median(model.predict_loo() / y) == pytest.approx(np.exp(0.4**2 / 2), abs=0.06)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(queries), found)


@BOTH
def test_logarithms_that_are_asked_for_equal_those_taken_by_hand(kind):
    X, y, _ = power_law(150)
    X, queries = X.to_numpy(), power_law(20, seed=1)[0].to_numpy()
    model = kind(link="log", log_inputs=[0, 1], scaling="standard").fit(X, y)
    by_hand = kind(scaling="standard").fit(np.log(X), np.log(y))
    factor = np.mean(y / np.exp(by_hand.predict_loo()))
    np.testing.assert_allclose(
        model.predict(queries), factor * np.exp(by_hand.predict(np.log(queries))), rtol=1e-5
    )
    expected = finite_differences(model.predict, queries, 1e-7)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, atol=1e-4)


@BOTH
def test_zeros_are_taken_and_negative_values_refused(kind):
    X, y, mean = power_law(150)
    assert kind(link="log").fit(X, y.round()).score(X, mean) > 0.7
    with pytest.raises(ValueError, match="link='log' needs a positive target"):
        kind(link="log").fit(X, y - 1)
    with pytest.raises(ValueError, match="log_inputs lists 'flow'"):
        kind(log_inputs=["flow"]).fit(X - 1, y)


def test_a_noisy_plane_in_many_inputs_gets_a_wide_neighbourhood():
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 12))
    truth = X @ random.normal(size=12)
    y = truth[:200] + random.normal(size=200)
    model = FuzzyLocalRegressor().fit(X[:200], y)
    of_line = rmse(truth[200:], X[200:] @ np.linalg.lstsq(X[:200], y)[0])
    assert model.n_neighbors_ > 100
    assert rmse(truth[200:], model.predict(X[200:])) < 1.3 * of_line
