"""Coordinate descent over settings: improve each in turn, until a whole cycle changes nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pliant._mars.candidates import TIE
from pliant._mars.criteria import first_minimum
from pliant._runtime.records import (
    Array,
    require,
    require_arrays,
    require_columns,
    require_indices,
)


class Setting(NamedTuple):
    alpha: float
    degree: int
    terms: int


class Trial(NamedTuple):
    """How one setting fared."""

    score: float
    mae: float = np.nan
    fold_scores: Array = np.empty(0)
    fold_deviances: Array = np.empty(0)  # each the weighted sum over the fold


Judge = Callable[[list[Setting]], list[Trial]]


@dataclass(frozen=True)
class Search:
    """Every setting tried, in order, as columns."""

    chosen: Setting
    measure: str  # what the scores are: "rmse", "root_deviance" or a criterion
    cycle: Array
    coordinate: Array  # which field of `Setting` was being varied
    alpha: Array
    degree: Array
    terms: Array
    score: Array
    mae: Array
    fold_scores: Array  # (steps, folds)

    @property
    def chosen_step(self) -> int:
        settings = np.column_stack([self.alpha, self.degree, self.terms])
        return int(np.flatnonzero((settings == self.chosen).all(axis=1))[-1])

    def check(self) -> None:
        steps = self.cycle.size
        require_columns("search", np.int64, self.cycle, self.coordinate, self.degree, self.terms)
        require_indices("search", self.coordinate, len(Setting._fields))
        require_arrays("search", np.float64, (steps,), self.alpha, self.score, self.mae)
        require(self.fold_scores.ndim == 2 and len(self.fold_scores) == steps > 0, "search")
        require(self.chosen in zip(self.alpha, self.degree, self.terms, strict=True), "search")


class Descent:
    """`choices` lists the values of each field of `Setting`."""

    def __init__(self, choices: Mapping[str, Sequence[Any]], judge: Judge) -> None:
        self.choices, self.judge = choices, judge
        self.trials: dict[Setting, Trial] = {}

    def run(self, start: Setting, measure: str) -> Search:
        steps: list[tuple[int, int, Setting]] = []
        cycle, current, previous = 0, start, None
        while current != previous:
            cycle, previous = cycle + 1, current
            for coordinate, name in enumerate(Setting._fields):
                line = [current._replace(**{name: value}) for value in self.choices[name]]
                untried = [setting for setting in line if setting not in self.trials]
                self.trials.update(zip(untried, self.judge(untried), strict=True))
                steps += [(cycle, coordinate, setting) for setting in line]
                current = self._best(line, current)
        return self._record(steps, current, measure)

    def _best(self, line: list[Setting], current: Setting) -> Setting:
        """The best of a line. Ties move only towards its start, so the search cannot circle."""
        scores = np.array([self.trials[setting].score for setting in line])
        best, now = first_minimum(scores), line.index(current)
        if best < now or not np.isfinite(scores[now]):
            return line[best]
        return line[best] if scores[now] - scores[best] > TIE * abs(scores[now]) else current

    def _record(
        self, steps: list[tuple[int, int, Setting]], chosen: Setting, measure: str
    ) -> Search:
        cycles, coordinates, settings = zip(*steps, strict=True)
        trials = [self.trials[setting] for setting in settings]
        return Search(
            chosen=chosen,
            measure=measure,
            cycle=np.array(cycles),
            coordinate=np.array(coordinates),
            alpha=np.array([setting.alpha for setting in settings]),
            degree=np.array([setting.degree for setting in settings]),
            terms=np.array([setting.terms for setting in settings]),
            score=np.array([trial.score for trial in trials]),
            mae=np.array([trial.mae for trial in trials]),
            fold_scores=np.array([trial.fold_scores for trial in trials]),
        )
