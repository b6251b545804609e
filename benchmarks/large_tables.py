"""From 100,000 rows to 1,000,000. Name the parts to run: local, mesh, auto."""

import multiprocessing
import resource
import sys

import numpy as np
from common import THREADS, Table, friedman, rmse, timed

import pliant


def _measure(make, X, y, predict):
    model = make()
    model.fit(X[:300], y[:300]).predict(X[:9])
    time = timed(lambda: model.fit(X, y).predict(X[: len(X) if predict else 1]))[0]
    X_test, truth = friedman(2_000, X.shape[1], seed=1, noise=0)
    return (
        time,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        rmse(truth, model.predict(X_test)),
    )


def measure(make, X, y, predict=False):
    """Seconds, peak GB and the error against the noiseless function, in a process of its own."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(_measure, (make, X, y, predict))


def growth(kind, cases, predict):
    results = Table(kind.__name__, "100,000 rows, s", "1,000,000, s", "ratio", "peak GB")
    for name, make_table in cases.items():
        small, large = (measure(kind, *make_table(rows), predict) for rows in (10**5, 10**6))
        results.add(
            name, small[0], large[0], large[0] / small[0], f"{small[1]:.2f}, {large[1]:.2f}"
        )


def repeated(rows):
    X, y = friedman(rows, 5)
    return np.round(X * 2) / 2, y


def local():
    growth(
        pliant.FuzzyLocalRegressor,
        {"5 inputs": lambda n: friedman(n, 5), "243 distinct rows": repeated},
        False,
    )


def mesh():
    cases = {f"4 inputs, noise {s}": lambda n, s=s: friedman(n, 4, noise=s) for s in (0.1, 10)}
    growth(pliant.MeshKernelRegressor, cases, True)


def catboost():
    from catboost import CatBoostRegressor

    return CatBoostRegressor(thread_count=THREADS, verbose=0, allow_writing_files=False)


def auto():
    results = Table("1,000,000 × 10", "fit s", "peak GB", "RMSE against the noiseless function")
    for name, make in ("AutoRegressor", pliant.AutoRegressor), ("CatBoost", catboost):
        results.add(name, *measure(make, *friedman(10**6)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("local", "mesh", "auto"):
        globals()[part]()
