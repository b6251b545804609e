"""The values of terms at rows, and sums of them."""

import numpy as np

from pliant._mars.terms import Terms, apply_factor, factor_slope
from pliant._runtime.jit import kernel
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

BATCH = 264  # the nodes of a batch stay in cache; a power of two would make them collide there


@kernel
def evaluate(terms: Terms, nodes: int, x: Array, first: int, stop: int, out: Array) -> None:
    """Write the first `nodes` nodes at rows `first` to `stop` of `x` to the rows of `out`."""
    for i in range(stop - first):
        out[0, i] = 1.0
    for node in range(1, nodes):
        column = x[terms.input[node]][first:stop]
        apply_factor(terms, node, column, out[terms.parent[node]], out[node])


def values_of(terms: Terms, nodes: Array, x: Array, rows: slice = slice(None)) -> Array:
    """(nodes, rows)"""
    first, stop, _ = rows.indices(x.shape[1])
    values = np.empty((len(terms.parent), stop - first))
    evaluate(terms, len(values), x, first, stop, values)
    return values[nodes]


@kernel
def combine(terms: Terms, kept: Array, coef: Array, x: Array) -> Array:
    """The `kept` nodes times `coef` (kept, outputs), with shape (outputs, rows)."""
    nodes, rows = len(terms.parent), x.shape[1]
    values = np.empty((nodes, min(BATCH, rows)))
    sums = np.zeros((coef.shape[1], rows))
    for first in range(0, rows, BATCH):
        stop = min(first + BATCH, rows)
        evaluate(terms, nodes, x, first, stop, values)
        for output in range(coef.shape[1]):
            out = sums[output][first:stop]
            for term in range(len(kept)):
                factor, node = coef[term, output], kept[term]
                if factor != 0.0:
                    for i in range(len(out)):
                        out[i] += factor * values[node, i]
    return sums


@kernel
def correlate(terms: Terms, kept: Array, vectors: Array, x: Array) -> Array:
    """The products (kept, outputs) of the `kept` nodes with `vectors` (outputs, rows)."""
    nodes, rows = len(terms.parent), x.shape[1]
    values = np.empty((nodes, BATCH))
    products = np.zeros((len(kept), len(vectors)))
    for first in range(0, rows, BATCH):
        count = min(BATCH, rows - first)
        evaluate(terms, nodes, x, first, first + count, values)
        for output in range(len(vectors)):
            at = output * rows + first
            for term in range(len(kept)):
                products[term, output] += dot(values, kept[term] * BATCH, vectors, at, count)
    return products


@kernel
def differentiate(terms: Terms, kept: Array, coef: Array, x: Array) -> Array:
    """The slopes of `combine`, (outputs, inputs, rows), by reverse-mode differentiation."""
    nodes, rows = len(terms.parent), x.shape[1]
    values, scratch = np.empty((nodes, BATCH)), np.empty(BATCH)
    slopes = np.zeros((coef.shape[1], len(x), rows))
    for first in range(0, rows, BATCH):
        stop = min(first + BATCH, rows)
        evaluate(terms, nodes, x, first, stop, values)
        for output in range(coef.shape[1]):
            adjoint = np.zeros((nodes, stop - first))  # the change of the sum per change of a node
            for term in range(len(kept)):
                for i in range(stop - first):
                    adjoint[kept[term], i] = coef[term, output]
            for node in range(nodes - 1, 0, -1):
                parent, column = terms.parent[node], x[terms.input[node]][first:stop]
                apply_factor(terms, node, column, adjoint[node], scratch)
                out = slopes[output, terms.input[node]][first:stop]
                for i in range(len(column)):
                    adjoint[parent, i] += scratch[i]
                    slope = factor_slope(terms, node, column[i])
                    out[i] += slope * adjoint[node, i] * values[parent, i]
    return slopes
