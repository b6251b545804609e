"""The backward pass. It does not visit the rows."""

from dataclasses import dataclass

import numpy as np

from pliant._mars.basis import EXACT_FIT, Basis
from pliant._mars.candidates import TIE
from pliant._runtime.jit import helper, kernel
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
    noise: Array  # where the last of the s terms lies, over the mean noise; at least one

    def kept(self, size: int) -> Array:
        return np.sort(self.order[:size])


def prune(basis: Basis, noise: Array | None = None, sheltered: int = 1) -> Path:
    """Given `relative_noise`, the term dropped is the one that is missed least for its cost.

    The first terms, up to `sheltered` of them, are dropped only after all the others, and the
    fixed ones last of all.
    """
    factor, projection, _ = basis.cholesky
    centred = (factor[:, 1:] ** 2).sum(axis=1)  # the constant is q[0]
    centred[0] = factor[0, 0] ** 2
    costs = np.ones(basis.size) if noise is None else basis.costs
    noise = np.empty((0, 0)) if noise is None else noise
    order, rises, local, trace, log_gains = _eliminate(
        factor, projection, centred, noise, costs, sheltered, basis.fixed
    )
    rss = basis.rss + _rises_after(rises)
    log_det = np.log(centred[order]).cumsum() + log_gains.cumsum()
    return Path(
        order=order,
        rss=np.maximum(rss, EXACT_FIT * basis.total),
        search_costs=basis.search_costs[order].cumsum(),
        trace=trace / basis.rows,
        log_det=log_det - np.arange(1, basis.size + 1) * np.log(basis.rows),
        noise=local,
    )


def _rises_after(rises: Array) -> Array:
    """For each size, the sum of the rises in RSS of the terms that it lacks."""
    return np.append(rises[:0:-1].cumsum()[::-1], 0.0)


@helper
def _dual_vectors(factor: Array) -> Array:
    """A vector per term, whose products make the inverse Gram matrix."""
    size = len(factor)
    dual = np.zeros((size, size))
    for term in range(size):
        dual[term, term] = 1.0 / factor[term, term]
        for later in range(term + 1, size):
            known = dot(factor, later * size, dual, term * size, later)
            dual[term, later] = -known / factor[later, later]
    return dual


@kernel
def _eliminate(
    factor: Array,
    projection: Array,
    centred: Array,
    noise: Array,
    costs: Array,
    sheltered: int,
    fixed: int,
) -> tuple[Array, ...]:
    """Drop terms one at a time, always the one that is missed least.

    Returns the order of `Path`, and for each size: the rise in RSS on dropping its last term, the
    noise there, the trace of the inverse Gram matrix, and what that term adds to the logarithm of
    its determinant.

    Dropping a term projects its dual vector out of the others, which is stable where updating the
    inverse is not. `noisy` holds each dual vector times `noise`.
    """
    size, dual = len(factor), _dual_vectors(factor)
    noisy = np.zeros((len(noise), size))
    targets = np.zeros((projection.shape[1], size))
    order = np.zeros(size, dtype=np.int64)
    for term in range(size):
        order[term] = term
        for output in range(len(targets)):
            targets[output, term] = projection[term, output]
        for i in range(len(noise)):
            noisy[term, i] = dot(noise, i * size, dual, term * size, size)
    rises, local, trace, log_gains = np.zeros(size), np.ones(size), np.ones(size), np.zeros(size)
    log_gains[0] = -np.log(centred[0])
    for last in range(size - 1, 0, -1):
        least_worth, weakest = np.inf, last
        for place in range(last, 0, -1):
            at = order[place] * size
            length, rise = dot(dual, at, dual, at, size), 0.0
            trace[last] += length * centred[order[place]]
            for output in range(len(targets)):
                rise += dot(dual, at, targets, output * size, size) ** 2 / length
            # A low estimate is as likely luck as quiet, so no term gets a discount.
            there = max(dot(dual, at, noisy, at, size) / length, 1.0) if len(noise) else 1.0
            worth = rise / (there * costs[order[place]])
            if order[place] < sheltered <= last or order[place] < fixed <= last:
                worth = np.inf
            if worth < least_worth * (1.0 - TIE):
                least_worth, weakest = worth, place
                rises[last], local[last] = rise, there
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
            for i in range(len(noise)):
                noisy[other, i] -= share * noisy[term, i]
    return order, rises, local, trace, log_gains
