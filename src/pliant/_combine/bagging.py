"""Rich, randomised MARS models whose mean is far better than any one of them."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.rows import LocalRows
from pliant._data.sample import Sample
from pliant._mars.descent import Family
from pliant._mars.grid import make_block, survey
from pliant._mars.growth import Growth, default_terms
from pliant._mars.model import MarsModel
from pliant._mars.selection import Selection, first_minimum
from pliant._runtime import threads
from pliant._runtime.records import Array, require, require_numbers

_MAX_STEPS = 32
_ROWS_PER_STEP = 8
# Ways to tame a rich basis: pruning at a GCV penalty, or a pair of lasso and ridge strengths.
_PRUNINGS = (16.0, 8.0, 4.0)
_PENALTIES = (
    (0.02, 0.1),
    (0.01, 0.01),
    (3e-3, 0.01),
    (1e-3, 1e-3),
    (0, 1e-3),
    (0, 1e-4),
    (0, 1e-6),
)
_TERM_BUDGET = 450
_GROWTH = Growth(max_degree=4, max_terms=0, penalty=1.5, tol=1e-4, choice=0.5, refine=False)


@dataclass(frozen=True)
class Steps:
    """A numeric input with few values, offered a second time as levels.

    A designed experiment may respond to its settings in no smooth order.
    """

    input: int
    edges: Array  # half-way between the values


def _find_steps(sample: Sample, level_counts: Array) -> tuple[Steps, ...]:
    steps, most = [], min(_MAX_STEPS, len(sample) // _ROWS_PER_STEP)
    for index in np.flatnonzero(level_counts == 0).tolist():
        if len(np.unique(sample.x[index, :: len(sample) // 1000 + 1])) <= most:
            values = np.unique(sample.x[index])
            if 3 < len(values) <= most and not np.isnan(values[-1]):
                steps.append(Steps(index, (values[1:] + values[:-1]) / 2))
    return tuple(steps)


def _widen(steps: tuple[Steps, ...], x: Array) -> Array:
    codes = [(1.0 + np.searchsorted(s.edges, x[s.input])) * ~np.isnan(x[s.input]) for s in steps]
    return np.vstack([x, *codes]) if steps else x


def _widened_counts(steps: tuple[Steps, ...], level_counts: Array) -> Array:
    return np.array([*level_counts, *(len(step.edges) + 1 for step in steps)])


@dataclass(frozen=True)
class Bag:
    steps: tuple[Steps, ...]
    models: tuple[MarsModel, ...]

    def predict(self, x: Array) -> Array:
        wide = _widen(self.steps, x)
        return sum(model.predict(wide) for model in self.models) / len(self.models)  # type: ignore[return-value]

    def gradient(self, x: Array) -> Array:
        wide = _widen(self.steps, x)
        return sum(model.gradient(wide)[:, : len(x)] for model in self.models) / len(self.models)  # type: ignore[return-value]

    @property
    def used(self) -> set[int]:
        inputs = len(self.models[0].domain.fill) - len(self.steps)
        origins = [*range(inputs), *(step.input for step in self.steps)]
        return {origins[index] for model in self.models for index in model.used}

    def member(self, index: int) -> "Bag":
        return Bag(self.steps, (self.models[index],))

    def check(self, level_counts: Array, outputs: int) -> None:
        require(0 < len(self.models) <= 100 and len(self.steps) <= len(level_counts), "bag")
        for step in self.steps:
            require(0 <= step.input < len(level_counts) and step.edges.size < _MAX_STEPS, "steps")
            require_numbers("steps", (step.edges.size,), step.edges)
        for model in self.models:
            require(model.link == "identity", "bag")
            model.check(_widened_counts(self.steps, level_counts), outputs)


def fit_bag(
    sample: Sample, level_counts: Array, splits: list[tuple[Array, Array]], seed: int
) -> Bag:
    """A model for each split's training rows, all tamed in the way that suits the test rows."""
    steps = _find_steps(sample, level_counts)
    counts = _widened_counts(steps, level_counts)
    # The cost grows with the square of the terms, and with the slots: some 32 to a numeric input.
    width = np.maximum(level_counts / 32, 1).sum()
    terms = max(21, min(default_terms(2 * len(sample)), int(_TERM_BUDGET / width**0.5)))

    def grow(index: int) -> tuple[Family, list[Array], Array]:
        parts = map(sample.take, splits[index])
        training, test = (Sample(_widen(steps, part.x), part.y, part.weight) for part in parts)
        samples = LocalRows.of(training)
        layout = survey(samples, counts, bounded=True)
        growth = replace(_GROWTH, max_terms=terms, seed=seed + index)
        family = Family(Selection(samples.derive(make_block, layout), layout, growth))
        everything = np.arange(family.basis.size)
        options = [family.problem.coefficients(family.pruned(p), 0.0, 1e-10) for p in _PRUNINGS]
        options += [family.problem.coefficients(everything, float(a), r) for a, r in _PENALTIES]
        errors = family.model(*options).predict(test.x).reshape(-1, *test.y.shape) - test.y
        return (
            family,
            options,
            ((errors / layout.spread[:, None]) ** 2 * test.weight).sum(axis=(1, 2)),
        )

    grown = threads.run_each(grow, range(len(splits)))
    best = first_minimum(np.sum([squares for _, _, squares in grown], axis=0))
    return Bag(steps, tuple(family.model(options[best]).trimmed() for family, options, _ in grown))
