"""Some terms under a loss, whose coefficients and priors are fitted to each other."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pliant._data.rows import Rows
from pliant._families.family import Family
from pliant._mars.grid import Block
from pliant._mars.least_squares import Design, solve_gram
from pliant._mars.priors import Evidence, Priors
from pliant._mars.reweighting import ROUGH, Objective, minimise
from pliant._mars.terms import SLOPED
from pliant._runtime.records import Array

_INDICATOR_UNIT = 0.5  # the spread of an even split. Rare levels, which have less, then shrink more
# On few events luck has a long tail. A term on none pays two and a half times its cost.
_FEW_EVENTS, _LEAST_EVENTS = 1.5, 1.0
_LEAST_NOISE = 1e-12  # of a fit that is exact
# Only a refit visits the rows, so the priors take several steps for each. More change little.
_REFITS, _PRIOR_STEPS = 2, 8


def _evidence_sums(block: Block, family: Family, design: Design, coef: Array) -> list[Array]:
    scores = design.times(coef, block)
    descent, curvature = family.shared_derivatives(block.y, scores)
    return [
        design.gram(curvature[0] * block.weight, block),
        design.transposed_times(descent * block.weight, block),
        family.variance(block.y, scores) @ block.weight**2,
    ]


def evidence_at(objective: Objective, coef: Array) -> Evidence:
    family = objective.family
    gram, descent, variance = objective.blocks.total(_evidence_sums, family, objective.design, coef)
    moments = gram @ family.shared_coefficients(coef) * family.stiffness + descent
    noise = max(float(variance / gram[0, 0]), _LEAST_NOISE)
    return Evidence(gram, moments, family.stiffness, noise, coef.shape[1])


@dataclass(frozen=True)
class Shrunk:
    """Terms, and their coefficients under their priors."""

    objective: Objective
    coef: Array
    priors: Priors
    evidence: Evidence

    @classmethod
    def constant(cls, blocks: Rows, family: Family) -> "Shrunk":
        objective = Objective.of(blocks, family, Design.constant())
        objective, nothing = objective.adapted(objective.constant), np.empty(0)
        priors = Priors.first(nothing, nothing, nothing.astype(np.int64), nothing)
        return cls.at(objective, objective.constant, priors)

    @classmethod
    def at(cls, objective: Objective, coef: Array, priors: Priors) -> "Shrunk":
        return cls(objective, coef, priors, evidence_at(objective, coef))

    @property
    def design(self) -> Design:
        return self.objective.design

    @property
    def effect_sizes(self) -> Array:
        """Of the terms but the constant: how far each moves the scores."""
        return np.linalg.norm(self.coef[1:], axis=1) * self.evidence.spreads

    def without_rows(self) -> "Shrunk":
        """Fit to leave a cluster. It is of use again once it is `on` other rows."""
        return replace(self, objective=replace(self.objective, blocks=cast(Rows, None)))

    def on(self, blocks: Rows) -> "Shrunk":
        """Fitted to other rows."""
        return replace(self, objective=replace(self.objective, blocks=blocks)).fitted()

    def with_terms(self, design: Design, cost: Array, pool: Array, least: Array) -> "Shrunk":
        """`design` starts with its own terms. The rest is for the others, as in `Priors`."""
        coef = np.vstack([self.coef, np.zeros((len(cost), self.coef.shape[1]))])
        wider = Shrunk.at(replace(self.objective, design=design), coef, self.priors)
        has_slope = design.terms.sum_over_factors(1 * design.terms.has_kind(SLOPED), design.nodes)
        units = np.where(has_slope[1:], wider.evidence.spreads, _INDICATOR_UNIT)
        new = slice(len(self.coef) - 1, None)
        events = wider.evidence.events(self.objective.blocks.count)[new]
        cost = 1 + (cost - 1) * (1 + _FEW_EVENTS / (events + _LEAST_EVENTS))
        later = Priors.first(units[new], cost, pool, least)
        return replace(wider, priors=self.priors.joined(later))

    def take(self, terms: Array) -> "Shrunk":
        design = Design(*self.design.terms.trimmed(self.design.nodes[terms]))
        objective = replace(self.objective, design=design)
        # The constant takes on the mean of the terms that go.
        coef, means = self.coef[terms], self.evidence.gram[0] / self.evidence.gram[0, 0]
        coef[0] += means @ self.coef - means[terms] @ coef
        return Shrunk(objective, coef, self.priors.take(terms), self.evidence.take(terms))

    def merged_into(self, terms: Array) -> "Shrunk":
        """The same fit, from some `terms` that span all of them, with priors widened to match."""
        gram = self.evidence.gram
        shares = solve_gram(gram[np.ix_(terms, terms)], gram[terms])
        fit = self.take(terms)
        variances = (shares[1:, 1:] ** 2 @ self.priors.variances) * fit.priors.unit**2
        priors = replace(fit.priors, own=np.maximum(variances - fit.priors.pooled, 0.0))
        return replace(fit, coef=shares @ self.coef, priors=priors).fitted()

    def fitted(self) -> "Shrunk":
        objective = replace(self.objective, ridge=self.priors.ridge(self.evidence.noise))
        coef, objective = minimise(objective, self.coef, ROUGH)
        return Shrunk.at(objective, coef, self.priors)

    def with_better_priors(self) -> "Shrunk":
        """Fitted under them, and without the terms that then vanish."""
        priors = self.priors
        for _ in range(_PRIOR_STEPS):
            priors = priors.updated(self.evidence)
        return replace(self, priors=priors).take(priors.alive).fitted()

    def settled(self) -> "Shrunk":
        """The priors and the coefficients, each fitted to the other in turn."""
        fit = self.fitted()
        for _ in range(_REFITS):
            fit = fit.with_better_priors()
        return fit
