"""Tables made from formulas."""

import numpy as np
import pandas as pd

from pliant import (
    AutoRegressor,
    CDMARSRegressor,
    FuzzyLocalRegressor,
    MARSRegressor,
    MeshKernelRegressor,
    SmoothRegressor,
)

REGRESSORS = (
    MARSRegressor,
    CDMARSRegressor,
    FuzzyLocalRegressor,
    MeshKernelRegressor,
    AutoRegressor,
    SmoothRegressor,
)


def friedman(rows, inputs=5, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.random((rows, inputs))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X, y + 5 * X[:, 4] + noise * random.normal(size=rows)


def mixed(rows, seed=0, noise=0.2):
    """Numbers, text, booleans and dates, with gaps that carry information."""
    random = np.random.default_rng(seed)
    size, load = random.uniform(0, 10, rows), random.lognormal(size=rows)
    colour = random.choice(np.array(["red", "green", "blue", "it's", None], dtype=object), rows)
    sealed, day = random.random(rows) < 0.5, random.integers(0, 700, rows)
    load[random.random(rows) < 0.15] = np.nan
    y = np.abs(size - 4) * (1 + sealed) + np.where(np.isnan(load), 4, np.minimum(load, 2))
    y += 3 * pd.Series(colour).isin(["red", "it's"]).to_numpy() - 2 * pd.isna(colour) + day / 200
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    X = pd.DataFrame({"size": size, "load": load, "colour": colour, "sealed": sealed, "when": when})
    return X, pd.Series(y + noise * random.normal(size=rows), name="wear")


def rmse(observed, predicted):
    return np.sqrt(np.mean((np.asarray(observed) - predicted) ** 2))


def finite_differences(predict, X, step=1e-6):
    steps = step * np.eye(X.shape[1])
    return np.stack([(predict(X + s) - predict(X - s)) / (2 * step) for s in steps], axis=-1)


def takings(rows, seed=0):
    """A product of a power, a calendar, a wave and a jump, with a code among its inputs."""
    random = np.random.default_rng(seed)
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 24 * 300, rows), "h")
    area, wind = random.lognormal(3, 1, rows), random.uniform(0, 360, rows)
    heat, score = random.uniform(0, 30, rows), random.random(rows)
    is_coded = random.random(rows) < 0.1
    logs = 0.7 * np.log(area) + 0.3 * np.cos(np.radians(wind)) + np.where(is_coded, 0.8, score)
    logs += 0.5 * (when.day_of_week >= 5) + 0.4 * np.sin(2 * np.pi * when.hour / 24) + (heat > 18)
    score[is_coded] = -9999
    X = pd.DataFrame({"when": when, "area": area, "wind": wind, "heat": heat, "score": score})
    return X, pd.Series(np.exp(logs + 0.03 * random.normal(size=rows)), name="takings")
