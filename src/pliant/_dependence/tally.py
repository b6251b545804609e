"""A formula's residuals, summed by the values of one input. It works wherever the rows lie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pliant._data.domain import Profile
from pliant._data.rows import Rows, mean_target
from pliant._data.sample import Sample
from pliant._data.thinning import evenly
from pliant._families.family import Family
from pliant._families.links import Link
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan
from pliant._runtime.records import Array

_TINY = 1e-300  # stands in for a sum or a mean of zero
_LOUDEST_VOTE = 4.0  # standard errors; by chance one cell in a hundred gives more
# In a random order, neighbours hardly ever differ by less than both of these shares: of what any
# two cells do, and of what second neighbours do.
_OF_ANY, _OF_SECOND = 0.45, 0.7
_LEAST_MEAN = 1e-6  # in the target's unit: a ratio to a smaller mean says nothing


@dataclass(frozen=True)
class Tally:
    """Each field has a value for every cell that holds rows, in the order of the input."""

    rows: Array
    weight: Array
    place: Array  # the mean of the input
    mean: Array  # (outputs, cells), like the rest: the weighted mean of the residuals
    # Sums of the residuals' powers, each taken about the common mean and times its weight's root.
    sums: Array
    squares: Array
    fourth_powers: Array

    @cached_property
    def correlation(self) -> float:
        """Of two residuals in one cell. A row that is alone counts as uncorrelated."""
        products = (self.sums**2 - self.squares) / np.maximum(self.rows - 1, 1)
        return float(products.sum() / max(self.squares.sum(), _TINY))

    @property
    def evidence(self) -> float:
        """For the `correlation`, in standard errors. No few cells or rows can give it alone."""
        products = (self.sums**2 - self.squares).sum(axis=0)[self.rows > 1]
        variances = 2 * (self.squares**2 - self.fourth_powers).sum(axis=0)[self.rows > 1]
        votes = np.minimum(products / np.sqrt(np.maximum(variances, _TINY)), _LOUDEST_VOTE)
        return float(votes.sum() / np.sqrt(max(len(votes), 1)))

    @cached_property
    def _centred(self) -> Array:
        return self.mean - np.average(self.mean, axis=1, weights=self.weight, keepdims=True)

    @cached_property
    def noise(self) -> Array:
        """For each output, the variance within a cell, for a row of unit weight."""
        within = self.squares.sum(axis=1) - self._centred**2 @ self.weight
        return np.maximum(within / max(self.rows.sum() - len(self.rows), 1), _TINY)

    def _roughness(self, lag: int) -> float:
        """The variance that sets cells so far apart from each other, beyond their noise."""
        pairs = 1 / (1 / self.weight[lag:] + 1 / self.weight[:-lag])
        differences = self.mean[:, lag:] - self.mean[:, :-lag]
        return float((differences**2 * pairs).mean(axis=1).sum() - self.noise.sum())

    def unordered_share(self, least_evidence: float) -> float:
        """Of what the cells share, that which follows no curve along the input, if that is clear.

        Along a curve, cells differ far more from their second neighbours than from their first.
        """
        steps, noise, rough = len(self.rows) - 1, self.noise.sum(), self._roughness(1)
        # By chance, the mean of such squares varies by the root of three over the steps.
        if steps < 3 or rough * np.sqrt(steps / 3) <= least_evidence * noise:
            return 0.0
        of_any = max((self._centred**2 @ self.weight).sum() / steps - noise, rough)
        is_flat = rough > _OF_ANY * of_any or rough > _OF_SECOND * self._roughness(2)
        return float(rough / of_any) if is_flat else 0.0

    @property
    def correlation_about_a_line(self) -> float:
        """As `correlation`, once a straight trend along the input is taken off."""
        places = self.place - np.average(self.place, weights=self.weight)
        places /= np.abs(places).max() or 1.0
        of_line = ((self._centred * places) @ self.weight) ** 2 / max(
            places**2 @ self.weight, _TINY
        )
        share = of_line.sum() / max(self.squares.sum(), _TINY)
        return float((self.correlation - share) / max(1 - share, _TINY))


@dataclass(frozen=True)
class Scale:
    """How a draft measures residuals: on its link's scale, in a unit near their size."""

    family: Family
    plan: Plan
    link: Link
    unit: Array  # (outputs, 1)

    @classmethod
    def of(cls, draft: Draft) -> "Scale":
        layout = draft.layout
        return cls(draft.family, layout.plan, layout.response.link, layout.target_unit[:, None])

    @property
    def is_ratio(self) -> bool:
        """Whether the mean of some residuals is the ratio of two totals, less one."""
        return self.link.name == "log" and not self.plan.log_target

    def residuals(self, sample: Sample, model: MarsModel) -> tuple[Array, Array]:
        """With their weights."""
        scores, weight = model.scores(sample.x), self.plan.weights_of(sample)
        if self.plan.log_target:
            return (np.log(sample.y) - scores) / self.unit, weight
        means = self.link.mean(scores) / self.unit
        observed = self.family.observed(sample.y) / self.unit
        if self.is_ratio:
            means = np.maximum(means, _LEAST_MEAN)
            return observed / means - 1, weight * means[0]
        return observed - means, weight

    def scores_for(self, residuals: Array) -> Array:
        """The change of scores that removes such mean residuals."""
        return (
            np.log(np.maximum(1 + residuals, _LEAST_MEAN))
            if self.is_ratio
            else residuals * self.unit
        )


def marks_of(sample: Sample, index: int | None) -> Array:
    """The values of an input, or with None the rows' units."""
    if index is not None:
        return sample.x[index]
    assert sample.units is not None
    return sample.units.astype(np.float64)


def _residual_block(sample: Sample, model: MarsModel, scale: Scale, index: int | None) -> Sample:
    marks = marks_of(sample, index)
    block, gaps = Sample(marks[None], *scale.residuals(sample, model)), np.isnan(marks)
    return block.take(np.flatnonzero(~gaps)) if gaps.any() else block


def _cell_sums(block: Sample, edges: Array, mean: Array) -> list[Array]:
    cells = np.maximum(np.searchsorted(edges, block.x[0], "right") - 1, 0)

    def by_cell(values: Array) -> Array:
        return np.array([np.bincount(cells, row, len(edges)) for row in values], dtype=np.float64)

    centred = (block.y - mean[:, None]) * np.sqrt(block.weight)
    squares = centred * centred
    offsets = (block.x[0] - edges[cells]) * block.weight
    of_rows = np.array([np.ones(len(block)), block.weight, offsets])
    return list(
        map(by_cell, (of_rows, block.y * block.weight, centred, squares, squares * squares))
    )


class Residuals:
    """A model's residuals beside the values of one input, for the rows that have one."""

    def __init__(self, samples: Rows, model: MarsModel, scale: Scale, index: int | None) -> None:
        self.scale = scale
        self.blocks = samples.select(_residual_block, model, scale, index)
        (self.ordered,) = self.blocks.map_profiles(_ordered, "x")

    def by_value(self) -> Tally:
        return self._tally(np.unique(self.ordered))

    def by_runs(self, most: int) -> Tally:
        """In at most so many runs of about as many rows. Equal values share one."""
        return self._tally(np.unique(self.ordered[evenly(len(self.ordered), max(most, 1))]))

    def _tally(self, edges: Array) -> Tally:
        totals = self.blocks.total(_cell_sums, edges, mean_target(self.blocks))
        is_filled = totals[0][1] > 0
        (rows, weight, offsets), weighted, *powers = (total[:, is_filled] for total in totals)
        return Tally(rows, weight, edges[is_filled] + offsets / weight, weighted / weight, *powers)


def _ordered(_: int, profile: Profile) -> Array:
    return profile.ordered
