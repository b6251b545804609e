"""A fitted MARS model: plain arrays in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pliant._data.domain import Domain
from pliant._data.features import Features
from pliant._families.response import Response
from pliant._mars.evaluation import combine, correlate, differentiate, values_of
from pliant._mars.terms import HINGES, SLOPED, FactorKind, Terms
from pliant._runtime import threads
from pliant._runtime.limits import MAX_TERMS
from pliant._runtime.records import Array, Caching, require, require_indices, require_numbers

_CHUNK_CELLS = 2**17  # a megabyte, so that a chunk's inputs stay in the second-level cache
_LEAST_CHUNK_ROWS = 256  # fewer would not repay a call to a kernel
_TERMS_PER_INPUT = 8  # terms that cost as much as one input does to confine
_MAX_EXPONENT = 1010  # of two; a thousand such terms still add up to a double


@dataclass(frozen=True)
class MarsModel(Caching):
    """Features are confined to `domain`, the terms add up to a score, and `response` follows."""

    features: Features
    domain: Domain
    terms: Terms
    kept: Array  # the nodes that are terms of the model, the constant first
    coef: Array  # (kept, scores)
    response: Response

    @cached_property
    def read(self) -> Array:
        """The features that the terms read."""
        return np.unique(self.terms.input[1:])

    @property
    def used(self) -> Array:
        """The inputs that those are made of."""
        return np.unique(self.features.origins[self.read])

    @cached_property
    def _compact(self) -> Terms:
        """The terms, reading only the features that they use."""
        return self.terms._replace(input=np.searchsorted(self.read, self.terms.input))

    @property
    def _chunk_rows(self) -> int:
        cells_per_row = 1 + len(self.read) + len(self.kept) // _TERMS_PER_INPUT
        return max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // cells_per_row)

    def _confined(self, x: Array) -> Array:
        return self.domain.confined(self.features.values(x, self.read), self.read)

    def _by_chunks(self, function: Callable[[Array], Array], x: Array) -> Array:
        def chunk(rows: slice) -> Array:
            return function(self._confined(x[:, rows]))

        size = self._chunk_rows
        if x.shape[1] <= size:
            return chunk(slice(None))
        return np.concatenate(threads.run_each(chunk, threads.slices(x.shape[1], size)), axis=-1)

    def term_values(self, x: Array) -> Array:
        """(terms, rows)"""
        return self._by_chunks(lambda confined: values_of(self._compact, self.kept, confined), x)

    def term_sums(self, x: Array, weight: Array) -> Array:
        sums = np.zeros(len(self.kept))
        for rows in threads.slices(len(weight), self._chunk_rows):
            weights = np.array(weight[None, rows])
            sums += correlate(self._compact, self.kept, weights, self._confined(x[:, rows]))[:, 0]
        return sums

    def _combine(self, coef: Array, x: Array) -> Array:
        return self._by_chunks(
            lambda confined: combine(self._compact, self.kept, coef, confined), x
        )

    def scores(self, x: Array) -> Array:
        """The sum of the terms, (scores, rows)."""
        return self._combine(self.coef, x)

    def scores_at(self, values: Array) -> Array:
        """`scores`, for values of the features that it reads, taken as they are."""
        return combine(self._compact, self.kept, self.coef, np.ascontiguousarray(values))

    def scores_under(self, coefs: Array, x: Array) -> Array:
        """The scores (sets, scores, rows) for other sets of coefficients (sets, kept, scores)."""
        side_by_side = np.ascontiguousarray(np.concatenate(list(coefs), axis=1))
        return self._combine(side_by_side, x).reshape(len(coefs), coefs.shape[2], x.shape[1])

    def predict(self, x: Array) -> Array:
        """Predictions (outputs, rows), or probabilities (classes, rows)."""
        return self.response.predict(self.scores(x))

    def gradient(self, x: Array) -> Array:
        """The slopes of `predict`, (outputs, inputs, rows)."""
        slopes = self._by_chunks(
            lambda confined: differentiate(self._compact, self.kept, self.coef, confined), x
        )
        slopes *= self.domain.responds(self.features.values(x, self.read), self.read)
        return self.response.gradient(self.scores(x), self.features.chain(x, self.read, slopes))

    def inputs_of(self, term: int) -> tuple[int, ...]:
        features = self.terms.input[self.terms.lineage(self.kept[term])]
        return tuple(np.unique(self.features.origins[features]).tolist())

    def knots_of(self, index: int) -> Array:
        """Where the effect of an input bends, but for its cycles."""
        feature = self.features[index]
        knots = np.unique(
            self.terms.knot[self.terms.has_kind(HINGES) & (self.terms.input == index)]
        )
        return np.exp(knots) - feature.parameter if feature.kind == "log" else knots

    def contributions(self, x: Array, means: Array | None = None) -> dict[tuple[int, ...], Array]:
        """`scores`, split by the set of inputs that the terms use. Terms count from `means`."""
        of_terms = [self.inputs_of(term) for term in range(len(self.kept))]
        groups = sorted(set(of_terms), key=lambda inputs: (len(inputs), inputs))
        belongs = np.array([[inputs == group for inputs in of_terms] for group in groups])
        coefs = belongs[:, :, None] * self.coef
        if means is not None:
            coefs[1:, 0] = -means @ coefs[1:]
            coefs[0, 0] = means @ self.coef
        return dict(zip(groups, self.scores_under(coefs, x), strict=True))

    def trimmed(self, fixed: int = 1) -> "MarsModel":
        """Without the terms whose coefficients are zero, after the first `fixed`."""
        wanted = nonzero_terms(self.coef, fixed)
        terms, kept = self.terms.trimmed(self.kept[wanted])
        return replace(self, terms=terms, kept=kept, coef=self.coef[wanted])

    def with_plain_lines(self) -> "MarsModel":
        """With logarithms and waves that stand alone counted from zero, as they are read."""
        if self.features.are_inputs:
            return self
        terms, nodes = self.terms, self.kept
        is_plain = (terms.kind[nodes] == FactorKind.LINE) & (terms.parent[nodes] == 0)
        is_plain &= ~np.isin(nodes, terms.parent) & ~np.isnan(self.domain.fill[terms.input[nodes]])
        is_plain &= [self.features[j].kind in ("log", "sin", "cos") for j in terms.input[nodes]]
        knot = terms.knot.copy()
        change = -knot[nodes[is_plain]] @ self.coef[is_plain]
        knot[nodes[is_plain]] = 0.0
        return replace(self, terms=terms._replace(knot=knot)).shifted(change)

    def shifted(self, change: Array) -> "MarsModel":
        """With `change` added to its scores."""
        return replace(self, coef=np.vstack([self.coef[0] + change, self.coef[1:]]))

    def check(self, level_counts: Array, outputs: int) -> None:
        self.features.check(level_counts)
        level_counts = self.features.level_counts(level_counts)
        self.domain.check(level_counts)
        self.terms.check(level_counts)
        self.response.check(outputs)
        require_indices("terms", self.kept, len(self.terms.parent))
        require(0 < len(self.kept) <= MAX_TERMS and self.kept[0] == 0, "terms")
        scores = outputs - self.response.link.references
        require_numbers("coefficients", (len(self.kept), scores), self.coef)
        require(self._largest_exponent() <= _MAX_EXPONENT, "sizes of terms")

    def _largest_exponent(self) -> float:
        """Of two, for any term or slope within the bounds, and at the knots."""
        terms, domain = self.terms, self.domain
        ends = np.array([domain.lower, domain.upper, domain.fill])[:, terms.input]
        distances = np.where(np.isfinite(ends), np.abs(ends - terms.knot), 0.0).max(axis=0)
        # Without bounds, the knot itself is the only sign of how large the input is.
        sizes = np.where(np.isfinite(ends[:2]).all(axis=0), distances, np.abs(terms.knot))
        sizes = np.maximum(sizes, distances) + terms.reach.sum(axis=1)
        factors = np.log2(np.where(terms.has_kind(SLOPED) & (sizes > 0), sizes, 1.0))
        products = terms.sum_over_factors(factors, np.arange(len(factors)))
        coefficients = np.log2(np.abs(self.coef).max(axis=1) + np.finfo(float).tiny)
        in_terms = products[self.kept] + coefficients
        return float(max(products.max(), coefficients.max(), in_terms.max()))


def nonzero_terms(coef: Array, fixed: int = 1) -> Array:
    """The first `fixed` terms, and those that some output uses."""
    return np.flatnonzero(coef.any(axis=1) | (np.arange(len(coef)) < fixed))
