"""`pliant fit --scheduler`: the table is read, fitted and scored on Dask's workers."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pliant._analysis.scores import Score
from pliant._cli.inputs import remember_reading, training_table, wants_classes
from pliant._cli.request import MODELS, Request
from pliant._cli.settings import estimator_with, settings_of
from pliant._cli.terminal import say
from pliant._tables.parquet import is_parquet
from pliant._tables.training import Training

_PATIENCE = 5  # seconds
_PREVIEW_ROWS = 100_000


def _refuse_unsupported(request: Request) -> None:
    if request.model not in ("mars", "cd-mars"):
        raise ValueError("--scheduler needs --model mars or --model cd-mars.")
    if not is_parquet(request.table):
        raise ValueError("--scheduler needs a Parquet file, or a folder of them.")
    for name in "report", "group", "text":
        if getattr(request, name):
            raise ValueError(f"--{name} cannot be used with --scheduler.")


@contextmanager
def _connect(address: str) -> Iterator[None]:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise ValueError("--scheduler needs Dask: install pliant with its [dask] extra.") from None
    with ExitStack() as stack:
        target: Any = address
        if address == "local":
            # Even with no dashboard the scheduler serves HTTP, by default on every interface.
            private = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
            quiet = {"scheduler_kwargs": private, "silence_logs": logging.ERROR}
            target = stack.enter_context(
                LocalCluster(host="127.0.0.1", threads_per_worker=1, **quiet)
            )
        try:
            client = stack.enter_context(Client(target, timeout=_PATIENCE))
        except (OSError, ValueError):
            raise ValueError(f"No Dask scheduler answers at {address}.") from None
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ValueError(f"The Dask scheduler at {address} has no workers.") from None
        yield


def fit_on_cluster(request: Request) -> tuple[Any, Training, Score, Score]:
    """The model, a preview of the table, its errors and those of a constant."""
    _refuse_unsupported(request)
    preview = training_table(request, _PREVIEW_ROWS)
    target = preview.target.name
    if wants_classes(request, preview.target):
        raise ValueError("Classification cannot be used with --scheduler.")
    estimator = estimator_with(MODELS[request.model], settings_of(request, preview))

    with _connect(request.scheduler or ""):
        from pliant._analysis.on_cluster import fit_and_score
        from pliant._tables.on_workers import lazy_table

        frame, inputs = lazy_table(request.table, preview)
        if gaps := int(frame[target].isna().sum().compute()):
            say(f"Left out {gaps:,} rows, which have no {target!r}.")
            frame = frame.dropna(subset=[target])
        weights = frame[preview.roles.weight] if preview.roles.weight else None
        model, *scores = fit_and_score(estimator, frame[inputs], frame[target], weights)
    return remember_reading(model, preview), preview, scores[0], scores[1]
