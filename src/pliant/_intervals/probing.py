"""Widening where no rows can be held out: past an input's range, between levels, or at a new one.

The fitted model is asked along each input. The less its values at some places foretell those at
others, the less it can know of places that it has not seen.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pliant._data.curve import Curve
from pliant._dependence.newness import unseen
from pliant._intervals.calibration import Widening
from pliant._runtime.records import Array

_STEPS = 16  # of the grid over an input's range
_OUTSIDE = 2.0 ** np.arange(-4, 7)  # distances past an end, in ranges
_LAST_FEW = 2  # rows next to the last, in a table of twenty or more
_BACK = _STEPS // 4  # most steps over which the trend at an end is measured
_UNFOLLOWED = 0.75  # of a trend that the model stops following: most intervals should reach it
_LEAST_GROWTH = 0.7  # usual deviations per range, about what a slope's own error adds in few rows
_NEIGHBOURS = 4  # levels that a cubic passes through
# What a curve misses half-way between two levels, over what it misses at a level left out. That is
# a quarter for a smooth response, and more for one that the levels can barely follow.
_HALF_WAY = 0.35
_ACROSS, _BUMP = np.array([0.0, 0.15, 0.5, 0.85]), np.array([0.0, 0.6, 1.0, 0.6])  # over a gap
_THIRDS = np.array([1, 2]) / 3  # of a gap. Half-way, a step would pass for a slope
_MEAN_BUMP = 0.7  # its root mean square


def _root_mean_square(values: Array, axis: int | tuple[int, ...]) -> Array:
    unit = np.abs(values).max(initial=0.0) or 1.0
    return unit * np.sqrt(np.mean((values / unit) ** 2, axis=axis))


def _interpolation(known: Array, wanted: Array, points: int, *, leave_out: bool = False) -> Array:
    """Weights (wanted, known) of a polynomial through the nearest known `points` on either side."""
    weights = np.zeros((len(wanted), len(known)))
    for row, place in enumerate(wanted):
        usable = np.flatnonzero(known != place) if leave_out else np.arange(len(known))
        first = np.searchsorted(known[usable], place) - points // 2
        used = usable[max(0, min(first, len(usable) - points)) :][:points]
        for index in used:
            others = known[used[used != index]]
            weights[row, index] = np.prod((place - others) / (known[index] - others))
    return weights


@dataclass(frozen=True)
class Probe:
    predict: Callable[[Array], Array]
    rows: Array  # (inputs, rows): settings of the other inputs
    usual: Array  # (outputs, 1): the deviation of the usual errors

    def _along(self, index: int, values: Array) -> Array:
        """(outputs, rows, values)"""
        x = np.repeat(self.rows, len(values), axis=1)
        x[index] = np.tile(values, self.rows.shape[1])
        return self.predict(x).reshape(-1, self.rows.shape[1], len(values))

    def outside(self, index: int, ordered: Array) -> Widening:
        """Usual rows pass an end by about as much as the last few lie apart, and get no more."""
        low, high = ordered[0], ordered[-1]
        few = min(_LAST_FEW, len(ordered) // 10)
        usual_ends = np.array([[2 * low - ordered[few]], [2 * high - ordered[-1 - few]]])
        ends, width = np.array([[low], [high]]), high - low
        beyond = ends + np.array([[-width], [width]]) * _OUTSIDE
        along = self._along(index, np.append(np.linspace(low, high, _STEPS + 1), beyond))
        inside, *outsides = np.split(along, [_STEPS + 1, -len(_OUTSIDE)], axis=2)
        steps = np.minimum(_OUTSIDE * _STEPS, _STEPS // 2).astype(int)
        # Half of a second difference is what a tangent misses over that distance.
        bends = [
            inside[..., 2 * n :] - 2 * inside[..., n:-n] + inside[..., : -2 * n] for n in steps
        ]
        bent = np.column_stack([_root_mean_square(bend, (1, 2)) / 2 for bend in bends])
        bent *= _OUTSIDE * _STEPS / steps
        effect = _root_mean_square(inside - inside.mean(axis=2, keepdims=True), (1, 2))[:, None]
        least = _LEAST_GROWTH * np.minimum(self.usual, effect) * _OUTSIDE

        sides, back = [], np.minimum(steps, _BACK)
        for inwards, outside in zip((inside, inside[..., ::-1]), outsides, strict=True):
            end = inwards[..., :1]
            continued = end + (end - inwards[..., back]) * _OUTSIDE * _STEPS / back
            unfollowed = _UNFOLLOWED * _root_mean_square(outside - continued, 1)
            sides.append(np.maximum.accumulate(np.hypot(np.hypot(bent, unfollowed), least), axis=1))
        beyond += usual_ends - ends
        knots = np.concatenate([beyond[0, ::-1], usual_ends[:, 0], beyond[1]])
        heights = np.hstack([sides[0][:, ::-1], np.zeros((len(bent), 2)), sides[1]])
        return _widening(index, knots, heights)

    def between(self, index: int, levels: Array) -> tuple[Widening, Array]:
        """Also returns the mean deviation over the range, for each output."""
        gaps, ranks = np.diff(levels), np.arange(len(levels), dtype=np.float64)

        def thirds(places: Array) -> Array:
            return (places[:-1, None] + np.diff(places)[:, None] * _THIRDS).ravel()

        at_levels, at_thirds = self._along(index, levels), self._along(index, thirds(levels))
        shares = (levels - levels[0]) / gaps.sum()
        options = []  # each a curve through the levels; by rank it suits those that rise by factors
        for places, points in (shares, 2), (shares, _NEIGHBOURS), (ranks, _NEIGHBOURS):
            departures = at_thirds - at_levels @ _interpolation(places, thirds(places), points).T
            departures = _root_mean_square(departures.reshape(*at_levels.shape[:2], -1, 2), (1, 3))
            left_out = _interpolation(places, places[1:-1], points, leave_out=True)
            misses = _root_mean_square(at_levels[..., 1:-1] - at_levels @ left_out.T, 1)
            misses = np.pad(misses, ((0, 0), (1, 1)), "edge")
            if len(levels) == 3:  # they are there to fit a parabola, and cannot test it
                misses *= points == 2
            options.append(np.hypot(departures, _HALF_WAY * (misses[:, 1:] + misses[:, :-1]) / 2))
        deviations = min(options, key=lambda option: option.sum())
        knots = np.append(levels[:-1, None] + gaps[:, None] * _ACROSS, levels[-1])
        heights = np.pad(np.kron(deviations, _BUMP), ((0, 0), (0, 1)))
        mean = _MEAN_BUMP * _root_mean_square(deviations * np.sqrt(gaps / gaps.mean()), 1)
        return _widening(index, knots, heights), mean

    def at_new_level(self, index: int, codes: Array) -> Widening:
        """A level not seen may lie as far from its prediction as the others do."""
        seen = np.unique(codes)
        changes = self._along(index, np.zeros(1))[..., 0] - self.predict(self.rows)
        return Widening(tuple(unseen(index, seen, size) for size in _root_mean_square(changes, 1)))


def _widening(index: int, knots: Array, heights: Array) -> Widening:
    knots, firsts = np.unique(knots, return_index=True)
    return Widening(tuple(Curve(index, knots, row[firsts], gap=0.0) for row in heights))
