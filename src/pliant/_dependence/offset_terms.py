"""Offsets as terms of a formula: bands of levels, or the hinges of a simplified curve."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pliant._data.curve import Curve
from pliant._data.domain import UNBOUNDED, InputBounds
from pliant._data.features import Feature
from pliant._dependence.offsets import Offsets
from pliant._mars.model import MarsModel
from pliant._mars.terms import FactorKind, Terms
from pliant._runtime.records import Array

_TOLERANCE = 0.12  # of the noise: rounding offsets by so much adds well under 1% to the RMSE
_MOST_BANDS, _MOST_HINGES = 24, 60  # more would bury the terms that say something


class _Added(NamedTuple):
    terms: Terms  # the constant, and then one node for each term
    coef: Array  # of all of those
    bounds: InputBounds


def _single_factors(index: int, kind: FactorKind, count: int) -> Terms:
    terms = Terms.blank(1 + count)
    terms.input[1:], terms.kind[1:] = index, kind
    return terms


def _bands(curve: Curve, levels: int, tolerance: float, most: int) -> _Added:
    """Levels with like offsets share a term. Those near zero have none, as unseen ones do."""
    offsets = curve.at(np.arange(levels + 1.0)) - curve.gap
    width = max(2 * tolerance, np.ptp(offsets) / min(most, _MOST_BANDS))
    bands = np.round(offsets / (width or 1.0))
    members = bands == np.unique(bands[bands != 0])[:most, None]
    terms = _single_factors(curve.input, FactorKind.INSIDE, len(members))
    terms.subset[1:] = np.arange(len(members)) * (levels + 1)
    coef = np.append(curve.gap, members @ offsets / members.sum(axis=1))
    return _Added(terms._replace(members=members.ravel()), coef, UNBOUNDED)


def _hinges(curve: Curve, tolerance: float, most: int) -> _Added:
    """Knots are added where the curve is missed by most (Douglas and Peucker 1973)."""
    kept = np.unique([0, len(curve.x) - 1])
    while len(kept) <= min(most, _MOST_HINGES):
        misses = np.abs(curve.z - np.interp(curve.x, curve.x[kept], curve.z[kept]))
        if misses.max() <= tolerance:
            break
        kept = np.union1d(kept, [misses.argmax()])
    x, z = curve.x[kept], curve.z[kept]
    terms = _single_factors(curve.input, FactorKind.ABOVE, len(x) - 1)
    terms.knot[1:] = x[:-1]
    bends = np.diff(np.diff(z) / np.diff(x), prepend=0.0)
    usual = x[np.abs(z - curve.gap).argmin()]  # stands in for a gap
    return _Added(terms, np.append(z[0], bends), InputBounds(x[0], x[-1], usual))


def _joined(model: MarsModel, added: _Added, index: int, output: int) -> MarsModel:
    own, later = model.terms, added.terms.take(slice(1, None))
    later = later._replace(subset=later.subset + len(own.members))
    coef = np.zeros((len(added.coef), model.coef.shape[1]))
    coef[:, output] = added.coef
    return replace(
        model,
        features=model.features.changing(Feature(index)),
        domain=model.domain.changing(index, added.bounds),
        terms=Terms._make(map(np.concatenate, zip(own, later, strict=True))),
        kept=np.append(model.kept, len(own.parent) + np.arange(len(later.parent))),
        coef=np.vstack([model.coef[0] + coef[0], model.coef[1:], coef[1:]]),
    )


def with_offsets(model: MarsModel, offsets: Offsets, level_counts: Array, most: int) -> MarsModel:
    """The model, with at most `most` more terms."""
    most //= len(offsets.curves)
    for output, curve in enumerate(offsets.curves if most else ()):
        tolerance = _TOLERANCE * offsets.noise[output]
        if levels := level_counts[curve.input]:
            added = _bands(curve, levels, tolerance, most)
        else:
            added = _hinges(curve, tolerance, most)
        model = _joined(model, added, curve.input, output)
    return model
