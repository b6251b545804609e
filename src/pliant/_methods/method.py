"""What a method is, and the work that its fit puts off."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Generic

import numpy as np

from pliant._data.hashing import thinned
from pliant._data.repeats import merge_copies
from pliant._data.rows import as_rows
from pliant._data.sample import Sample
from pliant._data.thinning import evenly
from pliant._dependence.fallback import Fallback, Level
from pliant._dependence.finding import find_trait, find_ways, possible_traits
from pliant._dependence.offsets import Offsets
from pliant._families.losses import rarity_under
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.splits import ListedSplit
from pliant._holdout.units import with_twins
from pliant._holdout.ways import Way
from pliant._intervals.assessment import Assessment, Assessor, Subject
from pliant._intervals.held_out import HeldOut, few_splits, hold_out
from pliant._runtime.models import Constant, Fit, Model
from pliant._runtime.records import Array

# A fit chooses its scales on all the rows. With this many, that no longer flatters its own folds.
LEAST_OWN_ROWS = 500
_STUDIED_ROWS = 100_000  # more rows no longer improve a formula of bounded size
# A formula keeps so many rows, or cells, to measure its error on later. With more, a formula has so
# few terms beside them that its own residuals are as good as held-out ones.
_KEPT_ROWS, _LEAST_KEPT_ROWS, _KEPT_CELLS = 50_000, 10_000, 10_000_000


@dataclass(frozen=True)
class Fitted(Generic[Fit]):
    fit: Fit
    level: Level | None = None
    fallbacks: tuple[Fallback[Fit], ...] = ()
    ways: tuple[Way, ...] | None = None  # None if they were not looked for
    held_out: HeldOut | None = None  # at random, if the fit did that anyway


@dataclass(frozen=True)
class Method(ABC):
    """Checked settings."""

    plain: FormulaLearner  # whose residuals show the ways
    holds_out_honestly: ClassVar[bool] = False
    """Whether the rows that its fit holds out get predictions that they had no say in."""

    @property
    def in_full(self) -> "Method":
        """One whose refits keep no choice that was made on all the rows."""
        return self

    def _study(self, sample: Sample) -> Study:
        """`sample` is in a fixed order."""
        most = int(_STUDIED_ROWS * rarity_under(self.plain.recipe.family, sample))
        return self.plain.study(sample.take(evenly(len(sample), most)))

    def find_ways(
        self, sample: Sample, known: tuple[Way, ...] | None, *, traits: bool
    ) -> tuple[Way, ...]:
        """Those that are `known` from the fit, and any that only matter to the errors."""
        study = self._study(sample) if known is None and self.plain.leads else None
        ways = find_ways(study.samples, study.draft, self.plain.leads) if study else known or ()
        if not traits or any(way.kind == "group" for way in ways):
            return ways
        taken = {*self.plain.periodic, *self.plain.hidden, *self.plain.leads.times}
        suspects = [j for j in possible_traits(sample, self.plain.level_counts) if j not in taken]
        if not suspects:
            return ways
        study = study or self._study(sample)
        return ways + find_trait(study.samples, study.draft, suspects)

    def level(self, sample: Sample, ways: tuple[Way, ...]) -> Offsets | None:
        """That of the rows in time, if they share one."""
        if not any(way.kind == "time" and way.is_shared for way in ways):
            return None
        separation = self._study(sample).separation
        return separation.level if separation else None

    @abstractmethod
    def _refit(self, training: Sample, way: Way | None) -> Model: ...

    def refit(self, training: Sample, way: Way | None) -> Model:
        """The model that it would use for rows that are new in `way`."""
        if not np.ptp(training.y, axis=1).any():
            return self._of_one_value(training.y[:, :1])
        return self._refit(training, way)

    def hold_out(self, splits: list[ListedSplit[Sample]], way: Way | None, label: str) -> HeldOut:
        """Predictions for the test rows, which are new in `way`."""
        return hold_out(self.refit, way, splits, label)

    def _of_one_value(self, value: Array) -> Model:
        return Constant(value)


@dataclass(frozen=True)
class Pending:
    """All that it takes to measure a fitted model's errors, once someone asks for them."""

    method: Method
    sample: Sample
    ways: tuple[Way, ...] | None = None
    held_out: HeldOut | None = None
    groups: str | None = None  # the name of the user's groups, if the rows' units are those
    is_thinned: bool = False

    def with_own_rows(self) -> "Pending":
        """With a copy of the rows, or of some of them, as the caller may change the originals."""
        most = int(np.clip(_KEPT_CELLS // len(self.sample.x), _LEAST_KEPT_ROWS, _KEPT_ROWS))
        rows = as_rows(self.sample)
        sample = Sample.joined(thinned(rows, most).gather(lambda block: block))
        return replace(self, sample=sample, is_thinned=rows.count > most)

    def find_ways(self, sample: Sample) -> tuple[Way, ...]:
        return self.method.find_ways(sample, self.ways, traits=sample.units is None)

    def assessor(self, subject: Subject) -> Assessor:
        sample = merge_copies(self.sample.weighted())[0]
        if not self.groups:
            sample = with_twins(sample, subject.schema.level_counts)
        return Assessor(subject, sample, self.method.plain.periodic, self.groups)

    def assess(self, subject: Subject) -> Assessment:
        assessor = self.assessor(subject)
        sample, usual = assessor.sample, self.held_out
        if usual is None and self.is_thinned:
            everything = [ListedSplit(sample, np.arange(len(sample)))]
            rates = subject.model.predict(sample.x) / subject.schema.amounts(sample.x)
            usual = HeldOut.of(None, everything, rates)
        ways = self.find_ways(sample)
        others = (self._hold_out(sample, way) for way in ways)
        return assessor.assess(
            usual or self._hold_out(sample, None),
            list(filter(None, others)),
            self.method.level(sample, ways),
        )

    def _hold_out(self, sample: Sample, way: Way | None) -> HeldOut | None:
        splits = few_splits(sample, way)
        return self.method.hold_out(splits, way, "Measuring the error") if splits else None
