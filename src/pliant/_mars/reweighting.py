"""Iteratively reweighted least squares: the coefficients of given terms, under any family.

Each step is Newton's, and is halved until the objective falls. It only sums over blocks of rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._mars.grid import Block
from pliant._mars.lasso import Standardised
from pliant._mars.least_squares import Design, plain_gram, solve_gram
from pliant._mars.monotone import Cone
from pliant._runtime.records import Array

# The loop stops when a step would gain less than this share of one row's deviance. Coefficients
# are then within its square root, in standard errors, of the optimum.
EXACT, ROUGH = 1e-12, 1e-2
_MAX_STEPS = 100  # Newton needs under ten, and a rounded corner some thirty
_MAX_HALVINGS = 30  # by then the step is a billionth of what it was
_ROUNDING = 1e-12  # a relative rise of the objective that a long sum cannot tell from none
_COUPLING_TOLERANCE = 1e-2  # a rough step costs far fewer passes, and the next one corrects it
_MAX_COUPLING_PASSES = 100


def _deviance_at(scores: Array, block: Block, family: Family) -> Array:
    with np.errstate(over="ignore"):  # a step that is far too long may give infinity
        return (family.deviance(block.y, family.link.mean(scores)) * block.weight).sum()


def _deviance(block: Block, family: Family, design: Design, coef: Array) -> Array:
    return _deviance_at(design.times(coef, block), block, family)


def _newton_sums(block: Block, family: Family, design: Design, coef: Array) -> list[Array]:
    scores = design.times(coef, block)
    deviance = _deviance_at(scores, block, family)
    with np.errstate(over="ignore", invalid="ignore"):  # then the deviance rules these sums out
        descent, curvature = family.derivatives(block.y, scores)
        grams = np.array([design.gram(weight, block) for weight in curvature * block.weight])
        return [design.transposed_times(descent * block.weight, block), grams, deviance]


def _curvature_times(
    block: Block, family: Family, design: Design, coef: Array, change: Array
) -> Array:
    scores, moves = design.times(coef, block), design.times(change, block)
    products = family.curvature_times(block.y, scores, moves)
    return design.transposed_times(products * block.weight, block)


def _residual_sizes(block: Block, family: Family, design: Design, coef: Array) -> Sample:
    sizes = np.abs(block.y - family.link.mean(design.times(coef, block)))
    return Sample(block.x[:0], sizes, block.weight)


class Quadratic(NamedTuple):
    """The objective near `coef`, each score taken by itself."""

    coef: Array  # (terms, scores)
    descent: Array  # (terms, scores): minus the gradient
    grams: Array  # (scores, terms, terms)
    value: float

    def solve(self, descent: Array) -> Array:
        return solve_gram(self.grams, descent.T[:, :, None])[:, :, 0].T

    def as_regressions(self, null_deviance: float) -> list[Standardised]:
        """For each score, the least-squares problem that has this shape."""
        return [
            Standardised.of_gram(gram, gram @ coef + descent, null_deviance)
            for gram, coef, descent in zip(self.grams, self.coef.T, self.descent.T, strict=True)
        ]


@dataclass(frozen=True)
class Objective:
    """Half the deviance of some terms, with a ridge."""

    blocks: Rows
    family: Family
    design: Design
    ridge: Array  # (terms,)
    cone: Cone | None = None  # that the coefficients of a single score must stay within

    @classmethod
    def of(
        cls, blocks: Rows, family: Family, design: Design, strength: float | None = None
    ) -> "Objective":
        """With the same ridge on every standardised term: by default, the family's."""
        strength = family.ridge if strength is None else strength
        variances = np.zeros(len(design.nodes))  # times the mean weight
        if strength:
            gram = blocks.total(plain_gram, design)
            variances[1:] = (gram.diagonal() - gram[0] ** 2 / gram[0, 0])[1:] / blocks.count
        return cls(blocks, family, design, strength * variances)

    @property
    def constant(self) -> Array:
        """The coefficients of the model with no term but the constant."""
        scores = self.family.constant_scores()
        return np.vstack([scores, np.zeros((len(self.design.nodes) - 1, len(scores)))])

    def _ridge_gradient(self, coef: Array) -> Array:
        return self.ridge[:, None] * self.family.departures(coef)

    def value(self, coef: Array) -> float:
        return self._with_ridge(self.blocks.total(_deviance, self.family, self.design, coef), coef)

    def _with_ridge(self, deviance: float, coef: Array) -> float:
        return float(deviance + (coef * self._ridge_gradient(coef)).sum()) / 2

    def null_deviance(self) -> float:
        return float(
            self.blocks.total(_deviance, self.family, Design.constant(), self.constant[:1])
        )

    def adapted(self, coef: Array) -> "Objective":
        """With the scale of its loss, if it has one, taken from the residuals of `coef`."""
        if not self.family.adapts:
            return self
        sizes = self.blocks.derive(_residual_sizes, self.family, self.design, coef)
        return replace(self, family=self.family.adapted(sizes.target_profiles()[0]))

    def near(self, coef: Array) -> Quadratic:
        descent, grams, deviance = self.blocks.total(_newton_sums, self.family, self.design, coef)
        descent, grams = descent - self._ridge_gradient(coef), grams + np.diag(self.ridge)
        return Quadratic(coef, descent, grams, self._with_ridge(deviance, coef))

    def newton_step(self, quadratic: Quadratic) -> Array:
        """Several scores bear on each other. Conjugate gradients spare us their joint Hessian."""
        coef, descent = quadratic.coef, quadratic.descent
        if self.cone:
            return self.cone.nearest(coef + quadratic.solve(descent), quadratic.grams[0]) - coef
        if coef.shape[1] == 1:
            return quadratic.solve(descent)
        from scipy.sparse.linalg import LinearOperator, cg  # slow to import

        # In units of the terms' spreads, so that the tolerance means the same for all of them.
        units = np.sqrt(np.einsum("stt->ts", quadratic.grams)) + np.finfo(float).tiny

        def hessian_times(vector: Array) -> Array:
            change = vector.reshape(coef.shape) / units
            product = self.blocks.total(_curvature_times, self.family, self.design, coef, change)
            return ((product + self._ridge_gradient(change)) / units).ravel()

        def precondition(vector: Array) -> Array:
            return (quadratic.solve(vector.reshape(coef.shape) * units) * units).ravel()

        shape = coef.size, coef.size
        step, _ = cg(
            LinearOperator(shape, hessian_times, dtype=float),
            (descent / units).ravel(),
            M=LinearOperator(shape, precondition, dtype=float),
            rtol=_COUPLING_TOLERANCE,
            maxiter=_MAX_COUPLING_PASSES,
        )
        return step.reshape(coef.shape) / units


def _lasso_step(objective: Objective, quadratic: Quadratic, alpha: float) -> tuple[Array, Array]:
    """The step to the quadratic's optimum under the lasso, and the price of each coefficient."""
    problems = quadratic.as_regressions(objective.null_deviance())
    everything = np.arange(len(quadratic.coef))
    optimum = np.hstack([problem.coefficients(everything, alpha) for problem in problems])
    return optimum - quadratic.coef, np.hstack([problem.prices(alpha) for problem in problems])


def minimise(
    objective: Objective, guess: Array, tolerance: float = EXACT, alpha: float = 0.0
) -> tuple[Array, Objective]:
    """The best coefficients, under a lasso of strength `alpha`; and the objective as adapted."""
    while tolerance == EXACT and objective.family.roughness:
        guess, objective = _descend(objective, guess, objective.family.roughness, alpha)
        objective = replace(objective, family=objective.family.sharpened())
    return _descend(objective, guess, tolerance, alpha)


def _first(objective: Objective, guess: Array) -> tuple[Quadratic, Objective]:
    """Near the `guess`, unless the constant is better."""
    if guess.shape == objective.constant.shape:
        adapted = objective.adapted(guess)
        quadratic = adapted.near(guess)
        if quadratic.value < adapted.null_deviance() / 2:
            return quadratic, adapted
    objective = objective.adapted(objective.constant)
    return objective.near(objective.constant), objective


def _descend(
    objective: Objective, guess: Array, tolerance: float, alpha: float
) -> tuple[Array, Objective]:
    quadratic, objective = _first(objective, guess)
    for _ in range(_MAX_STEPS):
        coef, value = quadratic.coef, quadratic.value
        if alpha:
            step, prices = _lasso_step(objective, quadratic, alpha)
        else:
            step, prices = objective.newton_step(quadratic), np.zeros_like(coef)
        penalty = (prices * np.abs(coef)).sum()
        gain = (step * quadratic.descent).sum() + penalty - (prices * np.abs(coef + step)).sum()
        if gain <= tolerance * value / objective.blocks.count:
            return coef + step, objective
        ceiling = (value + penalty) * (1 + _ROUNDING)
        for halving in range(_MAX_HALVINGS):
            # A whole step is usually taken, so its visit to the rows prepares the next one too.
            near = None if halving or objective.family.adapts else objective.near(coef + step)
            value = near.value if near else objective.value(coef + step)
            if value + (prices * np.abs(coef + step)).sum() <= ceiling:
                break
            step = step / 2
        else:
            break
        objective = objective.adapted(coef + step)
        quadratic = near or objective.near(coef + step)
    return quadratic.coef, objective
