import subprocess
import sys
import threading
import time

import numba
import numpy as np
import pytest

from pliant._runtime import lanes, threads
from pliant._runtime.linalg import factorise, solve


@numba.njit
def exp_and_log(x):
    exps, logs = np.empty_like(x), np.empty_like(x)
    for i in range(0, len(x), lanes.WIDTH):
        lanes.store(exps, i, lanes.exp(lanes.load(x, i)))
        lanes.store(logs, i, lanes.log(lanes.load(exps, i)))
    return exps, logs


def test_vector_exp_and_log_match_numpy():
    x = np.linspace(-599, 699, 8000)
    exps, logs = exp_and_log(x)
    np.testing.assert_allclose(exps, np.exp(x), rtol=2e-11)
    np.testing.assert_allclose(logs, np.log(exps), rtol=1e-13, atol=1e-13)


def test_lanes_honour_bounds_checks():
    @numba.njit(boundscheck=True)
    def read(x, start):
        return lanes.total(lanes.load(x, start))

    assert read(np.arange(9.0), 1) == 36
    with pytest.raises(IndexError):
        read(np.arange(9.0), 2)


@numba.njit
def solve_in_place(matrix, vector):
    factorise(matrix, len(vector))
    solve(matrix, len(vector), vector)


def test_cholesky_solves_like_lapack():
    random = np.random.default_rng(0)
    root, vector = random.normal(size=(40, 19)), random.normal(size=19)
    matrix = root.T @ root
    expected = np.linalg.solve(matrix, vector)
    solve_in_place(matrix, vector)
    np.testing.assert_allclose(vector, expected)


def test_nested_work_keeps_its_order():
    with threads.using(4):
        table = threads.run_each(lambda a: threads.run_each(lambda b: a * b, range(9)), range(2))
    assert table == [[a * b for b in range(9)] for a in range(2)]


def test_an_interrupt_stops_the_helpers_too():
    started, stopped = threading.Event(), threading.Event()

    def work(_):
        if threading.current_thread() is threading.main_thread():
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        try:
            threads.run_each(time.sleep, [0.01] * 100_000)
        finally:
            stopped.set()

    with threads.using(2), pytest.raises(KeyboardInterrupt):
        threads.run_each(work, range(2))
    assert stopped.wait(30)


def test_no_setting_of_jobs_is_one_thread():
    with threads.using(None):
        names = threads.run_each(lambda _: time.sleep(0.01) or threading.get_ident(), range(8))
    assert set(names) == {threading.get_ident()}


def test_a_thread_that_has_finished_its_share_helps_with_nested_work():
    both_inside = threading.Barrier(2, timeout=30)

    def work(item):
        if item == 0:
            return []
        time.sleep(0.2)  # by then the other thread has nothing left to do
        return threads.run_each(lambda _: both_inside.wait(), range(2))

    with threads.using(2):
        assert sorted(threads.run_each(work, range(2))[1]) == [0, 1]


OUTLIVING = """
import threading, numpy as np, pliant
x = np.random.default_rng(0).random((5000, 2))
model = pliant.FuzzyLocalRegressor(n_jobs=2).fit(x[:200], x[:200, 0])
expected = model.predict(x)
def serve():
    threading.main_thread().join()
    print((model.predict(x) == expected).all())
threading.Thread(target=serve).start()
"""


def test_a_thread_that_outlives_the_main_one_can_predict():
    result = subprocess.run([sys.executable, "-c", OUTLIVING], capture_output=True, text=True)
    assert result.stdout == "True\n", result.stderr
