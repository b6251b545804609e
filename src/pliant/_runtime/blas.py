"""Keep BLAS on one thread during a fit.

Its idle threads spin after every product, and take the cores from the kernels: a fit then needs up
to 1.7 times as long.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it."""

    def __init__(self) -> None:
        self.controller, self.lock = ThreadpoolController(), threading.Lock()
        self.users, self.undo = 0, ExitStack()

    def join(self) -> None:
        with self.lock:
            if not self.users:
                self.undo.enter_context(self.controller.limit(limits=1, user_api="blas"))
            self.users += 1

    def leave(self) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.undo.close()


_limits: dict[int, _SharedLimit] = {}  # by process, since a fork may copy a lock that is held


@contextmanager
def on_one_thread() -> Iterator[None]:
    process = os.getpid()
    limit = _limits.get(process) or _limits.setdefault(process, _SharedLimit())
    limit.join()
    try:
        yield
    finally:
        limit.leave()
