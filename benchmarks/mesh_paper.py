"""Redraw the mesh paper's curves for both of its tables, as docs/mesh-curves.png."""

from pathlib import Path

import numpy as np
from common import THREADS, numeric, seconds, table
from matplotlib.figure import Figure
from sklearn.model_selection import ShuffleSplit, cross_validate

from pliant import MeshKernelRegressor

COMPLEXITIES = 10, 20, 30, 50, 70, 90, 140, 200
SPLITS = ShuffleSplit(10, test_size=0.2, random_state=0)


def papers_model(complexity):
    settings = {"kernel": "exponential", "interpolation": "cube", "scaling": "minmax"}
    return MeshKernelRegressor(complexity=complexity, n_jobs=THREADS, **settings)


def time_of(X, y, complexity):
    return seconds(lambda: papers_model(complexity).fit(X, y).predict(X), 0.2)


def draw(name, errors, by_complexity, by_rows):
    frame, y = table(name)
    X, scoring = numeric(frame), "neg_mean_absolute_error"
    scores = [
        cross_validate(papers_model(c), X, y, cv=SPLITS, scoring=scoring, return_train_score=True)
        for c in COMPLEXITIES
    ]
    for part, label in ("train", "training"), ("test", "test"):
        errors.plot(COMPLEXITIES, [-s[f"{part}_score"].mean() for s in scores], ".-", label=label)
    errors.set(xlabel="complexity", ylabel=f"{name}\nMAE")
    errors.legend(frameon=False)
    by_complexity.plot(COMPLEXITIES, [time_of(X, y, c) for c in COMPLEXITIES], ".-")
    by_complexity.set(xlabel="complexity", ylabel="seconds", ylim=0)
    order, sizes = np.random.default_rng(0).permutation(len(y)), len(y) * np.arange(1, 7) // 6
    by_rows.plot(sizes, [time_of(X[order[:n]], y[order[:n]], 100) for n in sizes], ".-")
    by_rows.set(xlabel="rows, at complexity 100", ylabel="seconds", xlim=0, ylim=0)


if __name__ == "__main__":
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    for name, axes in zip(("airfoil", "power_plant"), figure.subplots(2, 3), strict=True):
        draw(name, *axes)
    figure.savefig(Path(__file__).parents[1] / "docs" / "mesh-curves.png", dpi=90)
