"""On a first run, a second process compiles the blend's later kernels while this one does MARS's.

Threads cannot share that work, as Numba compiles under one lock. The kernels arrive through its
cache, and any that are late are simply compiled here too.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numba.core import event

from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._local.candidate_axes import candidate_embedding
from pliant._local.fuzzy_search import Grids, search_settings
from pliant._local.scale_objective import LeaveOneOutError
from pliant._local.scaling import starting_parameters
from pliant._local.space import Space
from pliant._runtime import threads
from pliant._smooth.fitting import Tuner
from pliant._smooth.learner import FULL

_ROWS, _INPUTS = 60, 3  # any small table calls the same kernels


def call_later_kernels() -> None:
    """About half of the work of compiling. Learning a whole distance would call MARS too."""
    x = np.random.default_rng(0).random((_INPUTS, _ROWS))
    sample = Sample(x, np.sin(x.sum(axis=0, keepdims=True)), np.ones(_ROWS))
    counts, features = np.zeros(_INPUTS, dtype=np.int64), Features(_INPUTS)
    Tuner(counts, features, (), "identity", FULL).tune(sample)[0].process().predict(x)
    embedding = candidate_embedding(sample, counts, features)
    axes, queries = list(embedding.axes), np.arange(_ROWS)
    objective = LeaveOneOutError(sample, axes, linear=True)
    start = starting_parameters(sample, axes, np.ones(len(axes)))
    objective.error_and_gradient(start, queries, objective.neighbour_lists(start, queries))
    search_settings(Space(sample, embedding), Grids().within(_ROWS))


class _Starter(event.Listener):
    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup, self.is_due = cleanup, threads.count_for(-1) > 1

    def on_start(self, _: Any) -> None:
        if self.is_due:
            self.is_due = False
            # With -P, a file in the user's folder cannot stand in for a module.
            command, silence = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=silence, stdout=silence, stderr=silence)
            self.cleanup.enter_context(process)
            self.cleanup.callback(process.terminate)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start the second process, if the enclosed work has anything to compile."""
    with ExitStack() as cleanup, event.install_listener("numba:compile", _Starter(cleanup)):
        yield


if __name__ == "__main__":
    call_later_kernels()
