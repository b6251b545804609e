"""The features of inputs that go round: the calendar of a date, and any input with a period."""

from collections.abc import Mapping
from dataclasses import replace

from pliant._data.features import Feature, Features
from pliant._data.schema import Schema

DAYS_A_YEAR = 365.2425  # the mean, so a date's place in the year may be a day off the calendar's
_DAYS_A_WEEK = 7
# Of a cycle that the training rows must span. With less, it cannot be told from the trend.
_LEAST_TURNS = 1.5


def _waves(index: int, period: float) -> list[Feature]:
    return [Feature(index, "sin", period), Feature(index, "cos", period)]


def _calendar(index: int, days: float) -> list[Feature]:
    """For a date that spans `days`. Where all rows have one time of day, its hour is constant."""
    features = []
    if days >= _LEAST_TURNS:
        features += [Feature(index, "hour"), *_waves(index, 1.0)]
    if days >= _LEAST_TURNS * _DAYS_A_WEEK:
        features.append(Feature(index, "weekday"))
    if days >= _LEAST_TURNS * DAYS_A_YEAR:
        features += [Feature(index, "phase", DAYS_A_YEAR), *_waves(index, DAYS_A_YEAR)]
    return features


def is_seasonal(feature: Feature) -> bool:
    return feature.kind in ("phase", "sin", "cos") and feature.parameter == DAYS_A_YEAR


def waves_only(features: Features) -> Features:
    """Without the places within cycles, which jump where a cycle starts again."""
    cyclic = {f.input: f.parameter for f in features.changed if f.kind == "phase"}
    added = (f for f in features.added if f.kind not in ("hour", "phase"))
    return replace(
        features.changing(*(Feature(index, "sin", period) for index, period in cyclic.items())),
        added=tuple(f for f in added if not (f.kind == "sin" and f.input in cyclic)),
    )


def cycle_features(
    schema: Schema,
    periods: Mapping[int, float],
    *,
    calendars: bool = True,
    without: tuple[int, ...] = (),
) -> Features:
    """A cycle is offered as the place within it, for sharp features, and as a sine and a cosine.

    A date keeps its trend beside its calendar, unless it is among those `without` one. An input
    with one of the `periods` has no trend.
    """
    features = Features(len(schema.columns))
    for index, column in enumerate(schema.columns):
        if index in periods:
            features = features.changing(Feature(index, "phase", periods[index]))
            features = features.adding(*_waves(index, periods[index]))
        elif calendars and column.kind == "date" and column.extent and index not in without:
            features = features.adding(*_calendar(index, column.extent[1] - column.extent[0]))
    return features
