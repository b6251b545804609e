"""Messages and progress, on standard error."""

import json
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from numba.core import event

from pliant._explain.summary import printable
from pliant._runtime import progress

_QUIET_SECONDS = 1.0  # a shorter wait needs no explaining


def say(message: str) -> None:
    click.echo(printable(message), file=sys.stderr)


def print_json(results: dict[str, Any]) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    click.echo(json.dumps(plain(results), indent=2))


class _CompileNotice(event.Listener):
    told = False  # in this process

    def on_start(self, _: Any) -> None:
        if not self.told:
            _CompileNotice.told = True
            say("Compiling kernels for this machine; they are kept for next time.")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _bars() -> Iterator[progress.Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        between_stages = bars.add_task("Working", total=None)

        @contextmanager
        def stage(label: str, steps: int | None) -> Iterator[progress.Advance]:
            task = bars.add_task(label, total=steps)
            bars.update(between_stages, visible=False)
            try:
                yield lambda: bars.advance(task)
            finally:
                bars.remove_task(task)
                bars.update(between_stages, visible=True)

        yield stage


@contextmanager
def _lines() -> Iterator[progress.Listener]:
    """For a log file: one line for each stage that turns out to be long."""

    @contextmanager
    def stage(label: str, steps: int | None) -> Iterator[progress.Advance]:
        timer = threading.Timer(_QUIET_SECONDS, say, [f"{label}..."])
        timer.start()
        try:
            yield lambda: None
        finally:
            timer.cancel()

    yield stage


@contextmanager
def reporting(*, bars: bool = True) -> Iterator[None]:
    """Show the progress of the enclosed work. Stages within stages stay silent."""
    display = _bars if bars and sys.stderr.isatty() else _lines
    with display() as listener, event.install_listener("numba:compile", _CompileNotice()):

        @contextmanager
        def outermost(label: str, steps: int | None) -> Iterator[progress.Advance]:
            with listener(label, steps) as advance, progress.listening(progress.silent):
                yield advance

        with progress.listening(outermost):
            yield
