"""Splits: ways to part a table into training rows and test rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._data.thinning import evenly
from pliant._runtime.records import Array

# With more training rows, one fit at a time keeps the threads busy, and in less memory.
_SMALL_ROWS = 200_000
_ENOUGH_UNITS = 400  # held out: their mean error is then known to about a twentieth


class Table(Protocol):
    def __len__(self) -> int: ...
    def take(self, rows: Array) -> Self: ...


Data = TypeVar("Data", covariant=True)
InMemory = TypeVar("InMemory", bound=Table)


class Split(ABC, Generic[Data]):
    @abstractmethod
    def training(self) -> Data: ...

    @abstractmethod
    def test(self) -> Data: ...

    @property
    @abstractmethod
    def is_small(self) -> bool:
        """Whether several such splits should be fitted side by side."""


@dataclass(frozen=True)
class ListedSplit(Split[InMemory]):
    """Rows of a table in memory, by position."""

    table: InMemory
    test_rows: Array
    chosen_rows: Array | None = None  # those to train on, if not all the others

    @property
    def training_rows(self) -> Array:
        if self.chosen_rows is None:
            return np.delete(np.arange(len(self.table)), self.test_rows)
        return self.chosen_rows

    def training(self) -> InMemory:
        return self.table.take(self.training_rows)

    @cached_property
    def _test(self) -> InMemory:
        return self.table.take(self.test_rows)

    def test(self) -> InMemory:
        return self._test

    @property
    def is_small(self) -> bool:
        return len(self.table if self.chosen_rows is None else self.chosen_rows) <= _SMALL_ROWS

    def thinned(self, most: int, turn: int = 0) -> Self:
        """With an even sample of at most `most` training rows, which differs with each `turn`."""
        rows = np.roll(self.training_rows, -turn)
        return replace(self, chosen_rows=rows[evenly(len(rows), most)])


def deal(units: Array, folds: int, seed: int = 0) -> Array:
    """A fold for each row, given its unit. The folds get equal numbers of units."""
    return (np.random.default_rng(seed).permutation(units.max() + 1) % folds)[units]


def by_fold(table: InMemory, folds: Array) -> list[ListedSplit[InMemory]]:
    """A split for each fold, given the fold of each row."""
    return [ListedSplit(table, np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]


def tested_rows(splits: list[ListedSplit[InMemory]]) -> Array:
    return np.concatenate([split.test_rows for split in splits])


@dataclass(frozen=True)
class RuledSplit(Split[Rows]):
    """Rows wherever they lie, by a rule that reads only their own cells."""

    rows: Rows
    is_tested: Callable[[Sample], Array]

    @cached_property
    def _test(self) -> Rows:
        return self.rows.select(_side, self.is_tested, True)

    def training(self) -> Rows:
        count = self.rows.count - self._test.count
        if not count:
            raise ValueError("The table has too few distinct rows to cross-validate.")
        return self.rows.select(_side, self.is_tested, False, count=count)

    def test(self) -> Rows:
        return self._test

    @property
    def is_small(self) -> bool:
        return False


def _side(sample: Sample, is_tested: Callable[[Sample], Array], tested: bool) -> Sample:
    return sample.take(is_tested(sample) == tested)


def enough_of(
    folds: list[ListedSplit[Sample]], units: Array, rows: float
) -> list[ListedSplit[Sample]]:
    """The first of the `folds`, that hold out so many `rows`, and enough of the `units`."""
    share = max(rows / len(units), _ENOUGH_UNITS / (units.max() + 1))
    return folds[: int(np.ceil(share * len(folds)))]
