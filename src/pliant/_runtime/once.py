"""Work that is put off until it is first needed."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Once(Generic[Result]):
    """Keeps the result of the first call. Threads that ask meanwhile wait for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._result: Result | None = None

    def get(self, work: Callable[[], Result]) -> Result:
        with self._lock:
            if self._result is None:
                self._result = work()
            return self._result

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty, so a pickle does not depend on what has been asked."""
        return Once, ()
