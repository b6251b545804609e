"""The Gaussian process as a part."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from pliant._blend.part import Member, Part, Task
from pliant._blend.steps import (
    check_steps,
    find_steps,
    narrow_inputs,
    narrow_slopes,
    widen,
    widen_counts,
)
from pliant._data.curve import Curve
from pliant._data.cycles import waves_only
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._families.response import Response
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._local.lattice import Lattice
from pliant._runtime import threads
from pliant._runtime.records import Array
from pliant._smooth.axes import MAX_AXES
from pliant._smooth.fitting import Effort, Rival, Stage, Start, Tuner
from pliant._smooth.learner import by_process
from pliant._smooth.process import SmoothModel

# Rows to tune the process on, and those of its folds. More gain a percent in twice the time.
_TUNING_ROWS, _FOLD_ROWS, _ITERATIONS = 400, 300, 30
_PARAMETERS_PER_AXIS = 2.0  # that the prior leaves free in effect, for Akaike's correction
_TUNING_WORK = 4e6  # rows² × inputs, so that a wide table is tuned on fewer rows
_EXACT_ROWS, _CENTRES, _ROWS = 3_000, 1_000, 20_000  # each way then takes under a second
# On a larger table it seldom adds to the other parts, unless a few rows already let it beat a
# formula of all of them by this much.
_PROMISING = 0.9
_TRIAL_ROWS, _TRIAL_ITERATIONS, _TRIAL_TESTS = 300, 12, 1_000


def _tuner(task: Task, rows: int, iterations: int, steps: tuple[Curve, ...] = ()) -> Tuner:
    """Unless the formula is a product of powers, it learns the scales of the inputs itself."""
    features, may_log = waves_only(task.plan.features), task.asked.may_log
    if not task.plan.log_target:
        logs = (features[index] for index in may_log if features[index].kind == "log")
        features = features.changing(*(replace(feature, kind="value") for feature in logs))
    rows = min(rows, int(np.sqrt(_TUNING_WORK / min(len(features), MAX_AXES))))
    effort = Effort((Stage(rows, 1, iterations),), _EXACT_ROWS, _CENTRES, _ROWS)
    counts = widen_counts(steps, task.level_counts)
    return Tuner(counts, replace(features, inputs=len(counts)), may_log, task.asked.link, effort)


@dataclass(frozen=True)
class _ProcessLearner(Learner[Sample, SmoothModel]):
    tuner: Tuner
    starts: list[Start]  # for each process
    steps: tuple[Curve, ...] = ()

    def fit(self, training: Sample) -> SmoothModel:
        training = replace(training, x=widen(self.steps, training.x))
        pairs = zip(by_process(training), self.starts, strict=True)
        return SmoothModel(tuple(self.tuner.tune(*pair)[0].process() for pair in pairs))


@dataclass(frozen=True)
class SmoothPart(Part):
    """All the rows say on which scale, and from which start, the folds are to tune their own."""

    name = "Gaussian process"
    prior = 0.5
    least_error = SmoothModel.least_error

    model: SmoothModel
    own_error: float  # as a share of the target's deviation: its own estimate, from all the rows
    steps: tuple[Curve, ...]

    @classmethod
    def suits(cls, task: Task) -> bool:
        if not task.is_plain or len(task.sample) <= _EXACT_ROWS:
            return task.is_plain
        split, tuner = (
            task.splits[0].thinned(_TRIAL_ROWS),
            _tuner(task, _TRIAL_ROWS, _TRIAL_ITERATIONS),
        )
        start = Start("log" if task.plan.log_target else "identity", is_quadratic=False)
        training, test = split.training(), split.test()
        trial = _ProcessLearner(tuner, [start] * len(by_process(training))).fit(training)
        test = test.take(evenly(len(test), _TRIAL_TESTS))
        own, of_formula = (pooled_rmse(test, m.predict(test.x)) for m in (trial, task.formula))
        return own < _PROMISING * of_formula

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        steps = find_steps(task.sample, task.level_counts, task.plan.features)
        tuner = _tuner(task, _TUNING_ROWS, _ITERATIONS, steps)
        wide = replace(task.sample, x=widen(steps, task.sample.x))
        best = threads.run_each(lambda rows: tuner.tune(rows)[0], by_process(wide))
        learner = _ProcessLearner(
            _tuner(task, _FOLD_ROWS, _ITERATIONS, steps), [rival.start for rival in best], steps
        )
        folds = cross_fit(learner, task.scored_splits, cls.name)
        held_out = folds.predict(lambda model, test: model.predict(widen(steps, test.x)))
        model = SmoothModel(tuple(threads.run_each(Rival.process, best)))
        optimism = np.exp(_PARAMETERS_PER_AXIS * len(best[0].axes.read) / len(task.sample))
        own_error = np.sqrt(np.mean([rival.unexplained for rival in best])) * optimism
        return cls(model, float(own_error), steps), held_out

    @property
    def own_bounds(self) -> Response:
        return self.model.response

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        return [Member(1.0, self)]

    @property
    def used(self) -> set[int]:
        width = self.model.processes[0].axes.features.inputs
        return narrow_inputs(self.steps, width, self.model.used)

    def _between_codes(self, function: Callable[[Array], Array], wide: Array) -> Array:
        """Only what the levels add is interpolated. The inputs themselves keep their values."""
        if not self.steps:
            return function(wide)
        places = enumerate(self.steps, len(wide) - len(self.steps))
        corners, weights = Lattice({place: step.z for place, step in places}).corners(wide)
        values = function(corners)
        by_corner = values.reshape(math.prod(values.shape[:-1]), values.shape[-1]).T
        return (weights @ by_corner).T.reshape(*values.shape[:-1], wide.shape[1])

    def predict(self, x: Array) -> Array:
        return self._between_codes(self.model.predict, widen(self.steps, x))

    def gradient(self, x: Array) -> Array:
        wide, predict = widen(self.steps, x), partial(self._between_codes, self.model.predict)
        return narrow_slopes(
            self.steps, wide, self._between_codes(self.model.gradient, wide), predict
        )

    def check(self, sample: Sample, level_counts: Array) -> None:
        check_steps(self.steps, len(level_counts))
        self.model.check(widen_counts(self.steps, level_counts), sample.y)
