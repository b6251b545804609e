"""Knots, refits, reasons and multipliers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import r2_score

from pliant import CDMARSRegressor, MARSClassifier, MARSRegressor, load, save

MODELS = {
    "mars": MARSRegressor,
    "cd-mars": lambda **settings: CDMARSRegressor(cv=3, **settings),
    "poisson": lambda **settings: MARSRegressor(loss="poisson", **settings),
    "cd-poisson": lambda **settings: CDMARSRegressor(loss="poisson", cv=3, **settings),
    "quantile": lambda **settings: MARSRegressor(loss="quantile", link="identity", **settings),
    "classes": MARSClassifier,
}


def applicants(name, rows=1500, seed=0, slope=0.08):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"age": random.uniform(18, 80, rows), "debt": random.uniform(0, 10, rows)})
    X["home"] = random.choice(["own", "rent"], rows)
    score = slope * np.maximum(45 - X.age, 0) + 0.2 * X.debt + 0.8 * (X.home == "rent") - 2
    if name == "classes":
        return X, random.random(rows) < expit(score)
    return X, random.poisson(np.exp(score)) if "poisson" in name else score + random.normal(
        0, 0.3, rows
    )


@pytest.mark.parametrize("name", MODELS)
def test_knots_are_in_the_model_even_where_nothing_bends(name, tmp_path):
    model = MODELS[name](knots={"age": [25, 65], "debt": [5]}).fit(*applicants(name))
    wanted = {"h(25 - age)", "h(age - 25)", "h(age - 65)", "h(5 - debt)", "h(debt - 5)"}
    assert wanted <= set(model.get_feature_names_out())
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").get_params() == model.get_params()


@pytest.mark.parametrize("name", MODELS)
def test_a_refit_keeps_the_terms_and_learns_new_coefficients(name):
    model = MODELS[name]().fit(*applicants(name))
    before, (X, y) = model.term_coef_, applicants(name, 3000, seed=1, slope=0.0)
    new = model.refit(X, y)
    assert list(new.get_feature_names_out()) == list(model.get_feature_names_out())
    np.testing.assert_array_equal(model.term_coef_, before)
    assert new.summary().facts["Rows"] == 3000
    assert new.feature_importances_[0] < 0.05 < model.feature_importances_[0]
    without = model.refit(X, y, drop=["home", model.get_feature_names_out()[1]])
    assert not any("home" in term for term in without.get_feature_names_out())
    assert model.get_feature_names_out()[1] not in without.get_feature_names_out()


def test_a_refit_is_least_squares_and_reports_its_own_fit():
    model = MARSRegressor().fit(*applicants("mars"))
    X, y = applicants("mars", 500, seed=1, slope=0.02)
    new = model.refit(X, y)
    np.testing.assert_allclose(new.term_coef_, sm.OLS(y, new.transform(X)).fit().params, rtol=1e-7)
    assert new.summary().facts["R² (training)"] == pytest.approx(r2_score(y, new.predict(X)))
    with pytest.raises(ValueError, match="neither an input nor a term"):
        model.refit(X, y, drop=["salary"])


def test_a_refit_without_shrinkage_equals_statsmodels():
    model = MARSRegressor(loss="poisson", shrinkage=False).fit(*applicants("poisson"))
    X, y = applicants("poisson", seed=1)
    new = model.refit(X, y)
    theirs = sm.GLM(y, new.transform(X), sm.families.Poisson()).fit(tol=1e-12)
    np.testing.assert_allclose(new.term_coef_, theirs.params, rtol=1e-5)


def test_contributions_and_reasons_count_from_the_average_row():
    X, y = applicants("classes", 5000)
    model = MARSClassifier().fit(X, y)
    parts = model.predict_contributions(X)
    assert all(abs(part.mean()) < 1e-9 for name, part in parts.items() if name != "(intercept)")
    young = pd.DataFrame({"age": [19.0, 40.0], "debt": [5.0, 9.9], "home": "own"})
    reasons = model.predict_reasons(young, 2)
    assert reasons[0, 0].startswith("age = 19 raises the odds of True by a factor of")
    assert reasons[1, 0].startswith("debt = 9.9 raises")


def test_multipliers_give_the_prediction():
    X, y = applicants("poisson", 4000)
    model = MARSRegressor(loss="poisson", max_degree=1, knots={"age": [45]}).fit(X, y)
    table = pd.DataFrame(model.multipliers().table).set_index(["input", "value"]).multiplier
    debt, of_debt = next(iter(table["debt"].items()))
    row = pd.DataFrame({"age": [45.0], "debt": [float(debt)], "home": ["rent"]})
    product = table["(base)", ""] * table["age", "45"] * of_debt * table["home", "rent"]
    assert product == pytest.approx(model.predict(row)[0], rel=1e-5)
    with pytest.raises(ValueError, match="log link"):
        MARSRegressor(link="identity").fit(X, y).multipliers()
