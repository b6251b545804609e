"""Small designed experiments with a known truth."""

import numpy as np
from scipy.stats import qmc


def branin(X):
    a, b = np.transpose(X)
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def branin_runs(count, seed=0):
    X = qmc.LatinHypercube(2, seed=seed).random(count) * 15 - [5, 0]
    return X, branin(X)


def composite(seed=0, noise=0.3):
    """Thirteen runs of a central composite design, on a quadratic that peaks within it."""
    star = np.sqrt(2) * np.vstack([np.eye(2), -np.eye(2)])
    X = np.vstack([[[-1, -1], [-1, 1], [1, -1], [1, 1]], star, np.zeros((5, 2))])
    y = quadratic_terms(X) @ [80, 1, 0.5, -1.4, -1, 0.25]
    return X, y + noise * np.random.default_rng(seed).normal(size=13)


def quadratic_terms(X):
    a, b = X.T
    return np.column_stack([np.ones(len(X)), a, b, a**2, b**2, a * b])


def peak_of_quadratic_fit(X, y):
    _, a, b, aa, bb, ab = np.linalg.lstsq(quadratic_terms(X), y)[0]
    return np.linalg.solve([[2 * aa, ab], [ab, 2 * bb]], [-a, -b])
