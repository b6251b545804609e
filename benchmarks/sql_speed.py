"""How long each SQL engine takes to score a table with a formula of 60 terms."""

import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from common import Table, friedman, timed

import pliant

sys.path += [str(Path(__file__).parents[1] / "tests" / folder) for folder in ("", "export")]
import engines
from generated import mixed

TERMS, TRAINING_ROWS = 60, 5_000


def numbers(rows):
    X, y = friedman(rows, noise=0.0)
    return pd.DataFrame(X).add_prefix("x"), y


def of_every_kind(rows):
    X, y = mixed(rows, noise=0.0)
    return X, y * (2 + np.sin(X["size"]) * X.when.dt.day_of_week) + friedman(rows, noise=0.0)[
        1
    ] / 50


def wide(rows):
    X = pd.DataFrame(np.random.default_rng(0).random((rows, TERMS - 1))).add_prefix("x")
    return X, X.sum(axis=1)


def fitted(X, y):
    model = pliant.MARSRegressor(max_terms=151, max_kept=TERMS, tol=0, penalty=0, classic=True)
    return model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])


def compare(table, name, model, rows, postgresql):
    expected = engines.predicted(model, rows)
    engines.load_postgresql(postgresql, rows)
    with closing(engines.sqlite_with(rows)) as sqlite, duckdb.connect() as duck:
        duck.from_df(rows).create("data")
        times, errors = [], []
        for dialect, engine in {"sqlite": sqlite, "duckdb": duck, "postgresql": postgresql}.items():
            query = model.export("sql", dialect=dialect)
            time, found = timed(lambda: engine.execute(query).fetchall())  # noqa: B023
            times.append(1e6 * time / len(rows))
            errors.append(np.abs(np.array(found) - expected).max() / expected.std())
    table.add(name, len(model.get_feature_names_out()), len(rows), *times, max(errors))


if __name__ == "__main__":
    speeds = (f"{engine}, µs a row" for engine in ("SQLite", "DuckDB", "PostgreSQL"))
    table = Table("inputs", "terms", "rows", *speeds, "largest difference, in deviations")
    tables = {
        "5 numbers": numbers,
        "numbers, text, a date, gaps": of_every_kind,
        "59 numbers": wide,
    }
    with engines.postgresql_server() as postgresql:
        for name, make in tables.items():
            X, y = make(100_000)
            model = fitted(X, y)
            for rows in 4_000, len(X):
                compare(table, name, model, X[:rows], postgresql)
