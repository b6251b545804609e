"""How often a 90% band holds the true effect, and a 90% interval the true knot.

Arguments: mars or auto, the tables to generate for each case, and then any row counts.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr, softmax

import pliant
from pliant import plots

NOISES = (0.1, 0.5)  # of the function's deviation
KNOTS = {"a": 0.35, "b": 0.7}
FUNCTIONS = {
    "lines": lambda t: 2 * t.a - t.b + t.c / 2,
    "hinges": lambda t: 3 * abs(t.a - KNOTS["a"]) + 4 * np.maximum(t.b - KNOTS["b"], 0) + t.c,
    "waves": lambda t: np.sin(2 * np.pi * t.a) + np.exp(2 * t.b) / 3 + 4 * (t.c - 0.5) ** 2,
    "Friedman": lambda t: 10 * np.sin(np.pi * t.a * t.b) + 20 * (t.c - 0.5) ** 2 + 10 * t.d,
}


def inputs(rows, random):
    return pd.DataFrame(random.random((rows, 5)), columns=list("abcde"))


def plain(function, noise):
    def make(rows, random):
        X = inputs(rows, random)
        return X, function(X) + noise * function(X).std() * random.normal(size=rows), function, {}

    return make


def correlated(rows, random):
    X, function = inputs(rows, random), FUNCTIONS["waves"]
    X = 0.45 * X.add(1.2 * random.random(rows), axis=0)  # correlations of 0.6
    return X, function(X) + 0.3 * random.normal(size=rows), function, {}


def uneven(rows, random):
    X, function = inputs(rows, random), FUNCTIONS["waves"]
    return X, function(X) + (0.1 + 0.6 * X.a) * random.normal(size=rows), function, {}


def skewed(rows, random):
    def function(t):
        return np.exp(FUNCTIONS["waves"](t))

    X = inputs(rows, random)
    return X, function(X) * random.gamma(10, 0.1, rows), function, {}


def grouped(rows, random):
    X, function, groups = inputs(rows, random), FUNCTIONS["waves"], np.arange(rows) // 5
    X["a"] = X["a"].to_numpy()[groups]
    noise = 0.3 * random.normal(size=rows)[groups] + 0.2 * random.normal(size=rows)
    return X, function(X) + noise, function, {"groups": groups}


def panel(rows, random):
    """As `grouped`, but a column marks the groups, and the model must find that out."""
    X, y, function, told = grouped(rows, random)
    return X.assign(person=[f"p{group}" for group in told["groups"]]), y, function, {}


def series(rows, random):
    """The noise and one input each remember the last ten days or so.

    The level that the series happened to have on these days counts as part of the truth.
    """
    X, function = inputs(rows, random), FUNCTIONS["waves"]
    noise, weather = lfilter([0.44], [1, -0.9], random.normal(size=(2, rows)))
    X = X.assign(a=ndtr(weather), day=pd.date_range("2015-01-01", periods=rows))
    return X, function(X) + 0.3 * noise, lambda t: function(t) + 0.3 * noise.mean(), {}


def counts(rows, random):
    def function(t):
        return np.exp(FUNCTIONS["hinges"](t) - 2)

    X = inputs(rows, random)
    return X, random.poisson(function(X)), function, {}


def classes(rows, random):
    def function(t):
        return expit(1.5 * FUNCTIONS["waves"](t) - 3.5)

    X = inputs(rows, random)
    return X, random.random(rows) < function(X), function, {}


def three_classes(rows, random):
    def probabilities(t):
        return softmax([0 * t.a, 3 * t.c - 2, 1.5 * FUNCTIONS["waves"](t) - 2.5], axis=0)

    X = inputs(rows, random)
    y = (random.random(rows) > probabilities(X).cumsum(axis=0)).sum(axis=0)
    return X, y, lambda t: probabilities(t)[-1], {}


def design(rows, random):
    """Three inputs at three levels, with replicates."""

    def function(t):
        return t.a + 2 * (t.b - 0.4) ** 2 + t.a * t.c

    X = pd.DataFrame(random.integers(0, 3, (rows, 3)) / 2, columns=list("abc"))
    return X, function(X) + 0.2 * random.normal(size=rows), function, {}


def held(model, X, y, function, told):
    """The shares of the points, and of the true knots, that lie in their intervals."""
    points, knots = [], []
    for name in "abc":
        table = plots.effect_table(model, X, name, y=y, **told)
        if "lower" not in table:
            continue
        truth = [function(X.assign(**{name: value})).mean() for value in table["value"]]
        points.append(np.mean((table["lower"] <= truth) & (truth <= table["upper"])))
    found = pd.DataFrame(plots.knot_table(model, X, y, **told))
    for name, knot in KNOTS.items():
        if len(own := found[found["input"] == name]):
            nearest = own.loc[(own["knot"] - knot).abs().idxmin()]
            knots.append(nearest["lower"] <= knot <= nearest["upper"])
    return points, knots


def main(kind, tables, *sizes):
    cases = {f"{name}, noise {n}": plain(f, n) for name, f in FUNCTIONS.items() for n in NOISES}
    others = (
        correlated,
        uneven,
        skewed,
        grouped,
        panel,
        series,
        design,
        counts,
        classes,
        three_classes,
    )
    cases |= {make.__name__: make for make in others}
    regressor = {"mars": pliant.MARSRegressor, "auto": pliant.AutoRegressor}[kind]
    special = dict.fromkeys(("classes", "three_classes"), pliant.MARSClassifier())
    special["counts"] = regressor(loss="poisson")
    for place, (name, make) in enumerate(cases.items()):
        line = f"{name:22}"
        for rows in map(int, sizes or (50, 300, 3_000)):
            points, knots = [], []
            for seed in range(int(tables)):
                X, y, function, told = make(rows, np.random.default_rng([place, rows, seed, 1]))
                model = special.get(name, regressor()).fit(X, y, **told)
                of_points, of_knots = held(model, X, y, function, told)
                points, knots = points + of_points, knots + of_knots
            line += (
                f"  {rows:,} rows: {np.mean(points):.0%}" if points else f"  {rows:,} rows: none"
            )
            line += f" of {len(points)} bands" * (0 < len(points) < 3 * int(tables))
            if name.startswith(("hinges", "counts")) and knots:
                line += f" (knots {np.mean(knots):.0%} of {len(knots)})"
        print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
