"""The marginal likelihood of a block of rows, with its gradient and its curvature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pliant._runtime.records import Array
from pliant._smooth import algebra
from pliant._smooth.covariance import NOISE, SHARED, Covariance, among, derivatives, with_padding


class Block(NamedTuple):
    """Rows whose covariances are all taken into account."""

    shares: Array  # (axes, rows), padded
    y: Array  # (outputs, rows), standardised
    noisiness: Array  # (rows,): the inverse of the weights
    is_kin: Array | None  # (rows, rows): the pairs that share a unit, and so a part of their noise


def kin_of(units: Array | None) -> Array | None:
    return None if units is None else units[:, None] == units


def factor_with_noise(
    covariance: Covariance,
    places: Array,
    noisiness: Array,
    is_kin: Array | None,
    jitter: float = algebra.JITTER,
) -> Array | None:
    matrix = among(covariance, places, len(noisiness))
    if is_kin is not None:
        matrix += covariance.overall[SHARED] * np.tril(is_kin)
    return algebra.factor_of(matrix, covariance.overall[NOISE] * noisiness, jitter)


@dataclass
class Evidence:
    """What a block says of one covariance."""

    block: Block
    covariance: Covariance
    places: Array
    factor: Array
    coef: Array

    @classmethod
    def of(cls, block: Block, covariance: Covariance, places: Array) -> "Evidence | None":
        factor = factor_with_noise(covariance, places, block.noisiness, block.is_kin)
        if factor is None:
            return None
        return cls(block, covariance, places, factor, algebra.solved(factor, block.y))

    @property
    def cost(self) -> float:
        """Minus the logarithm of the likelihood, but for a constant."""
        volume = len(self.coef) * np.log(self.factor.diagonal()).sum()
        return float(np.einsum("or,or->", self.coef, self.block.y) / 2 + volume)

    def slopes(self, moves: Array, free: Array) -> tuple[Array, Array]:
        """The gradient of the cost by the `free` parameters, and its curvature.

        That is the average information of Gilmour, Thompson and Cullis (1995), as the first output
        shows it. It is never negative, and costs little more than the gradient.
        """
        block, overall, coef = self.block, self.covariance.overall, self.coef[0]
        outputs, rows = self.coef.shape
        excess = algebra.inverted(self.factor)
        excess = algebra.with_products(excess, float(outputs), -1.0, self.coef)
        traces, products = derivatives(
            self.covariance, self.places, moves, excess, with_padding(coef), algebra.JITTER
        )
        noise, shared = overall[NOISE] * block.noisiness, (0.0, np.zeros(rows))
        if block.is_kin is not None:
            trace = 2 * excess.sum(where=block.is_kin) - excess.trace()
            shared = overall[SHARED] * trace, overall[SHARED] * (block.is_kin @ coef)
        traces = np.append(traces, [noise @ excess.diagonal(), shared[0]])
        products = np.vstack([products[:, :rows], noise * coef, shared[1]])
        white = algebra.whitened(self.factor, products[free])
        return traces[free] / 2, outputs / 2 * (white @ white.T)
