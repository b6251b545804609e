import pytest

from pliant import AutoRegressor, CDMARSRegressor, MARSRegressor

FORMULAS = pytest.mark.parametrize("kind", [MARSRegressor, CDMARSRegressor])
WITH_BLEND = pytest.mark.parametrize("kind", [MARSRegressor, CDMARSRegressor, AutoRegressor])


def formula_of(model):
    return getattr(model, "formula_", model)


def terms_of(model):
    return list(formula_of(model).get_feature_names_out()[1:])


def effects_of(model, X):
    return set(formula_of(model).predict_contributions(X)) - {"(intercept)", "(bounds)"}
