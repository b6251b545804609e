"""Penalised coefficients for a forward pass's terms, from its Gram matrix alone."""

import numpy as np

from pliant._mars.forward import Basis
from pliant._runtime.jit import helper, kernel
from pliant._runtime.linalg import dot, factorise, solve
from pliant._runtime.records import Array

_MAX_ROUNDS = 200
_SWEEPS = 3
_SETTLED = 1e-9


class Standardised:
    """The regression with terms and outputs centred and scaled to unit variance.

    The constant is left out, so it is never penalised.
    """

    def __init__(self, basis: Basis) -> None:
        factor, projection, _ = basis.span
        self.mean, self.target_mean = factor[1:, 0] / factor[0, 0], projection[0] / factor[0, 0]
        self.length = np.sqrt((factor[1:, 1:] ** 2).sum(axis=1))
        self.target_length = np.sqrt(np.maximum(basis.squares - projection[0] ** 2, 1e-300))
        unit = factor[1:, 1:] / self.length[:, None]
        self.correlation = np.einsum("ik,jk->ij", unit, unit)  # einsum leaves BLAS's threads idle
        self.pull = np.einsum("ik,ko->oi", unit, projection[1:] / self.target_length, order="C")

    def coefficients(self, kept: Array, alpha: float, ridge: float = 0.0) -> Array:
        """Minimise ½ RSS / TSS + alpha Σ|β| + ½ ridge Σβ² over the `kept` terms.

        Returns (terms, outputs), for the terms as they are, with zeros for those not kept.
        """
        chosen = kept[1:] - 1
        coef = np.zeros((len(self.mean) + 1, len(self.pull)))
        for output, pull in enumerate(self.pull):
            beta = descend(self.correlation, pull, chosen, alpha, ridge)
            coef[1 + chosen, output] = beta * self.target_length[output] / self.length[chosen]
        coef[0] = self.target_mean - self.mean @ coef[1:]
        return coef


@kernel
def descend(correlation: Array, pull: Array, chosen: Array, alpha: float, ridge: float) -> Array:
    """Cyclic coordinate descent.

    Hinges are so alike that sweeps alone crawl. So once they have proposed which coefficients
    are non-zero, and with which signs, that guess is solved exactly.
    """
    size = len(chosen)
    gram, work = np.empty((size, size)), np.empty((size, size))
    target, beta = np.empty(size), np.zeros(size)
    for a in range(size):
        target[a] = pull[chosen[a]]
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
