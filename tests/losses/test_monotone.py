"""A constraint holds for every input, and costs nothing where it is true."""

import numpy as np
import pandas as pd
import pytest
from generated import rmse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor


def contrary(random, rows):
    """Effects that turn round, alone and with a number, a text and gaps."""
    a, b, c = random.normal(size=rows), random.lognormal(size=rows), random.random(rows)
    kind, k = random.choice([*"pqr"], rows), random.normal(size=6)
    score = k[0] * np.sin(2 * a) + 2 * k[1] * a * (c - 0.5) + k[2] * a * (kind == "p") + 0.5 * a
    score += k[3] * np.log(b) * (a > 0) + k[4] * np.abs(np.log(b)) + 3 * k[5] * (a > 0.5)
    c[random.random(rows) < 0.1] = np.nan
    return pd.DataFrame({"a": a, "b": b, "c": c, "kind": kind}), score


def breach(predict, random, signs):
    """The largest step the wrong way, along lines that run far outside the training range."""
    worst = 0.0
    for column, sign in signs.items():
        rows = contrary(random, 40)[0]
        rows[["a", "b", "c"]] *= random.choice([1, 1, 5, -5, 1e3], (40, 3))
        rows.loc[:3, "kind"] = "unseen"
        values = np.sort([*np.linspace(-4, 8, 150), *np.geomspace(1e-3, 1e4, 30), -1e4, -50])
        lines = rows.loc[rows.index.repeat(len(values))].assign(**{column: np.tile(values, 40)})
        predictions = predict(lines).reshape(40, -1)
        steps = -sign * np.diff(predictions) / np.abs(predictions).max(initial=1e-300)
        worst = max(worst, steps.max())
    return worst


MODELS = {
    "mars": lambda **s: MARSRegressor(max_degree=3, **s),
    "unbounded": lambda **s: MARSRegressor(extrapolation="linear", **s),
    "knots": lambda **s: MARSRegressor(knots={"a": [0.0]}, **s),
    "gamma": lambda **s: MARSRegressor(loss="gamma", **s),
    "log": lambda **s: MARSRegressor(link="log", log_inputs=["b"], **s),
    "quantile": lambda **s: MARSRegressor(loss="quantile", quantile=0.8, **s),
    "huber": lambda **s: MARSRegressor(loss="huber", **s),
    "cd-mars": lambda **s: CDMARSRegressor(cv=3, **s),
    "classes": MARSClassifier,
    "auto": AutoRegressor,
}


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=5)
@given(seed=st.integers(0, 9999), signs=st.sampled_from([{"a": 1}, {"a": -1, "b": 1}, {"b": -1}]))
def test_no_breach_anywhere(name, seed, signs):
    random = np.random.default_rng(seed)
    X, score = contrary(random, 400)
    y = score + 0.3 * random.normal(size=400)
    y = {"classes": y > np.median(y), "gamma": np.exp(y / 3), "log": np.exp(y / 3)}.get(name, y)
    model = MODELS[name](monotonic_cst=signs).fit(X, y)
    predict = (lambda X: model.predict_proba(X)[:, 1]) if name == "classes" else model.predict
    assert breach(predict, random, signs) <= 1e-10


TRUTHS = {
    "sum": lambda X: 3 * np.tanh(6 * X[:, 0] - 3) + 2 * X[:, 1] ** 2 - np.sin(5 * X[:, 2]),
    "product": lambda X: 5 * X[:, 0] * X[:, 1] + np.sin(5 * X[:, 2]),
    "ridge": lambda X: 5 * expit(8 * (X[:, 0] + X[:, 1] - 1)) - 2 * X[:, 2],
    "greater": lambda X: 6 * np.maximum(X[:, 0], X[:, 1]) + X[:, 2] - 4,
}


@pytest.mark.parametrize("name", TRUTHS)
def test_a_true_constraint_does_not_raise_the_error(name):
    truth, errors = TRUTHS[name], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        X, X_new = random.random((2, 2000, 5))
        y = truth(X) + 0.2 * random.normal(size=2000)
        models = MARSRegressor(), MARSRegressor(monotonic_cst={0: 1, 1: 1})
        errors.append([rmse(truth(X_new), model.fit(X, y).predict(X_new)) for model in models])
    free, constrained = np.mean(errors, axis=0)
    assert constrained <= 1.01 * free


def test_the_blend_leaves_out_its_local_parts():
    X, y = contrary(np.random.default_rng(0), 200)
    parts = AutoRegressor(monotonic_cst={"a": 1}).fit(X, y).search_["part"]
    assert list(parts) == ["mean of the target", "one formula", "bagged MARS", "blend"]
