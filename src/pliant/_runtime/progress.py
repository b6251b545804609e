"""Long work announces itself here; the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(label: str, steps: int | None) -> Iterator[Advance]:
    yield lambda: None


listener: ContextVar[Listener] = ContextVar("listener", default=_silent)


def stage(label: str, steps: int | None = None) -> AbstractContextManager[Advance]:
    """A piece of work. The context gives a function to call after each of its steps."""
    return listener.get()(label, steps)
