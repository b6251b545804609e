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
