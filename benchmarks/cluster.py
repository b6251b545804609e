"""MARS on two one-thread Dask workers. Name the parts to run: in_memory, from_parquet."""

import logging
import sys
import tempfile
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import THREADS, Table, friedman, rmse, seconds, timed
from distributed import Client, LocalCluster, wait

from pliant import MARSRegressor

NAMES = [f"x{j}" for j in range(10)]


def model():
    return MARSRegressor(max_terms=21, tol=0, n_jobs=THREADS)


def workers(memory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.ERROR,
    }
    return LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory, **options)


def error(fitted):
    X, y = friedman(200_000, seed=10**6)
    return f"{rmse(y, fitted.predict(X)):.5f}"


def bytes_sent(dask_worker):
    return dask_worker.transfer_outgoing_bytes_total


def in_memory(parts=8, rows=1_250_000):
    results = Table(f"{parts * rows:,} × 10", "fit s", "held-out RMSE", "MB sent")
    X, y = map(np.concatenate, zip(*(friedman(rows, seed=i) for i in range(parts)), strict=True))
    fitted = model()
    time = seconds(lambda: fitted.fit(X, y), budget=60, most=3)
    results.add("in memory, two threads", time, error(fitted), "")
    with workers("8GB") as cluster, Client(cluster) as client:
        pairs = [dask.delayed(friedman)(rows, seed=i) for i in range(parts)]
        X = da.concatenate([da.from_delayed(pair[0], (rows, 10), float) for pair in pairs])
        y = da.concatenate([da.from_delayed(pair[1], (rows,), float) for pair in pairs])
        X, y = dask.persist(X, y)
        wait([X, y])
        before = sum(client.run(bytes_sent).values())
        time = seconds(lambda: fitted.fit(X, y), budget=60, most=3)
        results.add(
            "two workers",
            time,
            error(fitted),
            (sum(client.run(bytes_sent).values()) - before) / 4e6,
        )


def write_part(path, rows, seed):
    X, y = friedman(rows, seed=seed)
    pd.DataFrame(X, columns=NAMES).assign(y=y).to_parquet(
        path, compression=None, use_dictionary=False
    )


def from_parquet(parts=125, rows=400_000):
    results = Table(
        f"{parts * rows:,} × 10 from Parquet", "fit s", "held-out RMSE", "workers restarted"
    )
    with tempfile.TemporaryDirectory() as folder:
        for part in range(parts):
            write_part(Path(folder, f"{part:03}.parquet"), rows, part)
        with (
            workers("1GB") as cluster,
            Client(cluster) as client,
        ):
            frame, before = dd.read_parquet(folder), set(client.nthreads())
            time, fitted = timed(lambda: model().fit(frame[NAMES], frame.y))
            results.add(
                "two workers of 1 GB", time, error(fitted), len(before - set(client.nthreads()))
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("in_memory", "from_parquet"):
        globals()[part]()
