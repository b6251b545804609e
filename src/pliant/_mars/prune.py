"""The backward pass, and the criteria that pick a size. Neither visits the rows."""

from dataclasses import dataclass

import numpy as np

from pliant._mars.candidates import TIE
from pliant._mars.forward import EXACT_FIT, Basis
from pliant._mars.terms import BELOW
from pliant._runtime.jit import kernel
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

CRITERIA = ("gcv", "aic", "bic", "icomp")


@dataclass(frozen=True)
class Path:
    """The best model of each size. Entry s - 1 of every array is for s terms."""

    order: Array  # the terms, last dropped first: a model of s terms has the first s
    rss: Array
    search_costs: Array
    trace: Array  # of the inverse Gram matrix, with the terms standardised and weights of mean one
    log_det: Array  # of that same inverse

    def kept(self, size: int) -> Array:
        return np.sort(self.order[:size])


def prune(basis: Basis) -> Path:
    factor, projection, _ = basis.span
    centred = (factor[:, 1:] ** 2).sum(axis=1)  # the constant is q[0]
    centred[0] = factor[0, 0] ** 2
    order, rises, trace, log_shrink = _eliminate(factor, projection, centred)
    floor = EXACT_FIT * basis.total
    rss = max(basis.total - (projection**2).sum(), 0.0) + _from_the_end(rises)
    log_det = np.log(centred[order]).cumsum() + log_shrink.cumsum()
    sizes, rows = np.arange(1, basis.size + 1), basis.rows
    costs = basis.search_costs[order].cumsum()
    return Path(order, np.maximum(rss, floor), costs, trace / rows, log_det - sizes * np.log(rows))


def _from_the_end(rises: Array) -> Array:
    return np.append(rises[:0:-1].cumsum()[::-1], 0.0)


@kernel
def _eliminate(factor: Array, projection: Array, centred: Array) -> tuple[Array, ...]:
    """Drop terms one at a time, always the one that is missed least.

    `dual` holds a vector per term whose products make the inverse Gram matrix. Dropping a term
    projects its vector out of the others, which is stable where updating the inverse is not.
    """
    size = len(factor)
    dual = np.zeros((size, size))
    for term in range(size):
        dual[term, term] = 1.0 / factor[term, term]
        for later in range(term + 1, size):
            dual[term, later] = (
                -dot(factor, later * size, dual, term * size, later) / factor[later, later]
            )
    targets = np.zeros((projection.shape[1], size))
    order = np.zeros(size, dtype=np.int64)
    for term in range(size):
        order[term] = term
        for output in range(len(targets)):
            targets[output, term] = projection[term, output]
    rises, trace, log_shrink = np.zeros(size), np.zeros(size), np.zeros(size)
    log_shrink[0] = -np.log(centred[0])
    for last in range(size - 1, -1, -1):
        trace[last], rises[last], weakest = 1.0, np.inf, last
        for place in range(last, 0, -1):
            at = order[place] * size
            length, rise = dot(dual, at, dual, at, size), 0.0
            trace[last] += length * centred[order[place]]
            for output in range(len(targets)):
                rise += dot(dual, at, targets, output * size, size) ** 2 / length
            if rise < rises[last] * (1.0 - TIE):
                rises[last], weakest = rise, place
        if last == 0:
            break
        term = order[weakest]
        for place in range(weakest, last):
            order[place] = order[place + 1]
        order[last] = term
        length = dot(dual, term * size, dual, term * size, size)
        log_shrink[last] = np.log(length)
        for place in range(1, last):
            other = order[place]
            share = dot(dual, other * size, dual, term * size, size) / length
            for i in range(size):
                dual[other, i] -= share * dual[term, i]
    return order, rises, trace, log_shrink


def gcv(rss: Array, terms: Array, search_costs: Array, rows: int, penalty: float) -> Array:
    """Generalised cross-validation (Friedman 1991, eq. 30 to 32)."""
    spare = 1.0 - (terms + penalty * (terms - 1) / 2 + search_costs) / rows
    return np.where(spare > 0, rss / (rows * np.maximum(spare, 1e-100) ** 2), np.inf)


def criterion_values(name: str, basis: Basis, path: Path, sizes: Array, rss: Array) -> Array:
    """A criterion for models with `sizes` terms and the given RSS, on a standardised target.

    Several outputs count as one long sample with a common variance.
    """
    rows, outputs = basis.rows, basis.span.projection.shape[1]
    at = sizes - 1
    if name == "gcv":
        return gcv(rss, sizes, path.search_costs[at], rows, basis.penalty)
    cells = rows * outputs
    variance = np.maximum(rss / path.rss[0], EXACT_FIT) if path.rss[0] else np.ones(len(rss))
    misfit = cells * (np.log(2 * np.pi * variance) + 1)
    parameters = outputs * sizes + count_knots(basis, path)[at] + path.search_costs[at] + 1
    if name == "icomp":
        rank, of_variance = outputs * sizes + 1, 2 * variance**2 / cells
        trace = outputs * variance * path.trace[at] + of_variance
        log_det = outputs * (sizes * np.log(variance) + path.log_det[at]) + np.log(of_variance)
        values = misfit + rank * np.log(trace / rank) - log_det
    else:
        values = misfit + parameters * (2.0 if name == "aic" else np.log(cells))
    return np.where(parameters < cells, values, np.inf)  # past that, any target fits exactly


def count_knots(basis: Basis, path: Path) -> Array:
    """For each size, the distinct knots that its terms use."""
    terms, counts = basis.terms, []
    knots: set[tuple[int, float]] = set()
    for node in basis.span.nodes[path.order]:
        hinges = (above for above in terms.lineage(node) if terms.kind[above] <= BELOW)
        knots.update((terms.input[hinge], terms.knot[hinge]) for hinge in hinges)
        counts.append(len(knots))
    return np.array(counts)
