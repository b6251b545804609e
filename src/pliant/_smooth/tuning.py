"""The likeliest parameters, by damped Newton steps."""

import numpy as np

from pliant._runtime import threads
from pliant._runtime.records import Array
from pliant._smooth.axes import Axes
from pliant._smooth.likelihood import Block, Evidence
from pliant._smooth.prior import Prior, unpacked

_SETTLED = 0.2  # a smaller fall of the cost is far within the doubt about the parameters
_LONGEST_STEP = 3.0  # of any parameter. A term that is all but gone has next to no curvature
_MAX_TRIES = 6  # of ever shorter steps, before the search gives up
# Levenberg and Marquardt's rule: less damping if the cost fell by half of what was foreseen, and
# more if by under a fifth. It starts at about the precision of the prior.
_GOOD, _POOR = 0.5, 0.2
_FIRST_DAMPING, _LEAST_RAISED, _EASING, _RAISING = 1.0, 0.3, 3.0, 4.0


class Search:
    """It goes a step at a time, so that a rival may overtake it, and can go on with other rows."""

    def __init__(self, axes: Axes, prior: Prior, start: Array, blocks: list[Block]) -> None:
        self.axes, self.prior, self.vector = axes, prior, start
        self.damping = _FIRST_DAMPING
        self.use(blocks)

    def use(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.cost, self.evidence = self._tried(self.vector)
        self.fall = np.inf if len(self.prior.free) and self.evidence else 0.0
        """Of the cost, in the last step."""

    @property
    def has_settled(self) -> bool:
        return self.fall < _SETTLED

    def _tried(self, vector: Array) -> tuple[float, list[Evidence]]:
        covariance, axes = unpacked(vector, self.axes)
        found = threads.run_each(
            lambda block: Evidence.of(block, covariance, axes.placed(block.shares)), self.blocks
        )
        evidence = [each for each in found if each]
        if len(evidence) < len(found):
            return np.inf, []
        return self.prior.cost(vector) + sum(each.cost for each in evidence), evidence

    def _slopes(self) -> tuple[Array, Array]:
        (mean, free, precision, _), axes = self.prior, unpacked(self.vector, self.axes)[1]
        gradient, curvature = precision @ (self.vector[free] - mean[free]), precision
        for of_block in threads.run_each(
            lambda each: each.slopes(axes.moves(each.block.shares), free), self.evidence
        ):
            gradient, curvature = gradient + of_block[0], curvature + of_block[1]
        return gradient, curvature

    def step(self) -> None:
        if self.has_settled:
            return
        (gradient, curvature), (_, free, _, limit) = self._slopes(), self.prior
        self.fall = 0.0
        for _ in range(_MAX_TRIES):
            # Rounding in the curvature of an exact fit could outweigh the prior and the damping.
            damping = self.damping + np.finfo(float).eps * curvature.trace()
            step = np.linalg.solve(curvature + damping * np.eye(len(free)), -gradient)
            step, vector = step.clip(-_LONGEST_STEP, _LONGEST_STEP), self.vector.copy()
            vector[free] = (vector[free] + step).clip(-limit, limit)
            cost, evidence = self._tried(vector)
            fall, foreseen = self.cost - cost, -step @ (gradient + curvature @ step / 2)
            if fall > _GOOD * abs(foreseen):
                self.damping /= _EASING
            elif not fall > _POOR * abs(foreseen):
                self.damping = max(_RAISING * self.damping, _LEAST_RAISED)
            if fall > 0:
                self.vector, self.cost, self.evidence, self.fall = vector, cost, evidence, fall
                return
