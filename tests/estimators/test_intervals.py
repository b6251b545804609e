import tracemalloc

import numpy as np
import pytest
from generated import REGRESSORS, friedman

from pliant import AutoRegressor, CDMARSRegressor, FuzzyLocalRegressor, MARSRegressor

CALIBRATED = pytest.mark.parametrize("kind", REGRESSORS)


def covered(intervals, y):
    return np.mean((intervals[:, 0] <= y) & (y <= intervals[:, 1]))


def funnel(rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, (rows, 1))
    return x, np.sin(x[:, 0]) + (0.1 + 0.1 * x[:, 0]) * random.normal(size=rows)


@CALIBRATED
def test_intervals_follow_the_noise(kind):
    model, (x, y) = kind().fit(*funnel(3200, 0)), funnel(10_000, 1)
    intervals, quiet, noisy = model.predict_interval(x), x[:, 0] < 2, x[:, 0] > 8
    assert np.diff(intervals[noisy]).mean() > 3 * np.diff(intervals[quiet]).mean()
    for end in quiet, noisy:
        assert covered(intervals[end], y[end]) == pytest.approx(
            0.9, abs=0.06 if kind is AutoRegressor else 0.05
        )
    assert covered(model.predict_interval(x, coverage=0.5), y) == pytest.approx(0.5, abs=0.04)


@CALIBRATED
def test_widths_beside_an_outlier_stay_close_to_their_neighbours(kind):
    x = np.linspace(0, 10, 400)[:, None]
    y = np.sin(x[:, 0]) + 0.3 * np.random.default_rng(0).normal(size=400)
    y[200] += 30
    widths = np.diff(kind().fit(x, y).predict_interval(x))[:, 0]
    assert 0 < widths[190:211].max() < 1.25 * widths[190:211].min()
    # A hundred standard deviations do pull a local fit aside there, so some widening is right.
    assert widths.max() < (2 if hasattr(kind, "export") else 3) * np.median(widths)


@CALIBRATED
def test_pure_noise_in_many_inputs_is_still_covered(kind):
    shares = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(400, 50)), random.normal(size=400)
        shares.append(covered(kind().fit(X[:100], y[:100]).predict_interval(X[100:]), y[100:]))
    assert 0.86 < np.mean(shares) < 0.95


@CALIBRATED
def test_a_table_pasted_twice_gives_the_same_widths(kind):
    (X, y), queries = friedman(200), friedman(50, seed=1)[0]
    once, twice = (
        kind().fit(np.tile(X, (n, 1)), np.tile(y, n)).predict_interval(queries) for n in (1, 2)
    )
    np.testing.assert_allclose(np.diff(twice), np.diff(once), rtol=1e-6)


@CALIBRATED
def test_too_few_rows_for_the_coverage(kind):
    X, y = friedman(15)
    model = kind().fit(X, y)
    assert model.predict_interval(X).shape == (15, 2)
    with pytest.raises(ValueError, match="at least 99 rows"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)


@pytest.mark.parametrize("model", [MARSRegressor(), CDMARSRegressor(criterion="bic")])
def test_formulas_need_no_calibration_but_take_one(model):
    x, y = funnel(4000, 1)
    assert covered(model.fit(*funnel(500, 0)).predict_interval(x), y) == pytest.approx(
        0.9, abs=0.03
    )
    x_noisier, y_noisier = funnel(1000, 2)
    y_noisier += np.random.default_rng(0).normal(size=1000)
    y += np.random.default_rng(1).normal(size=4000)
    intervals = model.calibrate(x_noisier, y_noisier).predict_interval(x)
    assert covered(intervals, y) == pytest.approx(0.9, abs=0.03)


def test_fixed_settings_calibrate_late_and_in_linear_memory():
    settings = {
        "n_neighbors": 20,
        "degree": 1,
        "fuzziness": 2,
        "shape": 1,
        "softening": 1,
        "alpha": 0.1,
    }
    model = FuzzyLocalRegressor(scaling="none", **settings).fit(*funnel(500_000, 0))
    assert model.state.assessment is None
    tracemalloc.start()
    model.predict_interval(funnel(100, 1)[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6
