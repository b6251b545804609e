"""Coefficients under each family, against outside libraries on the same basis."""

import numpy as np
import pytest
import statsmodels.api as sm
from generated import friedman, mixed, rmse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor
from sklearn.metrics import log_loss

from pliant import CDMARSRegressor, MARSClassifier, MARSRegressor
from pliant._families.classes import Classes
from pliant._families.huber import Huber
from pliant._families.losses import LOSSES

FORMULAS = pytest.mark.parametrize(
    "make",
    [MARSRegressor, lambda **settings: CDMARSRegressor(alpha=0.0, cv=3, **settings)],
    ids=["mars", "cd-mars"],
)


def counts(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(0, 4, (rows, 3))
    rate = np.exp(np.abs(X[:, 0] - 1.5) - 0.4 * X[:, 1])
    return X, random.poisson(rate), rate


def with_outliers(rows, seed=0):
    X, y = friedman(rows, seed=seed)
    return X, y + 60 * (np.arange(rows) % 20 == 0)


def standardised(basis, weight):
    """The terms but the constant, and what they were divided by."""
    centred = basis[:, 1:] - np.average(basis[:, 1:], axis=0, weights=weight)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=weight))
    return centred / spread, spread


@FORMULAS
def test_huber_equals_statsmodels(make):
    X, y = with_outliers(801)
    model = make(loss="huber").fit(X, y)
    theirs = sm.RLM(y, model.transform(X), sm.robust.norms.HuberT()).fit(
        conv="coefs", tol=1e-11, maxiter=500
    )
    np.testing.assert_allclose(model.term_coef_, theirs.params, rtol=1e-5)


@FORMULAS
@pytest.mark.parametrize(
    ("settings", "family"),
    [
        ({"loss": "poisson"}, sm.families.Poisson()),
        ({"loss": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
        ({"loss": "tweedie", "power": 1.3}, sm.families.Tweedie(var_power=1.3)),
    ],
    ids=["poisson", "gamma", "tweedie"],
)
def test_without_shrinkage_a_log_link_equals_statsmodels(make, settings, family):
    (X, y, rate), weight = counts(1500), np.linspace(0.2, 1, 1500)
    if settings["loss"] == "gamma":
        y = rate * np.random.default_rng(0).gamma(3, size=len(y))
    model = make(**settings, shrinkage=False).fit(X, y, weight)
    theirs = sm.GLM(y, model.transform(X), family, var_weights=weight).fit(tol=1e-12)
    np.testing.assert_allclose(model.term_coef_, theirs.params, rtol=1e-5)


@FORMULAS
def test_an_exposure_equals_statsmodels_offset(make):
    random, (X, _, rate) = np.random.default_rng(1), counts(1500)
    years = random.uniform(0.1, 3, len(X))
    X, y = np.column_stack([X, years]), random.poisson(rate * years)
    model = make(loss="poisson", exposure=3, shrinkage=False).fit(X, y)
    theirs = sm.GLM(y, model.transform(X), sm.families.Poisson(), exposure=years).fit(tol=1e-12)
    np.testing.assert_allclose(model.term_coef_, theirs.params, rtol=1e-5)
    np.testing.assert_allclose(model.predict(X), theirs.mu, rtol=1e-5)


@FORMULAS
@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_without_shrinkage_a_quantile_equals_a_linear_programme(make, quantile):
    X, y = friedman(401)
    model = make(loss="quantile", quantile=quantile, link="identity", shrinkage=False).fit(X, y)
    theirs = QuantileRegressor(quantile=quantile, alpha=0, fit_intercept=False)
    theirs.fit(model.transform(X), y)
    np.testing.assert_allclose(model.term_coef_, theirs.coef_, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("cuts", [[8], [6, 10]])
def test_without_shrinkage_classes_equal_statsmodels(cuts):
    X, y = friedman(900, noise=5)
    labels = np.digitize(y - 6, cuts)
    model = MARSClassifier(shrinkage=False).fit(X, labels)
    theirs = sm.MNLogit(labels, model.transform(X)).fit(disp=False, maxiter=200)
    np.testing.assert_allclose(np.atleast_2d(model.term_coef_), theirs.params.T, rtol=1e-4)


def test_classic_poisson_has_the_ridge_of_scikit_learn():
    (X, y, _), weight = counts(3000), np.linspace(0.2, 1, 3000)
    model = MARSRegressor(loss="poisson", classic=True).fit(X, y, weight)
    terms, spread = standardised(model.transform(X), weight)
    ridged = PoissonRegressor(alpha=1e-3 / 3000, solver="newton-cholesky", tol=1e-12)
    ridged.fit(terms, y / np.average(y, weights=weight), weight)
    np.testing.assert_allclose(model.term_coef_[1:], ridged.coef_ / spread, rtol=1e-7)


@pytest.mark.parametrize("cuts", [[8], [6, 10], [5, 7, 9, 11]])
def test_classic_logistic_coefficients_equal_scikit_learns(cuts):
    (X, y), weight = mixed(900, noise=1.5), np.linspace(0.2, 1, 900)
    labels = np.digitize(y, cuts)
    model = MARSClassifier(classic=True, max_degree=2).fit(X, labels, weight)
    terms, spread = standardised(model.transform(X), weight)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=500)
    theirs.fit(terms, labels, weight / weight.mean())
    log_odds = theirs.coef_[1:] - theirs.coef_[0] if cuts[1:] else theirs.coef_[0]
    np.testing.assert_allclose(model.term_coef_[..., 1:], log_odds / spread, rtol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X), theirs.predict_proba(terms), atol=1e-6)


def test_the_poisson_lasso_meets_its_optimality_conditions():
    (X, y, _), alpha = counts(2000), 0.004
    model = CDMARSRegressor(loss="poisson", alpha=alpha, cv=3, extrapolation="linear").fit(X, y)
    means, terms = model.predict(X), model.transform(X)[:, 1:]
    lengths = np.sqrt(means @ (terms - np.average(terms, axis=0, weights=means)) ** 2)
    null_deviance = sm.families.Poisson().deviance(y, np.full(len(y), y.mean()))
    correlations = terms.T @ (y - means) / lengths / np.sqrt(null_deviance)
    np.testing.assert_allclose(correlations, alpha * np.sign(model.term_coef_[1:]), rtol=1e-3)


def test_cd_mars_finds_a_rate_and_reports_its_deviance():
    X, y, rate = counts(4000)
    model = CDMARSRegressor(loss="poisson", cv=3).fit(X, y)
    assert rmse(np.log(rate), np.log(model.predict(X))) < 0.08
    at_the_truth = np.sqrt(sm.families.Poisson().deviance(y, rate) / len(y))
    assert model.search_["root_deviance"].min() == pytest.approx(at_the_truth, rel=0.01)


def test_cd_mars_resists_outliers():
    (X, y), (X_test, truth) = with_outliers(1000), friedman(1000, seed=1, noise=0)
    robust, plain = (
        rmse(truth, CDMARSRegressor(loss=loss, cv=3).fit(X, y).predict(X_test))
        for loss in ("huber", "squared_error")
    )
    assert robust < 0.8 < 2.5 < plain


@pytest.mark.parametrize("cuts", [[14], [12, 17]])
def test_classes_by_coordinate_descent(cuts):
    (X, y), (X_test, y_test) = friedman(600), friedman(3000, seed=1)
    tuned, plain = (
        MARSClassifier(criterion=criterion).fit(X, np.digitize(y, cuts))
        for criterion in ("cv", "gcv")
    )
    losses = [log_loss(np.digitize(y_test, cuts), m.predict_proba(X_test)) for m in (tuned, plain)]
    assert losses[0] < 1.1 * losses[1]
    assert "Chosen by 10 folds" in tuned.summary().facts


@pytest.mark.parametrize(
    "family", [*LOSSES.values(), Huber(corner=0.7), Classes((0.2, 0.3, 0.5))], ids=repr
)
@given(seed=st.integers(0, 999))
def test_descent_is_the_slope_of_the_deviance(family, seed):
    random = np.random.default_rng(seed)
    y = random.integers(1, 3, (1, 20)).astype(float)
    scores = random.normal(size=(len(family.constant_scores()), 20))
    change = 1e-6 * random.normal(size=scores.shape)
    higher, lower = (family.deviance(y, family.link.mean(scores + s)) for s in (change, -change))
    expected = -(family.derivatives(y, scores).descent * change).sum(axis=0)
    np.testing.assert_allclose((higher - lower)[0] / 4, expected, atol=1e-12)
