"""How far a new row's time or group lies from those in training, as a curve over that input."""

import numpy as np

from pliant._data.curve import Curve
from pliant._holdout.ways import Way
from pliant._runtime.records import Array

_USUAL = 0.99  # of the training times lie within the usual step of another
_FADE = 6.0  # usual steps. A model that leans on its neighbours has no trend to follow any further
_MOST_GAPS = 200  # the longest, that a curve knows of; so it does not list the training times
_OFF = 0.25  # of the least step between two marks
_FARTHEST = 64.0  # spans of the training times, past which nothing changes any more


def usual_step(times: Array) -> float:
    """A row this near to a training time is no newer than a row held out at random."""
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    nearest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    return float(np.quantile(nearest, _USUAL, method="lower")) if len(steps) else 1.0


def by_distance(index: int, times: Array, distances: Array, values: Array) -> Curve:
    """`values` at ascending `distances` from the nearest of `times`. The first must be zero."""
    times = np.unique(times[~np.isnan(times)])
    widths = np.diff(times)
    gaps = np.argsort(-widths, kind="stable")[:_MOST_GAPS]
    gaps = np.sort(gaps[widths[gaps] > 2 * distances[0]])
    is_inside = distances < widths[gaps, None] / 2
    ends = np.column_stack([times[gaps], times[gaps + 1]])
    knots = [times[0] - distances, times[-1] + distances, ends.mean(axis=1)]
    knots += [(ends[:, :1] + distances)[is_inside], (ends[:, 1:] - distances)[is_inside]]
    inside = np.broadcast_to(values, is_inside.shape)[is_inside]
    heights = [values, values, np.interp(widths[gaps] / 2, distances, values), inside, inside]
    x, firsts = np.unique(np.concatenate(knots), return_index=True)
    return Curve(index, x, np.concatenate(heights)[firsts], gap=float(values[-1]))


def distances_up_to_far(times: Array) -> Array:
    """From the usual step, by doubling."""
    step, span = usual_step(times), np.nanmax(times) - np.nanmin(times)
    return np.geomspace(step, _FARTHEST * max(span, step), 24)


def unseen(index: int, marks: Array, value: float = 1.0) -> Curve:
    """Zero at the `marks`, and `value` from a little way off."""
    seen = np.unique(marks[~np.isnan(marks)])
    off = _OFF * np.diff(seen).min(initial=1.0 if not (seen % 1).any() else np.ptp(seen))
    x = np.union1d(seen, [seen - off, seen + off])
    return Curve(index, x, value * ~np.isin(x, seen), gap=0.0 if np.isnan(marks).any() else value)


def newness(way: Way, marks: Array) -> Curve:
    """From 0, for a row that has neighbours among the training `marks`, to 1 for one with none."""
    if way.kind == "group":
        return unseen(way.input, marks)
    return by_distance(way.input, marks, usual_step(marks) * np.array([1.0, _FADE]), np.arange(2.0))
