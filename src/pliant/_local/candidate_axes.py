"""The axes that learned scaling starts from."""

import math

import numpy as np

from pliant._data.domain import FEW_GAPS, has_wild_values, input_bounds, profile_of
from pliant._data.features import Features
from pliant._data.sample import Sample, spread_of, standardised
from pliant._data.traits import traits_of
from pliant._local.embedding import (
    NO_AXIS,
    Axis,
    Embedding,
    common_levels,
    gap_indicator,
    level_indicator,
)
from pliant._runtime.records import Array

# Each segment of a numeric axis has a slope to learn, so more of them fit both skew and noise.
_MAX_SEGMENTS = 8
_ROWS_PER_SEGMENT = 40

_MAX_INDICATORS = 16  # per input, so that one with many levels cannot crowd out the others
_MIN_LEVEL_ROWS = 8  # with fewer, a level's mean would give away its own rows' targets
_COMMON_LEVEL_ONE_IN = 10  # in a tiny table, a level with a tenth of the rows gets an indicator
_MAX_ENCODED_OUTPUTS = 3  # each adds an axis for every categorical input
_NOISE_DEVIATIONS = 2  # the usual margin by which level means must differ more than by chance
_NEGLIGIBLE_VARIANCE = 1e-12  # of the target's: what rounding alone can leave
_TINY = 1e-300  # keeps 0 / 0 away from an empty level of a target without noise


def candidate_axes(sample: Sample, level_counts: Array) -> list[Axis]:
    """Axes for every input that varies, each scaled to unit variance."""
    wild_target = any(has_wild_values(profile_of(output)) for output in sample.y)
    axes: list[Axis] = []
    for index, column in enumerate(sample.x):
        if level_counts[index]:
            axes += _categorical_axes(index, column, level_counts[index], sample.y)
        else:
            axes += _numeric_axes(index, column, wild_target)

    scaled = []
    for axis in axes:
        deviation = spread_of(axis.at(sample.x[axis.input]))
        if deviation:
            scaled.append(axis.times(1 / deviation))
    return scaled


def candidate_embedding(sample: Sample, level_counts: Array, features: Features) -> Embedding:
    """All the candidates among the features, as they are."""
    featured = Sample(features.values(sample.x), standardised(sample.y), sample.weight)
    axes = candidate_axes(featured, features.level_counts(level_counts))
    return Embedding(tuple(axes or [NO_AXIS]), features)


def _numeric_axes(index: int, column: Array, wild_target: bool) -> list[Axis]:
    """A gap indicator, and a straight axis with knots at quantiles, where learning may bend it."""
    profile = profile_of(column)
    lower, upper, _ = input_bounds(
        profile, traits_of(profile).tame, bounded=True, wild_is_data=wild_target
    )
    axes = []
    if profile.gaps >= FEW_GAPS:
        axes.append(gap_indicator(index))
    if lower < upper:
        values = profile.ordered
        segments = int(np.clip(len(column) // _ROWS_PER_SEGMENT, 1, _MAX_SEGMENTS))
        quantiles = values[np.arange(1, segments) * len(values) // segments]
        inside = (quantiles > values[0]) & (quantiles < values[-1])
        knots = np.array([lower, *np.unique(quantiles[inside]), upper])
        median = values[len(values) // 2]
        axes.append(Axis(index, knots, (knots - median) / (upper - lower), gap=0.0))
    return axes


def _categorical_axes(index: int, codes: Array, level_count: int, y: Array) -> list[Axis]:
    """Indicators of the common levels, and a target encoding for each of the first outputs."""
    min_rows = min(_MIN_LEVEL_ROWS, len(codes) // _COMMON_LEVEL_ONE_IN)
    levels = common_levels(codes, _MAX_INDICATORS, min_rows)
    indicators = [level_indicator(index, code) for code in levels]
    if len(np.unique(codes)) == 2:  # one indicator says all there is to say
        return indicators[:1]
    encodings = [
        _target_encoding(index, codes, level_count, output) for output in y[:_MAX_ENCODED_OUTPUTS]
    ]
    return indicators + [axis for axis in encodings if axis is not None]


def _target_encoding(index: int, codes: Array, level_count: int, y: Array) -> Axis | None:
    """Levels placed at their mean target, shrunk as in a random-effects model.

    Returns None if the means differ no more than noise would make them.
    """
    codes = codes.astype(np.int64)
    counts = np.bincount(codes, minlength=level_count + 1)
    seen = np.count_nonzero(counts)
    means = np.bincount(codes, y - y.mean(), level_count + 1) / np.maximum(counts, 1)

    # A one-way analysis of variance. By chance alone, the sum of squares between levels is the
    # noise variance times a chi-squared variable, of mean `seen` and variance twice that.
    between = counts @ means**2
    noise = (len(y) * y.var() - between) / max(len(y) - seen, 1)
    by_chance = noise * (seen + _NOISE_DEVIATIONS * math.sqrt(2 * seen))
    signal = (between - by_chance) / len(y)
    if signal <= _NEGLIGIBLE_VARIANCE * y.var():
        return None
    shrunk = means * counts * signal / np.maximum(counts * signal + noise, _TINY)
    z = np.where(counts >= _MIN_LEVEL_ROWS, shrunk, 0.0)
    return Axis(index, np.arange(level_count + 1.0), z, gap=0.0)
