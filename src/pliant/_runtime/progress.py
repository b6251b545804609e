"""Long work announces itself here; the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def silent(label: str, steps: int | None) -> Iterator[Advance]:
    yield lambda: None


_listener: ContextVar[Listener] = ContextVar("listener", default=silent)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(label: str, steps: int | None = None) -> AbstractContextManager[Advance]:
    """A piece of work. The context gives a function to call after each of its steps."""
    return _listener.get()(label, steps)
