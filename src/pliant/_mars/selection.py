"""From rows to a pruned set of terms, and what is known about that choice."""

from dataclasses import dataclass

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.basis import Basis
from pliant._mars.criteria import CRITERIA, criterion_values, first_minimum, gcv
from pliant._mars.forward import grow
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, solve_gram
from pliant._mars.model import MarsModel
from pliant._mars.prune import Path, prune
from pliant._runtime.records import Array, require, require_arrays, require_numbers


@dataclass(frozen=True)
class MarsFit:
    """A model, with the story of its fit. All figures are from the training rows."""

    model: MarsModel
    importances: Array
    rows: int
    grown: int  # terms that the forward pass built
    stop_reason: str
    r2: float
    grsq: float  # minus infinity if the model has more parameters than rows
    criterion: str
    path: Array  # the criterion of the best model of each size

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        require_numbers("importances", level_counts.shape, self.importances)
        require(self.criterion in CRITERIA and len(self.model.kept) <= self.grown, "statistics")
        require_arrays("statistics", np.float64, (self.grown,), self.path)


class Selection:
    """A forward and a backward pass."""

    def __init__(
        self, blocks: Rows, layout: Layout, growth: Growth, criterion: str = "gcv"
    ) -> None:
        self.layout, self.criterion = layout, criterion
        self.basis: Basis = grow(blocks, layout, growth)
        self.path: Path = prune(self.basis)
        self.scores = self.score(np.arange(1, self.basis.size + 1), self.path.rss)

    def score(self, sizes: Array, rss: Array) -> Array:
        return criterion_values(self.criterion, self.basis, self.path, sizes, rss)

    def best_terms(self, max_kept: int | None = None) -> Array:
        return self.path.kept(first_minimum(self.scores[:max_kept]) + 1)

    def design(self, kept: Array) -> Design:
        return Design(*self.basis.terms.trimmed(self.basis.nodes[kept]))

    def gram(self, kept: Array) -> Array:
        factor = self.basis.cholesky.factor[kept]
        return np.einsum("ik,jk->ij", factor, factor)

    def least_squares(self, kept: Array) -> Array:
        cholesky = self.basis.cholesky
        return solve_gram(self.gram(kept), cholesky.factor[kept] @ cholesky.projection)

    def rss(self, coef: Array) -> float:
        """Of coefficients for all the terms."""
        cholesky = self.basis.cholesky
        return self.path.rss[-1] + ((cholesky.factor.T @ coef - cholesky.projection) ** 2).sum()

    def importances(self, kept: Array, coef: Array) -> Array:
        """Each input's share of the rise in RSS on dropping its terms and refitting the rest."""
        terms, rises = self.basis.terms, np.zeros(len(self.layout.input_unit))
        inverse = solve_gram(self.gram(kept), np.eye(len(kept)))
        users: dict[int, list[int]] = {}  # the terms that use each input
        for place, node in enumerate(self.basis.nodes[kept]):
            for above in terms.lineage(node):
                users.setdefault(terms.input[above], []).append(place)
        for column, places in users.items():
            part = coef[places]
            wald = (part * solve_gram(inverse[places][:, places], part)).sum()
            rises[column] = max(wald, 0.0)
        return rises / rises.sum() if rises.any() else rises

    def report(self, model: MarsModel, kept: Array, coef: Array, rss: float) -> MarsFit:
        """The record of `model`, made of the `kept` terms with scaled coefficients `coef`."""
        basis, null_rss = self.basis, self.path.rss[0]
        costs = np.array([basis.search_costs[kept].sum(), 0.0])
        sizes = np.array([len(kept), 1])
        scores = gcv(np.array([rss, null_rss]), sizes, costs, basis.rows, basis.penalty)
        varies = null_rss > 0 and basis.rows > 1
        path = self.scores
        if self.criterion == "gcv" and varies:
            path = path / path[0]
        return MarsFit(
            model=model,
            importances=self.importances(kept, coef),
            rows=basis.rows,
            grown=basis.size,
            stop_reason=basis.stop_reason,
            r2=float(1 - rss / null_rss) if varies else 0.0,
            grsq=float(1 - scores[0] / scores[1]) if varies else 0.0,
            criterion=self.criterion,
            path=path,
        )
