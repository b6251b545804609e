"""The region that a table's rows cover.

A setting is inside if every number is within its range, if the numbers are no further from their
centre than the furthest row is, given how they vary together, and if some row is near.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from pliant._data.domain import profile_of
from pliant._data.schema import Column
from pliant._data.thinning import evenly
from pliant._data.traits import MOST_LEVELS, are_counts, is_grid, traits_of
from pliant._runtime.records import Array

_ROWS = 2_000  # outline a region well enough, and keep the distances of all pairs small
_MOST_CHOICES = 200  # of an input's levels or dates, that are tried in turn
_THINNEST = 1e-10  # a variance of the shares: parts of a mixture keep their sum to five digits
# A row is near within the distance at which nine rows in ten have four others, so that replicates
# alone do not set it; and always within a twentieth of the ranges.
_NEIGHBOURS, _SHARE_WITH_THEM, _LEAST_RADIUS = 4, 0.9, 0.05


def _known_values(column: Column, values: Array) -> Array:
    """With NaN for whatever cannot be set: gaps, unseen levels, codes and slips."""
    if column.kind == "text":
        is_level = np.array([False, *(level is not None for level in column.levels)])
        return np.where(is_level[values.astype(np.int64)], values, np.nan)
    low, high = traits_of(profile_of(values)).uncoded
    values = np.where((values < low) | (values > high), np.nan, values)
    low, high = traits_of(profile_of(values)).tame
    return np.where((values < low) | (values > high), np.nan, values)


def _choices(column: Column, values: Array, is_design: bool) -> Array | None:
    """The values that an input may take, if there is nothing between them."""
    distinct = np.unique(values)
    if column.kind == "number" and len(distinct) > 2:
        may_count = len(distinct) <= MOST_LEVELS and distinct[0] >= 0 and not is_design
        if not (may_count and are_counts(distinct)):
            return None
    return distinct


@dataclass(frozen=True)
class Region:
    """Settings are (inputs, settings), encoded. *Shares* are of each number's range."""

    rows: Array  # distinct, and with gaps filled
    is_text: Array
    is_blank: Array  # for each input: whether the table has no value of it
    choices: dict[int, Array]  # of the inputs that are not continuous

    @classmethod
    def of(cls, columns: tuple[Column, ...], x: Array) -> "Region":
        x = np.array([_known_values(*pair) for pair in zip(columns, x, strict=True)])
        is_blank = np.isnan(x).all(axis=1)
        for values, blank in zip(x, is_blank, strict=True):
            values[np.isnan(values)] = 0.0 if blank else profile_of(values).median
        x, is_design = np.unique(x, axis=1), is_grid(x)
        found = {j: _choices(column, x[j], is_design) for j, column in enumerate(columns)}
        ends = np.concatenate([x.argmin(axis=1), x.argmax(axis=1)])
        kept = np.union1d(evenly(x.shape[1], _ROWS), ends)
        is_text = np.array([column.kind == "text" for column in columns])
        return cls(x[:, kept], is_text, is_blank, {j: v for j, v in found.items() if v is not None})

    def tried(self, index: int) -> Array:
        """Those of an input's choices that a search tries."""
        choices = self.choices[index]
        return choices if self.is_text[index] else choices[evenly(len(choices), _MOST_CHOICES)]

    @cached_property
    def low(self) -> Array:
        return self.rows.min(axis=1, keepdims=True)

    @cached_property
    def high(self) -> Array:
        return self.rows.max(axis=1, keepdims=True)

    @cached_property
    def width(self) -> Array:
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    def shares(self, x: Array) -> Array:
        """A number that was fixed outside its range counts as being at the end."""
        return ((x - self.low) / self.width).clip(0.0, 1.0) * ~self.is_text[:, None]

    @cached_property
    def _row_shares(self) -> Array:
        return self.shares(self.rows)

    @cached_property
    def centre(self) -> Array:
        return self._row_shares.mean(axis=1, keepdims=True)

    @cached_property
    def precision(self) -> Array:
        """Of the shares, scaled so that the furthest row has a leverage of one."""
        departures = self._row_shares - self.centre
        covariance = departures @ departures.T / departures.shape[1]
        inverse = np.linalg.inv(covariance + _THINNEST * np.eye(len(covariance)))
        return inverse / ((departures * (inverse @ departures)).sum(axis=0).max() or 1.0)

    def leverages(self, x: Array) -> Array:
        departures = self.shares(x) - self.centre
        return (departures * (self.precision @ departures)).sum(axis=0)

    @cached_property
    def _slack(self) -> Array:
        """Half of each input's usual step, which is all that lies between a design's levels."""
        steps = (np.diff(np.unique(shares)) for shares in self._row_shares)
        return np.array([np.median(step) / 2 if len(step) > 1 else 0.0 for step in steps])

    def _squares(self, x: Array) -> Array:
        """(settings, rows). Another level of text is as far as a whole range."""
        shares, is_fine = self.shares(x), self._slack < _LEAST_RADIUS / 2
        squares = cdist(shares[is_fine].T, self._row_shares[is_fine].T, "sqeuclidean")
        for index in np.flatnonzero(~is_fine):
            apart = np.abs(shares[index, :, None] - self._row_shares[index]) - self._slack[index]
            squares += np.maximum(apart, 0.0) ** 2
        for index in np.flatnonzero(self.is_text):
            squares += x[index, :, None] != self.rows[index]
        return squares

    @cached_property
    def _squared_radius(self) -> float:
        ordered = np.sort(self._squares(self.rows), axis=1)
        usual = np.quantile(ordered[:, min(_NEIGHBOURS, len(ordered) - 1)], _SHARE_WITH_THEM)
        return max(float(usual), _LEAST_RADIUS**2)

    def remoteness(self, x: Array) -> Array:
        """The squared distance to the nearest row, over the greatest that is near."""
        return self._squares(x).min(axis=1) / self._squared_radius

    def excess(self, x: Array) -> Array:
        """At most one for a setting inside, given that its numbers are in range."""
        return np.maximum(self.leverages(x), self.remoteness(x))
