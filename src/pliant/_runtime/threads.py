"""Run serial kernels side by side.

Numba's own threading layers abort under concurrent callers or die after a fork; a plain pool
does neither. Results come back in order, so the number of threads never changes them.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from pliant._runtime.limits import MAX_THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int] = ContextVar("budget", default=1)
_alarms: ContextVar[tuple[threading.Event, ...]] = ContextVar("alarms", default=())


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="pliant")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using(n_jobs: int | None) -> Iterator[None]:
    """Let the enclosed work use `n_jobs` threads: -1 or None for every core, -2 for all but one."""
    n_jobs = -1 if n_jobs is None else n_jobs
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    threads = int(n_jobs) if n_jobs > 0 else _cores() + 1 + int(n_jobs)
    token = _budget.set(min(max(threads, 1), MAX_THREADS))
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
        _budget.reset(token)


def _stop_if_abandoned() -> None:
    for alarm in _alarms.get():
        if alarm.is_set():
            raise CancelledError


def run_each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on the available threads. Calls may nest."""
    threads = min(_budget.get(), len(items))
    results: list[Any] = [None] * len(items)
    if threads <= 1:
        for position, item in enumerate(items):
            _stop_if_abandoned()
            results[position] = function(item)
        return results

    positions = iter(range(len(items)))
    alarm = threading.Event()

    def work() -> None:
        _budget.set(_budget.get() // threads)
        _alarms.set((*_alarms.get(), alarm))
        for position in positions:
            _stop_if_abandoned()
            results[position] = function(items[position])

    helpers = [_pool(os.getpid()).submit(copy_context().run, work) for _ in range(threads - 1)]
    try:
        copy_context().run(work)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        alarm.set()  # after an error or Ctrl-C, the helpers leave at their next item
    return results


def spans(count: int, size: int) -> list[slice]:
    """Cut `count` rows into even runs of at most `size`."""
    pieces = max(1, -(-count // size))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
