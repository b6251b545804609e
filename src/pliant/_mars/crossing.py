"""More terms for a formula that must be monotone: every product of the factors that interact.

A few products that fit well may still turn round where the truth is level, and to forbid that
bends the whole fit. A full grid of knots can follow any monotone surface. Most of it is then pruned
under the constraint.
"""

import math
from itertools import product

import numpy as np

from pliant._mars.basis import GrowingTree, NewFactor
from pliant._mars.least_squares import Design, solve_gram
from pliant._mars.monotone import Cone
from pliant._mars.terms import HINGES, SLOPED, FactorKind
from pliant._runtime.records import Array

_DROPPED_SHARE = 0.1  # of the terms, between two solutions under the constraint
_PATIENCE = 3  # such steps that gain nothing
_ROUNDING = 1e-9  # of a coefficient's variance

_Factors = dict[int, list[NewFactor]]  # by feature


def _factors_among(design: Design, features: frozenset[int], least: Array) -> _Factors:
    """Those of the terms that read no other feature. A number also gets its line."""
    terms = design.terms
    found: dict[int, dict[tuple[int, float], NewFactor]] = {j: {} for j in sorted(features)}
    for lineage in map(terms.lineage, design.nodes):
        for node in lineage if features.issuperset(terms.input[lineage].tolist()) else ():
            feature, kind = int(terms.input[node]), FactorKind(terms.kind[node])
            if kind in SLOPED:
                found[feature][0, 0.0] = NewFactor(FactorKind.LINE, least[feature])
            if kind != FactorKind.LINE:
                place = terms.knot[node] if kind in HINGES else terms.subset[node]
                factor = NewFactor(kind, terms.knot[node], terms.subset[node])
                found[feature].setdefault((1 if kind in HINGES else 2 + kind, place), factor)
    return {feature: [own[key] for key in sorted(own)] for feature, own in found.items()}


def _thinned(factors: list[NewFactor], most: int) -> list[NewFactor]:
    """The first, which is a number's line, and others evenly."""
    places = np.linspace(0, len(factors), min(most, len(factors)), endpoint=False)
    return [factors[int(place)] for place in places]


def crossed(design: Design, constrained: set[int], least: Array, most: int) -> Design:
    """With about `most` more terms at most. Each feature's line counts from its `least` value."""
    terms = design.terms
    sets = {frozenset(terms.input[terms.lineage(node)].tolist()) for node in design.nodes}
    widest = [read for read in sets if len(read) > 1 and not any(read < other for other in sets)]
    grids = [
        _factors_among(design, s, least) for s in sorted(widest, key=sorted) if s & constrained
    ]

    def size(each: int) -> int:
        return sum(math.prod(min(each, len(own)) + 1 for own in grid.values()) for grid in grids)

    each = max((each for each in range(1, len(design.nodes) + 1) if size(each) <= most), default=0)
    if not each or not grids:
        return design
    tree = GrowingTree(size(each), terms)
    nodes: dict[tuple[tuple[int, NewFactor], ...], int] = {(): 0}
    for grid in grids:
        axes = ([None, *((j, f) for f in _thinned(own, each))] for j, own in grid.items())
        for choice in product(*axes):  # in this order a parent comes before its children
            if (key := tuple(filter(None, choice))) not in nodes:
                (nodes[key],) = tree.add(nodes[key[:-1]], key[-1][0], [key[-1][1]])
    return Design(tree.terms, np.append(design.nodes, list(nodes.values())[1:]))


def _weakest(coef: Array, gram: Array, binding: Array, fixed: int, count: int) -> list[int]:
    """The terms that are missed least, one after another, while the `binding` constraints hold."""
    free = solve_gram(gram, np.eye(len(gram)))
    moved = binding @ free
    inverse = free - moved.T @ np.linalg.pinv(moved @ binding.T, _ROUNDING, hermitian=True) @ moved
    coef, floor, dropped = coef.copy(), _ROUNDING * free.diagonal(), list(range(fixed))
    for _ in range(count):
        variances = np.maximum(inverse.diagonal(), floor)
        rises = coef**2 / variances
        rises[dropped] = np.inf
        term = int(rises.argmin())
        if variances[term] > floor[term]:
            coef -= inverse[term] * (coef[term] / variances[term])
            inverse -= np.outer(inverse[term], inverse[term] / variances[term])
        dropped.append(term)
    return dropped[fixed:]


def pruned_within(
    cone: Cone, gram: Array, moments: Array, price: float, fixed: int, most: int
) -> tuple[Array, Array]:
    """The terms and coefficients of least squares, where each term adds `price` to their sum."""
    length = np.sqrt(gram.diagonal())
    terms, binding = np.arange(len(gram)), np.empty((0, len(gram)))
    best, idle = (np.inf, terms, moments), 0
    while True:
        part = gram[np.ix_(terms, terms)]
        free = solve_gram(part, moments[terms, None])[:, 0]
        coef, binding = cone.take(terms).projected(free, part, binding)
        if len(terms) <= most:
            score = coef @ (part @ coef - 2 * moments[terms]) + price * len(terms)
            best, idle = ((score, terms, coef), 0) if score < best[0] else (best, idle + 1)
        if idle >= _PATIENCE or len(terms) == fixed:
            return best[1], best[2]
        count = min(max(1, int(_DROPPED_SHARE * len(terms))), len(terms) - fixed)
        unit = length[terms]
        normals = binding / unit
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        weakest = _weakest(coef * unit, part / unit / unit[:, None], normals, fixed, count)
        terms, binding = np.delete(terms, weakest), np.delete(binding, weakest, axis=1)
        binding = binding[binding.any(axis=1)]
