"""What a target can be, and inputs that give it away."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import unlike
from generated import REGRESSORS, friedman

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor, save


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_skewed_target_is_missed_on_both_sides(kind):
    X, y, X_new, y_new = unlike.skewed()
    model = kind().fit(X, y)
    assert model.predict_interval(X_new).min() >= 0
    assert unlike.interval_scores(model, X_new, y_new)[:2] == pytest.approx((0.05, 0.05), abs=0.02)


def test_claim_sizes(data_folder):
    X, y, X_new, y_new = unlike.claim_sizes(data_folder)
    model = MARSRegressor().fit(X, y)
    assert model.predict_interval(X_new).min() >= 0
    assert unlike.interval_scores(model, X_new, y_new)[:2] == pytest.approx((0.05, 0.05), abs=0.025)


@pytest.mark.parametrize(("top", "is_capped"), [(1, False), (100, False), (7.5, True)])
def test_shares_percentages_and_capped_targets_stay_under_their_top(top, is_capped):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 4, (500, 1))
    score = x[:, 0] + 0.7 * random.normal(size=500)
    y = np.minimum(score + 5, top) if is_capped else top / (1 + np.exp(-score))
    model = MARSRegressor().fit(x, y)
    assert (model.predict_interval(x)[:, 1] <= np.maximum(top, model.predict(x))).all()


@pytest.mark.parametrize("kind", [MARSRegressor, CDMARSRegressor])
def test_a_formula_has_intervals_and_keeps_no_rows_for_them(kind, tmp_path):
    X, y = friedman(300)
    model, expected = kind().fit(X, y), kind().fit(X, y).predict_interval(X)
    asked, secrets = X.copy(), [y[5].tobytes(), y[200].tobytes()]
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(model.predict_interval(asked), expected)
    save(model, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        stored = pickle.dumps(model) + file.read("arrays.bin")
    assert not any(secret in stored for secret in secrets)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_interval(asked), expected
    )


def test_intervals_of_the_blends_formula_and_of_a_large_table():
    X_new, y_new = friedman(4000, seed=1)
    for model in (
        AutoRegressor().fit(*friedman(500)).formula_,
        MARSRegressor().fit(*friedman(80_000)),
    ):
        assert sum(unlike.interval_scores(model, X_new, y_new)[:2]) == pytest.approx(0.1, abs=0.03)
    assert len(model._pending.sample) < 55_000


@pytest.mark.parametrize("kind", [*REGRESSORS, MARSClassifier])
def test_a_column_that_gives_the_target_away_is_named(kind):
    X, y = friedman(200)
    X, invoice = pd.DataFrame(X, columns=list("abcde")), np.exp(y / 10).round(2)
    y = y > 14 if kind is MARSClassifier else y
    assert "Likely leak: invoice" in str(kind().fit(X.assign(invoice=invoice), y).summary())


@pytest.mark.parametrize(
    "leak", [lambda y: np.where(y, "closed", "open"), lambda y: np.where(y, np.nan, 1.0)]
)
def test_a_level_or_a_gap_can_give_a_class_away(leak):
    X, y = friedman(200)
    X = pd.DataFrame(X, columns=list("abcde"))
    assert "leak" not in str(MARSClassifier().fit(X, y > 14).summary())
    assert "Likely leak: status" in str(
        MARSClassifier().fit(X.assign(status=leak(y > 14)), y > 14).summary()
    )
