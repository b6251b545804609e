"""MARS beside R's earth. Name the parts to run: small, large, shapes, resources."""

import sys

import numpy as np
from common import Table, earth, friedman, friedman_mean, numeric, peak_bytes, rmse, seconds, table

from pliant import MARSRegressor

HEADINGS = "degree", "terms", "earth s", "pliant s", "times faster", "on one thread", "RMSE ratio"


def race(X, y, X_test, y_test, degree, nk):
    theirs = earth(X, y, X_test, f"degree={degree}, nk={nk}, thresh=0")
    model = MARSRegressor(max_degree=degree, max_terms=theirs["terms"], tol=0)
    one, two = (seconds(lambda n=n: model.set_params(n_jobs=n).fit(X, y)) for n in (1, 2))
    error = rmse(y_test, model.predict(X_test)) / rmse(y_test, theirs["predictions"])
    time = theirs["seconds"]
    return degree, theirs["terms"], time, two, time / two, time / one, f"{error:.3f}"


def on_friedman(cases):
    results = Table("rows × inputs", *HEADINGS)
    for rows, inputs, degree, nk in cases:
        data = *friedman(rows, inputs), *friedman(50_000, inputs, seed=1)
        results.add(f"{rows:,} × {inputs}", *race(*data, degree, nk))


def small():
    on_friedman([(1_000, 10, 2, 21), (10_000, 10, 1, 21), (10_000, 10, 2, 21), (10_000, 10, 3, 91)])


def large():
    on_friedman([(10**5, 10, 1, 41), (10**5, 10, 2, 21), (10**5, 20, 2, 61), (10**6, 10, 2, 21)])


def shapes():
    from scipy.special import ndtr

    random = np.random.default_rng(0)
    normal = random.normal(size=(75_000, 10))
    mixed = 0.6 * normal + 0.8 * random.normal(size=(75_000, 1))
    cases = {
        "skewed": (np.exp(normal), ndtr(normal)),
        "tied": (ndtr(normal).round(1),) * 2,
        "correlated": (mixed, ndtr(mixed)),
    }
    results = Table("table", *HEADINGS)
    for name, (X, uniform) in cases.items():
        y = friedman_mean(uniform) + random.normal(size=len(X))
        results.add(
            f"{name}, 50,000 rows", *race(X[:50_000], y[:50_000], X[50_000:], y[50_000:], 2, 41)
        )
    frame, y = table("protein")
    X, test = numeric(frame), np.arange(len(y)) % 20 == 0
    results.add(
        f"protein, {(~test).sum():,} rows", *race(X[~test], y[~test], X[test], y[test], 2, 41)
    )


def resources():
    X, y = friedman(10**6)
    model, weights = (
        MARSRegressor(max_terms=20, tol=0),
        np.random.default_rng(0).random(len(y)) + 0.5,
    )
    plain, weighted = (seconds(lambda w=w: model.fit(X, y, w), 3) for w in (None, weights))
    results = Table("1,000,000 × 10, 20 terms", "figure")
    results.add("time with weights, over without", weighted / plain)
    results.add("peak memory, over the input's", peak_bytes(lambda: model.fit(X, y)) / X.nbytes)
    results.add("million rows predicted a second", len(X) / seconds(lambda: model.predict(X)) / 1e6)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("small", "large", "shapes", "resources"):
        globals()[part]()
