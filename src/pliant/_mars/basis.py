"""What a forward pass builds: a tree of terms, and their least-squares fit."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from pliant._mars import candidates
from pliant._mars.candidates import INDEPENDENT, Cholesky
from pliant._mars.least_squares import Design
from pliant._mars.terms import FactorKind, Terms
from pliant._runtime.records import Array

EXACT_FIT = 1e-13  # a share of the total sum of squares that is only rounding
_CLEAR_EVIDENCE = 30.0  # a likelihood ratio statistic, of five and a half standard errors
_CLEAR_SHARE = 0.2  # of the error that remains
_TINY = 1e-200  # stands in for the length of a term that no row has
NODES_PER_STEP = 3  # at most: an indicator of gaps, and a pair of hinges


@dataclass(frozen=True)
class Basis:
    """The result. Pruning and the lasso need nothing else, not even the rows."""

    terms: Terms
    cholesky: Cholesky
    search_costs: Array  # per term, the parameters used up in choosing its subset
    squares: Array  # the weighted sum of squares of each output
    rows: int
    penalty: float
    stop_reason: str
    by_evidence: bool  # as in `Growth`
    is_experiment: bool = False  # whose few runs were planned to show many effects
    fixed: int = 1  # the first terms, which are never dropped
    own_costs: Array | None = None  # in place of the usual `costs`

    @property
    def nodes(self) -> Array:
        """The node of each term."""
        return self.cholesky.nodes

    @property
    def size(self) -> int:
        return len(self.nodes)

    @property
    def total(self) -> float:
        return float(self.squares.sum())

    @property
    def rss(self) -> float:
        """Of all the terms."""
        return max(self.total - float((self.cholesky.projection**2).sum()), 0.0)

    @property
    def weight(self) -> float:
        """Of all the rows."""
        return float(self.cholesky.factor[0, 0] ** 2)

    @property
    def sums(self) -> tuple[Array, Array]:
        """Bᵀ W B and Bᵀ W y"""
        factor, projection, _ = self.cholesky
        return factor @ factor.T, factor @ projection

    def design_of(self, terms: Array) -> Design:
        """The constant, and then some of the other `terms`."""
        return Design(*self.terms.trimmed(self.nodes[np.append(0, terms)]))

    @property
    def mean(self) -> Array:
        """Of each output."""
        return self.cholesky.projection[0] / self.cholesky.factor[0, 0]

    @property
    def costs(self) -> Array:
        """The parameters that each term uses up, in even noise."""
        if self.own_costs is not None:
            return self.own_costs
        return np.append(1.0, 1 + self.penalty / 2 + self.search_costs[1:])


class NewFactor(NamedTuple):
    kind: FactorKind
    knot: float = 0.0
    subset: int = 0
    search_cost: float = 0.0
    joins: bool = True  # False for the mirror of a term, which the model spans but can build on


class GrowingTree:
    """Terms with room to grow. A *node* is a term of the model, or the mirror of one."""

    def __init__(self, max_terms: int, start: Terms | None = None) -> None:
        # Each term may bring a mirror. The rest is for nodes that turn out to add nothing.
        self._room = Terms.blank(3 * max_terms + 8)
        self.count = 1
        if start:
            self._room = Terms._make(map(np.concatenate, zip(start, self._room, strict=True)))
            self.count = len(start.parent)
        self.search_costs = np.zeros(len(self._room.parent))
        self.terms = self._room.take(slice(self.count))

    @property
    def is_full(self) -> bool:
        return self.count + NODES_PER_STEP > len(self._room.parent)

    def add_subset(self, members: Array) -> int:
        """Store a subset's flags, and return where they start."""
        earlier = self._room.members
        self._room = self._room._replace(members=np.concatenate([earlier, members]))
        return len(earlier)

    def add(self, parent: int, column: int, factors: list[NewFactor]) -> range:
        """Add children of `parent`, and return their nodes."""
        room, nodes = self._room, range(self.count, self.count + len(factors))
        for node, factor in zip(nodes, factors, strict=True):
            room.parent[node] = parent
            room.input[node] = column
            room.kind[node] = factor.kind
            room.knot[node] = factor.knot
            room.subset[node] = factor.subset
            self.search_costs[node] = factor.search_cost
        self.count = nodes.stop
        self.terms = room.take(slice(self.count))
        return nodes


class GrowingFit:
    """The least-squares fit of the terms so far."""

    def __init__(
        self, max_terms: int, rows: int, squares: Array, noise: float | None = None
    ) -> None:
        self.cholesky = Cholesky(
            factor=np.zeros((max_terms, max_terms)),
            projection=np.zeros((max_terms, len(squares))),
            nodes=np.zeros(max_terms, dtype=np.int64),
        )
        self.max_terms, self.rows, self.squares = max_terms, rows, squares
        self.size, self.known_noise = 0, noise
        self.total = self.rss = float(squares.sum())

    @property
    def outputs(self) -> int:
        return len(self.squares)

    @property
    def noise(self) -> float:
        """The variance of the residuals."""
        return self.known_noise or self.rss / max(self.rows - self.size, 1)

    @property
    def clear_gain(self) -> float:
        """A gain that no run of noise gives, and that no user would want to go without."""
        by_luck = -math.expm1(-_CLEAR_EVIDENCE / max(self.rows - self.size - 2, 1))
        of_residuals = self.rss * max(by_luck, _CLEAR_SHARE)
        return max(of_residuals, _CLEAR_EVIDENCE * (self.known_noise or 0.0))

    def add(self, node: int, products: Array) -> bool:
        """Make `node` a term, given its products with the others, unless it adds nothing."""
        if not candidates.extend(self.cholesky, self.size, node, products):
            return False
        explained = self.cholesky.projection[self.size]
        self.rss -= float(explained @ explained)
        self.size += 1
        return True

    def result(self) -> Cholesky:
        factor, projection, nodes = self.cholesky
        size = self.size
        return Cholesky(factor[:size, :size].copy(), projection[:size].copy(), nodes[:size].copy())


def basis_of_sums(design: Design, gram: Array, moments: Array, rss: float, rows: int) -> Basis:
    """Of given terms, whose least-squares fit leaves `rss`. It charges nothing for a search."""
    factor = np.linalg.cholesky(gram + np.diag(INDEPENDENT * gram.diagonal() + _TINY))
    projection = np.ascontiguousarray(solve_triangular(factor, moments, lower=True))
    squares = (projection**2).sum(axis=0) + rss / moments.shape[1]
    cholesky, no_costs = Cholesky(factor, projection, design.nodes), np.zeros(len(gram))
    return Basis(design.terms, cholesky, no_costs, squares, rows, 0.0, "its terms were given", True)
