"""What users run by default, beside LightGBM's defaults.

Name the parts to run: fits, predictions, commands, first_run.
"""

import sys
import tempfile

import numpy as np
from common import THREADS, Table, data_folder, friedman, friedman_mean, rmse, seconds, table, timed
from interfaces import CSV, MODEL, SCRATCH, command, write_csv
from lightgbm import LGBMClassifier, LGBMRegressor

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor

MILLION = 10**6
QUIET = {"n_jobs": THREADS, "verbose": -1}


def counts(rows, seed=0):
    X = friedman(rows, seed=seed)[0]
    return X, np.random.default_rng(seed + 7).poisson(np.exp((friedman_mean(X) - 14) / 5))


def classes(rows, seed=0):
    X = friedman(rows, seed=seed)[0]
    chances = 1 / (1 + np.exp((14 - friedman_mean(X)) / 2.5))
    return X, np.random.default_rng(seed + 7).random(rows) < chances


def means(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def fits():
    boosting = LGBMRegressor(**QUIET)
    cases = {
        "MARS": (MARSRegressor(), boosting, friedman, MILLION),
        "Poisson": (
            MARSRegressor(loss="poisson"),
            LGBMRegressor(objective="poisson", **QUIET),
            counts,
            MILLION,
        ),
        "Two classes": (MARSClassifier(), LGBMClassifier(**QUIET), classes, MILLION),
        "Huber": (MARSRegressor(loss="huber"), boosting, friedman, MILLION),
        "CD-MARS": (CDMARSRegressor(), boosting, friedman, MILLION // 10),
        "Auto": (AutoRegressor(), boosting, friedman, MILLION),
    }
    results = Table("fit", "rows", "pliant s", "LightGBM s", "ratio", "RMSE", "LightGBM's RMSE")
    for name, (ours, theirs, make, rows) in cases.items():
        (X, y), (X_test, y_test) = make(rows), make(200_000, seed=1)
        ours.set_params(n_jobs=THREADS)
        own, peer = (seconds(lambda m=m, X=X, y=y: m.fit(X, y), 8, 3) for m in (ours, theirs))
        errors = (f"{rmse(y_test, means(model, X_test)):.4f}" for model in (ours, theirs))
        results.add(name, rows, own, peer, own / peer, *errors)


def predictions():
    frame, y = table("protein")
    test = np.arange(len(y)) % 5 == 0
    cases = {
        "Friedman": (*friedman(MILLION), friedman(MILLION, seed=1)[0]),
        "protein": (frame[~test], y[~test], frame[test]),
    }
    results = Table("AutoRegressor.predict", "rows", "pliant s", "LightGBM s", "ratio")
    for name, (X, y, X_test) in cases.items():
        models = AutoRegressor(n_jobs=THREADS).fit(X, y), LGBMRegressor(**QUIET).fit(X, y)
        own, peer = (seconds(lambda m=m, X=X_test: m.predict(X), 3) for m in models)
        results.add(name, len(X_test), own, peer, own / peer)


def start_up():
    return float(np.median([command("-c", "import sklearn.base, numba") for _ in range(5)]))


def fit_command(name, **environment):
    path = data_folder() / f"{name}.csv"
    target = path.read_text().partition("\n")[0].rpartition(",")[2].strip('"')
    return command("fit", path, "--target", target, "--out", MODEL, **environment)


def commands():
    results = Table("command", "pliant s", "beside", "its s", "ratio")
    (X, y), peer = friedman(MILLION), LGBMRegressor(**QUIET)
    write_csv(MILLION, 10)
    own, theirs = (
        command("fit", CSV, "--target", "y", "--out", MODEL),
        timed(lambda: peer.fit(X, y))[0],
    )
    results.add("fit, 1,000,000 rows", own, "LightGBM's fit", theirs, own / theirs)
    own = command("predict", MODEL, CSV, "--out", f"{SCRATCH.name}/predicted.csv")
    theirs = timed(lambda: peer.predict(X))[0]
    results.add("predict, 1,000,000 rows", own, "LightGBM's predict", theirs, own / theirs)

    frame, y = table("house_prices")
    one_fit = seconds(lambda: AutoRegressor(n_jobs=THREADS).fit(frame, y), 8, 3)
    own = fit_command("house_prices") - command("-c", "import pliant._cli.fitting")
    results.add("fit, house_prices, after start-up", own, "One blend's fit", one_fit, own / one_fit)


def first_run():
    unit, results = start_up(), Table("fit, concrete", "s", "over importing sklearn and numba")
    with tempfile.TemporaryDirectory() as cache:
        for name in "first time", "again":
            time = fit_command("concrete", NUMBA_CACHE_DIR=cache)
            results.add(name, time, time / unit)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("fits", "predictions", "commands", "first_run"):
        globals()[part]()
