"""Rows as blocks. A fit that only maps and sums over them runs on threads or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from pliant._data.domain import Profile, profile_of
from pliant._data.sample import Sample
from pliant._runtime import threads

Result = TypeVar("Result")

_SPLIT_CELLS = 40_000  # below this, waking a second thread costs more than it saves
_BLOCK_ROWS = 32_768


def add(parts: Sequence[Any]) -> Any:
    """The sum, in order, of arrays or of alike lists of them. The first part is overwritten."""
    if isinstance(parts[0], list | tuple):
        return [add(alike) for alike in zip(*parts, strict=True)]
    total = parts[0]
    for part in parts[1:]:
        total += part
    return total


class Rows(ABC):
    """Blocks of rows. Functions take a block as their first argument."""

    count: int
    exact: bool
    """Whether a block may return values of its own rows, as opposed to a summary of fixed size."""

    @abstractmethod
    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """One result per block, in order."""

    @abstractmethod
    def derive(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """New blocks, kept where the old ones lie."""

    @abstractmethod
    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The results of all blocks, added in a fixed order."""

    @abstractmethod
    def map_profiles(self, function: Callable[[int, Profile], Result], part: str) -> list[Result]:
        """Apply `function` to each column of the samples' `part`, "x" or "y", with its index."""


class LocalRows(Rows):
    """Blocks in this process's memory."""

    exact = True

    def __init__(self, blocks: list[Any]) -> None:
        self.blocks = blocks
        self.count = sum(len(block.weight) for block in blocks)
        self.cells = self.count * len(blocks[0].x)

    @classmethod
    def of(cls, sample: Sample) -> "LocalRows":
        # The cuts depend on the table alone, so sums do not depend on the number of threads.
        halves = sample.x.size >= _SPLIT_CELLS and len(sample) >= 2_000
        size = min(_BLOCK_ROWS, -(-len(sample) // 2)) if halves else len(sample)
        pieces = -(-len(sample) // size)
        size = -(-len(sample) // (pieces + pieces % 2)) if halves else size
        return cls([sample.take(span) for span in threads.spans(len(sample), size)])

    def _each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        if self.cells < _SPLIT_CELLS and len(items) > 1:
            return [function(item) for item in items]
        return threads.run_each(function, items)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._each(lambda block: function(block, *arguments), self.blocks)

    def derive(self, function: Callable[..., Any], *arguments: Any) -> "LocalRows":
        return LocalRows(self.gather(function, *arguments))

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        def running_sum(span: slice) -> Any:
            first, *others = self.blocks[span]
            result = function(first, *arguments)
            for block in others:
                result = add([result, function(block, *arguments)])
            return result

        run = -(-len(self.blocks) // 16)  # at most 16 partial sums are alive at once
        return add(self._each(running_sum, threads.spans(len(self.blocks), run)))

    def map_profiles(self, function: Callable[[int, Profile], Result], part: str) -> list[Result]:
        def column(index: int) -> Result:
            pieces = [getattr(block, part)[index] for block in self.blocks]
            return function(index, profile_of(np.concatenate(pieces)))

        return self._each(column, range(len(getattr(self.blocks[0], part))))
