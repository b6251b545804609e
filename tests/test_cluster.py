"""Fits on a real cluster of two processes."""

import json
import socket
from contextlib import nullcontext
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import unlike
from distributed import Client, LocalCluster, Worker, wait
from generated import REGRESSORS, friedman, mixed, rmse, takings

from pliant import AutoRegressor, CDMARSRegressor, MARSClassifier, MARSRegressor, load
from pliant._runtime import progress

ROWS = 30_000


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def in_process():
    """The same graphs, without the cluster's delay at every step."""
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(frame, cuts):
    parts = [frame.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(frame)], strict=True)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=frame[:0])


def test_uneven_empty_and_sorted_partitions_of_an_array(client):
    (X, y), (X_test, y_test) = friedman(ROWS), friedman(ROWS, seed=1)
    order, chunks = np.argsort(X[:, 0]), (11, 0, 19_989, 10_000)
    model = MARSRegressor(max_terms=25).fit(
        da.from_array(X[order], (chunks, 2)), da.from_array(y[order], 7000)
    )
    expected = rmse(y_test, MARSRegressor(max_terms=25).fit(X, y).predict(X_test))
    assert rmse(y_test, model.predict(X_test)) == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize(
    "model",
    [MARSRegressor(max_terms=21), CDMARSRegressor(max_terms=17, max_degree=2, cv=2)],
    ids=["mars", "cd-mars"],
)
def test_frames_with_text_gaps_weights_and_levels_in_one_partition(client, model):
    (X, y), (X_test, y_test) = mixed(ROWS, noise=1), mixed(ROWS, seed=1, noise=1)
    frame = X.assign(y=y, w=np.arange(ROWS) % 3).sort_values("colour", ignore_index=True)
    lazy = partitioned(frame, [5, 5, 9_000, ROWS - 100])
    found = rmse(y_test, model.fit(lazy[list(X)], lazy.y, lazy.w).predict(X_test))
    schema = model.state.schema
    expected = rmse(y_test, model.fit(frame[list(X)], frame.y, frame.w).predict(X_test))
    assert found == pytest.approx(expected, rel=0.002)
    assert schema == model.state.schema


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (MARSRegressor(loss="huber", max_terms=7), lambda y: y + 100 * (y.index % 50 == 0)),
        (MARSRegressor(loss="poisson", max_terms=7), lambda y: y.abs().round()),
        (CDMARSRegressor(loss="poisson", max_terms=5, max_degree=1, cv=2, alpha=0), np.abs),
        (MARSRegressor(loss="gamma", monotonic_cst={"size": 1}, max_terms=7), np.abs),
        (MARSRegressor(loss="tweedie", exposure="size", max_terms=7), np.abs),
        (MARSRegressor(loss="quantile", quantile=0.8, max_terms=7), lambda y: y),
        (MARSClassifier(max_terms=7), lambda y: y > 8),
        (MARSClassifier(max_terms=7), lambda y: np.array(["a", "bb", "c"])[np.digitize(y, [6, 9])]),
    ],
    ids=[
        "huber",
        "poisson",
        "cd-poisson",
        "gamma",
        "exposure",
        "quantile",
        "two classes",
        "three classes",
    ],
)
def test_every_family_gives_the_model_that_it_gives_in_memory(in_process, model, target):
    X, y = mixed(3000, noise=1)
    X = X[["size", "colour", "sealed"]].round()  # few values, so that both have the same knots
    frame = X.assign(y=target(y)).sort_values("y", ignore_index=True)
    lazy = partitioned(frame, [5, 5, 2000])
    answer = getattr(model, "predict_proba", model.predict)
    model.fit(lazy[list(X)], lazy.y)
    found = answer(X)
    model.fit(frame[list(X)], frame.y)
    np.testing.assert_allclose(found, answer(X), atol=1e-4)


def test_scales_calendars_codes_and_jumps_are_found_on_a_cluster(in_process):
    (X, y), queries = takings(3000), takings(300, seed=1)[0]
    lazy, settings = partitioned(X.assign(y=y), [5, 5, 2000]), {"cyclic": {"wind": 360}}
    found = MARSRegressor(**settings).fit(lazy[list(X)], lazy.y)
    expected = MARSRegressor(**settings).fit(X, y)
    assert len(found.term_coef_) == len(expected.term_coef_)
    np.testing.assert_allclose(found.predict(queries), expected.predict(queries), rtol=0.01)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_a_large_table_is_searched_on_a_sample_where_it_lies(client, loss):
    X, scores = friedman(100_000 + ROWS)
    y = np.random.default_rng(0).poisson(np.exp(scores / 10)).astype(float)
    (X_test, X), (y_test, y) = np.split(X, [ROWS]), np.split(y, [ROWS])
    model = MARSRegressor(loss=loss, link="log" if loss == "poisson" else "identity", max_terms=25)
    expected = rmse(y_test, model.fit(X, y).predict(X_test))
    model.fit(da.from_array(X, (25_000, -1)), da.from_array(y, 25_000))
    assert rmse(y_test, model.predict(X_test)) == pytest.approx(expected, rel=0.005)


def test_a_lost_worker_changes_the_time_but_not_the_model(client):
    X = da.random.default_rng(0).random((ROWS, 3), chunks=(5000, 3))
    y = da.sin(5 * X[:, 0]) * X[:, 1]
    expected, steps = MARSRegressor(max_terms=13).fit(X, y), []

    def step():
        steps.append(next(iter(client.nthreads())))
        if len(steps) == 3:
            client.restart_workers(steps[-1:])

    with progress.listening(lambda *_: nullcontext(step)):
        found = MARSRegressor(max_terms=13).fit(X, y)
    assert steps[2] not in client.nthreads()
    np.testing.assert_array_equal(found.term_coef_, expected.term_coef_)


def bytes_sent(dask_worker: Worker):
    return dask_worker.transfer_outgoing_bytes_total


def test_the_rows_stay_on_the_workers(client):
    X = da.random.default_rng(0).random((2_000_000, 5), chunks=(1_000_000, 5)).persist()
    wait(X)
    before = sum(client.run(bytes_sent).values())
    MARSRegressor(max_terms=7).fit(X, da.sin(5 * X[:, 0]))
    assert 0 < sum(client.run(bytes_sent).values()) - before < X.nbytes / 20


@pytest.mark.parametrize("kind", [*REGRESSORS, MARSClassifier])
def test_predictions_are_lazy(client, kind):
    X, y = mixed(200)
    model = kind().fit(X, np.where(y > 8, "high", "low") if kind is MARSClassifier else y)
    lazy = model.predict(partitioned(X, [50, 50]))
    assert dask.is_dask_collection(lazy)
    np.testing.assert_array_equal(lazy.compute(), model.predict(X))


def test_a_model_is_one_task_however_many_parts_use_it():
    X, y = friedman(100)
    model = MARSRegressor().fit(X, np.column_stack([y, -y]))
    lazy = model.predict(da.from_array(X, (10, 2)))
    assert sum("MARSRegressor" in str(key) for key in lazy.dask) == 1
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), model.predict(X))


def test_what_cannot_run_on_the_workers_is_refused(client):
    X, y = map(da.from_array, friedman(50))
    for attempt, words in (
        (lambda: MARSRegressor(loss="poisson").fit(X, -y), "negative"),
        (lambda: MARSRegressor().fit(X, y.compute()), "must be one too"),
        (lambda: MARSRegressor().fit(X / 0, y), "infinity"),
        (lambda: CDMARSRegressor().fit(X, y, groups=y), "groups"),
        (lambda: AutoRegressor().fit(X, y), "Dask"),
        (lambda: MARSClassifier().fit(X, y > 99), "one class"),
    ):
        with pytest.raises(ValueError, match=words):
            attempt()


@pytest.fixture
def folder(run):
    X, y = mixed(4000)
    frame = X[["size", "colour"]].assign(id=range(4000), y=y.where(y.index > 2))
    Path("parts").mkdir()
    frame[:1000].to_parquet("parts/a.parquet")
    frame[1000:].to_parquet("parts/b.parquet")
    return "fit", "parts", "--target", "y", "--model", "mars", "--json"


@pytest.mark.parametrize("local", [False, True])
def test_the_command_line(run, client, folder, local):
    expected = json.loads(run(*folder).stdout)
    result = run(
        *folder, "--scheduler", "local" if local else client.scheduler.address, "--out", "m"
    )
    assert json.loads(result.stdout)["rmse"] == pytest.approx(expected["rmse"], rel=0.1)
    assert load("m").summary().facts["Rows"] == 3997
    assert list(load("m").feature_names_in_) == ["size", "colour"]
    run("predict", "m", "parts", "--out", "p.csv")
    assert len(pd.read_csv("p.csv")) == 4000


def test_the_command_line_with_a_loss_an_exposure_and_weights(run, client):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(6000), "years": random.integers(0, 4, 6000)})
    frame["y"], frame["w"] = random.poisson(frame.years * np.exp(2 * frame.x)), 1 + frame.index % 2
    frame.to_parquet("t.parquet")
    options = [
        "--target",
        "y",
        "--model",
        "mars",
        "--loss",
        "poisson",
        "--exposure",
        "years",
        "--weight",
        "w",
        "--json",
    ]
    expected, found = (
        json.loads(run("fit", "t.parquet", *options, *more).stdout)
        for more in ([], ["--scheduler", client.scheduler.address])
    )
    for key in "deviance", "rmse":
        assert found[key] == pytest.approx(expected[key], rel=0.1)
        assert found["baseline"][key] == pytest.approx(expected["baseline"][key], rel=0.1)


def test_an_unreachable_scheduler(run, folder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run(
            *folder,
            "--scheduler",
            f"127.0.0.1:{closed.getsockname()[1]}",
            fails="No Dask scheduler",
        )


def test_small_files_with_no_gaps_in_partitions_with_a_gap_code(run, client):
    for site, offset in ("a", 0), ("b", 5), ("c", 20):
        Path(f"runs/site={site}").mkdir(parents=True)
        x = np.arange(200.0)
        frame = pd.DataFrame({"x": np.where(x == 0, -999, x), "y": x + offset})
        frame.to_parquet(f"runs/site={site}/part.parquet")
    options = "--target", "y", "--model", "mars", "--missing", "-999", "--out", "m"
    run("fit", "runs", *options, "--scheduler", client.scheduler.address)
    found = load("m").predict({"x": [50, -999, np.nan], "site": "c"})
    assert found[0] == pytest.approx(70, abs=0.1)
    assert found[1] == found[2]


def test_cd_mars_holds_out_time_and_replicates_on_a_cluster(in_process):
    X, y, X_new, y_new = unlike.random_walk(rows=250)
    lazy = partitioned(X.assign(y=y), [80])
    model = CDMARSRegressor(max_degree=1, max_terms=7, cv=2, link="identity").fit(
        lazy[list(X)], lazy.y
    )
    assert "offsets of day" in model.summary().facts["Terms"]
    assert rmse(y_new, model.predict(X_new)) < np.sqrt(len(y_new))
    with pytest.raises(ValueError, match="no out-of-sample errors"):
        model.predict_interval(X_new)

    X, y = unlike.replicates()[:2]
    lazy = partitioned(pd.DataFrame(X, columns=list("abc")).assign(y=y), [200])
    model = CDMARSRegressor(max_degree=1, max_terms=31, cv=2).fit(lazy[list("abc")], lazy.y)
    assert model.search_["rmse"].min() > 0.65 * y.std()


def test_the_command_forecasts_on_a_cluster(client, run):
    days = np.arange(160) / 20  # of one week, so that there is little calendar to search
    y = np.abs(days - 7) + 0.05 * np.random.default_rng(0).normal(size=160)
    pd.DataFrame({"day": pd.to_datetime(days, unit="D"), "y": y - 9}).to_parquet("t.parquet")
    fit = "fit", "t.parquet", "--target", "y", "--model", "mars"
    output = run(*fit, "--scheduler", client.scheduler.address).stdout
    assert "Out-of-sample error for later dates (the last 32 rows)" in output
