"""Rows as blocks. A fit that only maps and sums over them runs on threads or on a cluster."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Literal, TypeVar

import numpy as np

from pliant._data.domain import Profile, profile_of
from pliant._data.sample import Sample
from pliant._runtime import threads
from pliant._runtime.records import Array

Result = TypeVar("Result")
Side = Literal["x", "y"]

# A smaller table stays one block: a second block's sums would cost more than its thread saves.
_SPLIT_CELLS, _SPLIT_ROWS = 40_000, 2_000
_LARGE_CELLS = 320_000  # from here on, even a copy or a sort is worth a thread
_THREAD_SECONDS = 4e-4  # for less work, waking a thread and sharing its results costs more
_PARTIAL_SUMS = 16  # held at once, which bounds the memory and the threads of a sum
_BLOCK_ROWS = 65_536  # some milliseconds of work, so that Ctrl-C is soon heard


def _add(total: Any, part: Any) -> Any:
    if isinstance(total, list | tuple):
        return [_add(*pair) for pair in zip(total, part, strict=True)]
    total += part
    return total


def add_up(parts: Iterable[Any]) -> Any:
    """The sum, in order, of arrays or of alike lists of them. The first part is overwritten."""
    return reduce(_add, parts)


def joined(blocks: Sequence[Any]) -> Any:
    """Blocks that are tuples of arrays, as one."""
    if len(blocks) == 1:
        return blocks[0]
    return type(blocks[0])(*(np.concatenate(alike, axis=-1) for alike in zip(*blocks, strict=True)))


def _runs(count: int, inputs: int) -> list[slice]:
    """The cuts depend on the table alone, so sums do not depend on the number of threads."""
    size = max(count, 1)
    if count * inputs >= _SPLIT_CELLS and count >= _SPLIT_ROWS:
        pairs = math.ceil(count / (2 * _BLOCK_ROWS))  # an even number suits two threads
        size = math.ceil(count / (2 * pairs))
    return threads.slices(count, size)


class Rows(ABC):
    """Blocks of rows. Functions take a block as their first argument."""

    count: int
    in_memory: bool
    """Whether a block may return values of its own rows, as opposed to a summary of fixed size."""

    @abstractmethod
    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """One result per block, in order."""

    @abstractmethod
    def derive(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """New blocks of the same rows, kept where the old ones lie."""

    def select(
        self, function: Callable[..., Any], *arguments: Any, count: int | None = None
    ) -> "Rows":
        """As `derive`, for a function that drops rows. Their `count`, if known, saves a visit."""
        return self.derive(function, *arguments)

    def view(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """As `derive`, for blocks that are quick to make and need not be kept."""
        return self.select(function, *arguments, count=self.count)

    @abstractmethod
    def narrow(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """As `derive`, for a function that keeps few rows: blocks that lie together are joined."""

    @abstractmethod
    def work_on_few(self, work: Callable[["Rows"], Result], pick: Callable[[Any], Any]) -> Result:
        """Bring together the few rows that `pick` leaves of each block, and `work` on them."""

    @abstractmethod
    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The results of all blocks, added in a fixed order."""

    @abstractmethod
    def map_profiles(self, function: Callable[[int, Profile], Result], side: Side) -> list[Result]:
        """Apply `function` to the index and the profile of each input or each target."""

    def target_profiles(self) -> list[Profile]:
        return self.map_profiles(lambda _, profile: profile, "y")


class LocalRows(Rows):
    """Blocks in this process's memory."""

    in_memory = True

    def __init__(self, blocks: list[Any]) -> None:
        self.blocks = blocks
        self.count = sum(len(block.weight) for block in blocks)
        self.large = self.count * len(blocks[0].x) >= _LARGE_CELLS
        self.slow_sums = False  # whether the last sum was worth a thread

    @classmethod
    def of(cls, sample: Sample) -> "LocalRows":
        return cls([sample.take(run) for run in _runs(len(sample), len(sample.x))])

    @classmethod
    def pooled(cls, blocks: Sequence[Any]) -> "LocalRows":
        """The rows of many small blocks, cut afresh."""
        whole = joined(blocks)
        runs = _runs(len(whole.weight), len(whole.x))
        return cls([whole._make(field[..., run].copy() for field in whole) for run in runs])

    def _each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        return threads.run_each(function, items) if self.large else list(map(function, items))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._each(lambda block: function(block, *arguments), self.blocks)

    def derive(self, function: Callable[..., Any], *arguments: Any) -> "LocalRows":
        return LocalRows(self.gather(function, *arguments))

    def narrow(self, function: Callable[..., Any], *arguments: Any) -> "LocalRows":
        return LocalRows([joined(self.gather(function, *arguments))])

    def work_on_few(self, work: Callable[["Rows"], Result], pick: Callable[[Any], Any]) -> Result:
        return work(LocalRows.pooled(self.gather(pick)))

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if len(self.blocks) == 1:
            return function(self.blocks[0], *arguments)

        def running_sum(run: slice) -> Any:
            start = time.perf_counter()
            result = add_up(function(block, *arguments) for block in self.blocks[run])
            self.slow_sums = time.perf_counter() - start > _THREAD_SECONDS
            return result

        runs = threads.slices(len(self.blocks), math.ceil(len(self.blocks) / _PARTIAL_SUMS))
        if self.slow_sums or self.large:
            return add_up(threads.run_each(running_sum, runs))
        return add_up(map(running_sum, runs))

    def map_profiles(self, function: Callable[[int, Profile], Result], side: Side) -> list[Result]:
        def column(index: int) -> Result:
            pieces = [getattr(block, side)[index] for block in self.blocks]
            return function(index, profile_of(np.concatenate(pieces)))

        return self._each(column, range(len(getattr(self.blocks[0], side))))


def as_rows(table: Sample | Rows) -> Rows:
    """The rows that have weight, as blocks."""
    return LocalRows.of(table.weighted()) if isinstance(table, Sample) else table


def _target_sums(sample: Sample) -> Array:
    return np.append((sample.y * sample.weight).sum(axis=1), sample.weight.sum())


def mean_target(samples: Rows) -> Array:
    """The weighted mean of each target."""
    sums = samples.total(_target_sums)
    return sums[:-1] / sums[-1]


def _weight_sums(block: Any) -> Array:
    return np.array([block.weight.sum(), block.weight @ block.weight])


def effective_count(rows: Rows) -> float:
    """As many rows of equal weight would fix a mean as well as these do (Kish 1965)."""
    total, squares = rows.total(_weight_sums)
    return float(total**2 / squares)
