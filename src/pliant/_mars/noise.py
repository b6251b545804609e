"""The noise where each term lies.

GCV assumes one level of noise, so a term on a few noisy or heavy rows looks real. The variance
that a direction q really has is Σ q² e² over the rows, for the leave-one-out residuals e: the
middle of White's sandwich, in its HC3 form.
"""

import numpy as np
from scipy.linalg import solve_triangular

from pliant._data.rows import Rows
from pliant._mars.basis import Basis
from pliant._mars.evaluation import BATCH, evaluate
from pliant._mars.grid import Block
from pliant._mars.terms import Terms
from pliant._runtime.jit import kernel
from pliant._runtime.linalg import dot
from pliant._runtime.records import Array

_MOST_LEVERAGE = 0.9  # past it, a leave-one-out residual is mostly magnified rounding and luck


@kernel
def _sandwich_sums(
    block: Block, terms: Terms, nodes: Array, to_unit: Array, projection: Array
) -> Array:
    """The lower triangle of Σ q qᵀ e², with Σ e² in a last corner of its own."""
    size, outputs = projection.shape
    values, units = np.empty((len(terms.parent), BATCH)), np.empty((size, BATCH))
    root, leverage = np.empty(BATCH), np.empty(BATCH)
    residual, squares = np.empty(BATCH), np.empty(BATCH)
    sums = np.zeros((size + 1, size + 1))
    for first in range(0, len(block.weight), BATCH):
        count = min(BATCH, len(block.weight) - first)
        evaluate(terms, len(values), block.x, first, first + count, values)
        for i in range(count):
            root[i], leverage[i], squares[i] = np.sqrt(block.weight[first + i]), 0.0, 0.0
        for term in range(size):
            unit = units[term]
            for i in range(count):
                unit[i] = 0.0
            for earlier in range(term + 1):
                factor, column = to_unit[term, earlier], values[nodes[earlier]]
                for i in range(count):
                    unit[i] += factor * column[i]
            for i in range(count):
                unit[i] *= root[i]
                leverage[i] += unit[i] ** 2
        for output in range(outputs):
            for i in range(count):
                residual[i] = root[i] * block.y[output, first + i]
            for term in range(size):
                factor, unit = projection[term, output], units[term]
                for i in range(count):
                    residual[i] -= factor * unit[i]
            for i in range(count):
                squares[i] += (residual[i] / (1.0 - min(leverage[i], _MOST_LEVERAGE))) ** 2
        for i in range(count):
            sums[size, size] += squares[i]
        for a in range(size):
            for i in range(count):
                residual[i] = units[a, i] * squares[i]
            for b in range(a + 1):
                sums[a, b] += dot(residual, 0, units, b * BATCH, count)
    return sums


def relative_noise(blocks: Rows, basis: Basis) -> Array:
    """The covariance of the noise along the orthonormal directions, over its mean variance."""
    factor, projection, nodes = basis.cholesky
    to_unit = np.ascontiguousarray(solve_triangular(factor, np.eye(basis.size), lower=True))
    sums = blocks.total(_sandwich_sums, basis.terms, nodes, to_unit, projection)
    lower, mean = sums[:-1, :-1], sums[-1, -1] / basis.rows
    return (lower + np.tril(lower, -1).T) / mean if mean > 0 else np.eye(basis.size)
