"""Every estimator and method, through every interface, on shapes that nothing was tuned to.

Name the parts to run: shapes, frames, commands, overheads, start_up, files, reading.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from common import Table, data_folder, friedman, seconds, timed
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression

import pliant

KINDS = {
    "mars": pliant.MARSRegressor,
    "classifier": pliant.MARSClassifier,
    "cd-mars": pliant.CDMARSRegressor,
    "local": pliant.FuzzyLocalRegressor,
    "mesh": pliant.MeshKernelRegressor,
    "auto": pliant.AutoRegressor,
}
METHODS = "fit", "predict", "one row", "first interval", "gradient", "transform", "save", "load"
SCRATCH = tempfile.TemporaryDirectory()
MODEL, CSV = Path(SCRATCH.name, "model"), Path(SCRATCH.name, "table.csv")
ROWS = 5_000


def named(X):
    return pd.DataFrame(X).add_prefix("x")


def tables():
    random, (X, y) = np.random.default_rng(0), friedman(ROWS, 7)
    levels = random.integers(0, 5_000, 4 * ROWS)
    longer, target = friedman(4 * ROWS, 7)
    return {
        "5,000 × 7": (X, y),
        "50 rows": (X[:50], y[:50]),
        "200 × 2,000": friedman(200, 2_000),
        "20,000 rows, 5,000 levels": (
            named(longer).assign(code=levels.astype(str)),
            target + levels % 3,
        ),
        "30% gaps": (np.where(random.random(X.shape) < 0.3, np.nan, X), y),
        "20 outputs": (X, y[:, None] + X @ random.normal(size=(7, 20))),
        "sorted": (X[np.argsort(X[:, 0])], y[np.argsort(X[:, 0])]),
        "float32": (X.astype(np.float32), y.astype(np.float32)),
        "50,000 rows": friedman(10 * ROWS, 7),
    }


def time_methods(kind, X, y):
    model = kind()
    if is_classifier(model):
        y = np.reshape(y, (len(y), -1))[:, 0] > 14
    calls = [
        lambda: model.fit(X, y),
        lambda: model.predict(X),
        lambda: model.predict(X[:1]),
        kind not in (pliant.MARSRegressor, pliant.MARSClassifier)
        and (lambda: model.predict_interval(X)),
        lambda: model.predict_gradient(X),
        hasattr(model, "transform") and (lambda: model.transform(X)),
        lambda: pliant.save(model, MODEL),
        lambda: pliant.load(MODEL),
    ]
    return [1e3 * timed(call)[0] if call else "" for call in calls]


def by_table(cases):
    for name, kind in KINDS.items():
        time_methods(kind, *friedman(300))
        results = Table(f"{name}, ms", *METHODS)
        for case, (X, y) in cases.items():
            results.add(case, *time_methods(kind, X, y))


def shapes():
    by_table(tables())


def frames():
    X, y = friedman(ROWS, 7)
    by_table({"array": (X, y), "pandas": (named(X), y), "polars": (pl.from_pandas(named(X)), y)})


def command(*arguments, **environment):
    line = [
        sys.executable,
        *(("-m", "pliant") if arguments[0] != "-c" else ()),
        *map(str, arguments),
    ]
    return timed(
        lambda: subprocess.run(line, check=True, capture_output=True, env=os.environ | environment)
    )[0]


def write_csv(rows, inputs):
    X, y = friedman(rows, inputs)
    pl.from_pandas(named(X).assign(y=y).round(6)).write_csv(CSV)


def commands():
    write_csv(ROWS, 7)
    results = Table("command line, 5,000 × 7, s", "fit", "predict with intervals", "show")
    for name in (name for name in KINDS if name != "classifier"):
        fit = command("fit", CSV, "--target", "y", "--model", name, "--out", MODEL)
        results.add(
            name, fit, command("predict", MODEL, CSV, "--interval", 0.9), command("show", MODEL)
        )


def overheads():
    X, y = friedman(100_000)
    ours, theirs = pliant.MARSRegressor(max_terms=20).fit(X, y), LinearRegression().fit(X, y)
    a, b = (1e6 * seconds(lambda m=m: m.predict(X[:1]), most=5_000) for m in (ours, theirs))
    Table("one row", "MARS µs", "LinearRegression µs").add("array", a, b)
    results = Table("MARS, 100,000 × 10", "fit ms", "predict ms")
    for name, table in ("array", X), ("pandas", named(X)), ("polars", pl.from_pandas(named(X))):
        fit = seconds(lambda t=table: ours.fit(t, y), 2)
        results.add(name, 1e3 * fit, 1e3 * seconds(lambda t=table: ours.predict(t), most=200))


def start_up():
    def median(*arguments):
        return float(np.median([command(*arguments) for _ in range(5)]))

    unit = median("-c", "import sklearn.base, numba")
    fit = "fit", data_folder() / "airfoil.csv", "--target", "sound_pressure", "--model", "mars"
    results = Table(f"start-up, in units of {unit:.2f} s", "units")
    results.add("pliant --help", median("--help") / unit)
    results.add("fit on airfoil, warm", median(*fit) / unit)
    with tempfile.TemporaryDirectory() as cache:
        results.add("fit on airfoil, first time", command(*fit, NUMBA_CACHE_DIR=cache) / unit)


def files():
    page, results = Path(SCRATCH.name, "page.html"), Table("files", "figure")
    write_csv(20_000, 10)
    for name in "mars", "auto":
        fit = "fit", CSV, "--target", "y", "--model", name
        results.add(
            f"added by --report on 20,000 rows, {name}, s",
            command(*fit, "--report", page) - command(*fit),
        )
    write_csv(10**6, 10)
    command("fit", CSV, "--target", "y", "--model", "mars", "--report", page)
    results.add("report on 1,000,000 rows, MB", page.stat().st_size / 1e6)


def reading():
    from pliant._cli.inputs import training_table
    from pliant._cli.request import Request

    def least(read, path):
        return min(timed(lambda: read(path))[0] for _ in range(15))

    write_csv(10**6, 10)
    packed = CSV.with_suffix(".csv.gz")
    packed.write_bytes(gzip.compress(CSV.read_bytes(), compresslevel=1))
    results = Table("reading 1,000,000 × 11, s", "pliant", "polars alone", "ratio")
    for path in CSV, packed:
        ours = least(lambda path: training_table(Request(path, "y")), path)
        alone = least(pl.read_csv, path)
        results.add(path.name, ours, alone, ours / alone)


if __name__ == "__main__":
    for part in sys.argv[1:] or (
        "shapes",
        "frames",
        "commands",
        "overheads",
        "start_up",
        "files",
        "reading",
    ):
        globals()[part]()
