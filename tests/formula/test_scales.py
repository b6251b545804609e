"""Skewed amounts, power laws and uneven noise."""

import re

import numpy as np
import pandas as pd
import pytest
from generated import REGRESSORS, finite_differences, friedman, rmse
from kinds import FORMULAS, WITH_BLEND, formula_of, terms_of
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from pliant import MARSClassifier, MARSRegressor
from pliant._formula import learner


def power_law(rows, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(1, 20, (rows, 3)), columns=["a", "b", "idle"])
    truth = 2.1 * X.a**1.5 * X.b**0.5
    return X, (truth * np.exp(noise * random.normal(size=rows) - noise**2 / 2)).rename("y"), truth


@WITH_BLEND
@pytest.mark.parametrize("rows", [30, 500])
def test_an_exact_power_law_is_printed_as_one(kind, rows):
    X, y, _ = power_law(rows, noise=0)
    assert formula_of(kind().fit(X, y)).summary().facts["Formula"] == "y = 2.1 · a^1.5 · b^0.5"


@WITH_BLEND
def test_predictions_under_a_log_link_are_means(kind):
    X, y, _ = power_law(3000, noise=0.8)
    X_new, _, truth = power_law(3000, seed=1)
    assert kind().fit(X, y).predict(X_new).mean() / truth.mean() == pytest.approx(1, abs=0.06)


def test_a_power_and_an_exponential_each_get_their_scale():
    X, y, _ = power_law(800, noise=0.02)
    model = MARSRegressor().fit(X, y * np.exp(-0.2 * X.idle))
    assert sorted(name.split(" -")[0] for name in terms_of(model)) == ["(idle", "log(a)", "log(b)"]


@WITH_BLEND
def test_lognormal_noise_does_not_wreck_the_fit(kind):
    seeds, wins = 20 if kind is MARSRegressor else 5, 0
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        X = random.normal(size=(6000, 5))
        y = np.exp(0.7 * X[:, 0] + 0.5 * X[:, 1] + random.normal(size=6000))
        ours, line = (m.fit(X[:1000], y[:1000]) for m in (kind(), LinearRegression()))
        wins += ours.score(X[1000:], y[1000:]) > line.score(X[1000:], y[1000:])
    assert wins >= 0.9 * seeds


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("zeros", [False, True])
def test_a_target_that_is_never_negative_stays_so(kind, zeros):
    random = np.random.default_rng(0)
    X, queries = random.random((600, 4)), random.uniform(-0.2, 1.2, (2000, 4))
    y = 1000 * X.prod(axis=1) * random.gamma(4, 1 / 4, 600)
    model = kind().fit(X, np.floor(y / 10) if zeros else y)
    if kind is MARSRegressor:
        model.calibrate(X, y)
    assert model.predict(queries).min() >= 0
    assert model.predict_interval(queries).min() >= 0


@WITH_BLEND
@pytest.mark.parametrize("name", ["firm_output", "utility_costs"])
def test_production_and_cost_functions(kind, name, real_table, data_folder):
    X, y = real_table(name)
    ridge = pd.read_csv(data_folder / "wide_peer_rmse.csv", index_col=0).ridge[name]
    folds = KFold(5, shuffle=True, random_state=0)
    assert rmse(y, cross_val_predict(kind(), X, y, cv=folds)) < 0.8 * ridge
    law = formula_of(kind().fit(X, y)).summary().facts["Formula"]
    assert re.match(rf"{y.name} = [\d.e-]+ · .+\^", law)


@FORMULAS
def test_the_scale_carries_through_gradients_and_contributions(kind):
    X, y, _ = power_law(400)
    model = kind().fit(X.to_numpy(), y * np.exp(np.abs(X.idle - 9) / 9))
    queries = power_law(50, seed=1)[0].to_numpy()
    expected = finite_differences(model.predict, queries)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, rtol=1e-5, atol=1e-5)
    parts = model.predict_contributions(queries)
    np.testing.assert_allclose(np.exp(sum(parts.values())), model.predict(queries))
    assert np.isfinite(model.predict([[0, -1, 0]])).all()


@FORMULAS
def test_scales_can_be_asked_for_and_refused(kind):
    X, y, _ = power_law(300)
    plain = kind(link="identity", log_inputs=()).fit(X, y)
    assert "log" not in str(plain.summary())
    counts = np.floor(y / 30)
    asked = kind(link="log", log_inputs=["a"]).fit(X.assign(a=np.floor(X.a) - 1), counts)
    assert any("log(a + 1)" in name for name in terms_of(asked))
    assert "logarithm" in str(asked.summary())
    for settings, words in [
        ({"link": "log"}, "positive target, but 'y'"),
        ({"link": "sqrt"}, "link must be"),
        ({"log_inputs": ["b"]}, "log_inputs lists 'b'"),
        ({"link": "identity", "loss": "poisson"}, "link"),
    ]:
        with pytest.raises(ValueError, match=words):
            kind(**settings).fit(X.assign(b=X.b - 5), y if "loss" in settings else y - 50)


def test_a_classifier_takes_logarithms_of_a_skewed_input():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"income": random.lognormal(10, 1.5, 3000)})
    model = MARSClassifier().fit(X, np.log(X.income) - 10 > random.logistic(size=3000))
    assert all("log(" in name for name in terms_of(model))


def test_a_table_that_suggests_no_other_scale_costs_one_fit(monkeypatch):
    drafts, make_draft = [], learner.make_draft
    monkeypatch.setattr(learner, "make_draft", lambda *a: drafts.append(a) or make_draft(*a))
    X, y = friedman(2000, inputs=10)
    MARSRegressor().fit(X, y + 5)
    assert len(drafts) == 1


@FORMULAS
def test_uneven_weights_breed_no_terms(kind):
    sizes = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        X, weight = random.random((500, 5)), random.lognormal(sigma=2, size=500)
        y = 10 * np.abs(X[:, 0] - 0.5) + 5 * X[:, 1] * X[:, 2] + random.normal(size=500)
        sizes.append([len(terms_of(kind().fit(X, y, w))) for w in (None, weight)])
    even, uneven = np.median(sizes, axis=0)
    assert uneven <= 1.5 * even


@FORMULAS
def test_many_weak_effects_are_shrunk_and_not_dropped(kind):
    ratios = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = random.normal(size=(2200, 40))
        y = X @ random.normal(scale=0.15, size=40) + random.normal(size=2200)
        ours, ridge = (m.fit(X[:200], y[:200]) for m in (kind(), RidgeCV(np.logspace(-2, 4))))
        ratios.append(rmse(y[200:], ours.predict(X[200:])) / rmse(y[200:], ridge.predict(X[200:])))
    assert np.mean(ratios) < 1.03
    assert "shrunken lines" in ours.summary().facts["Terms"]
