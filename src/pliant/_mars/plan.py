"""How a table is to be read before any term is chosen: its features, its scale and its doubts."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._families.links import MAX_EXPONENT
from pliant._runtime.records import Array, require

# Such rows leave the others' fit as good as exact, and yet get terms of their own.
GREATEST_VARIANCE = 1e9


@dataclass(frozen=True)
class Doubt:
    """Rows whose value of one feature is not known, and so count for less."""

    feature: int
    gaps: bool  # whether they are the rows with gaps, or those outside the next two
    least: float
    greatest: float
    variance: float  # of their errors, as a multiple of the other rows'

    def rows(self, values: Array) -> Array:
        column = values[self.feature]
        return np.isnan(column) if self.gaps else (column < self.least) | (column > self.greatest)


@dataclass(frozen=True)
class Plan:
    features: Features
    log_target: bool = False
    log_shift: tuple[float, ...] = (0.0,)
    """Per target. It turns the exponential of a mean logarithm into a mean."""
    trusted: tuple[int, ...] | None = None
    """Features whose far values are data. With None, all are if the target has far values too."""
    doubts: tuple[Doubt, ...] = ()
    weight_power: float = 1.0  # less tempers the rows' weights, while terms are chosen

    @property
    def changes_rows(self) -> bool:
        return self.log_target or bool(self.doubts) or self.weight_power != 1

    @property
    def changes_nothing(self) -> bool:
        return self.features.are_inputs and not self.changes_rows

    def weights_of(self, sample: Sample) -> Array:
        weight = sample.weight if self.weight_power == 1 else sample.weight**self.weight_power
        return weight * self.trust(self.features.values(sample.x)) if self.doubts else weight

    def trust(self, values: Array) -> Array:
        """A factor for each row, given its features. The variances of its doubts add up."""
        variance = np.ones(values.shape[1])
        for doubt in self.doubts:
            variance += (doubt.variance - 1) * doubt.rows(values)
        return 1 / variance

    def check(self, level_counts: Array, y: Array) -> None:
        self.features.check(level_counts)
        require(0 <= self.weight_power <= 1, "plan")
        require(not self.log_target or y.min() > 0, "plan")
        require(
            len(self.log_shift) in (1, len(y)) and np.abs(self.log_shift).max() < MAX_EXPONENT,
            "plan",
        )
        for doubt in self.doubts:
            require(
                0 <= doubt.feature < len(self.features)
                and 1 <= doubt.variance <= GREATEST_VARIANCE,
                "plan",
            )


def with_doubts(sample: Sample, plan: Plan) -> Sample:
    """With its doubtful rows' weights lowered, and nothing else changed."""
    if not plan.doubts:
        return sample
    return replace(sample, weight=sample.weight * plan.trust(plan.features.values(sample.x)))


def apply_plan(sample: Sample, plan: Plan) -> Sample:
    y = np.log(sample.y) if plan.log_target else sample.y
    return Sample(plan.features.values(sample.x), y, plan.weights_of(sample))
