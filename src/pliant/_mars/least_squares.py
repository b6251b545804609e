"""Least squares on the real basis, for terms that are already chosen."""

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.grid import Block
from pliant._mars.terms import Terms, evaluate
from pliant._runtime.jit import kernel
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

_BATCH = 264


@kernel
def _normal_sums(block: Block, terms: Terms, nodes: Array, coef: Array) -> Array:
    """The lower triangle of the weighted products among the terms and the residuals."""
    size, outputs = coef.shape
    values = np.empty((len(terms.parent), _BATCH))
    columns, root = np.empty((size + outputs, _BATCH)), np.empty(_BATCH)
    sums = np.zeros((len(columns), len(columns)))
    for first in range(0, len(block.weight), _BATCH):
        count = min(_BATCH, len(block.weight) - first)
        evaluate(terms, len(values), block.x, first, first + count, values)
        for i in range(count):
            root[i] = np.sqrt(block.weight[first + i])
            for output in range(outputs):
                columns[size + output, i] = root[i] * block.y[output, first + i]
        for term in range(size):
            node = nodes[term]
            for i in range(count):
                columns[term, i] = root[i] * values[node, i]
            for output in range(outputs):
                factor = coef[term, output]
                for i in range(count):
                    columns[size + output, i] -= factor * columns[term, i]
        for a in range(len(columns)):
            for b in range(a + 1):
                sums[a, b] += dot(columns, a * _BATCH, columns, b * _BATCH, count)
    return sums


def improve(rows: Rows, terms: Terms, nodes: Array, coef: Array) -> tuple[Array, float]:
    """Fit the residuals of `coef` and add the result. Returns the coefficients and their RSS.

    A Gram matrix squares the condition number; this wins back the digits that it loses.
    """
    size = len(nodes)
    sums = rows.total(_normal_sums, terms, nodes, np.ascontiguousarray(coef))
    pull = sums[size:, :size].T
    step = solve_gram(sums[:size, :size] + np.tril(sums[:size, :size], -1).T, pull)
    return coef + step, max(float(sums.diagonal()[size:].sum() - (step * pull).sum()), 0.0)


def solve_gram(gram: Array, pull: Array) -> Array:
    length = np.sqrt(gram.diagonal())[:, None]
    length[length == 0] = 1.0
    scaled = gram / length / length.T + 1e-14 * np.eye(len(gram))
    return np.linalg.solve(scaled, pull / length) / length
