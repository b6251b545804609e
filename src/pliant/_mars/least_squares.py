"""Least squares on the rows themselves, for terms that are already chosen."""

from typing import Any, NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.candidates import INDEPENDENT
from pliant._mars.evaluation import BATCH, combine, correlate, evaluate, values_of
from pliant._mars.grid import Block
from pliant._mars.terms import Terms
from pliant._runtime.jit import kernel
from pliant._runtime.lanes import aligned_zeros
from pliant._runtime.linalg import TILE, add_products, dot
from pliant._runtime.records import Array

_JITTER = 1e-14  # on a unit diagonal: a few roundings, so that a singular matrix still solves


class Design(NamedTuple):
    """The design matrix B of some terms, which is never stored."""

    terms: Terms
    nodes: Array

    @classmethod
    def constant(cls) -> "Design":
        return cls(Terms.blank(1), np.zeros(1, np.int64))

    def values(self, block: Block) -> Array:
        """Bᵀ itself, for a small block."""
        return values_of(self.terms, self.nodes, block.x)

    def times(self, coef: Array, block: Block) -> Array:
        """B coef, as (outputs, rows)."""
        return combine(self.terms, self.nodes, np.ascontiguousarray(coef), block.x)

    def transposed_times(self, vectors: Array, block: Block) -> Array:
        """Bᵀ v for each of `vectors` (outputs, rows), as (nodes, outputs)."""
        return correlate(self.terms, self.nodes, np.ascontiguousarray(vectors), block.x)

    def gram(self, weight: Array, block: Block) -> Array:
        """Bᵀ W B"""
        return normal_sums(block._replace(y=np.empty((0, len(weight))), weight=weight), self)[0]

    def joined(self, later: "Design") -> "Design":
        """With the terms of `later` after its own, but for the constant."""
        count, added = len(self.terms.parent) - 1, later.terms.take(slice(1, None))
        added = added._replace(
            parent=added.parent + count * (added.parent > 0),
            subset=added.subset + len(self.terms.members),
        )
        terms = Terms._make(map(np.concatenate, zip(self.terms, added, strict=True)))
        return Design(terms, np.append(self.nodes, count + later.nodes[1:]))


def plain_gram(block: Block, design: Design) -> Array:
    return design.gram(block.weight, block)


def normal_sums(block: Block, design: Design, coef: Array | None = None) -> list[Any]:
    """Bᵀ W B, Bᵀ W r, each output's Σ r², and Σ r⁴; for the residuals r that `coef` leaves."""
    size, outputs = len(design.nodes), len(block.y)
    coef = np.zeros((size, outputs)) if coef is None else np.ascontiguousarray(coef)
    lower, fourth_powers = _normal_sums(block, *design, coef)
    lower = np.tril(lower[: size + outputs, : size + outputs])
    gram = lower[:size, :size] + np.tril(lower[:size, :size], -1).T
    return [gram, lower[size:, :size].T, lower.diagonal()[size:].copy(), fourth_powers]


@kernel
def _normal_sums(block: Block, terms: Terms, nodes: Array, coef: Array) -> tuple[Array, float]:
    """The weighted products of terms and residuals, as in `add_products`; and Σ residual⁴."""
    size, outputs = coef.shape
    tiled = (size + outputs + TILE - 1) // TILE * TILE
    values, root = np.empty((len(terms.parent), BATCH)), np.empty(BATCH)
    columns = aligned_zeros(tiled * BATCH).reshape(tiled, BATCH)
    sums, fourth_powers = np.zeros((tiled, tiled)), 0.0
    for first in range(0, len(block.weight), BATCH):
        count = min(BATCH, len(block.weight) - first)
        evaluate(terms, len(values), block.x, first, first + count, values)
        for column in range(tiled if count < BATCH else 0):
            for i in range(count, BATCH):
                columns[column, i] = 0.0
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
                for i in range(count if factor else 0):
                    columns[size + output, i] -= factor * columns[term, i]
        add_products(columns, sums)
        for output in range(outputs):
            for i in range(count):
                root[i] = columns[size + output, i] ** 2
            fourth_powers += dot(root, 0, root, 0, count)
    return sums, fourth_powers


class Improved(NamedTuple):
    coef: Array
    rss: float
    kurtosis: float  # of the residuals


def improve(blocks: Rows, design: Design, coef: Array) -> Improved:
    """Fit the residuals of `coef` and add the result.

    A Gram matrix squares the condition number; this wins back the digits that it loses.
    """
    gram, moments, squares, fourth_powers = blocks.total(normal_sums, design, coef)
    step, before = solve_gram(gram, moments), squares.sum()
    kurtosis = fourth_powers * blocks.count * coef.shape[1] / before**2 if before**2 else 0.0
    return Improved(coef + step, max(float(before - (step * moments).sum()), 0.0), kurtosis)


def solve_gram(gram: Array, moments: Array) -> Array:
    """The coefficients, given Bᵀ W B and Bᵀ W y, or a stack of each."""
    length = np.sqrt(gram.diagonal(0, -2, -1))[..., None]
    length[length == 0] = 1.0
    scaled = gram / length / length.mT + _JITTER * np.eye(gram.shape[-1])
    return np.linalg.solve(scaled, moments / length) / length


def independent_terms(gram: Array, order: Array) -> Array:
    """Those of the terms in `order` that the ones before them do not span, sorted."""
    left, kept = gram.copy(), []
    for term in order:
        if left[term, term] > INDEPENDENT * gram[term, term]:
            left -= np.outer(left[term], left[term] / left[term, term])
            kept.append(term)
    return np.sort(kept)
