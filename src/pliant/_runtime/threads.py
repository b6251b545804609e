"""Run serial kernels side by side.

Numba's own threading layers abort under concurrent callers or die after a fork; a plain pool
does neither. Results come back in order, so the number of threads never changes them.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, Generic, TypeVar

from pliant._runtime import blas
from pliant._runtime.limits import MAX_THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")

_idle_threads: ContextVar[threading.Semaphore | None] = ContextVar("idle_threads", default=None)
_alarms: ContextVar[tuple[threading.Event, ...]] = ContextVar("alarms", default=())


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="pliant")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def count_for(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 is every core, and -2 is all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    count = int(n_jobs) if n_jobs > 0 else _cores() + 1 + int(n_jobs)
    return min(max(count, 1), MAX_THREADS)


@contextmanager
def using(n_jobs: int | None) -> Iterator[None]:
    """Let the enclosed work use `n_jobs` threads, the caller's included."""
    others = count_for(n_jobs) - 1
    token = _idle_threads.set(threading.Semaphore(others) if others else None)
    try:
        yield
    except SystemError as error:
        # Numba wraps a Ctrl-C that arrives during a kernel, as it hands back the result.
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt | SystemExit):
            raise cause from None
        raise
    finally:
        _idle_threads.reset(token)


@contextmanager
def fitting(n_jobs: int | None) -> Iterator[None]:
    """As `using`, for long work, during which BLAS keeps out of the way."""
    with using(n_jobs), blas.on_one_thread():
        yield


def _stop_if_abandoned() -> None:
    for alarm in _alarms.get():
        if alarm.is_set():
            raise CancelledError


def run_each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on the available threads. Calls may nest."""
    idle = _idle_threads.get()
    if idle is not None and len(items) > 1:
        return _Team(function, items, idle).run()
    results = []
    for item in items:
        _stop_if_abandoned()
        results.append(function(item))
    return results


class _Team(Generic[Item, Result]):
    """The caller works through the items, and before each one recruits a thread if one is idle."""

    def __init__(
        self, function: Callable[[Item], Result], items: Sequence[Item], idle: threading.Semaphore
    ) -> None:
        self.function, self.items, self.idle = function, items, idle
        self.positions = iter(range(len(items)))
        self.results: list[Any] = [None] * len(items)
        self.helpers: list[Future[None]] = []

    def run(self) -> list[Result]:
        alarm = threading.Event()
        token = _alarms.set((*_alarms.get(), alarm))
        try:
            self._work()
            self._wait_for_helpers()
        finally:
            alarm.set()  # after an error or Ctrl-C, the helpers leave at their next item
            _alarms.reset(token)
        return self.results

    def _work(self) -> None:
        for position in self.positions:
            _stop_if_abandoned()
            if position + 1 < len(self.items) and self.idle.acquire(blocking=False):
                self._recruit()
            self.results[position] = self.function(self.items[position])

    def _recruit(self) -> None:
        try:
            self.helpers.append(_pool(os.getpid()).submit(copy_context().run, self._help))
        except RuntimeError:  # pools close when the main thread ends; the caller goes on alone
            self.idle.release()

    def _help(self) -> None:
        try:
            self._work()
        finally:
            self.idle.release()

    def _wait_for_helpers(self) -> None:
        for helper in self.helpers:
            if helper.cancel():  # it never started
                self.idle.release()
            elif helper.done():
                helper.result()
            else:
                self.idle.release()  # meanwhile, work nested in the helper's may have this core
                helper.result()
                self.idle.acquire()


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` rows into even runs of at most `size`."""
    pieces = max(1, math.ceil(count / size))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
