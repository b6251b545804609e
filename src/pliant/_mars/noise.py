"""The noise where each term lies.

GCV assumes one level of noise, so a term on a few noisy or heavy rows looks real. The variance
that a direction q really has is Σ q² e² over the rows, for the leave-one-out residuals e: the
middle of White's sandwich, in its HC3 form.
"""

import numpy as np
from scipy.linalg import solve_triangular

from pliant._data.rows import Rows, add_up
from pliant._mars.basis import Basis
from pliant._mars.evaluation import values_of
from pliant._mars.grid import Block
from pliant._mars.least_squares import Design
from pliant._runtime import threads
from pliant._runtime.records import Array

_MOST_LEVERAGE = 0.9  # past it, a leave-one-out residual is mostly magnified rounding and luck
_BATCH_ROWS = 1_024  # their terms stay in the cache


def _sandwich_sums(block: Block, design: Design, to_unit: Array, projection: Array) -> list[Array]:
    """Σ q qᵀ e² and Σ e²"""

    def sums_of(rows: slice) -> list[Array]:
        root = np.sqrt(block.weight[rows])
        units, y = to_unit @ values_of(*design, block.x, rows) * root, block.y[:, rows] * root
        leverage = np.minimum(np.einsum("tr,tr->r", units, units), _MOST_LEVERAGE)
        squares = (((y - projection.T @ units) / (1 - leverage)) ** 2).sum(axis=0)
        units *= np.sqrt(squares)
        return [units @ units.T, squares.sum()]

    return add_up(map(sums_of, threads.slices(len(block.weight), _BATCH_ROWS)))


def relative_noise(blocks: Rows, basis: Basis) -> Array:
    """The covariance of the noise along the orthonormal directions, over its mean variance."""
    factor, projection, nodes = basis.cholesky
    to_unit = solve_triangular(factor, np.eye(basis.size), lower=True)
    sums, squares = blocks.total(_sandwich_sums, Design(basis.terms, nodes), to_unit, projection)
    return sums / (squares / basis.rows) if squares > 0 else np.eye(basis.size)
