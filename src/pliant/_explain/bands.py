"""Bands for a formula's effects, and intervals for its knots.

A band from the formula's own terms would be too narrow: they were chosen on the same rows, and
they cannot show what they missed. So a band is that of a wider model, which adds a spline in the
input and lines in the inputs that move with it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from pliant._data.events import rarity
from pliant._data.sample import Sample, spreads_of
from pliant._data.schema import Schema
from pliant._explain.correction import Misfit, correction
from pliant._explain.sweeps import Sweep, tiled
from pliant._families.family import Family
from pliant._families.links import MAX_EXPONENT
from pliant._families.losses import LOSSES
from pliant._holdout.units import with_twins
from pliant._holdout.ways import Way
from pliant._mars.model import MarsModel
from pliant._mars.selection import MarsFit
from pliant._mars.terms import HINGES
from pliant._runtime.records import Array

_PIECES = 0.8  # of a spline, times the cube root of the rows: more than a best fit would take
_DEGREE = 3
_COMPANIONS, _ROWS_PER_COMPANION = 10, 20  # the most lines in other inputs, and the rows for each
_MOST_EXPLAINED = 0.9  # of an input's variance, by those: the usual limit of collinearity
_BACKGROUND_ROWS = 200  # over which terms are averaged. Only a small correction depends on them
_LEAST_MEAN = 1e-9  # of the largest; keeps a link finite
_NUDGE = 0.02  # of an input's range: a knot is moved so far, about its error, to see what changes


class Knot(NamedTuple):
    input: int
    value: float
    lower: float
    upper: float


class _Corner(NamedTuple):
    """A knot as the terms have it, with the range of its feature."""

    feature: int
    knot: float
    low: float
    high: float


def _spline(sweep: Sweep, places: Array, rows: float) -> Callable[[Array], Array]:
    """From places to columns that can follow any smooth effect that so many `rows` can show."""
    from scipy.interpolate import BSpline

    known, pieces = places[~np.isnan(places)], round(_PIECES * rows ** (1 / 3))
    if sweep.column.kind == "text":
        return lambda at: 1.0 * (at == sweep.grid[:, None])
    if len(values := np.unique(known)) <= pieces + _DEGREE:  # each has a column to itself
        tents = np.eye(len(values))
        return lambda at: np.nan_to_num([np.interp(at, values, tent) for tent in tents]).reshape(
            -1, len(at)
        )
    known = np.log(known) if sweep.is_logarithmic else known
    joints = np.unique(np.quantile(known, np.linspace(0, 1, pieces + 1)))
    basis = BSpline(np.pad(joints, _DEGREE, "edge"), np.eye(len(joints) + _DEGREE - 1), _DEGREE)

    def columns(at: Array) -> Array:
        at = np.log(at) if sweep.is_logarithmic else at
        return np.nan_to_num(basis(at.clip(joints[0], joints[-1]))).T

    return columns


def _standardiser(columns: Array) -> Callable[[Array], Array]:
    """The first column is the constant, and stays so."""
    centres, spreads = columns.mean(axis=1, keepdims=True), spreads_of(columns)
    centres[0] = 0.0
    return lambda values: (values - centres) / spreads


def _companions(x: Array, schema: Schema, sweep: Sweep) -> list[int]:
    """The numbers that move most with the sweep, as its effect might be theirs.

    Any that would all but repeat it, as parts do their total, are left out: theirs is the same one.
    """
    is_other = (schema.level_counts == 0) & ~np.isnan(x).any(axis=1)
    is_other[[sweep.input, *schema.exposure_inputs]] = False
    places, most = sweep.places(x), min(_COMPANIONS, x.shape[1] // _ROWS_PER_COMPANION)
    if not is_other.any() or sweep.column.kind == "text" or np.isnan(places).all():
        return []
    both = np.vstack([np.nan_to_num(places, nan=np.nanmean(places)), x[is_other]])
    both = (both - both.mean(axis=1, keepdims=True)) / spreads_of(both)
    own, others = both[0], both[1:]
    correlations, chosen = others @ own / len(own), list[int]()
    for candidate in np.argsort(-np.abs(correlations), kind="stable")[:most].tolist():
        tried = [*chosen, candidate]
        inverse = np.linalg.pinv(others[tried] @ others[tried].T / len(own), hermitian=True)
        if correlations[tried] @ inverse @ correlations[tried] < _MOST_EXPLAINED:
            chosen = tried
    return np.flatnonzero(is_other)[chosen].tolist()


def _without_groups(model: MarsModel, groups: list[int], x: Array) -> MarsModel:
    """With the terms that tell groups apart at their means: what a group shares is then noise."""
    is_kept = np.array([set(groups).isdisjoint(model.inputs_of(t)) for t in range(len(model.kept))])
    if is_kept.all():
        return model
    change = model.term_values(x).mean(axis=1)[~is_kept] @ model.coef[~is_kept]
    return replace(model, coef=model.coef * is_kept[:, None]).trimmed().shifted(change)


@dataclass(frozen=True)
class Evidence:
    """A formula beside the rows that say how far to trust it."""

    model: MarsModel
    schema: Schema
    sample: Sample  # of rates, if there is an exposure; and of the classes' codes
    power: float  # of the mean, to which the precision of a logarithm is in proportion
    groups: list[Array]  # as in `Misfit`, like the next
    blocks: list[Array]
    marks: list[int]  # the inputs that say which rows err alike

    @classmethod
    def of(cls, fit: MarsFit, schema: Schema, sample: Sample, loss: Family) -> "Evidence":
        """The units of `sample`, if it has any, are the user's groups."""
        ways = [way for way in fit.ways if way.is_shared]
        groups = [way.with_units(sample) for way in ways if way.kind == "group"]
        dates = [Way("time", j) for j, column in enumerate(schema.columns) if column.kind == "date"]
        times = [way for way in fit.ways if way.kind == "time"] or dates[:1]
        blocks = [way.with_units(sample) for way in times]
        if sample.units is not None:
            groups.append(sample)
        elif (twinned := with_twins(sample, schema.level_counts)).units is not None:
            blocks.append(twinned)
        family = loss if loss.name == fit.family else LOSSES.get(fit.family, loss)
        return cls(
            _without_groups(
                fit.model, [way.input for way in ways if way.kind == "group"], sample.x
            ),
            schema,
            sample,
            family.deviance_power if family.link.name == "log" else 0.0,
            [each.numbered_units() for each in groups],
            [each.numbered_units() for each in blocks],
            [way.input for way in ways],
        )

    @property
    def _link(self) -> str:
        return self.model.response.link_name

    def _slopes(self, means: Array) -> Array:
        """Of the means, by their scores. Each class counts against the rest."""
        if self._link == "identity":
            return np.ones_like(means)
        slopes = means * (1 - means) if self._link == "logit" else means
        return np.maximum(slopes, _LEAST_MEAN * slopes.max() or _LEAST_MEAN)

    def _misfit(self, output: int) -> Misfit:
        sample, link = self.sample, self._link
        means = self.model.predict(sample.x)[output]
        observed = sample.y[0] == output if link == "logit" else sample.y[output]
        slopes = self._slopes(means)
        curvature = (slopes / slopes.max()) ** (self.power if link == "log" else 1.0)
        residuals = (observed - means) / slopes
        return Misfit(
            residuals, curvature, sample.weight, self.groups, self.blocks, link != "identity"
        )

    def _moved(self, means: Array, change: Array) -> Array:
        """To first order, `means` plus `change`; but within what the link allows."""
        if self._link == "identity":
            return np.maximum(means + change, 0.0 if self.sample.y.min() >= 0 else -np.inf)
        step = change / self._slopes(means)
        if self._link == "log":
            return means * np.exp(np.minimum(step, MAX_EXPONENT / 2))
        return expit(logit(means.clip(_LEAST_MEAN, 1 - _LEAST_MEAN)) + step)

    def band(
        self, sweep: Sweep, output: int, x: Array, unseen_share: float, coverage: float
    ) -> Array | None:
        """(2, points) for the mean over the rows `x`, which lack `unseen_share` of the table's.

        There is none along a time or a group whose rows err alike: there, effect and noise are one.
        """
        if sweep.input in self.marks and sweep.feature.kind == "value":
            return None
        model, rows, points = self.model, self.sample.x, len(sweep.grid)
        companions, spline = (
            _companions(rows, self.schema, sweep),
            _spline(sweep, sweep.places(rows), len(self.sample) / rarity(self.sample)),
        )

        corners = [c for c in self._corners if model.features.origins[c.feature] == sweep.input]

        def lines(at: Array) -> Array:
            bends = (self._slope_by(corner, output, at) for corner in corners)
            return np.vstack([model.term_values(at), at[companions], *bends])

        of_rows, places = lines(rows), sweep.places(rows)
        standardised = _standardiser(of_rows)
        columns = np.vstack([standardised(of_rows), spline(places), np.isnan(places)])

        background = tiled(rows[:, :_BACKGROUND_ROWS], [(sweep, sweep.grid)])
        slopes = self._slopes(model.predict(background)[output]) * self.schema.amounts(background)
        slopes = slopes.reshape(points, -1)
        of_lines = standardised(lines(background)).reshape(-1, *slopes.shape) * slopes
        of_spline = spline(sweep.grid) * slopes.mean(axis=1)
        sums = np.vstack([of_lines.mean(axis=2), of_spline, np.zeros(points)]).T
        scale = np.abs(sums).max() or 1.0
        if not (found := correction(self._misfit(output), columns, sums / scale, coverage)):
            return None

        means, spreads = np.transpose(
            [self._mean_at(sweep, place, output, x) for place in sweep.grid]
        )
        of_sampling = ndtri((1 + coverage) / 2) * spreads * np.sqrt(unseen_share / x.shape[1])
        # A knot was put where it fits the noise best, so it adds twice a spline column's variance.
        of_search = np.sqrt(1 + len(corners) / (len(corners) + len(of_spline)))
        change, width = scale * found[0], np.hypot(scale * found[1] * of_search, of_sampling)
        return np.array([self._moved(means, change - width), self._moved(means, change + width)])

    def _mean_at(self, sweep: Sweep, place: float, output: int, x: Array) -> tuple[float, float]:
        """And the deviation about it."""
        x = tiled(x, [(sweep, np.array([place]))])
        values = self.model.predict(x)[output] * self.schema.amounts(x)
        return values.mean(), spreads_of(values[None])[0, 0] * (np.ptp(values) > 0)

    @cached_property
    def _corners(self) -> list[_Corner]:
        features, terms, corners = self.model.features, self.model.terms, []
        is_free = terms.has_kind(HINGES) & ~np.isin(features.origins[terms.input], self.marks)
        for index in np.unique(terms.input[is_free]).tolist():
            knots = np.unique(terms.knot[is_free & (terms.input == index)])
            values = np.append(features.values(self.sample.x, np.array([index])), knots)
            corners += [_Corner(index, k, np.nanmin(values), np.nanmax(values)) for k in knots]
        return [corner for corner in corners if corner.low < corner.high]

    def _slope_by(self, corner: _Corner, output: int, x: Array) -> Array:
        """Of the score, by the place of a knot."""
        terms, nudge = self.model.terms, _NUDGE * (corner.high - corner.low)
        is_own = (
            terms.has_kind(HINGES) & (terms.input == corner.feature) & (terms.knot == corner.knot)
        )
        above, below = (
            replace(self.model, terms=terms._replace(knot=terms.knot + step * is_own)).predict(x)[
                output
            ]
            for step in (nudge, -nudge)
        )
        return (above - below) / self._slopes((above + below) / 2) / (2 * nudge)

    def knots(self, output: int, coverage: float) -> list[Knot]:
        """Of the inputs themselves, by the delta method. A knot's slope is one more column."""
        model, x, corners = self.model, self.sample.x, self._corners
        if not corners or (self._link == "logit" and model.coef.shape[1] > 1):
            return []
        slopes = np.array([self._slope_by(corner, output, x) for corner in corners])
        columns = np.vstack([model.term_values(x), slopes])
        sums = np.eye(len(columns))[-len(corners) :]
        found = correction(self._misfit(output), _standardiser(columns)(columns), sums, coverage)
        if not found:
            return []
        changes, widths = found / spreads_of(slopes)[:, 0]
        knots = []
        for corner, change, width in zip(corners, changes, widths, strict=True):
            values = corner.knot + np.array([0, min(change, 0) - width, max(change, 0) + width])
            values, feature = values.clip(corner.low, corner.high), model.features[corner.feature]
            if feature.kind in ("value", "log") and corner.low < corner.knot < corner.high:
                values = np.exp(values) - feature.parameter if feature.kind == "log" else values
                knots.append(Knot(corner.feature, *values.tolist()))
        return knots
