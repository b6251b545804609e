"""The CD-MARS paper's two experiments, and the classifier beside earth."""

import numpy as np
import pandas as pd
from common import (
    THREADS,
    Table,
    earth,
    folds,
    friedman,
    numeric,
    peak_bytes,
    rmse,
    seconds,
    table,
    timed,
)
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import ShuffleSplit, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from xgboost import XGBRegressor

from pliant import CDMARSRegressor, MARSClassifier, MARSRegressor


def cleaned_house_prices():
    """No column over 40% empty, no row with a gap, and not the 2% farthest from 5 neighbours."""
    frame, y = table("house_prices")
    frame = frame.loc[:, frame.isna().mean() <= 0.4].dropna()
    neighbours = NearestNeighbors(n_neighbors=5).fit(scale(frame.select_dtypes("number")))
    distance = neighbours.kneighbors()[0].mean(axis=1)
    frame = frame[distance <= np.quantile(distance, 0.98)]
    return frame, y[frame.index].astype(float)


def house_prices():
    frame, y = cleaned_house_prices()
    X, splits = numeric(frame), list(ShuffleSplit(10, test_size=0.3, random_state=0).split(y))
    svr = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
    )
    models = {
        "CD-MARS": (CDMARSRegressor(n_jobs=THREADS), frame.iloc),
        "MARS": (MARSRegressor(n_jobs=THREADS), frame.iloc),
        "linear regression": (LinearRegression(), X),
        "SVR": (svr, X),
        "random forest": (RandomForestRegressor(n_jobs=THREADS, random_state=0), X),
        "XGBoost": (XGBRegressor(n_jobs=THREADS), X),
    }
    results = Table(f"house prices, {len(y):,} rows", "test RMSE", "test R²", "fit s", "peak MB")

    def report(name, runs, megabytes=""):
        pairs = zip(runs, splits, strict=True)
        figures = [(rmse(y[t], p), r2_score(y[t], p), time) for (time, p), (_, t) in pairs]
        results.add(name, *np.mean(figures, axis=0).tolist(), megabytes)

    for name, (model, rows) in models.items():
        model.fit(rows[:], y)
        peak = (
            peak_bytes(lambda m=model, r=rows: m.fit(r[splits[0][0]], y[splits[0][0]])) / 1e6
            if "MARS" in name
            else ""
        )
        runs = [
            (timed(lambda m=model, r=rows, a=a: m.fit(r[a], y[a]))[0], model.predict(rows[b]))
            for a, b in splits
        ]
        report(name, runs, peak)
    fits = [earth(X[a], y[a], X[b], "degree=1", budget=0) for a, b in splits]
    report("earth", [(fit["seconds"], fit["predictions"]) for fit in fits], float(fits[0]["mb"]))


def function():
    X, y = friedman(10_000, noise=0)
    y += np.random.default_rng(1).random(len(y))
    model = CDMARSRegressor(max_degree=3, max_terms=90, min_span_alpha=0.5, n_jobs=THREADS)
    ours, theirs = (
        seconds(lambda: model.fit(X, y), 4),
        earth(X, y, X[:1], "degree=3, nk=91, thresh=0", 5),
    )
    results = Table("10,000 × 10", "figure")
    results.add("CD-MARS's whole search, s", ours)
    results.add("one earth fit, s", float(theirs["seconds"]))
    results.add("importances", " ".join(f"{share:.1g}" for share in model.feature_importances_))


def classes():
    frame, y = table("titanic")
    X, results = numeric(frame), Table("out of fold", "figure")
    ours = cross_val_predict(MARSClassifier(), frame, y, cv=folds(len(y)), method="predict_proba")
    results.add("titanic log loss, pliant", f"{log_loss(y, ours):.4f}")
    for degree in 1, 2:
        theirs, arguments = np.empty(len(y)), f"degree={degree}, glm=list(family=binomial)"
        for training, test in folds(len(y)):
            theirs[test] = earth(X[training], y[training], X[test], arguments, 0)["predictions"]
        results.add(f"titanic log loss, earth at degree {degree}", f"{log_loss(y, theirs):.4f}")
    frame, y = table("penguins")
    found = cross_val_predict(MARSClassifier(), frame, pd.Series(y), cv=folds(len(y)))
    results.add("penguins accuracy", f"{np.mean(found == y):.1%}")


if __name__ == "__main__":
    import sys

    for part in sys.argv[1:] or ("house_prices", "function", "classes"):
        globals()[part]()
