"""From a covariance and the training rows to the coefficients of a process."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from pliant._data.thinning import evenly
from pliant._runtime import threads
from pliant._runtime.records import Array
from pliant._smooth import algebra
from pliant._smooth.covariance import (
    NOISE,
    SHARED,
    Covariance,
    among,
    between,
    variances,
    with_padding,
)
from pliant._smooth.likelihood import factor_with_noise, kin_of

_JITTERS = algebra.JITTER * 100.0 ** np.arange(7)  # the last outweighs any rounding
_CHUNK_ROWS = 1_024  # enough for matrix products at full speed, and over in a blink
_CHUNKS_AT_ONCE = 4  # each holds a square matrix until it is added


def _steadied(factor_with: Callable[[float], Array | None]) -> Array:
    """The factor under the least jitter that allows one."""
    return next(factor for factor in map(factor_with, _JITTERS) if factor is not None)


class Posterior(ABC):
    centres: Array  # (axes, centres), padded
    coef: Array  # (outputs, centres)

    @abstractmethod
    def left_out(self, rows: Array) -> Array:
        """The errors (outputs, rows) of some training rows, each predicted without itself."""


class Exact(Posterior):
    def __init__(
        self, covariance: Covariance, places: Array, y: Array, noisiness: Array, units: Array | None
    ) -> None:
        self.centres, is_kin = with_padding(places), kin_of(units)
        self.factor = _steadied(
            lambda jitter: factor_with_noise(covariance, self.centres, noisiness, is_kin, jitter)
        )
        self.coef = algebra.solved(self.factor, y)

    def left_out(self, rows: Array) -> Array:
        return (self.coef / algebra.inverse_diagonal(self.factor))[:, rows]


class Sparse(Posterior):
    """Some rows are the centres, and all count (Snelson and Ghahramani 2006).

    What the centres cannot tell of a row's value is added to its noise.
    """

    def __init__(
        self, covariance: Covariance, places: Array, y: Array, noisiness: Array, count: int
    ) -> None:
        self.covariance, self.points, self.y = covariance, places.T.copy(), y
        self.noise = covariance.overall[NOISE] * noisiness + covariance.overall[SHARED]
        self.centres = with_padding(places[:, evenly(len(noisiness), count)])
        self.of_centres = _steadied(
            lambda jitter: algebra.factor_of(among(covariance, self.centres, count), 0.0, jitter)
        )
        gram, moments = np.zeros((count, count)), np.zeros((len(y), count))
        chunks = threads.slices(len(noisiness), _CHUNK_ROWS)
        for some in threads.slices(len(chunks), _CHUNKS_AT_ONCE):
            for own_gram, own_moments in threads.run_each(self._sums, chunks[some]):
                gram += own_gram
                moments += own_moments
        self.of_rows = _steadied(lambda jitter: algebra.factor_of(gram.copy(), 1.0, jitter))
        self.white_coef = algebra.solved(self.of_rows, moments)
        self.coef = algebra.unwhitened(self.of_centres, self.white_coef)

    def _scaled(self, rows: Array | slice) -> tuple[Array, Array]:
        """The rows' whitened covariances with the centres, over their deviations; and those."""
        points = self.points[rows]
        white = between(self.covariance, points, self.centres, len(self.of_centres))
        white = algebra.whitened(self.of_centres, white)
        own = variances(self.covariance, points)
        untold = np.maximum(own - np.einsum("rc,rc->r", white, white), algebra.JITTER * own)
        deviations = np.sqrt(self.noise[rows] + untold)
        white /= deviations[:, None]
        return white, deviations

    def _sums(self, rows: slice) -> tuple[Array, Array]:
        white, deviations = self._scaled(rows)
        gram = algebra.with_products(np.zeros_like(self.of_centres), 0.0, 1.0, white)
        return gram, self.y[:, rows] / deviations @ white

    def left_out(self, rows: Array) -> Array:
        def errors(part: slice) -> Array:
            white, deviations = self._scaled(rows[part])
            residuals = self.y[:, rows[part]] - self.white_coef @ white.T * deviations
            leverages = (algebra.whitened(self.of_rows, white) ** 2).sum(axis=1)
            return residuals / np.maximum(1 - leverages, algebra.JITTER)

        return np.hstack(threads.run_each(errors, threads.slices(len(rows), _CHUNK_ROWS)))
