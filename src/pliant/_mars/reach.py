"""How far a formula's trends continue past the training rows: as far as they reach back in."""

from dataclasses import replace
from functools import cache

import numpy as np

from pliant._data.domain import MARGIN, Domain
from pliant._families.response import Response
from pliant._mars.layout import Layout
from pliant._mars.model import MarsModel
from pliant._runtime.records import Array

# Distances inwards from an end of an input, in ranges. The first two give the slope at the end.
_DEPTHS = np.array([0.0, 1e-4, *2.0 ** np.arange(-8, 1)])
_SAME_TREND = 0.3  # a mean slope within this share of that at the end is the same trend
_PROBE_ROWS = 8  # settings of the other inputs; they only have to show interactions roughly
_CORNER_ROWS = 64  # that look for wild corners
# A formula may leave the target's range if it is nearly exact, or short. One that leaves this share
# of the variance, and has twice these terms, has too many ways to add up to something absurd.
_NOISY, _SHORT = 0.1, 12
_WILD = 0.25  # of the target's range: a formula that leaves it by more has wild corners


@cache
def scatter(inputs: int) -> Array:
    """A Latin hypercube (inputs, rows), the same for every fit."""
    ranks = np.tile(np.arange(_CORNER_ROWS), (inputs, 1))
    return (np.random.default_rng(0).permuted(ranks, axis=1) + 0.5) / _CORNER_ROWS


def _made_up_rows(layout: Layout, used: Array) -> Array:
    """Each feature is spread about as in training, but independently of the others."""
    grid = layout.grid
    first, stop = grid.start[used, None] + 1, grid.start[used + 1, None]
    slots = first + (scatter(len(used)) * (stop - first)).astype(np.int64)
    numbers = grid.knots[slots] / layout.input_unit[used, None]
    return np.where(grid.is_text[used, None], slots - first + 1.0, numbers)


def walks_inwards(rows: Array, places: Array, ends: Array) -> Array:
    """Rows (features, walked features, 2 ends, depths, probes), with one moved in from an end."""
    paths = ends[:, :, None] + (ends[:, ::-1] - ends)[:, :, None] * _DEPTHS
    walks = np.empty((len(rows), *paths.shape, _PROBE_ROWS))
    walks[...] = rows[:, None, None, None, :_PROBE_ROWS]
    walks[places, np.arange(len(places))] = paths[..., None]
    return walks


def _thin_tails(layout: Layout, numeric: Array, ends: Array) -> Array:
    """Their lengths, in ranges. A stretch that holds only a few rows supports no trend."""
    bulk = np.array([column.bulk for index in numeric if (column := layout.traits[index])])
    widths = ends[:, 1:] - ends[:, :1]
    return np.abs(ends - bulk) / np.where(widths > 0, widths, 1.0)


def trends_of(along: Array, thin_tails: Array) -> tuple[Array, Array]:
    """How far each trend reaches (features, ends), in ranges; and what it adds to each score.

    `along` has the scores on `walks_inwards`.
    """
    # Mean slopes (scores, features, ends, depths, probes), outwards and per range.
    slopes = (along[..., :1, :] - along[..., 1:, :]) / _DEPTHS[1:, None]
    at_end = slopes[..., :1, :]
    departures = np.abs(slopes - at_end).sum(axis=(0, 4))
    holds = departures <= _SAME_TREND * np.abs(at_end).sum(axis=(0, 4))
    depth = _DEPTHS[holds.cumprod(axis=2).sum(axis=2)]
    reach = np.maximum(depth - thin_tails, np.minimum(depth, MARGIN))
    return reach, at_end[..., 0, :].mean(axis=3) * reach


def with_reach(model: MarsModel, layout: Layout, unexplained: float) -> MarsModel:
    """With bounds that suit its own trends. It leaves the share `unexplained` of the variance."""
    grid, used = layout.grid, model.read
    places = np.flatnonzero(~grid.is_text[used])
    if not len(places):
        return model
    numeric = used[places]
    ends, rows = layout.ends[numeric], _made_up_rows(layout, used)
    walks = walks_inwards(rows, places, ends)
    scores = model.scores_at(np.concatenate([rows, walks.reshape(len(used), -1)], axis=1))
    along = scores[:, _CORNER_ROWS:].reshape(len(scores), *walks.shape[1:])
    reach, changes = trends_of(along, _thin_tails(layout, numeric, ends))
    trust = float(np.clip(max(1 - unexplained / _NOISY, 2 - len(model.kept) / _SHORT), 0, 1))
    return replace(
        model,
        domain=_input_bounds(model.domain, numeric, ends, reach),
        response=_target_bounds(model.response, layout, scores[:, :_CORNER_ROWS], changes, trust),
    )


def _input_bounds(domain: Domain, numeric: Array, ends: Array, reach: Array) -> Domain:
    bounds = np.column_stack([domain.lower, domain.upper])
    held = bounds[numeric] == ends  # where training rows were held at a bound, it stays
    bounds[numeric] = np.where(held, ends, ends + reach * (ends - ends[:, ::-1]))
    return replace(domain, lower=bounds[:, 0].copy(), upper=bounds[:, 1].copy())


def _target_bounds(
    response: Response, layout: Layout, scores: Array, changes: Array, trust: float
) -> Response:
    """Room for the trends' `changes` (scores, features, ends), unless there are wild corners."""
    link, (low, high) = response.link, layout.target_range
    if link.references:
        return response
    means, slack = link.mean(scores), _WILD * (high - low)
    is_tame = ((means >= low - slack) & (means <= high + slack)).all(axis=1, keepdims=True)
    fall = np.minimum(changes.min(axis=2), 0.0).sum(axis=1, keepdims=True)
    rise = np.maximum(changes.max(axis=2), 0.0).sum(axis=1, keepdims=True)
    return response.widened(
        link.moved(low, fall * is_tame), link.moved(high, rise * is_tame), low, high, trust
    )


def held_back(model: MarsModel, layout: Layout) -> MarsModel:
    """With bounds no wider than the usual margin."""
    own, usual = model.domain, layout.domain
    domain = replace(
        own, lower=np.maximum(own.lower, usual.lower), upper=np.minimum(own.upper, usual.upper)
    )
    return replace(model, domain=domain, response=layout.response)
