from threadpoolctl import threadpool_info, threadpool_limits

from pliant._runtime import blas


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_that_overlap_leave_blas_as_they_found_it():
    first, second = blas.on_one_thread(), blas.on_one_thread()
    with threadpool_limits(2, user_api="blas"):
        before = counts()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in counts()
        second.__exit__(None, None, None)
        assert counts() == before
