"""The local models beside their peers. Name the parts to run: fuzzy, tuning, mesh, options."""

import contextlib
import multiprocessing
import sys
import time
import warnings
from itertools import product

import numba
import numpy as np
from common import (
    THREADS,
    Table,
    folds,
    geometric_mean,
    numeric,
    peer_errors,
    rmse,
    seconds,
    table,
    timed,
)
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import minmax_scale, scale
from statsmodels.nonparametric.kernel_regression import KernelReg

from pliant import FuzzyLocalRegressor, MeshKernelRegressor

SAMPLE = 100  # slow peers answer this many queries, and their time is scaled to all of them
PATIENCE = 20  # seconds


def statsmodels_seconds(X, y, queries, kind, width):
    model = KernelReg(y, X, "c" * X.shape[1], kind, bw=[width] * X.shape[1])
    return timed(lambda: model.fit(queries[:SAMPLE]))[0] * len(queries) / SAMPLE


def fastloess_seconds(X, y, queries):
    from fastloess import Loess

    options = {"iterations": 0, "surface_mode": "direct", "boundary_policy": "noboundary"}
    model = Loess(32 / len(y), dimensions=X.shape[1], retain_model=True, **options)
    return timed(lambda: model.fit(X.ravel(), y).predict(queries.ravel()))[0]


def with_patience(function, *arguments):
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        contextlib.suppress(multiprocessing.TimeoutError),
    ):
        return pool.apply_async(function, arguments).get(PATIENCE)
    return f"over {PATIENCE}"


def fuzzy():
    results = Table(
        "fit and predict", "pliant s", "k-NN s", "times faster", "fastloess s", "KernelReg s"
    )
    kernel = {"fuzziness": 2, "shape": 1, "softening": 0.1, "alpha": 0.01}
    ours = FuzzyLocalRegressor(n_neighbors=32, degree=1, scaling="none", n_jobs=THREADS, **kernel)
    theirs = KNeighborsRegressor(32, weights="distance", n_jobs=THREADS)
    for name in "power_plant", "protein", "california_housing":
        frame, y = table(name)
        X, (training, test) = scale(numeric(frame)), folds(len(y))[0]
        data = X[training], y[training].astype(float), X[test]
        a, b = (seconds(lambda m=m, d=data: m.fit(*d[:2]).predict(d[2])) for m in (ours, theirs))
        results.add(
            name,
            a,
            b,
            b / a,
            with_patience(fastloess_seconds, *data),
            statsmodels_seconds(*data, "ll", 0.5),
        )


def tuning():
    frame, y = table("power_plant")
    X, y = numeric(frame)[:500], y[:500]
    ours = seconds(lambda: FuzzyLocalRegressor(n_jobs=THREADS).fit(X, y))
    theirs = timed(lambda: KernelReg(y, X, "cccc", reg_type="ll", bw="cv_ls"))[0]
    Table("tuning on 500 rows", "pliant s", "KernelReg s", "times faster").add(
        "power_plant", ours, theirs, theirs / ours
    )


@numba.njit
def algorithm_1(X, y, complexity, gaussian):
    """The paper's loop: every row, against every corner of every row's cell."""
    rows, inputs = X.shape
    estimates, node = np.zeros(rows), np.empty(inputs)
    for i in range(rows):
        for corner in range(2**inputs):
            shape = 1.0
            for j in range(inputs):
                cell, far = min(int(X[i, j] * complexity), complexity - 1), corner >> j & 1
                node[j], within = (cell + far) / complexity, X[i, j] * complexity - cell
                shape *= within if far else 1 - within
            total = weighted = 0.0
            for other in range(rows):
                square = 0.0
                for j in range(inputs):
                    square += (X[other, j] - node[j]) ** 2
                square *= complexity**2
                weight = np.exp(-square if gaussian else -np.sqrt(square))
                total, weighted = total + weight, weighted + weight * y[other]
            estimates[i] += shape * weighted / total
    return estimates


def mesh():
    from kernelsmooth import KernelRegression

    frame, y = table("power_plant")
    X, y = minmax_scale(numeric(frame)).copy(), y.copy()
    algorithm_1(X[:9], y[:9], 3, True)
    results = Table(
        "power_plant, complexity 70",
        "pliant s",
        "Algorithm 1 s",
        "times faster",
        "largest error / σ",
    )
    for kernel in "exponential", "gaussian":
        settings = {
            "kernel": kernel,
            "interpolation": "cube",
            "scaling": "minmax",
            "n_jobs": THREADS,
        }
        model = MeshKernelRegressor(complexity=70, **settings)
        ours = seconds(lambda m=model: m.fit(X, y).predict(X))
        theirs, exact = timed(lambda k=kernel: algorithm_1(X, y, 70, k == "gaussian"))
        results.add(
            kernel,
            ours,
            theirs,
            theirs / ours,
            float(np.abs(model.predict(X) - exact).max() / y.std()),
        )
    width = 1 / 70 / 2**0.5
    results = Table("Gaussian means at the rows alone", "s")
    results.add(
        "kernelsmooth", seconds(lambda: KernelRegression(width / X.std()).fit(X, y).predict(X))
    )
    results.add("KernelReg", statsmodels_seconds(X, y, X, "lc", width))


def options():
    """The mesh's kernels and interpolations, on the tables that a cube can take quickly."""
    names = "airfoil", "power_plant", "concrete", "yacht", "fish_toxicity", "real_estate"
    results, peers = Table("mesh", "ratio to knn_tuned", "s"), peer_errors().knn_tuned
    for kernel, interpolation in product(("gaussian", "exponential"), ("simplex", "cube")):
        model = MeshKernelRegressor(kernel=kernel, interpolation=interpolation, n_jobs=THREADS)
        ratios, start = [], time.perf_counter()
        for name in names:
            frame, y = table(name)
            ratios.append(
                rmse(y, cross_val_predict(model, frame, y, cv=folds(len(y)))) / peers[name]
            )
        results.add(
            f"{kernel}, {interpolation}", geometric_mean(ratios), time.perf_counter() - start
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("fuzzy", "tuning", "mesh", "options"):
        globals()[part]()
