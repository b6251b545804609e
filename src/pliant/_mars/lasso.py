"""Penalised coefficients for a forward pass's terms, from its Gram matrix alone."""

import numpy as np

from pliant._mars.basis import Basis
from pliant._runtime.jit import helper, kernel
from pliant._runtime.linalg import dot, factorise, solve
from pliant._runtime.records import Array

_MAX_ROUNDS = 200  # a guard: the signs settle within a few
_SWEEPS = 3  # in a round; they only have to propose the signs
_SETTLED = 1e-9  # a change of a standardised coefficient that no prediction would show
_TINY = 1e-300  # stands in for a sum of squares of zero


class Standardised:
    """A regression with terms and outputs centred and scaled to unit length.

    The constant is left out, so it is never penalised.
    """

    def __init__(
        self, mean: Array, target_mean: Array, gram: Array, moments: Array, squares: Array
    ) -> None:
        """`gram` (terms, terms), `moments` (terms, outputs) and `squares` are about the means."""
        self.mean, self.target_mean = mean, target_mean
        self.length = np.sqrt(np.maximum(gram.diagonal(), _TINY))
        self.target_length = np.sqrt(np.maximum(squares, _TINY))
        self.correlation = gram / self.length / self.length[:, None]
        np.fill_diagonal(self.correlation, 1.0)
        self.with_target = np.ascontiguousarray(
            moments.T / self.length / self.target_length[:, None]
        )

    @classmethod
    def of_basis(cls, basis: Basis) -> "Standardised":
        """The constant is the first direction of the factor, so the rest is centred already."""
        factor, projection, _ = basis.cholesky
        centred = factor[1:, 1:]
        return cls(
            mean=factor[1:, 0] / factor[0, 0],
            target_mean=projection[0] / factor[0, 0],
            gram=np.einsum("ik,jk->ij", centred, centred),  # einsum leaves BLAS's threads idle
            moments=np.einsum("ik,ko->io", centred, projection[1:]),
            squares=basis.squares - projection[0] ** 2,
        )

    @classmethod
    def of_gram(cls, gram: Array, moments: Array, squares: float) -> "Standardised":
        """For one output, from sums that have the constant first."""
        mean = gram[0, 1:] / gram[0, 0]
        return cls(
            mean=mean,
            target_mean=moments[:1] / gram[0, 0],
            gram=gram[1:, 1:] - np.outer(mean, gram[0, 1:]),
            moments=(moments[1:] - mean * moments[0])[:, None],
            squares=np.array([squares]),
        )

    def coefficients(self, kept: Array, alpha: float, ridge: float = 0.0) -> Array:
        """Minimise ½ RSS / TSS + alpha Σ|β| + ½ ridge Σβ² over the `kept` terms.

        Returns (terms, outputs), for the terms as they are, with zeros for those not kept.
        """
        chosen = kept[1:] - 1
        coef = np.zeros((len(self.mean) + 1, len(self.with_target)))
        for output, with_target in enumerate(self.with_target):
            beta = descend(self.correlation, with_target, chosen, alpha, ridge)
            coef[1 + chosen, output] = beta * self.target_length[output] / self.length[chosen]
        coef[0] = self.target_mean - self.mean @ coef[1:]
        return coef

    def prices(self, alpha: float) -> Array:
        """What a unit of each coefficient (terms, outputs) costs under the lasso, in ½ RSS."""
        return alpha * np.outer(np.append(0.0, self.length), self.target_length)


@kernel
def descend(
    correlation: Array, with_target: Array, chosen: Array, alpha: float, ridge: float
) -> Array:
    """Cyclic coordinate descent.

    Hinges are so alike that sweeps alone crawl. So once they have proposed which coefficients
    are non-zero, and with which signs, that guess is solved exactly.
    """
    size = len(chosen)
    gram, work = np.empty((size, size)), np.empty((size, size))
    target, beta = np.empty(size), np.zeros(size)
    for a in range(size):
        target[a] = with_target[chosen[a]]
        for b in range(size):
            gram[a, b] = correlation[chosen[a], chosen[b]]
        gram[a, a] += ridge
    for round_ in range(_MAX_ROUNDS):
        for sweep in range(_SWEEPS):
            largest = 0.0
            for a in range(size):
                partial = target[a] - dot(gram, a * size, beta, 0, size) + gram[a, a] * beta[a]
                new = np.sign(partial) * max(abs(partial) - alpha, 0.0) / gram[a, a]
                largest, beta[a] = max(largest, abs(new - beta[a])), new
            if round_ and not sweep and largest < _SETTLED:
                return beta
        while not _solve_signs(gram, target, alpha, beta, work):
            pass
    return beta


@helper
def _solve_signs(gram: Array, target: Array, alpha: float, beta: Array, work: Array) -> bool:
    """Move towards the optimum for the present signs. False if a coefficient hit zero first."""
    active = np.flatnonzero(beta) if alpha else np.arange(len(beta))
    step = np.empty(len(active))
    for a in range(len(active)):
        term = active[a]
        step[a] = target[term] - alpha * np.sign(beta[term])
        step[a] -= dot(gram, term * len(beta), beta, 0, len(beta))
        for b in range(a + 1):
            work[a, b] = gram[term, active[b]]
    factorise(work, len(active))
    solve(work, len(active), step)
    share, blocker = 1.0, -1
    for a in range(len(active)):
        if alpha and beta[active[a]] * (beta[active[a]] + share * step[a]) < 0.0:
            share, blocker = -beta[active[a]] / step[a], active[a]
    for a in range(len(active)):
        beta[active[a]] += share * step[a]
    if blocker >= 0:
        beta[blocker] = 0.0
    return blocker < 0
