"""Error, fit time and interval coverage on the suite.

Name the models to run: mars, cd-mars, local, mesh, auto. With --intervals, 90% intervals are scored
too; with --catboost, CatBoost's default fit is timed on each table's first fold.
"""

import sys

import numpy as np
from common import (
    THREADS,
    Table,
    folds,
    geometric_mean,
    numeric,
    peer_errors,
    rmse,
    table,
    timed,
)

import pliant

MODELS = {  # each with the peer that it is held against
    "mars": (pliant.MARSRegressor, "earth_default"),
    "cd-mars": (pliant.CDMARSRegressor, "earth_best"),
    "local": (pliant.FuzzyLocalRegressor, "knn_tuned"),
    "mesh": (pliant.MeshKernelRegressor, "knn_tuned"),
    "auto": (pliant.AutoRegressor, "catboost"),
}


def catboost_seconds(name):
    from catboost import CatBoostRegressor

    frame, y = table(name)
    training = folds(len(y))[0][0]
    model = CatBoostRegressor(thread_count=THREADS, verbose=0, allow_writing_files=False)
    X = numeric(frame, training)[training]
    return timed(lambda: model.fit(X, y[training]))[0]


def out_of_fold(kind, frame, y, with_intervals):
    predictions, intervals, times = np.empty(len(y)), np.zeros((len(y), 2)), []
    for training, test in folds(len(y)):
        model = kind(n_jobs=THREADS)
        times.append(timed(lambda m=model, t=training: m.fit(frame.iloc[t], y[t]))[0])
        predictions[test] = model.predict(frame.iloc[test])
        if with_intervals:
            intervals[test] = model.predict_interval(frame.iloc[test])
    return predictions, intervals, float(np.mean(times))


def score_intervals(y, predictions, intervals):
    """Coverage, and the mean width over that of a constant interval that covers as many rows."""
    coverage = np.mean((intervals[:, 0] <= y) & (y <= intervals[:, 1]))
    return float(coverage), float(
        np.diff(intervals).mean() / (2 * np.quantile(np.abs(y - predictions), coverage))
    )


def run(name, with_intervals, beside_catboost):
    (kind, peer), peers = MODELS[name], peer_errors()
    for warming in "auto_mpg", "concrete":
        frame, y = table(warming)
        kind().fit(frame, y).predict(frame)
    extra = ["coverage", "width ratio"] * with_intervals + ["CatBoost s"] * beside_catboost
    results, rows = Table(name, "RMSE", "MAE", f"ratio to {peer}", "fit s", *extra), []
    for dataset in peers.index:
        frame, y = table(dataset)
        predictions, intervals, time = out_of_fold(kind, frame, y, with_intervals)
        row = [rmse(y, predictions) / peers[peer][dataset], time]
        row += score_intervals(y, predictions, intervals) if with_intervals else []
        row += [catboost_seconds(dataset)] if beside_catboost else []
        results.add(
            dataset,
            f"{rmse(y, predictions):.5g}",
            f"{np.abs(y - predictions).mean():.4g}",
            *map(float, row),
        )
        rows.append(row)
    ratios, times, *others = np.array(rows).T
    totals = [float(c.mean()) for c in others[: 2 * with_intervals]] + [
        float(c.sum()) for c in others[2 * with_intervals :]
    ]
    results.add("suite", "", "", geometric_mean(ratios), float(times.sum()), *totals)
    print(
        f"\nWithout yacht {geometric_mean(ratios[peers.index != 'yacht']):.3f}; "
        f"wins {(ratios < 1).sum()}; worst {ratios.max():.3f}"
    )


if __name__ == "__main__":
    for name in [name for name in sys.argv if name in MODELS] or MODELS:
        run(name, "--intervals" in sys.argv and name != "mars", "--catboost" in sys.argv)
