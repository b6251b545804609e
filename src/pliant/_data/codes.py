"""Far codes, such as -9999, as levels of their own."""

from pliant._data.domain import profile_of
from pliant._data.features import Feature, Features
from pliant._data.thinning import evenly
from pliant._data.traits import Traits, traits_of
from pliant._runtime.records import Array

_CODE_ROWS = 40_000  # a code too rare to show among so many is a slip


def with_codes(
    features: Features, traits: list[Traits | None], spared: tuple[int, ...] = ()
) -> Features:
    """Far codes are read as gaps. An indicator tells them from real gaps, and from each other."""
    for index, column in enumerate(traits[: features.inputs]):
        if column and column.codes and features[index].is_plain and index not in spared:
            (low, high), codes = column.uncoded, column.codes
            # Half-way to the nearest code, so that a trend may still continue.
            least = max(((low + code) / 2 for code in codes if code < low), default=-float("inf"))
            greatest = min(
                ((high + code) / 2 for code in codes if code > high), default=float("inf")
            )
            features = features.changing(Feature(index, least=least, greatest=greatest))
            told_apart = codes if column.gaps else codes[1:]
            features = features.adding(*(Feature(index, "equal", code) for code in told_apart))
    return features


def with_codes_of(features: Features, x: Array, level_counts: Array) -> Features:
    """As `with_codes`, for rows in a fixed order."""
    pairs = zip(x[:, evenly(x.shape[1], _CODE_ROWS)], level_counts, strict=True)
    traits = [None if levels else traits_of(profile_of(column)) for column, levels in pairs]
    return with_codes(features, traits)
