"""Error, fit time and interval coverage on the wide suite.

Name the models to run: mars, cd-mars, local, mesh, smooth, auto. With --intervals, 90% intervals
are scored too; with --catboost, CatBoost's default fit is timed on each table's first fold.
"""

import sys

import numpy as np
import pandas as pd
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

MODELS = {  # each with the peer of its own kind, whose errors are known on the core tables
    "mars": (pliant.MARSRegressor, "earth_default"),
    "cd-mars": (pliant.CDMARSRegressor, "earth_best"),
    "local": (pliant.FuzzyLocalRegressor, "knn_tuned"),
    "mesh": (pliant.MeshKernelRegressor, "knn_tuned"),
    "smooth": (pliant.SmoothRegressor, "catboost"),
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
    terms = []
    for training, test in folds(len(y)):
        model = kind(n_jobs=THREADS)
        times.append(timed(lambda m=model, t=training: m.fit(frame.iloc[t], y[t]))[0])
        predictions[test] = model.predict(frame.iloc[test])
        terms.append(len(getattr(model, "term_coef_", ())))
        if with_intervals:
            intervals[test] = model.predict_interval(frame.iloc[test])
    return predictions, intervals, float(np.mean(times)), float(np.median(terms))


def score_intervals(y, predictions, intervals):
    """The width is the mean one, over that of a constant interval that covers as many rows."""
    below, above = float(np.mean(y < intervals[:, 0])), float(np.mean(y > intervals[:, 1]))
    constant = 2 * np.quantile(np.abs(y - predictions), 1 - below - above)
    width = float(np.diff(intervals).mean() / constant)
    return {"coverage": 1 - below - above, "below": below, "above": above, "width ratio": width}


def score_table(kind, dataset, with_intervals, beside_catboost):
    frame, y = table(dataset)
    predictions, intervals, time, terms = out_of_fold(kind, frame, y, with_intervals)
    peers, error = peer_errors("wide_peer_rmse").loc[dataset], rmse(y, predictions)
    scores = {
        "RMSE": error,
        "MAE": float(np.abs(y - predictions).mean()),
        "over best peer": error / peers.best_peer,
        "over ridge": error / peers.ridge,
        "terms": terms,
        "fit s": time,
    }
    if with_intervals:
        scores |= score_intervals(y, predictions, intervals)
    if beside_catboost:
        scores["CatBoost s"] = catboost_seconds(dataset)
    return scores


def run(name, with_intervals, beside_catboost):
    kind, peer = MODELS[name]
    for warming in "auto_mpg", "concrete":
        frame, y = table(warming)
        kind().fit(frame, y).predict(frame)
    scores = pd.DataFrame.from_dict(
        {
            dataset: score_table(kind, dataset, with_intervals, beside_catboost)
            for dataset in peer_errors("wide_peer_rmse").index
        },
        orient="index",
    )
    results = Table(name, *scores)
    for dataset, error, *others in scores.itertuples():
        results.add(dataset, f"{error:.5g}", *others)
    for summary in "mean", "median", "sum", "min", "max":
        results.add(summary, *scores.agg(summary).tolist())
    core = (scores.RMSE / peer_errors()[peer]).dropna()
    print(f"\nOver the best peer: {geometric_mean(scores['over best peer']):.3f}")
    print(f"Wins: {(scores['over best peer'] < 1).sum()} of {len(scores)}")
    print(f"On the core tables, over {peer}: {geometric_mean(core):.3f}")


if __name__ == "__main__":
    for name in [name for name in sys.argv if name in MODELS] or MODELS:
        run(name, "--intervals" in sys.argv, "--catboost" in sys.argv)
