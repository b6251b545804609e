"""Widening for later times and new groups, from the errors of rows that were held out so."""

from dataclasses import replace

import numpy as np

from pliant._data.sample import Sample, sizes_of
from pliant._dependence.newness import by_distance, distances_up_to_far, newness
from pliant._dependence.offsets import Offsets
from pliant._intervals.calibration import Widening
from pliant._intervals.held_out import HeldOut
from pliant._intervals.spread import learn_spread
from pliant._runtime.records import Array

_RAMPS = 8  # lengths over which an error may build up, from one step to the longest forecast tried
_BANDS = 24  # of like horizons, in which squared errors are averaged
_ONWARD = 0.5  # past the longest forecast tried, variance grows at least half as a random walk's
# The forecasts are so few that their errors understate a new one's, as a small sample's do.
_FEW_FORECASTS = 1.1
_LEAST_HEIGHT = 0.02  # of the mean error, so that every error can be divided by its height


def _growth(ahead: Array, errors: Array, distances: Array) -> Array:
    """The size of errors at `distances`, over their mean size. It rises, and ever more slowly."""
    from scipy.optimize import nnls  # slow to import

    longest = ahead.max()
    ramps = np.geomspace(min(distances[0], longest), longest, _RAMPS)
    squares = ((errors / sizes_of(errors)) ** 2).mean(axis=0)
    if not squares.any():
        return np.ones(len(distances))
    bands = np.searchsorted(np.geomspace(ramps[0], longest, _BANDS), ahead)
    bands = np.unique(bands, return_inverse=True)[1]
    counts = np.bincount(bands)
    places, means = np.bincount(bands, ahead) / counts, np.bincount(bands, squares) / counts
    means /= squares.mean()
    trust = np.sqrt(np.sqrt(counts) / np.maximum(np.maximum.accumulate(means), _LEAST_HEIGHT**2))
    amounts = nnls(np.minimum(places[:, None] / ramps, 1) * trust[:, None], means * trust)[0]
    onward = max(amounts[-1], _ONWARD * amounts.sum()) * np.maximum(distances / longest - 1, 0)
    variances = np.minimum(distances[:, None] / ramps, 1) @ amounts + onward
    return np.maximum(np.sqrt(variances), _LEAST_HEIGHT)


def _of_forecasts(
    held: HeldOut, rows: Sample, times: Array, level_counts: Array, level: Offsets | None
) -> Widening:
    assert held.way
    errors, distances = held.tested.y - held.predictions, distances_up_to_far(times)
    heights = _growth(held.ahead, errors, distances)
    errors /= np.interp(held.ahead, distances, heights)
    # A few forecasts say nothing of the side that a new one will err on, nor of where it errs most.
    mirrored = errors - 2 * held.split_means(errors)
    sizes = held.split_means(np.abs(errors))
    pattern = errors / np.where(sizes > 0, sizes, 1.0) * sizes.mean(axis=1, keepdims=True)
    twice = replace(rows, units=np.arange(len(rows))).take(np.tile(np.arange(len(rows)), 2))
    spread = learn_spread(twice, np.hstack([errors, mirrored]), level_counts, np.tile(pattern, 2))
    if level and errors.any():
        # A few forecasts may all have been lucky. How the level wandered is a second opinion.
        foreseen = level.foreseen_errors(np.nanmax(times) + distances, held.tested.y) / sizes_of(
            errors
        )
        variances = (foreseen**2).mean(axis=0)
        heights = np.sqrt(np.maximum((heights**2 + variances) / 2, variances))
    heights = _FEW_FORECASTS * np.append(0.0, heights[1:])
    return Widening((by_distance(held.way.input, times, distances, heights),) * len(errors), spread)


def measured_widening(
    held: HeldOut, sample: Sample, level_counts: Array, level: Offsets | None
) -> Widening:
    """`sample` has all the training rows, and `level` is theirs in time."""
    way = held.way
    assert way
    rows, marks = replace(way.with_units(held.tested), y=held.predictions), sample.x[way.input]
    rows = replace(rows, x=np.where(np.arange(len(rows.x))[:, None] == way.input, 0.0, rows.x))
    if held.is_forecast:
        return _of_forecasts(held, rows, marks, level_counts, level)
    spread = learn_spread(rows, held.tested.y - held.predictions, level_counts)
    return Widening((newness(way, marks),) * len(rows.y), spread)
