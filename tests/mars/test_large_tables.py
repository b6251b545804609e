"""A large table's terms are grown on a sample. Nothing that all its rows show may be lost."""

import numpy as np
import pandas as pd
import pytest

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor
from pliant._mars import sampling


def smooth_table(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((rows, 4))
    return X, 3 * np.sin(4 * X[:, 0]) + 4 * X[:, 1] * X[:, 2], random


def with_rare_effect(kind, rows):
    """The inputs, the rest of the mean, and the hundred rows that differ from it."""
    X, mean, random = smooth_table(rows)
    frame, rare = pd.DataFrame(X).add_prefix("x"), np.arange(100)
    if kind == "tail":
        rare = np.argsort(X[:, 3])[-100:]
        frame.loc[rare, "x3"] += 0.5
    elif kind == "level":
        frame["site"] = np.where(np.arange(rows) < 100, "c", random.choice(["a", "b"], rows))
    elif kind == "flag":
        frame["flag"] = np.arange(rows) < 100
    else:  # where two flags meet, each on a hundredth of the rows
        others = rows // 100 - 100
        frame["first"] = np.isin(np.arange(rows), np.r_[rare, 100 : 100 + others])
        frame["second"] = np.isin(np.arange(rows), np.r_[rare, rows - others : rows])
        mean = mean + 3 * frame["first"].to_numpy()
    return frame, mean, rare, random


@pytest.mark.parametrize("kind", ["tail", "level", "flag", "pair"])
def test_an_effect_on_a_hundred_rows_of_a_million_is_found(kind):
    frame, mean, rare, random = with_rare_effect(kind, 1_000_000)
    y = mean + random.normal(size=len(mean))
    y[rare] += 1.5
    found = MARSRegressor().fit(frame, y).predict(frame.iloc[rare]) - mean[rare]
    assert found.mean() == pytest.approx(1.5, abs=0.35)


@pytest.mark.parametrize("model", [MARSRegressor(loss="huber"), AutoRegressor()], ids=str)
def test_other_fits_find_it_too(model):
    frame, mean, rare, random = with_rare_effect("flag", 300_000)
    y = mean + random.normal(size=len(mean))
    y[rare] += 1.5
    found = model.fit(frame, y).predict(frame.iloc[rare]) - mean[rare]
    assert found.mean() == pytest.approx(1.5, abs=0.35)


def test_classes_and_counts_find_it_too():
    frame, mean, rare, random = with_rare_effect("flag", 400_000)
    scores = mean / 4 - 2
    scores[rare] += 2.5
    rates, chances = np.exp(scores), 1 / (1 + np.exp(-scores))
    counts = MARSRegressor(loss="poisson").fit(frame, random.poisson(rates))
    assert counts.predict(frame.iloc[rare]).mean() == pytest.approx(rates[rare].mean(), rel=0.2)
    classes = MARSClassifier().fit(frame, random.random(len(chances)) < chances)
    found = classes.predict_proba(frame.iloc[rare])[:, 1]
    assert found.mean() == pytest.approx(chances[rare].mean(), abs=0.15)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "poisson"])
def test_order_units_and_threads_do_not_change_the_sample(loss):
    X, mean, random = smooth_table(90_000)
    y = random.poisson(np.exp(mean / 4)).astype(float)
    order, model = random.permutation(len(y)), MARSRegressor(loss=loss, max_terms=21)
    expected = model.set_params(n_jobs=1).fit(X, y).predict(X[:500])
    model.set_params(n_jobs=2).fit(X[order] * 1e-8, y[order] * 1e8)
    np.testing.assert_allclose(model.predict(X[:500] * 1e-8) / 1e8, expected, rtol=1e-6)


def test_a_sample_costs_next_to_no_accuracy(monkeypatch):
    X, mean, random = smooth_table(300_000)
    y = mean + random.normal(size=len(mean))
    sampled = MARSRegressor().fit(X, y).predict(X)
    monkeypatch.setattr(sampling, "_MOST_SHARE", 0.0)
    whole = MARSRegressor().fit(X, y).predict(X)
    assert not np.allclose(sampled, whole)
    errors = [np.sqrt(1 + np.mean((each - mean) ** 2)) for each in (sampled, whole)]
    assert errors[0] < 1.001 * errors[1]


def test_an_exact_knot_is_still_exact():
    X = smooth_table(200_000)[0]
    y = 2 * np.maximum(X[:, 0] - X[7, 0], 0) + X[:, 1]
    np.testing.assert_allclose(MARSRegressor(max_terms=21).fit(X, y).predict(X), y, atol=1e-6)


def test_cross_validation_stops_when_enough_rows_were_tested():
    X, mean, random = smooth_table(50_000)
    model = CDMARSRegressor(max_terms=15).fit(X, mean + random.normal(size=len(mean)))
    assert model.state.fit.search.fold_scores.shape[1] == 2
