"""From rows to a pruned set of terms, and what is known about that choice."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._holdout.ways import Way
from pliant._mars.basis import Basis
from pliant._mars.criteria import CRITERIA, best_stop, cliffs, criterion_values, first_minimum
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, solve_gram
from pliant._mars.model import MarsModel
from pliant._mars.prune import Path, prune
from pliant._runtime.records import Array, require, require_arrays, require_numbers


@dataclass(frozen=True)
class Alteration:
    """Training rows that were not taken as they are, because of one input."""

    input: int
    reason: Literal["filled", "noisy", "slip"]
    rows: int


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
    line_share: float = 0.0  # of shrunken lines, in a mixture with the pruned terms
    alterations: tuple[Alteration, ...] = ()
    ways: tuple[Way, ...] = ()
    offset_terms: int = 0  # the last ones, which hold what rows of one time or group share
    means: Array | None = None  # of the terms. A file of version 1 has none
    family: str = ""  # the name of that which was fitted, which may be a stand-in for the loss
    is_refit: bool = False  # whether its terms were given

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        require_numbers("importances", level_counts.shape, self.importances)
        require(
            self.criterion in CRITERIA and self.grown > 0 and 0 <= self.line_share <= 1,
            "statistics",
        )
        require(
            all(0 <= change.input < len(level_counts) for change in self.alterations), "statistics"
        )
        require_arrays("statistics", np.float64, (self.grown,), self.path)
        if self.means is not None:
            require_numbers("statistics", self.model.kept.shape, self.means)


class Selection:
    """The backward pass over a basis, and the criterion of each size."""

    def __init__(
        self, basis: Basis, layout: Layout, criterion: str = "gcv", noise: Array | None = None
    ) -> None:
        self.basis, self.layout, self.criterion = basis, layout, criterion
        self.path, self.scores = self._pruned(noise, basis.fixed)
        stop = best_stop(basis, noise) if basis.by_evidence and criterion == "gcv" else 1
        if basis.fixed < stop < basis.size:
            # Late, idle terms can stand in for a true one, which is then the first to be dropped.
            path, scores = self._pruned(noise, stop)
            another_knot = np.exp(2 * basis.penalty / basis.rows)  # what standing in costs
            if scores.min() < self.scores.min() * another_knot:
                self.path, self.scores = path, scores

    def _pruned(self, noise: Array | None, sheltered: int) -> tuple[Path, Array]:
        basis = self.basis
        path = prune(basis, noise, sheltered)
        scores = criterion_values(
            self.criterion, basis, path, np.arange(1, basis.size + 1), path.rss
        )
        if basis.by_evidence and self.criterion == "gcv":
            scores *= cliffs(path, basis.rows)
        return path, scores

    @cached_property
    def _optimism(self) -> Array:
        sizes = np.arange(1, self.basis.size + 1)
        rss = np.full(len(sizes), float(self.basis.rows))
        return criterion_values("gcv", self.basis, self.path, sizes, rss)

    def expected_error(self, size: int, rss: float | None = None) -> float:
        """The sum of squares on as many new rows, by GCV, of the best model of a size."""
        optimism = float(self._optimism[size - 1])
        rss = float(self.path.rss[size - 1] if rss is None else rss)
        return rss * optimism if optimism < np.inf else np.inf

    def score(self, sizes: Array, rss: Array) -> Array:
        return criterion_values(self.criterion, self.basis, self.path, sizes, rss)

    def best_terms(self, max_kept: int | None = None) -> Array:
        fixed = self.basis.fixed
        return self.path.kept(fixed + first_minimum(self.scores[fixed - 1 : max_kept]))

    def design(self, kept: Array) -> Design:
        return self.basis.design_of(kept[1:])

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
        terms, rises = self.basis.terms, np.zeros(self.layout.plan.features.inputs)
        origins = self.layout.plan.features.origins
        inverse = solve_gram(self.gram(kept), np.eye(len(kept)))
        users: dict[int, list[int]] = {}  # the terms that use each input
        for place, node in enumerate(self.basis.nodes[kept]):
            for column in set(origins[terms.input[terms.lineage(node)]].tolist()):
                users.setdefault(column, []).append(place)
        for column, places in users.items():
            part = coef[places]
            wald = (part * solve_gram(inverse[places][:, places], part)).sum()
            rises[column] = max(wald, 0.0)
        return rises / rises.sum() if rises.any() else rises

    def report(self, model: MarsModel, kept: Array, coef: Array, rss: float) -> MarsFit:
        """The record of `model`, made of the `kept` terms with scaled coefficients `coef`."""
        basis, null_rss = self.basis, self.path.rss[0]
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
            grsq=1 - self.expected_error(len(kept), rss) / self.expected_error(1)
            if varies
            else 0.0,
            criterion=self.criterion,
            path=path,
        )
