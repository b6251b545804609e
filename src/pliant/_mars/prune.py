"""The backward pass. It does not visit the rows."""

from dataclasses import dataclass

import numpy as np

from pliant._mars.basis import EXACT_FIT, Basis
from pliant._mars.candidates import TIE
from pliant._runtime.jit import kernel
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array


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
    factor, projection, _ = basis.cholesky
    centred = (factor[:, 1:] ** 2).sum(axis=1)  # the constant is q[0]
    centred[0] = factor[0, 0] ** 2
    order, rises, trace, log_gains = _eliminate(factor, projection, centred)
    floor = EXACT_FIT * basis.total
    rss = max(basis.total - (projection**2).sum(), 0.0) + _rises_after(rises)
    log_det = np.log(centred[order]).cumsum() + log_gains.cumsum()
    sizes, rows = np.arange(1, basis.size + 1), basis.rows
    costs = basis.search_costs[order].cumsum()
    return Path(order, np.maximum(rss, floor), costs, trace / rows, log_det - sizes * np.log(rows))


def _rises_after(rises: Array) -> Array:
    """For each size, the sum of the rises in RSS of the terms that it lacks."""
    return np.append(rises[:0:-1].cumsum()[::-1], 0.0)


@kernel
def _eliminate(factor: Array, projection: Array, centred: Array) -> tuple[Array, ...]:
    """Drop terms one at a time, always the one that is missed least.

    Returns the order of `Path`, and for each size: the rise in RSS on dropping its last term, the
    trace of the inverse Gram matrix, and what that term adds to the logarithm of its determinant.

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
    rises, trace, log_gains = np.zeros(size), np.zeros(size), np.zeros(size)
    log_gains[0] = -np.log(centred[0])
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
        log_gains[last] = np.log(length)
        for place in range(1, last):
            other = order[place]
            share = dot(dual, other * size, dual, term * size, size) / length
            for i in range(size):
                dual[other, i] -= share * dual[term, i]
    return order, rises, trace, log_gains
