"""A family is a loss with its link: all that a fit must know about the kind of target."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pliant._data.domain import Profile
from pliant._data.rows import Rows
from pliant._data.sample import spread_of
from pliant._families.links import LINKS, Link
from pliant._families.response import Response
from pliant._runtime.records import Array

# Where the curvature all but vanishes, as under a rare count, a working target would be huge.
_LEAST_CURVATURE = np.exp(-5.0)

SLIGHT_RIDGE = 1e-6  # as `Family.ridge`: just enough to keep a term finite where the loss is flat
_TINY = 1e-30  # stands in for a weight of zero
_LEAST_DEVIANCE = 1e-10  # less is mostly rounding


class Derivatives(NamedTuple):
    """Of half the deviance, with respect to the scores. Both are (outputs, rows)."""

    descent: Array  # minus the first derivative
    curvature: Array  # the second, or a bound on it


class Working(NamedTuple):
    """A weighted least-squares problem that stands in for the loss."""

    target: Array  # (outputs, rows)
    weight: Array  # (rows,)


class Setting(NamedTuple):
    """A field of a family, that estimators take under the same name. It lies between its ends."""

    name: str
    low: float
    high: float
    default: float


class Family(ABC):
    """A frozen dataclass. Its methods see the target as (y - centre) / unit; see `scale_of`."""

    name: ClassVar[str]
    link: ClassVar[Link] = LINKS["identity"]
    setting: ClassVar[Setting | None] = None
    measure: ClassVar[str] = ""
    """What the mean of `loss` is called, if errors are to be reported by it beside the RMSE."""
    predicts_means: ClassVar[bool] = True
    survives_logs: ClassVar[bool] = False
    """Whether what it predicts of the target's logarithm is the logarithm of what it predicts."""
    reweighted: ClassVar[bool] = True
    """False if one least-squares fit is the whole answer. Only then may there be many targets."""
    rounds: int = 4
    """Times that terms are chosen, each with the weights of the last fit. More change little."""
    has_priors: bool = False
    """Whether terms are chosen and shrunk by their priors, unless the settings rule that out."""
    ridge: ClassVar[float] = 0.0
    """Where there are none: on the standardised terms, as a number of rows of unit curvature."""

    @property
    def deviance_power(self) -> float:
        """The deviance grows as this power of the target's unit."""
        return 2.0

    @abstractmethod
    def deviance(self, y: Array, means: Array) -> Array:
        """Twice the loss of each cell of y, above that of a perfect prediction."""

    @abstractmethod
    def derivatives(self, y: Array, scores: Array) -> Derivatives: ...

    def loss(self, y: Array, means: Array) -> Array:
        """Of each cell, in any unit, as it is usually reported."""
        return self.deviance(y, means)

    def best_constant(self, y: Array, weight: Array) -> Array:
        """(outputs, 1)"""
        return np.average(self.observed(y), axis=1, weights=weight, keepdims=True)

    def check_target(self, name: str, target: Profile) -> None:
        """Refuse a target that lies outside the family's support."""
        return

    def scale_of(self, target: Profile, samples: Rows) -> tuple[float, float]:
        """A centre and a unit for the target, in which it is of order one."""
        return target.median, spread_of(target.ordered) or 1.0

    def response(self, low: Array, high: Array, *, bounded: bool) -> Response:
        """For targets that ran from `low` to `high`, each (targets, 1)."""
        if bounded:
            return Response.around(low, high, self.link.name)
        return Response.unbounded(len(low), self.link.name)

    def constant_scores(self) -> Array:
        """Those of the best constant, or near it."""
        return np.zeros(1)

    def observed(self, y: Array) -> Array:
        """What the means are predictions of."""
        return y

    def first_guess(self, y: Array, constant: Array) -> Array:
        """The scores from which terms are first chosen, given those of the `constant` model."""
        return constant

    def working(self, y: Array, scores: Array) -> Working:
        """The problem on which terms are chosen."""
        descent, curvature = self.derivatives(y, scores)
        curvature = np.maximum(curvature, _LEAST_CURVATURE)
        return Working(scores + descent / curvature, curvature[0])

    def step(self, y: Array, scores: Array) -> Working:
        """The problem of how the scores should change. No row promises more than its deviance."""
        descent, curvature = self.shared_derivatives(y, scores)
        descent = descent / np.sqrt(self.stiffness)[:, None]
        deviance = np.maximum(self.deviance(y, self.link.mean(scores))[0], _LEAST_DEVIANCE)
        weight = np.maximum(curvature[0], (descent**2).sum(axis=0) / deviance) + _TINY
        return Working(descent / weight, weight)

    def variance(self, y: Array, scores: Array) -> Array:
        """An estimate for each row's descent."""
        return self.derivatives(y, scores).descent[0] ** 2

    @property
    def adapts(self) -> bool:
        """Whether the loss has a scale, which `adapted` takes from the residuals."""
        return False

    def adapted(self, residual_sizes: Profile) -> Self:
        return self

    def for_new_rows(self, terms_per_row: float) -> Self:
        """What to fit, for a model of that size to do on new rows what was asked."""
        return self

    @property
    def roughness(self) -> float:
        """Of a corner that was rounded, in a row's deviance. With none, the loss is exact."""
        return 0.0

    def sharpened(self) -> Self:
        return self

    # With several scores to a row, the rest say how they bear on each other. A search needs one
    # weight for each row, so it sees *outputs* whose curvatures differ only by their `stiffness`.

    @property
    def stiffness(self) -> Array:
        return np.ones(1)

    def shared_derivatives(self, y: Array, scores: Array) -> Derivatives:
        """A descent for each output, and the curvature that they share."""
        return self.derivatives(y, scores)

    def shared_coefficients(self, coef: Array) -> Array:
        """Of the outputs, given those of the scores."""
        return coef

    def curvature_times(self, y: Array, scores: Array, change: Array) -> Array:
        """The full second derivative of each row, times a `change` of its scores."""
        return self.derivatives(y, scores).curvature * change

    def departures(self, coef: Array) -> Array:
        """From what a ridge shrinks them towards."""
        return coef
