"""Every estimator and method, through every interface, on shapes that nothing was tuned to.

Name the parts to run: shapes, frames, options, exports, commands, formats, overheads, start_up,
files, reading.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from functools import partial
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
    "smooth": pliant.SmoothRegressor,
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
        hasattr(model, "predict_interval") and (lambda: model.predict_interval(X)),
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


def mixed_table(rows):
    """Skewed numbers, text, a date and an exposure, with an amount that depends on all of them."""
    random = np.random.default_rng(1)
    frame = named(random.lognormal(size=(rows, 5))).assign(
        kind=random.choice(list("abcdefgh"), rows),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1_500, rows), "D"),
        years=random.uniform(0.2, 1, rows),
    )
    scores = np.log1p(frame.x0) - np.tanh(frame.x1 * frame.x2) + 0.3 * (frame.kind < "c")
    scores += 0.2 * (frame.day.dt.day_of_week > 4)
    return frame, (frame.years * np.exp(scores) * random.gamma(4, 0.25, rows)).rename("y")


def by_size(title, cases):
    """Each case takes a table, and returns the call to time."""
    results = Table(f"{title}, s", f"{ROWS:,} rows", f"{10 * ROWS:,} rows", "ratio")
    for name, prepare in cases.items():
        _, small, large = (timed(prepare(*mixed_table(rows)))[0] for rows in (200, ROWS, 10 * ROWS))
        results.add(name, small, large, large / small)


def options():
    settings = [
        {},
        {"link": "log"},
        {"loss": "huber"},
        {"loss": "gamma"},
        {"loss": "tweedie", "exposure": "years"},
        {"loss": "quantile", "quantile": 0.9},
        {"monotonic_cst": {"x0": 1}},
        {"cyclic": {"x3": 2.0}},
    ]
    for name in "mars", "cd-mars", "auto":
        models = {str(each): KINDS[name](**each) for each in settings}
        by_size(name, {k: lambda X, y, m=m: partial(m.fit, X, y) for k, m in models.items()})


def exports():
    def fitted(X, y):
        return pliant.MARSRegressor(loss="gamma").fit(X, y)

    cases = {
        name: lambda X, y, name=name: partial(fitted(X, y).export, name)
        for name in ("python", "sql", "excel", "c", "onnx", "latex")
    }
    cases["refit"] = lambda X, y: partial(fitted(X, y).refit, X, y)
    cases["reasons"] = lambda X, y: partial(fitted(X, y).predict_reasons, X)
    cases["optimize"] = lambda X, y: partial(pliant.optimize, fitted(X, y), X)
    by_size("a fitted formula", cases)


def formats():
    """Commands, with start-up."""
    writers = {
        "csv": pl.DataFrame.write_csv,
        "xlsx": pl.DataFrame.write_excel,
        "parquet": pl.DataFrame.write_parquet,
        "feather": pl.DataFrame.write_ipc,
        "jsonl": pl.DataFrame.write_ndjson,
    }

    def case(suffix, *arguments):
        def prepare(X, y):
            path = CSV.with_suffix(f".{suffix}")
            writers[suffix](pl.from_pandas(X.assign(y=y)), path)
            if arguments[0] not in ("fit", "compare"):
                pliant.save(pliant.MARSRegressor().fit(X, y), MODEL)
            return lambda: command(*(path if each == "TABLE" else each for each in arguments))

        return prepare

    cases = {f"score {suffix}": case(suffix, "score", MODEL, "TABLE") for suffix in writers}
    for suffix in "csv", "xlsx", "parquet":
        out = Path(SCRATCH.name, f"out.{suffix}")
        cases[f"predict to {suffix}"] = case("csv", "predict", MODEL, "TABLE", "--out", out)
    cases["optimize"] = case("csv", "optimize", MODEL, "TABLE", "--maximize")
    for name in "fit", "compare":
        cases[name] = case("csv", name, "TABLE", "--target", "y")
    by_size("command", cases)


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
        "options",
        "exports",
        "commands",
        "formats",
        "overheads",
        "start_up",
        "files",
        "reading",
    ):
        globals()[part]()
