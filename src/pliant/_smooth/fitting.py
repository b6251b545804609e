"""Tune a process on blocks of the rows, on each scale of the target, and condition it on them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample, spreads_of
from pliant._data.thinning import evenly
from pliant._families.links import LinkName
from pliant._families.response import Response
from pliant._families.target_scale import SHIFT_ROWS, TargetScale, links_to_try
from pliant._runtime import threads
from pliant._runtime.records import Array
from pliant._smooth import algebra
from pliant._smooth.axes import Axes, lay_axes
from pliant._smooth.bounds import with_reach
from pliant._smooth.conditioning import Exact, Posterior, Sparse
from pliant._smooth.covariance import Covariance, with_padding
from pliant._smooth.likelihood import Block, kin_of
from pliant._smooth.prior import Fixed, make_prior, unpacked
from pliant._smooth.process import Process
from pliant._smooth.tuning import Search

_LEAST_WEIGHT = 1e-12  # of the mean: such a row says nothing, and its noise is still finite
_CLEARLY_LIKELIER = 2.0  # in log-likelihood: what a logarithm needs, and a rival may lag by
_STEPS_TO_CATCH_UP = 3.0  # falls shrink quickly, so a rival that needs more like its last is lost


class Stage(NamedTuple):
    rows: int  # in a block, at most
    blocks: int
    steps: int


class Effort(NamedTuple):
    stages: tuple[Stage, ...]  # of tuning. Each goes on from the last, if there are more rows
    exact_rows: int
    centres: int  # for more rows than those
    rows: int  # the most that count


class Scaled(NamedTuple):
    """How the target is read."""

    scale: TargetScale
    centre: Array
    unit: Array

    @classmethod
    def of(cls, sample: Sample, link: LinkName) -> "Scaled":
        scale = TargetScale.of(sample.y, link)
        scores = scale.scores(sample.y)
        first = scores[:, :1]  # taken off before the sum, so that an offset costs no digits
        centre = first + np.average(scores - first, axis=1, weights=sample.weight, keepdims=True)
        return cls(scale, centre, spreads_of(scores))

    def standard(self, y: Array) -> Array:
        return np.ascontiguousarray((self.scale.scores(y) - self.centre) / self.unit)

    def cost(self, y: Array) -> float:
        """What turns the cost of the standardised scores into that of the target itself."""
        return float(y.shape[1] * np.log(self.unit).sum() - self.scale.stretch(y).sum())


def _noisiness(rows: Sample, of_all: Sample) -> Array:
    return 1 / np.maximum(rows.weight / of_all.weight.mean(), _LEAST_WEIGHT)


@dataclass(frozen=True)
class Tuned:
    """All of a process but its coefficients. Its noise is that of a row of the mean weight."""

    axes: Axes
    covariance: Covariance
    scaled: Scaled

    @classmethod
    def of(cls, process: Process) -> "Tuned":
        scaled = Scaled(process.scale, process.centre, process.unit)
        return cls(process.axes, process.covariance, scaled)

    def posterior(self, sample: Sample, effort: Effort) -> Posterior:
        places, y = self.axes.places(sample.x), self.scaled.standard(sample.y)
        if len(sample) <= effort.exact_rows:
            return Exact(self.covariance, places, y, _noisiness(sample, sample), sample.units)
        return Sparse(self.covariance, places, y, _noisiness(sample, sample), effort.centres)

    def process(self, sample: Sample, effort: Effort) -> Process:
        """With the usual margins."""
        response, (scale, centre, unit) = Response.of_target(sample.y), self.scaled
        sample = sample.take(evenly(len(sample), effort.rows))
        posterior = self.posterior(sample, effort)
        if scale.is_log:
            rows = evenly(len(sample), SHIFT_ROWS)
            scale = scale.for_means(sample.take(rows), unit * posterior.left_out(rows))
        coef = posterior.coef
        centres = posterior.centres[:, : coef.shape[1]].copy()
        return Process(self.axes, self.covariance, centres, coef, centre, unit, scale, response)


def _parts(sample: Sample, stage: Stage) -> list[Sample]:
    rows = evenly(len(sample), stage.rows * stage.blocks)
    count = -(-len(rows) // stage.rows)
    return [sample.take(rows[first::count]) for first in range(count)]


class Start(NamedTuple):
    link: LinkName
    is_quadratic: bool


class Rival:
    """The search on one scale of the target, from one start."""

    def __init__(self, tuner: "Tuner", sample: Sample, axes: Axes, start: Start) -> None:
        self.sample, self.axes, self.scaled = sample, axes, Scaled.of(sample, start.link)
        self.start, self.effort = start, tuner.effort
        may_bend = np.isin(axes.read, tuner.may_bend) & axes.is_number
        unit, has_units = float(self.scaled.unit[0, 0]), sample.units is not None
        parts = _parts(sample, tuner.effort.stages[0])
        prior = make_prior(axes, may_bend, tuner.fixed, unit, has_units)
        self.search = Search(axes, prior, prior.start(start.is_quadratic), self._blocks(parts))
        self._offset = sum(self.scaled.cost(part.y) for part in parts)
        self._offset += _CLEARLY_LIKELIER * (start.link == "log")
        self.costs = [self.search.cost + self._offset]
        """Of the target itself, through the first stage."""

    def _blocks(self, parts: list[Sample]) -> list[Block]:
        return [
            Block(
                with_padding(self.axes.bendable_shares(part.x)),
                self.scaled.standard(part.y),
                _noisiness(part, self.sample),
                kin_of(part.units),
            )
            for part in parts
        ]

    def step(self) -> None:
        self.search.step()
        self.costs.append(self.search.cost + self._offset)

    def may_reach(self, cost: float) -> bool:
        hope = self.costs[-1] - _STEPS_TO_CATCH_UP * self.search.fall
        return len(self.costs) <= 2 or hope <= cost + _CLEARLY_LIKELIER

    def go_on(self, stage: Stage) -> None:
        seen = sum(len(block.noisiness) for block in self.search.blocks)
        if seen < len(self.sample) and len(self.search.prior.free):
            self.search.use(self._blocks(_parts(self.sample, stage)))
            for _ in range(stage.steps):
                self.search.step()

    def process(self) -> Process:
        covariance, axes = unpacked(self.search.vector, self.axes)
        process = Tuned(axes, covariance, self.scaled).process(self.sample, self.effort)
        return with_reach(process, self.sample.y, self.unexplained)

    @cached_property
    def unexplained(self) -> float:
        """The share of the variance in the errors of a block's rows, each left out."""
        if not self.search.evidence:
            return 1.0
        first = self.search.evidence[0]
        squares = (first.coef / algebra.inverse_diagonal(first.factor)) ** 2
        return float(np.average(squares.mean(axis=0), weights=1 / first.block.noisiness))


@dataclass(frozen=True)
class Tuner:
    level_counts: Array
    features: Features
    may_bend: tuple[int, ...]
    link: str
    effort: Effort
    fixed: Fixed = field(default_factory=Fixed)

    def _starts(self, sample: Sample) -> list[Start]:
        shapes = (False, True) if self.fixed.additive else (False,)
        return [Start(link, q) for link in links_to_try(sample.y, self.link) for q in shapes]

    def tune(self, sample: Sample, start: Start | None = None) -> list[Rival]:
        """The winner comes first. The rows are in a fixed order, and have no accidental copies."""
        laid_on = sample.take(evenly(len(sample), self.effort.rows))
        axes = lay_axes(laid_on, self.level_counts, self.features, self.may_bend)
        starts = self._starts(sample)
        if start:  # rows that have lost a level in time may have no logarithm
            starts = [start._replace(link=links_to_try(sample.y, start.link)[0])]
        rivals = [Rival(self, sample, axes, each) for each in starts]
        first, *later = self.effort.stages
        for _ in range(first.steps):
            best = min(rival.costs[-1] for rival in rivals)
            # A start may lag for long and then leap ahead, so only whole scales are dropped.
            links = {rival.start.link for rival in rivals if rival.may_reach(best)}
            running = [r for r in rivals if r.start.link in links and not r.search.has_settled]
            threads.run_each(Rival.step, running)
        rivals.sort(key=lambda rival: rival.costs[-1])
        for stage in later:
            rivals[0].go_on(stage)
        return rivals
