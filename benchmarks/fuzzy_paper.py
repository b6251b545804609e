"""The fuzzy local regression paper's experiments, on a polynomial of our own over [-5, 5]²."""

import numpy as np
from common import Table, rmse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from pliant import FuzzyLocalRegressor

X = np.random.default_rng(0).uniform(-5, 5, (500, 2))
a, b = X.T
y = 0.1 * a**3 - 0.05 * a**2 * b**2 + 0.6 * a * b + 0.02 * b**4 - a + 2


def error(model):
    return rmse(y, cross_val_predict(model, X, y, cv=KFold(10, shuffle=True, random_state=0)))


def papers_model(**changes):
    settings = {"n_neighbors": 10, "degree": 1, "fuzziness": 2.0, "shape": 1.0} | changes
    return FuzzyLocalRegressor(softening=0, alpha=1e-6, scaling="none", **settings)


if __name__ == "__main__":
    varied = {
        "n_neighbors": (5, 10, 20, 40, 80),
        "fuzziness": (1.2, 1.5, 2, 3, 5),
        "shape": (0.25, 0.5, 1, 2, 4),
    }
    for name, values in varied.items():
        results = Table(name, *map(str, values))
        for degree in 0, 1:
            results.add(
                f"degree {degree}",
                *(error(papers_model(degree=degree, **{name: v})) for v in values),
            )
    results = Table("model", "ten-fold RMSE")
    for name, model in {
        "line": LinearRegression(),
        "quadratic": make_pipeline(PolynomialFeatures(2), LinearRegression()),
        "fuzzy constant": papers_model(degree=0),
        "unweighted local line": papers_model(shape=0),
        "fuzzy local line": papers_model(),
        "defaults": FuzzyLocalRegressor(),
    }.items():
        results.add(name, error(model))
