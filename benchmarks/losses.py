"""Classes against the stored peers, and claims against glum, EBM and LightGBM in the same run.

Name what to run: classes, claims, time.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from common import (
    THREADS,
    Table,
    data_folder,
    folds,
    geometric_mean,
    peer_errors,
    seconds,
    table,
    timed,
)
from glum import GeneralizedLinearRegressor
from interpret.glassbox import ExplainableBoostingRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import d2_tweedie_score, log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
MOST_TERMS = 20


def classes():
    peers, ratios = peer_errors("class_peer_log_loss"), []
    results = Table("table", "log loss", "over best peer", "over logistic", "terms")
    for name, peer in peers.iterrows():
        (X, y), model = table(name), MARSClassifier(n_jobs=THREADS)
        loss = log_loss(y, cross_val_predict(model, X, y, cv=folds(len(y)), method="predict_proba"))
        ratios.append(loss / peer.best_peer)
        terms = len(model.fit(X, y).get_feature_names_out())
        results.add(name, loss, f"{ratios[-1]:.3f}", f"{loss / peer.logistic:.3f}", terms)
    results.add("geometric mean", "", f"{geometric_mean(ratios):.3f}", "", "")


def by_pliant(kind, settings, loss, X, rates, weight, X_test):
    model = kind(loss=loss, n_jobs=THREADS, **settings)
    if loss == "gamma":
        return model.fit(X, rates, weight).predict(X_test)
    model.set_params(exposure="years").fit(X.assign(years=weight), rates * weight)
    return model.predict(X_test.assign(years=1.0))


def by_glum(loss, X, rates, weight, X_test):
    """Splines of the numbers, and a ridge."""
    columns = make_column_transformer(
        (SplineTransformer(knots="quantile"), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )
    power, unit = POWERS[loss], np.average(rates, weights=weight)
    model = GeneralizedLinearRegressor(
        family=f"tweedie ({power})", alpha=2 / np.count_nonzero(rates)
    )
    model.fit(columns.fit_transform(X), rates / unit, weight)
    return unit * model.predict(columns.transform(X_test))


def by_ebm(loss, X, rates, weight, X_test):
    objective = f"{loss}_deviance" + ":variance_power=1.5" * (loss == "tweedie")
    model = ExplainableBoostingRegressor(objective=objective, outer_bags=4, n_jobs=THREADS)
    return model.fit(X, rates, weight).predict(X_test)


def by_lightgbm(loss, X, rates, weight, X_test):
    settings = {"num_leaves": 4, "learning_rate": 0.03, "n_estimators": 200, "verbose": -1}
    model = LGBMRegressor(objective=loss, n_jobs=THREADS, **settings)
    return model.fit(X, rates, weight).predict(X_test)


MODELS = {
    "MARS, 20 terms at most": partial(by_pliant, MARSRegressor, {"max_terms": MOST_TERMS}),
    "CD-MARS, the same": partial(by_pliant, CDMARSRegressor, {"max_terms": MOST_TERMS}),
    "Auto": partial(by_pliant, AutoRegressor, {}),
    "glum": by_glum,
    "EBM": by_ebm,
    "LightGBM": by_lightgbm,
}


def explained(model, loss, rows, total, weight):
    X = rows.drop(columns=["claims", "cost", "years"])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    rates, weight = (rows[total] / rows[weight]).to_numpy(), rows[weight].to_numpy(float)
    held_out = np.zeros(len(X))
    for fit, test in folds(len(X)):
        held_out[test] = model(loss, X.iloc[fit], rates[fit], weight[fit], X.iloc[test])
    return d2_tweedie_score(rates, held_out, sample_weight=weight, power=POWERS[loss])


def claims():
    rows = pd.read_csv(data_folder() / "motorcycle_claims.csv").query("years > 0")
    tasks = [
        ("poisson", rows, "claims", "years"),
        ("gamma", rows.query("claims > 0"), "cost", "claims"),
        ("tweedie", rows, "cost", "years"),
    ]
    results = Table("model", "claims per year", "cost per claim", "cost per year", "seconds")
    for name, model in MODELS.items():
        runs = [timed(partial(explained, model, *task)) for task in tasks]
        results.add(name, *(f"{share:.1%}" for _, share in runs), sum(time for time, _ in runs))


def time_of_classes():
    random, results = np.random.default_rng(0), Table("classes on 5,000 rows", "seconds")
    X = random.normal(size=(5000, 10))
    for count in 10, 100:
        y = (X @ random.normal(size=(10, count)) + random.gumbel(size=(5000, count))).argmax(axis=1)
        results.add(count, seconds(partial(MARSClassifier(n_jobs=THREADS).fit, X, y)))


if __name__ == "__main__":
    runs = {"classes": classes, "claims": claims, "time": time_of_classes}
    for name in [name for name in sys.argv if name in runs] or runs:
        runs[name]()
