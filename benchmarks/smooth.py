"""The Gaussian process beside scikit-learn's: simulators, best settings, and speed.

Name the sections to run: simulators, optima, speed.
"""

import sys
import warnings

import numpy as np
import simulators
from common import THREADS, Table, friedman, friedman_mean, geometric_mean, rmse, timed
from simulators import branin, runs
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pliant

MODELS = {"smooth": pliant.SmoothRegressor, "auto": pliant.AutoRegressor}
SEEDS = range(3)
LEAST_ERROR, LEAST_RATIO = 1e-3, 0.1  # so that no one case can carry the mean


def peer(X, y):
    kernel = ConstantKernel() * RBF([3.0] * X.shape[1], (0.1, 1e3)) + WhiteKernel(1e-3, (1e-9, 1e5))
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y)


def scores_on(function, count, seed):
    """The peer's error, and then each model's ratio to it and the coverage of its intervals."""
    training, (X, y) = runs(function, count, seed), runs(function, 2000, seed=99)

    def error(model):
        return max(rmse(y, model.predict(X)) / y.std(), LEAST_ERROR)

    scores = [error(peer(*training))]
    for kind in MODELS.values():
        model = kind(n_jobs=THREADS).fit(*training)
        lower, upper = model.predict_interval(X).T
        scores += [max(error(model) / scores[0], LEAST_RATIO), np.mean((lower <= y) & (y <= upper))]
    return scores


def score_simulators():
    headings = [f"{name}: {what}" for name in MODELS for what in ("ratio", "coverage")]
    for functions in simulators.USUAL, simulators.OTHERS:
        results, every = Table("Function", "Runs", "Peer's error", *headings), []
        for function in functions:
            for count in 50, 200:
                scores = np.array([scores_on(function, count, seed) for seed in SEEDS])
                results.add(function.__name__, count, *map(geometric_mean, scores.T))
                every.extend(scores)
        columns = np.array(every).T
        results.add("Geometric mean", "", *map(geometric_mean, columns))
        worst = [min(c) if place % 2 else max(c) for place, c in enumerate(columns[1:])]
        results.add("Worst design", "", "", *map(float, worst))


def best_settings(kind, X, y, maximize):
    found = pliant.optimize(kind(n_jobs=THREADS).fit(X, y), X, maximize)
    return np.array(list(found.settings.values()))


def miss_on_composite(kind, seed, noise):
    """From a quadratic fit's peak, in ranges, for a random quadratic on 13 runs."""
    random, star = np.random.default_rng(seed), 2**0.5 * np.vstack([np.eye(2), -np.eye(2)])
    X = np.vstack([[[-1, -1], [-1, 1], [1, -1], [1, 1]], star, np.zeros((5, 2))])
    (a, b), (bend_a, bend_b) = (X - random.uniform(-0.7, 0.7, 2)).T, random.uniform(0.6, 2, 2)
    twist = random.uniform(-0.8, 0.8) * np.sqrt(bend_a * bend_b)
    y = 80 - bend_a * a**2 - bend_b * b**2 + twist * a * b + noise * random.normal(size=13)
    terms = np.column_stack([np.ones(13), X, X**2, X.prod(axis=1)])
    _, *slopes, aa, bb, ab = np.linalg.lstsq(terms, y)[0]
    peak = np.linalg.solve([[2 * aa, ab], [ab, 2 * bb]], np.negative(slopes))
    return np.abs(best_settings(kind, X, y, True) - peak).max() / np.ptp(X)


def score_optima():
    results = Table("Model", "Problem", "Median", "Worst of 10")
    for name, kind in MODELS.items():
        found = [branin(*best_settings(kind, *runs(branin, 50, seed), False)) for seed in range(10)]
        results.add(
            name, "Branin's function there; its least is 0.398", np.median(found), max(found)
        )
        for noise in 0.1, 0.3:
            misses = [miss_on_composite(kind, seed, noise) for seed in range(10)]
            problem = f"Composite design, noise {noise}: ranges from a quadratic fit's peak"
            results.add(name, problem, np.median(misses), max(misses))


def time_fits():
    results = Table("Rows × 10", "Seconds", "RMSE", "Peer's seconds", "Peer's RMSE")
    queries = friedman(2000, seed=1)[0]
    pliant.SmoothRegressor().fit(*friedman(50)).predict(queries)

    def figures(fit):
        seconds, model = timed(fit)
        return seconds, rmse(friedman_mean(queries), model.predict(queries))

    for rows in 200, 2_000, 20_000, 1_000_000:
        X, y = friedman(rows)
        ours = figures(lambda X=X, y=y: pliant.SmoothRegressor(n_jobs=THREADS).fit(X, y))
        results.add(
            rows, *ours, *(figures(lambda X=X, y=y: peer(X, y)) if rows <= 2000 else ("", ""))
        )


SECTIONS = {"simulators": score_simulators, "optima": score_optima, "speed": time_fits}

if __name__ == "__main__":
    for name in [name for name in sys.argv if name in SECTIONS] or SECTIONS:
        SECTIONS[name]()
