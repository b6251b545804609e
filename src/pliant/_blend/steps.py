"""Numeric inputs with few values, offered a second time as levels.

A designed experiment may respond to its settings in no smooth order. A *step* is the curve from
an input to its level's code. Between two values it gives a fraction, at which terms interpolate.
"""

from collections.abc import Callable, Iterable

import numpy as np

from pliant._data.curve import Curve
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._data.traits import MOST_LEVELS, levels_of
from pliant._runtime.records import Array, require

_NUDGE = 1e-5  # of a code. Between codes a model is straight, so any short step gives its slope
_LEAST_STEPS = 4  # hinges can fit any response to three values
_ROWS_PER_STEP = 8  # fewer would say little about a level's mean


def check_steps(steps: tuple[Curve, ...], inputs: int) -> None:
    require(len(steps) <= inputs, "steps")
    for step in steps:
        step.check(inputs, 0.0, MOST_LEVELS)


def find_steps(sample: Sample, level_counts: Array, features: Features) -> tuple[Curve, ...]:
    steps = []
    for index in np.flatnonzero(level_counts == 0).tolist():
        if features[index].kind in ("phase", "hidden"):  # a cycle's levels would not repeat
            continue
        levels = levels_of(sample.x[index], _ROWS_PER_STEP)
        if (
            levels is not None
            and len(levels) >= _LEAST_STEPS
            and not np.isnan(sample.x[index]).any()
        ):
            steps.append(Curve(index, levels, 1.0 + np.arange(len(levels)), gap=0.0))
    return tuple(steps)


def widen(steps: tuple[Curve, ...], x: Array) -> Array:
    return np.vstack([x, *(step.at(x[step.input]) for step in steps)]) if steps else x


def widen_counts(steps: tuple[Curve, ...], level_counts: Array) -> Array:
    return np.array([*level_counts, *(int(step.z.max()) for step in steps)])


def narrow_slopes(
    steps: tuple[Curve, ...], wide: Array, slopes: Array, predict: Callable[[Array], Array]
) -> Array:
    """From `slopes` with the codes held, to those in which the codes follow their inputs."""
    inputs = len(wide) - len(steps)
    slopes = slopes[:, :inputs].copy()
    for place, step in enumerate(steps, inputs):
        # At a level, the slope by its code is the mean of both sides.
        ends = [(wide[place] + nudge).clip(1, step.z.max()) for nudge in (-_NUDGE, _NUDGE)]
        low, high = (predict(np.vstack([wide[:place], end, wide[place + 1 :]])) for end in ends)
        by_code = (high - low) / np.maximum(ends[1] - ends[0], _NUDGE)
        slopes[:, step.input] += by_code * step.slope(wide[step.input])
    return slopes


def narrow_inputs(steps: tuple[Curve, ...], width: int, used: Iterable[int]) -> set[int]:
    """The table's inputs behind some of the `width` columns that `widen` makes."""
    origins = [*range(width - len(steps)), *(step.input for step in steps)]
    return {origins[index] for index in used}
