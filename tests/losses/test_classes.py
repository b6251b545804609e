"""Rare classes, many classes and tables of counts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

from pliant import MARSClassifier


def test_rare_defaults_get_a_short_model_as_good_as_logistic_regression(real_table):
    X, y = real_table("card_default")
    folds = KFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(MARSClassifier(), X, y, cv=folds, method="predict_proba")
    assert log_loss(y, held_out) <= 0.081
    model = MARSClassifier().fit(X, y)
    assert len(model.term_coef_) <= 12
    low = pd.DataFrame({"student": "No", "balance": [200, 600, 1000], "income": 40_000})
    assert (np.diff(np.log(model.predict_proba(low)[:, 1])) > 1).all()


def rare(rows, strength, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 40))
    chance = expit(-3.9 + strength * X[:, :10].sum(axis=1))
    return X, random.random(rows) < chance, chance


def expected_loss(chance, predicted):
    return -np.mean(chance * np.log(predicted) + (1 - chance) * np.log(1 - predicted))


@pytest.mark.parametrize(("strength", "most"), [(0.0, 1.01), (0.1, 1.005), (0.25, 0.99)])
@pytest.mark.parametrize("rows", [1000, 5000])
def test_rare_events_among_weak_inputs_are_no_worse_than_a_constant(rows, strength, most):
    X_new, _, chance = rare(5000, strength, 99)
    for seed in range(4):
        X, y, _ = rare(rows, strength, seed)
        own = expected_loss(chance, MARSClassifier().fit(X, y).predict_proba(X_new)[:, 1])
        assert own <= (most if rows > 1000 else 1.02) * expected_loss(chance, y.mean())


def test_a_table_of_counts_gives_the_model_of_its_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.integers(1, 4, 3500), "site": random.choice([*"abc"], 3500)})
    y = random.random(3500) < expit(X.dose - 2 + (X.site == "b"))
    counts = X.assign(y=y).value_counts().reset_index()
    assert len(counts) == 18
    of_rows = MARSClassifier().fit(X, y)
    of_counts = MARSClassifier().fit(counts[["dose", "site"]], counts.y, counts["count"])
    assert len(of_rows.term_coef_) >= 3
    np.testing.assert_allclose(of_counts.predict_proba(X), of_rows.predict_proba(X), atol=1e-8)


def test_a_rare_level_with_no_events_does_not_run_away():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=2000), "shop": ["new"] * 12 + ["old"] * 1988})
    y = (random.random(2000) < expit(X.x - 1)) & (X.shop == "old")
    chance = MARSClassifier().fit(X, y).predict_proba(pd.DataFrame({"x": [0.0], "shop": "new"}))
    assert 0.01 < chance[0, 1] < 0.3


@pytest.mark.parametrize(("rows", "inputs", "classes"), [(30, 1, 2), (200, 8, 2), (150, 4, 3)])
def test_classes_that_separate_keep_their_terms(rows, inputs, classes):
    random = np.random.default_rng(0)
    X, directions = random.normal(size=(rows + 1000, inputs)), random.normal(size=(inputs, classes))
    y = (X @ directions).argmax(axis=1)
    own, theirs = (
        log_loss(y[rows:], model.fit(X[:rows], y[:rows]).predict_proba(X[rows:]))
        for model in (MARSClassifier(), LogisticRegression())
    )
    assert own < theirs


def test_a_large_table_keeps_a_tiny_group_in_any_row_order():
    random = np.random.default_rng(0)
    X = random.random((150_000, 4))
    X[:, 3] = np.arange(len(X)) < 60
    y = random.random(len(X)) < expit(4 * np.abs(X[:, 0] - 0.4) + X[:, 1] - 2.5 + 4 * X[:, 3])
    order = np.argsort(X[:, 0])
    first, second = MARSClassifier().fit(X, y), MARSClassifier().fit(1e3 * X[order], y[order])
    assert first.predict_proba(X[:60])[:, 1].min() > 0.6
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(1e3 * X), atol=1e-6)
