"""Designed experiments, and tables of a few points."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from generated import rmse
from kinds import FORMULAS, WITH_BLEND, effects_of, formula_of, terms_of
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.datasets import longley

from pliant import MARSRegressor


def factorial(factors):
    return pd.DataFrame(product([-1, 1], repeat=factors), columns=list("ABCDE"[:factors]))


@WITH_BLEND
@pytest.mark.parametrize("factors", [3, 4, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_factorial_gives_its_three_terms(kind, factors, seed):
    X = factorial(factors)
    truth = 10 * X.A + 5 * X.B + 8 * X.A * X.B
    model = kind().fit(X, truth + 0.1 * np.random.default_rng(seed).normal(size=len(X)))
    assert sorted(terms_of(model)) == ["A", "A * B", "B"]
    assert rmse(truth, model.predict(X)) < 0.25


@FORMULAS
@pytest.mark.parametrize("levels", [(150, 180), ("low", "high"), (False, True)])
def test_a_factorial_in_any_coding(kind, levels):
    X = factorial(4)
    truth = 10 * X.A + 5 * X.B + 8 * X.A * X.B
    X = X.map(lambda code: levels[code > 0])
    model = kind().fit(X, truth + 0.1 * np.random.default_rng(0).normal(size=16))
    assert "A * B" in effects_of(model, X) <= {"A", "B", "A * B"}
    assert rmse(truth, model.predict(X)) < 0.1


@WITH_BLEND
def test_the_textbook_filtration_experiment(kind, real_table):
    X, y = real_table("filtration")
    model = kind().fit(X, y)
    assert sorted(terms_of(model)) == ["A", "A * C", "A * D", "C", "D"]
    assert model.score(X, y) > 0.9


@WITH_BLEND
def test_a_central_composite_design_is_near_its_quadratic_fit(kind):
    star = 1.682 * np.vstack([np.eye(3), -np.eye(3)])
    X, ours, theirs = np.vstack([factorial(3), star, np.zeros((6, 3))]), [], []
    for seed in range(8):
        random = np.random.default_rng(seed)
        queries, coef = random.uniform(-1, 1, (300, 3)), random.normal(size=10) * 3
        design, at_queries = map(PolynomialFeatures(2).fit_transform, (X, queries))
        y = design @ coef + 0.3 * random.normal(size=20)
        ours.append(rmse(at_queries @ coef, kind().fit(X, y).predict(queries)))
        theirs.append(rmse(at_queries @ coef, at_queries @ np.linalg.lstsq(design, y)[0]))
    assert np.mean(ours) < 2 * np.mean(theirs)


@FORMULAS
def test_three_levels_show_a_curve(kind):
    X = pd.DataFrame(product([10, 20, 30], repeat=2), columns=["a", "b"])
    model = kind().fit(X, (X.a - 22) ** 2 + X.b - 50)
    assert "(a - 20)^2" in terms_of(model)
    assert model.predict(pd.DataFrame({"a": [25], "b": [15]})) == pytest.approx(-26)


@WITH_BLEND
@pytest.mark.parametrize("bend", [6.5, 4.3])
def test_a_bend_in_ten_points(kind, bend):
    x, fine = np.arange(1.0, 11)[:, None], np.linspace(1, 10, 91)[:, None]
    for seed in range(5):
        noise = 0.05 * np.random.default_rng(seed).normal(size=10)
        model = kind().fit(x, x[:, 0] - 3 * np.maximum(x[:, 0] - bend, 0) + noise)
        truth = fine[:, 0] - 3 * np.maximum(fine[:, 0] - bend, 0)
        assert np.abs(model.predict(fine) - truth).max() < 0.3


@FORMULAS
def test_one_true_knot_is_found_once(kind):
    trials, found = 200 if kind is MARSRegressor else 60, 0
    for seed in range(trials):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, (100, 1))
        y = 2 * np.maximum(x[:, 0] - 4, 0) - x[:, 0] + 0.5 * random.normal(size=100)
        found += len(kind().fit(x, y).state.fit.model.knots_of(0)) == 1
    assert found >= 0.9 * trials


@WITH_BLEND
def test_longleys_collinear_rows(kind):
    data = longley.load_pandas()
    ours, theirs = (
        rmse(data.endog, cross_val_predict(model, data.exog, data.endog, cv=LeaveOneOut()))
        for model in (kind(), LinearRegression())
    )
    assert ours < 1.2 * theirs


@WITH_BLEND
def test_a_noiseless_quintic(kind):
    x = np.arange(21.0)[:, None]
    for y in np.polyval([1] * 6, x[:, 0]), np.polyval([1, 0, -5, 0, 4, 0], x[:, 0] / 5 - 2):
        model = kind().fit(x, y)
        assert min(model.score(x, y), formula_of(model).score(x, y)) > 0.999
