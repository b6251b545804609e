"""One input's effect as numbers: the curve, its band, its knots and the partial residuals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from pliant._data.sample import Sample
from pliant._data.thinning import evenly
from pliant._estimators.base import Estimator, require_coverage
from pliant._explain.bands import Knot
from pliant._explain.sweeps import Cycle, Sweep
from pliant._runtime.records import Array
from pliant.plots._canvas import Table
from pliant.plots._probe import Observed, Probe

COVERAGE = 0.9
_POINTS = 32  # along a curve: it looks smooth at the size of a panel
_DOTS = 600  # more would hide the curve, and swell the report
_PREDICTED_ROWS = 100_000  # for the means of bins, which may have a few events in a hundred
_BINS, _EVENTS_PER_BIN = 20, 10  # the most bins; and the events that fix a mean to about a third


@dataclass(frozen=True)
class Dots:
    """Partial residuals: the curve at each place, plus what the model missed there."""

    places: Array
    values: Array
    are_means: bool  # of bins of rows, where one row would say little


@dataclass(frozen=True)
class Curve:
    output: int
    prediction: Array
    band: Array | None  # (2, points)
    dots: Dots | None


@dataclass(frozen=True)
class Effect:
    sweep: Sweep
    curves: list[Curve]
    knots: list[Knot]  # an interval that is not known is NaN
    deciles: Array
    is_logarithmic: bool  # whether the target is best shown so


@dataclass(frozen=True)
class Predicted:
    """Rows with their targets, beside predictions (outputs, rows) for them."""

    sample: Sample
    means: Array


def predicted_by(probe: Probe) -> Predicted | None:
    if not probe.table:
        return None
    table = probe.table.weighted()
    most = _PREDICTED_ROWS if probe.surface.is_quick or _needs_bins(probe) else _DOTS
    sample = table.take(np.random.default_rng(0).choice(len(table), min(len(table), most), False))
    return Predicted(sample, probe.surface.predict(sample.x))


def _needs_bins(probe: Probe) -> bool:
    """Classes, and counts or amounts that are often zero."""
    assert probe.table
    is_linked = probe.model.state.loss.family.link.name == "log"
    return is_classifier(probe.model) or (is_linked and np.quantile(probe.table.y, 0.1) == 0)


def _binned(places: Array, sweep: Sweep, weight: Array, events: int) -> Array:
    """A number for each row, from 0 up."""
    bins = int(np.clip(events // _EVENTS_PER_BIN, 3, _BINS))
    if sweep.column.kind != "text" and len(np.unique(places)) > bins:
        shares = np.arange(1, bins) / bins
        edges = np.quantile(places, shares, weights=weight, method="inverted_cdf")
        places = np.searchsorted(edges, places)
    return np.unique(places, return_inverse=True)[1]


def _dots(
    probe: Probe, sweep: Sweep, output: int, curve: Array, predicted: Predicted, *, as_ratios: bool
) -> Dots:
    places, grid, sample = sweep.places(predicted.sample.x), sweep.grid, predicted.sample
    is_shown = (places >= grid[0]) & (places <= grid[-1])
    rows = np.flatnonzero(np.isin(places, grid) if sweep.column.kind == "text" else is_shown)
    is_class, are_means = is_classifier(probe.model), _needs_bins(probe)
    rows = rows if are_means else rows[evenly(len(rows), _DOTS)]
    observed = (1.0 * (sample.y[0] == output) if is_class else sample.y[output])[rows]
    places, means, weight = places[rows], predicted.means[output, rows], sample.weight[rows]
    heights = np.interp(places, grid, curve)
    if are_means and len(rows):
        bins = _binned(places, sweep, weight, int((observed != np.median(observed)).sum()))
        places, heights, observed, means = (
            np.bincount(bins, weight * values) / np.bincount(bins, weight)
            for values in (places, heights, observed, means)
        )
    if is_class:
        return Dots(places, (heights + observed - means).clip(0, 1), are_means)
    if as_ratios or are_means:
        is_known = means > 0
        return Dots(places[is_known], (heights * observed)[is_known] / means[is_known], are_means)
    return Dots(places, heights + observed - means, are_means)


def effect_of(
    probe: Probe,
    name: str | int,
    outputs: list[int],
    cycle: Cycle | None = None,
    coverage: float = COVERAGE,
    predicted: Predicted | None = None,
) -> Effect:
    """There are partial residuals only for the rows in `predicted`."""
    require_coverage(coverage)
    outputs = [range(len(probe.surface.labels))[output] for output in outputs]
    sweep = probe.sweep(name, _POINTS, cycle)
    corners = np.empty(0) if cycle else probe.surface.knots.get(sweep.input, np.empty(0))
    corners = corners[(corners > sweep.grid[0]) & (corners < sweep.grid[-1])]
    sweep = replace(sweep, grid=np.union1d(sweep.grid, corners))
    predictions = probe.average([(sweep, sweep.grid)])

    is_logarithmic = probe.is_skewed(outputs[0]) and bool(predictions.min() > 0)
    curves = []
    for output in outputs:
        curve, band = predictions[output], probe.band(sweep, output, coverage)
        if band is not None:  # it always holds the model's own curve
            band = np.array([np.minimum(band[0], curve), np.maximum(band[1], curve)])
        dots = None
        if predicted:
            dots = _dots(probe, sweep, output, curve, predicted, as_ratios=is_logarithmic)
        curves.append(Curve(output, curve, band, dots))

    intervals = probe.knots(outputs[0], coverage) if len(corners) and len(outputs) == 1 else []
    known = {knot.value: knot for knot in intervals if knot.input == sweep.input}
    if sweep.input in probe.marks:  # those knots only trace the level of a series
        corners = np.empty(0)
    knots = [known.get(at, Knot(sweep.input, at, np.nan, np.nan)) for at in corners.tolist()]
    places = np.append(sweep.places(probe.x), sweep.grid[0])
    deciles = np.nanquantile(places, np.arange(1, 10) / 10)
    return Effect(sweep, curves, knots, deciles, is_logarithmic)


def probe_of(model: Estimator, X: object, y: Any, sample_weight: Any, groups: Any) -> Probe:
    return Probe(model, X, None if y is None else Observed(y, sample_weight, groups))


def effect_table(
    model: Estimator,
    X: object,
    name: str | int,
    *,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    output: int = -1,
    cycle: Cycle | None = None,
    coverage: float = COVERAGE,
) -> Table:
    """The mean prediction over the rows of `X`, as one input is set to each of some values.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    X : table
        The rows to average over. Of more than 20,000, a sample is taken.
    name : str or int
        The input, by name or position.
    y : array-like, optional
        The targets of those rows. They are needed for a band.
    sample_weight, groups : array-like, optional
        As they were given to `fit`.
    output : int, default=-1
        The position of an output or a class.
    cycle : str, optional
        For a date: "hour", "weekday" or "day_of_year", in place of its trend.
    coverage : float, default=0.9
        The share of the points at which the band should hold the true curve.

    Returns
    -------
    dict of arrays
        "value", "prediction" and "knot", which flags where a formula bends. With `y`, also "lower"
        and "upper", unless the model has no band.
    """
    effect = effect_of(
        probe_of(model, X, y, sample_weight, groups), name, [output], cycle, coverage
    )
    grid, (curve,) = effect.sweep.grid, effect.curves
    table = {
        "value": effect.sweep.decoded(grid),
        "prediction": curve.prediction,
        "knot": np.isin(grid, [knot.value for knot in effect.knots]),
    }
    return table if curve.band is None else table | {"lower": curve.band[0], "upper": curve.band[1]}


def partial_residual_table(
    model: Estimator,
    X: object,
    name: str | int,
    *,
    y: Any,
    sample_weight: Any = None,
    output: int = -1,
    cycle: Cycle | None = None,
) -> Table:
    """The dots of `plot_effect`: the effect at a row's value, plus what the model missed there.

    For a skewed target the miss is a factor. For classes, and for counts that are often zero, each
    dot is the mean of a bin of rows.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's.
    X : table
        The rows to average over.
    name : str or int
        The input, by name or position.
    y : array-like
        The targets of those rows.
    sample_weight : array-like, optional
        As in `fit`.
    output : int, default=-1
        The position of an output or a class.
    cycle : str, optional
        For a date: "hour", "weekday" or "day_of_year", in place of its trend.

    Returns
    -------
    dict of arrays
        "value" and "partial_residual", for at most 600 rows.
    """
    probe = Probe(model, X, Observed(y, sample_weight))
    effect = effect_of(probe, name, [output], cycle, predicted=predicted_by(probe))
    dots = effect.curves[0].dots
    assert dots
    places = dots.places.round() if effect.sweep.column.kind == "text" else dots.places
    return {"value": effect.sweep.decoded(places), "partial_residual": dots.values}


def knot_table(
    model: Estimator,
    X: object,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    output: int = -1,
    coverage: float = COVERAGE,
) -> Table:
    """Where a formula bends, with an interval for each place.

    Parameters
    ----------
    model : estimator
        A fitted formula. For an `AutoRegressor`, the knots are those of its `formula_`.
    X : table
        The rows that it was fitted to.
    y : array-like
        The targets of those rows.
    sample_weight, groups : array-like, optional
        As in `fit`.
    output : int, default=-1
        The position of an output or a class.
    coverage : float, default=0.9
        The share of true knots that their intervals should hold.

    Returns
    -------
    dict of arrays
        "input", "knot", "lower" and "upper". Dates are in days since 1970. The table is empty for
        a model that has no band, and for more than two classes.
    """
    require_coverage(coverage)
    probe = Probe(model, X, Observed(y, sample_weight, groups))
    knots = probe.knots(range(len(probe.surface.labels))[output], coverage)
    names = np.array([probe.schema.names[knot.input] for knot in knots], dtype=object)
    figures = np.array([knot[1:] for knot in knots]).reshape(-1, 3).T
    return {"input": names, **dict(zip(("knot", "lower", "upper"), figures, strict=True))}
