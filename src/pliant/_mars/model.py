"""A fitted MARS model: plain arrays in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._data.domain import Domain, with_margin
from pliant._mars.grid import Layout
from pliant._mars.terms import LINE, Terms, combine, differentiate, evaluate
from pliant._runtime import threads
from pliant._runtime.limits import MAX_TERMS
from pliant._runtime.records import Array, require, require_arrays, require_indices, require_numbers

Link = Literal["identity", "log", "logit"]
MAX_EXPONENT = 700.0
_CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class MarsModel:
    """Inputs are confined to `domain`, the terms are summed, and the link's result is limited.

    With the logit link the outputs score every class but the first, whose score is zero.
    """

    domain: Domain
    terms: Terms
    kept: Array  # the nodes that are terms of the model, the constant first
    coef: Array  # (kept, outputs)
    limits: Array  # (outputs, 2)
    link: Link = "identity"

    @cached_property
    def used(self) -> Array:
        return np.unique(self.terms.input[1:])

    @cached_property
    def _compact(self) -> Terms:
        """The terms, reading only the inputs that they use."""
        return self.terms._replace(input=np.searchsorted(self.used, self.terms.input))

    def _by_chunks(self, function: Callable[[Array], Array], x: Array) -> Array:
        def chunk(rows: slice) -> Array:
            return function(self.domain.confine(x[:, rows], self.used))

        size = max(256, _CHUNK_CELLS // (len(self.used) + len(self.kept) // 8 + 1))
        if x.shape[1] <= size:
            return chunk(slice(None))
        return np.concatenate(threads.run_each(chunk, threads.spans(x.shape[1], size)), axis=-1)

    def basis(self, x: Array) -> Array:
        """The terms' values, (terms, rows)."""
        return self._by_chunks(lambda confined: basis_of(self._compact, self.kept, confined), x)

    def scores(self, x: Array, coef: Array | None = None) -> Array:
        """The sum of the terms before the link, (outputs, rows)."""
        coef = self.coef if coef is None else coef
        return self._by_chunks(
            lambda confined: combine(self._compact, self.kept, coef, confined), x
        )

    def predict(self, x: Array) -> Array:
        """Predictions (outputs, rows), or probabilities (classes, rows)."""
        return self.respond(self.scores(x))

    def respond(self, scores: Array) -> Array:
        if self.link == "logit":
            scores = np.concatenate([np.zeros_like(scores[:1]), scores])
            odds = np.exp(scores - scores.max(axis=0))
            return odds / odds.sum(axis=0)
        values = np.exp(np.minimum(scores, MAX_EXPONENT)) if self.link == "log" else scores
        return np.minimum(np.maximum(values, self.limits[:, :1]), self.limits[:, 1:])

    def gradient(self, x: Array) -> Array:
        """The slopes of `predict`, (outputs, inputs, rows)."""
        slopes = np.zeros((self.coef.shape[1], *x.shape))
        slopes[:, self.used] = self._by_chunks(
            lambda confined: differentiate(self._compact, self.kept, self.coef, confined), x
        )
        slopes *= self.domain.responds(x)
        values = self.predict(x)[:, None]
        if self.link == "logit":
            slopes = np.concatenate([np.zeros_like(slopes[:1]), slopes])
            return values * (slopes - (values * slopes).sum(axis=0))
        low, high = self.limits.T[:, :, None, None]
        return slopes * ((values > low) & (values < high)) * (values if self.link == "log" else 1.0)

    def inputs_of(self, term: int) -> tuple[int, ...]:
        return tuple(sorted(self.terms.input[self.terms.lineage(self.kept[term])].tolist()))

    def contributions(self, x: Array) -> dict[tuple[int, ...], Array]:
        """`scores`, split by the set of inputs that the terms use."""
        groups = [self.inputs_of(term) for term in range(len(self.kept))]
        parts = sorted(set(groups), key=lambda group: (len(group), group))
        member = np.array([[group == part for part in parts] for group in groups])
        coef = (member[:, :, None] * self.coef[:, None, :]).reshape(len(groups), -1)
        scores = self.scores(x, coef).reshape(len(parts), self.coef.shape[1], -1)
        return dict(zip(parts, scores, strict=True))

    def trimmed(self) -> "MarsModel":
        """Without the terms whose coefficients are zero."""
        wanted = nonzero_terms(self.coef)
        terms, kept = self.terms.trimmed(self.kept[wanted])
        return replace(self, terms=terms, kept=kept, coef=self.coef[wanted])

    def check(self, level_counts: Array, outputs: int) -> None:
        self.domain.check(level_counts)
        self.terms.check(level_counts)
        require_indices("terms", self.kept, len(self.terms.parent))
        require(0 < len(self.kept) <= MAX_TERMS and self.kept[0] == 0, "terms")
        require_numbers("coefficients", (len(self.kept), outputs), self.coef)
        require_arrays("limits", np.float64, (outputs, 2), self.limits)
        low, high = self.limits.T
        require(((low <= high) & (low < np.inf) & (high > -np.inf)).all(), "limits")


def nonzero_terms(coef: Array) -> Array:
    """The constant, and the terms that some output uses."""
    return np.append(0, 1 + np.flatnonzero(coef[1:].any(axis=1)))


def basis_of(terms: Terms, nodes: Array, x: Array) -> Array:
    values = np.empty((len(terms.parent), x.shape[1]))
    evaluate(terms, len(values), x, 0, x.shape[1], values)
    return values[nodes]


def in_user_units(
    layout: Layout, terms: Terms, nodes: Array, coef: Array, link: Link = "identity"
) -> MarsModel:
    """The model for terms and coefficients that were fitted to scaled blocks.

    `coef` may hold several sets of outputs side by side.
    """
    unit = layout.unit[terms.input]
    exponent = np.where(terms.kind <= LINE, np.log2(unit), 0.0)
    exponent[0] = 0.0
    powers, above = exponent[nodes], terms.parent[nodes]
    while above.any():
        powers, above = powers + exponent[above], terms.parent[above]
    sets = coef.shape[1] // len(layout.centre)
    spread, centre = np.tile(layout.spread, sets), np.tile(layout.centre, sets)
    exponents = np.append(powers, powers[powers != 0, None] + np.log2(layout.spread))
    if np.abs(exponents).max() > 950:
        raise ValueError("Products of these inputs overflow; give them in units nearer to one.")
    coef = coef * 2.0 ** powers[:, None]
    if link == "identity":
        coef *= spread
        coef[0] += centre
    limits = np.tile([-np.inf, np.inf], (coef.shape[1], 1))
    if layout.bounded and link != "logit":
        limits[:, 0], limits[:, 1] = np.tile(with_margin(*layout.target_range.T), sets)
    terms = terms._replace(knot=terms.knot / unit, reach=terms.reach / unit[:, None])
    return MarsModel(layout.domain, terms, nodes, np.ascontiguousarray(coef), limits, link)
