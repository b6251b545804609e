"""The coefficients under which a formula moves only one way with some features.

Between two knots, the slope by a feature is a sum of products of the other features' factors. Each
factor is straight between its own knots, so the slope is least at a *corner*: where every one of
those features is at a knot, a bound, a gap or a level. Each corner gives one linear constraint.
Only the constraints that are broken are ever written down.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from pliant._data.domain import Domain
from pliant._mars.evaluation import values_of
from pliant._mars.least_squares import Design
from pliant._mars.terms import HINGES, SLOPED, FactorKind, Terms
from pliant._runtime.records import Array

Signs = tuple[tuple[int, int], ...]  # features, each with 1 or -1

_ROUNDING = 1e-13  # of the sizes that a slope is the sum of
_JITTER = 1e-10  # on a unit diagonal, so that terms which are all but alike still factorise
_MAX_CUTS = 300  # rounds of new constraints; a formula needs a handful


class _Partners(NamedTuple):
    """Terms whose other factors read some of the same few features."""

    places: list[int]
    values: Array  # (corners, terms): the products of those factors


class _Slopes(NamedTuple):
    """Of the terms by one feature, times its sign."""

    own: Array  # (stretches between knots, terms): of the factor that reads it
    partners: list[_Partners]

    def take(self, terms: Array) -> "_Slopes":
        partners = []
        for places, values in self.partners:
            stay = np.isin(places, terms)
            places = np.searchsorted(terms, np.compress(stay, places)).tolist()
            partners.append(_Partners(places, values[:, stay]))
        return _Slopes(self.own[:, terms], partners)

    def least(self, coef: Array) -> Array:
        """For each stretch, the terms' slopes at the corners where their sum is least."""
        rows = np.zeros_like(self.own)
        for places, values in self.partners:
            sums = (self.own[:, places] * coef[places]) @ values.T
            rows[:, places] = self.own[:, places] * values[sums.argmin(axis=1)]
        return rows


def _factor_values(
    terms: Terms, factors: list[list[int]], feature: int, box: Domain, levels: int
) -> Array:
    """(values, terms): each term's factor of one feature at its corners, or 1 if it has none."""
    nodes = [next((node for node in own if terms.input[node] == feature), 0) for own in factors]
    points = np.arange(levels + 1.0)
    if not levels:
        ends = box.lower[feature], box.upper[feature]
        points = np.append(terms.knot[[node for node in nodes if node]].clip(*ends), ends)
        points = np.append(points, np.nan) if np.isnan(box.fill[feature]) else points
    alone = terms.take(np.array([0, *nodes]))
    alone.parent[:], alone.input[:] = 0, 0
    values = values_of(alone, np.arange(1, len(nodes) + 1), points[None])
    return np.unique(np.where(np.array(nodes)[:, None], values, 1.0).T, axis=0)


def _partners(
    terms: Terms, others: dict[int, list[int]], box: Domain, level_counts: Array
) -> list[_Partners]:
    """Taking each group at its own worst corner is safe, and exact for terms of two inputs."""
    groups: dict[frozenset[int], list[int]] = {}
    for place in sorted(others, key=lambda place: -len(others[place])):
        read = frozenset(terms.input[others[place]].tolist())
        groups.setdefault(next((wider for wider in groups if read <= wider), read), []).append(
            place
        )
    partners = []
    for read, places in groups.items():
        factors, values = [others[place] for place in places], np.ones((1, len(places)))
        for feature in sorted(read):
            own = _factor_values(terms, factors, feature, box, level_counts[feature])
            values = np.unique((values[:, None] * own).reshape(-1, len(places)), axis=0)
        partners.append(_Partners(places, values))
    return partners


def _slopes(design: Design, feature: int, sign: int, box: Domain, level_counts: Array) -> _Slopes:
    terms, own, others = design.terms, {}, {}
    for place, node in enumerate(design.nodes):
        lineage = terms.lineage(node)
        for factor in lineage:
            if terms.input[factor] == feature and terms.kind[factor] in SLOPED:
                own[place], others[place] = factor, [each for each in lineage if each != factor]
                if terms.reach[lineage].any() or len(set(terms.input[lineage])) < len(lineage):
                    raise ValueError("monotonic_cst cannot hold for powers or rounded hinges.")
    ends = box.lower[feature], box.upper[feature]
    knots = [terms.knot[node] for node in own.values() if terms.kind[node] in HINGES]
    starts = np.unique(np.clip([*knots, *ends], *ends))[:-1]
    slopes = np.zeros((len(starts), len(design.nodes)))
    for place, node in own.items():
        is_past = starts >= terms.knot[node]
        by_kind = {FactorKind.ABOVE: 1.0 * is_past, FactorKind.BELOW: is_past - 1.0}
        slopes[:, place] = sign * by_kind.get(terms.kind[node], 1.0)
    return _Slopes(slopes, _partners(terms, others, box, level_counts))


@dataclass(frozen=True)
class Cone:
    slopes: list[_Slopes]

    @classmethod
    def of(cls, design: Design, signs: Signs, box: Domain, level_counts: Array) -> "Cone":
        """For features that stay within the finite bounds of `box`."""
        return cls([_slopes(design, feature, sign, box, level_counts) for feature, sign in signs])

    def take(self, terms: Array) -> "Cone":
        """For some of the terms, in their order."""
        return Cone([slopes.take(terms) for slopes in self.slopes])

    def _broken(self, coef: Array) -> Array:
        """Constraints (some, terms) that one column of coefficients breaks."""
        rows = np.vstack([slopes.least(coef) for slopes in self.slopes])
        return rows[rows @ coef < -_ROUNDING * np.abs(rows * coef).sum(axis=1)]

    def holds(self, coef: Array) -> bool:
        return not any(len(self._broken(column)) for column in coef.T)

    def nearest(self, coef: Array, gram: Array) -> Array:
        """The coefficients within it whose predictions differ least from those of `coef`."""
        no_cuts = np.empty((0, len(coef)))
        return np.column_stack([self.projected(column, gram, no_cuts)[0] for column in coef.T])

    def projected(self, free: Array, gram: Array, cuts: Array) -> tuple[Array, Array]:
        """`nearest` for one column, from constraints that are likely to bind; and those that do."""
        from scipy.optimize import nnls  # slow to import

        length = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        factor = np.linalg.cholesky(gram / length / length[:, None] + _JITTER * np.eye(len(gram)))
        target, coef, binding = factor.T @ (free * length), free, cuts[:0]
        for _ in range(_MAX_CUTS):
            if not len(broken := self._broken(coef)):
                return coef, binding
            cuts = np.vstack([cuts, broken / np.abs(broken).max(axis=1, keepdims=True)])
            normals = solve_triangular(factor, (cuts / length).T, lower=True)
            normals /= np.linalg.norm(normals, axis=0)
            prices = nnls(normals, -target, maxiter=_MAX_CUTS * len(cuts))[0]
            coef = solve_triangular(factor.T, target + normals @ prices) / length
            # Win back the digits that the factor lost, so that a level stretch is really level.
            binding = cuts[(prices > 0) | (cuts @ coef < 0)]
            coef -= np.linalg.lstsq(binding, binding @ coef)[0]
            coef[np.abs(coef) < _ROUNDING * np.abs(free).max()] = 0.0
        return coef * ~np.vstack([slopes.own for slopes in self.slopes]).any(axis=0), cuts[:0]
