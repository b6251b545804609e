"""Counts, amounts and quantiles, with and without an exposure."""

import numpy as np
import pandas as pd
import pytest
from generated import mixed
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance
from sklearn.model_selection import KFold, cross_val_predict

from pliant import AutoRegressor, CDMARSRegressor, MARSRegressor, load, save

KINDS = pytest.mark.parametrize(
    "make",
    [MARSRegressor, lambda **settings: CDMARSRegressor(cv=5, **settings), AutoRegressor],
    ids=["mars", "cd-mars", "auto"],
)


def policies(rows, seed=0):
    """With the claims, their cost, and the true cost per year."""
    random = np.random.default_rng(seed)
    age, zone = random.uniform(18, 80, rows).round(), random.choice([*"abcdef"], rows)
    years = random.uniform(0, 2, rows) * (random.random(rows) > 0.03)
    rate = 0.04 * np.exp(0.06 * np.maximum(40 - age, 0) + 0.7 * (zone == "a"))
    claims = random.poisson(rate * years)
    X = pd.DataFrame({"age": age, "zone": zone, "idle": random.normal(size=rows), "years": years})
    return X, claims, random.gamma(0.8 * claims, 5000), 4000 * rate


@KINDS
def test_premiums_stay_in_a_sane_range_and_follow_the_exposure(make, tmp_path):
    (X, _, cost, _), (X_new, _, _, truth) = policies(5000), policies(2000, seed=1)
    assert 0.9 < np.mean(cost == 0) < 0.95
    model = make(loss="tweedie", exposure="years").fit(X, cost)
    premiums = model.predict(X_new.assign(years=1.0))
    assert truth.min() / 3 < premiums.min() < premiums.max() < 3 * truth.max()
    assert d2_tweedie_score(truth, premiums, power=1.5) > 0.7
    np.testing.assert_allclose(model.predict(X_new), premiums * X_new.years)
    assert not model.predict_interval(X_new[X_new.years == 0]).any()
    assert model.feature_importances_[3] == 0
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X_new), model.predict(X_new))


@KINDS
def test_the_reported_deviance_is_that_of_new_rows(make):
    random = np.random.default_rng(0)
    X = random.random((6000, 3))
    y = np.exp(2 * X[:, 0] * X[:, 1]) * random.gamma(4, size=6000)
    model = make(loss="gamma").fit(X[:1000], y[:1000])
    on_new_rows = mean_tweedie_deviance(y[1000:], model.predict(X[1000:]), power=2)
    assert model.summary().facts["Deviance (held out)"] == pytest.approx(on_new_rows, rel=0.1)


def test_the_blend_hands_its_settings_to_its_formula():
    X, claims, _, _ = policies(2000)
    settings = {"loss": "poisson", "exposure": "years", "monotonic_cst": {"age": -1}}
    blend = AutoRegressor(**settings, max_terms=3, max_degree=1).fit(X, claims)
    assert "held-out deviance" in blend.summary().table
    formula = blend.set_params(loss="squared_error").formula_
    assert settings.items() <= formula.get_params().items()
    assert len(formula.term_coef_) <= 3
    assert formula.predict(X).sum() == pytest.approx(claims.sum(), rel=0.02)


def test_claim_frequency_of_motorcycles(data_folder):
    table = pd.read_csv(data_folder / "motorcycle_claims.csv").query("years > 0")
    X, model = table.drop(columns=["claims", "cost"]), MARSRegressor(max_terms=20)
    model.set_params(loss="poisson", exposure="years")
    held_out = cross_val_predict(model, X, table.claims, cv=KFold(5, shuffle=True, random_state=0))
    rates = table.claims / X.years, held_out / X.years
    assert d2_tweedie_score(*rates, sample_weight=X.years, power=1) >= 0.132


@pytest.mark.parametrize(
    ("kind", "quantile"),
    [(MARSRegressor, 0.1), (MARSRegressor, 0.5), (MARSRegressor, 0.95), (AutoRegressor, 0.9)],
)
def test_a_quantile_holds_its_level_in_each_fifth_of_the_predictions(kind, quantile):
    random = np.random.default_rng(0)
    X = random.random((60_000, 4))
    y = 2 * X[:, 0] + np.sin(4 * X[:, 1]) + (0.2 + 2 * X[:, 0]) * random.lognormal(0, 0.8, 60_000)
    model = kind(loss="quantile", quantile=quantile).fit(X[:10_000], y[:10_000])
    predictions = model.predict(X[10_000:])
    is_below = (y[10_000:] <= predictions)[np.argsort(predictions)]
    np.testing.assert_allclose(is_below.reshape(5, -1).mean(axis=1), quantile, atol=0.025)


@pytest.mark.parametrize("quantile", [0.02, 0.9, 0.99])
def test_a_far_quantile_of_a_strong_signal_follows_it(quantile):
    random = np.random.default_rng(0)
    X = random.random((1000, 3))
    y = 20 * X[:, 0] + random.normal(size=1000)
    model = MARSRegressor(loss="quantile", quantile=quantile).fit(X, y)
    assert np.std(model.predict(X) - 20 * X[:, 0]) < 0.6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "gamma"}, "positive target"),
        ({"loss": "tweedie", "power": 2}, "power"),
        ({"quantile": 0.9}, "only to loss='quantile'"),
        ({"exposure": "zone"}, "column of numbers"),
        ({"exposure": "idle"}, "negative"),
        ({"exposure": "years", "monotonic_cst": {"years": 1}}, "the exposure"),
    ],
)
@KINDS
def test_settings_that_do_not_suit_are_refused(make, settings, message):
    X, claims, _, _ = policies(200)
    with pytest.raises(ValueError, match=message):
        make(**settings).fit(X, claims)


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "quantile"])
@given(seed=st.integers(0, 9999), rows=st.sampled_from([12, 40, 150]))
def test_small_tables_with_rare_levels_give_finite_predictions(loss, seed, rows):
    X, y = mixed(rows, seed)
    X["batch"] = np.random.default_rng(seed).integers(0, rows // 4, rows).astype(str)
    model = MARSRegressor(loss=loss, max_terms=8).fit(X, (y - y.median()).clip(0).round() * 1e3)
    assert np.isfinite(model.predict(X)).all()
    assert len(model.term_coef_) <= 8
