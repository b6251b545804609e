"""A whole fit of the smooth model, and its record."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pliant._data.codes import with_codes_of
from pliant._data.features import Features
from pliant._data.repeats import identify_rows, merge_copies
from pliant._data.sample import Sample
from pliant._data.shuffling import shuffled_moves
from pliant._data.thinning import evenly
from pliant._holdout.cross_fit import Learner
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, Caching, require, require_arrays, require_columns
from pliant._smooth.fitting import Effort, Rival, Stage, Tuned, Tuner
from pliant._smooth.prior import Fixed
from pliant._smooth.process import Process, SmoothModel

# A step on 400 rows takes a tenth of the time of one on 1,000, and most of the way is the same. No
# single call then takes over half a second, or a matrix more than 128 MB.
FULL = Effort((Stage(400, 1, 40), Stage(1_000, 2, 5)), exact_rows=4_000, centres=1_500, rows=50_000)
_MAX_PROCESSES = 8  # more outputs share them, in runs


def by_process(sample: Sample) -> list[Sample]:
    """The rows with the outputs of each process."""
    runs = np.array_split(sample.y, min(len(sample.y), _MAX_PROCESSES))
    return [replace(sample, y=y) for y in runs]


@dataclass(frozen=True)
class SmoothSettings:
    cycles: Features  # all that it reads: the inputs, their cycles, and logarithms that were asked
    may_bend: tuple[int, ...]
    link: str
    fixed: Fixed = field(default_factory=Fixed)

    @property
    def learns_distance(self) -> bool:
        return not (self.fixed.lengths and all(self.fixed.lengths))

    @property
    def has_choice(self) -> bool:
        return self.learns_distance or self.fixed.noise is None


@dataclass(frozen=True)
class SmoothSearch:
    """The steps for the first output, as columns."""

    is_log: Array
    step: Array
    cost: Array

    @classmethod
    def of(cls, rivals: list[Rival]) -> "SmoothSearch":
        best_by_link = {rival.start.link: rival for rival in reversed(rivals)}
        steps = sorted(
            (link == "log", step, cost)
            for link, rival in best_by_link.items()
            for step, cost in enumerate(rival.costs)
        )
        is_log, step, cost = map(np.array, zip(*steps, strict=True))
        return cls(is_log, step, cost)

    def check(self) -> None:
        require_columns("search", np.float64, self.cost)
        require_arrays("search", np.bool_, self.cost.shape, self.is_log)
        require_arrays("search", np.int64, self.cost.shape, self.step)


@dataclass(frozen=True)
class SmoothFit(Caching):
    model: SmoothModel
    sample: Sample  # in the order given
    units: Array | None  # its own, which a file would not keep
    search: SmoothSearch

    @cached_property
    def distinct_rows(self) -> Sample:
        return merge_copies(replace(self.sample, units=self.units).weighted())[0]

    @property
    def copies(self) -> float:
        """Rows as given, for each distinct one."""
        return np.count_nonzero(self.sample.weight) / len(self.distinct_rows)

    @cached_property
    def importances(self) -> Array:
        moves = shuffled_moves(self.model, self.distinct_rows)
        return moves / (moves.sum() or 1.0)

    def predict_loo(self) -> Array:
        """Accidental copies are left out together."""
        counted = evenly(len(self.distinct_rows), FULL.rows)
        places = np.full(len(self.distinct_rows), -1)
        places[counted] = np.arange(len(counted))
        place = np.full(len(self.sample), -1)  # of each row among those that count
        place[self.sample.weight > 0] = places[identify_rows(self.sample.weighted())]

        pairs = zip(self.model.processes, by_process(self.distinct_rows.take(counted)), strict=True)
        predictions = np.concatenate([_left_out(*pair) for pair in pairs])[:, place]
        predictions[:, place < 0] = self.model.predict(self.sample.x[:, place < 0])
        return predictions

    def check(self, level_counts: Array, outputs: int) -> None:
        self.sample.check(level_counts, outputs)
        self.model.check(level_counts, self.sample.y)
        self.search.check()
        runs = [len(each.y) for each in by_process(self.sample)]
        require([len(each.coef) for each in self.model.processes] == runs, "process")
        if self.units is not None:
            require_arrays("units", np.int64, self.sample.weight.shape, self.units)


def _left_out(process: Process, sample: Sample) -> Array:
    errors = Tuned.of(process).posterior(sample, FULL).left_out(np.arange(len(sample)))
    scores = process.scale.scores(sample.y) - process.unit * errors
    return process.response.predict(process.scale.means(scores))


@dataclass(frozen=True)
class SmoothLearner(Learner[Sample, SmoothFit]):
    settings: SmoothSettings
    level_counts: Array

    def fit(self, training: Sample) -> SmoothFit:
        training = replace(training, x=np.array(training.x, order="C"), y=training.y.copy())
        settings, merged = self.settings, merge_copies(training.weighted())[0]
        fixed, features = settings.fixed, settings.cycles
        if fixed.noise:  # it is that of one row as given, not of its copies together
            copies = np.count_nonzero(training.weight) / len(merged)
            fixed = replace(fixed, noise=fixed.noise / math.sqrt(copies))
        if settings.learns_distance:
            features = with_codes_of(features, merged.x, self.level_counts)
        tuner = Tuner(self.level_counts, features, settings.may_bend, settings.link, FULL, fixed)
        samples = by_process(merged)
        with progress.stage("Tuning the process", len(samples)) as advance:

            def fit(sample: Sample) -> tuple[Process, SmoothSearch]:
                rivals = tuner.tune(sample)
                process = rivals[0].process()
                advance()
                return process, SmoothSearch.of(rivals)

            processes, searches = zip(*threads.run_each(fit, samples), strict=True)
        return SmoothFit(SmoothModel(processes), training, training.units, searches[0])
