"""What the benchmarks share: tables, folds, timing, and a bridge to R's earth."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

THREADS = 2


def data_folder():
    if "PLIANT_DATA" not in os.environ:
        raise SystemExit("Set PLIANT_DATA to the folder of tables; see docs/benchmarks.md.")
    return Path(os.environ["PLIANT_DATA"])


def peer_errors(name="peer_rmse"):
    return pd.read_csv(data_folder() / f"{name}.csv", index_col=0)


def table(name):
    """The inputs as a raw frame, and the target."""
    frame = pd.read_csv(data_folder() / f"{name}.csv").drop(columns="Id", errors="ignore")
    for column in frame.columns.intersection(["date", "arrival_date"]):
        frame[column] = pd.to_datetime(frame[column])
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()


def folds(rows):
    return list(KFold(5, shuffle=True, random_state=0).split(np.arange(rows)))


def numeric(frame, training=slice(None)):
    """What the peers see: text as indicators, and gaps as training medians."""
    frame = pd.get_dummies(frame, dtype=float)
    return frame.fillna(frame.iloc[training].median()).to_numpy(float)


def friedman(rows, inputs=10, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.random((rows, inputs))
    return X, friedman_mean(X) + noise * random.normal(size=rows)


def friedman_mean(X):
    a, b, c, d, e = (X[:, j] if j < X.shape[1] else 0.0 for j in range(5))
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def rmse(observed, predicted):
    return float(np.sqrt(np.mean((observed - predicted) ** 2)))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def seconds(function, budget=1.0, most=25):
    """The median time of as many warm runs as fit in `budget` seconds, and at least one."""
    function()
    times = []
    while len(times) < most and sum(times) < budget:
        times.append(timed(function)[0])
    return float(np.median(times))


def peak_bytes(function):
    """The most that NumPy and Numba held at once, beyond what was there before."""
    import tracemalloc

    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def earth(X, y, X_test, arguments, budget=1.0):
    """Fit R's earth. Returns its median warm time, terms grown, peak MB and test predictions."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in ("x", X), ("y", y), ("test", X_test):
            np.asarray(values, dtype=float).ravel(order="F").tofile(Path(folder, name))
        script = Path(__file__).with_name("earth.R")
        command = ["Rscript", script, folder, str(X.shape[1]), arguments, str(budget)]
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": str(THREADS)}
        subprocess.run(command, check=True, env=environment)
        result = np.fromfile(Path(folder, "result"))
    return {
        "seconds": result[0],
        "terms": int(result[1]),
        "mb": result[2],
        "predictions": result[3:],
    }


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self, *headings):
        print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings))

    def add(self, *cells):
        def shown(cell):
            if isinstance(cell, float):
                return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
            return f"{cell:,}" if isinstance(cell, int) else str(cell)

        print("| " + " | ".join(map(shown, cells)) + " |", flush=True)
