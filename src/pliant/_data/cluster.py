"""Rows that stay on Dask's workers. Each part is a `LocalRows`, so the algorithm is the same."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.sizeof import sizeof

from pliant._data.domain import Profile
from pliant._data.rows import LocalRows, Result, Rows, Side, add_up
from pliant._data.thinning import ranks_with_tails
from pliant._runtime.records import Array

_FAN_IN = 16  # results merged by one task, or by the client: few levels, and little memory each
_SKETCH_RANKS = 8_192  # over a hundred between two knots of the grid, in 64 kB a column
_SKETCH_TAIL = 128  # the extremes are kept exactly, to tell a long tail from a wild value


@sizeof.register(LocalRows)
def _bytes_held(rows: LocalRows) -> int:
    """Workers spill to disk by this figure."""
    parts = (block if isinstance(block, tuple) else vars(block).values() for block in rows.blocks)
    return sum(array.nbytes for part in parts for array in part if array is not None)


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Bound arguments are opaque to Dask, which would otherwise search them for collections."""
    return dask.delayed(
        partial(function, *arguments), name=f"pliant{function.__name__}", pure=False
    )


def merge_results(parts: list[Any], merge: Callable[[Sequence[Any]], Any]) -> Any:
    """Merge in a tree of fixed shape, so that the result does not depend on the schedule."""
    while len(parts) > _FAN_IN:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(merge, pure=False)(group) for group in groups]
    return merge(dask.compute(*parts, optimize_graph=False))


def _call(method: str, arguments: tuple[Any, ...], rows: LocalRows) -> Any:
    return getattr(rows, method)(*arguments)


def _add_copies(parts: Sequence[Any]) -> Any:
    """A task may run again, so it must not overwrite its input."""
    return add_up([deepcopy(parts[0]), *parts[1:]])


def _work_on_pooled(work: Callable[[Rows], Result], parts: list[list[Any]]) -> Result:
    return work(LocalRows.pooled([block for part in parts for block in part]))


class ClusterRows(Rows):
    in_memory = False

    def __init__(self, parts: list[Any], count: int) -> None:
        self.parts, self.count = parts, count

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(map(task(function, *arguments), self.parts))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        results = dask.compute(
            *self._each(_call, "gather", (function, *arguments)), optimize_graph=False
        )
        return [result for part in results for result in part]

    def derive(self, function: Callable[..., Any], *arguments: Any) -> "ClusterRows":
        return self._kept(self._each(_call, "derive", (function, *arguments)))

    def select(
        self, function: Callable[..., Any], *arguments: Any, count: int | None = None
    ) -> "ClusterRows":
        if count is not None:  # nothing need be kept yet
            return ClusterRows(self._each(_call, "derive", (function, *arguments)), count)
        selected = self.derive(function, *arguments)
        return ClusterRows(selected.parts, selected.total(len))

    def narrow(self, function: Callable[..., Any], *arguments: Any) -> "ClusterRows":
        return self._kept(self._each(_call, "narrow", (function, *arguments)))

    def work_on_few(self, work: Callable[[Rows], Result], pick: Callable[[Any], Any]) -> Result:
        picked = self._each(_call, "gather", (pick,))
        return task(_work_on_pooled, work)(picked).compute(optimize_graph=False)

    def _kept(self, parts: list[Any]) -> "ClusterRows":
        return ClusterRows(list(dask.persist(*parts, optimize_graph=False)), self.count)

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return merge_results(self._each(_call, "total", (function, *arguments)), _add_copies)

    def map_profiles(self, function: Callable[[int, Profile], Result], side: Side) -> list[Result]:
        sketches = merge_results(self._each(_sketch_part, side), _merge_sketches)
        return [function(index, Profile(s.values, s.gaps)) for index, s in enumerate(sketches)]


class _Sketch(NamedTuple):
    values: Array  # ascending
    counts: Array  # the rows that each stands for
    gaps: int


def _sketch(_: int, profile: Profile) -> _Sketch:
    ranks = ranks_with_tails(len(profile.ordered), _SKETCH_RANKS, _SKETCH_TAIL)
    return _Sketch(profile.ordered[ranks], np.diff(ranks, prepend=-1), profile.gaps)


def _sketch_part(side: Side, rows: LocalRows) -> list[_Sketch]:
    return rows.map_profiles(_sketch, side)


def _merge_sketches(parts: Sequence[list[_Sketch]]) -> list[_Sketch]:
    merged = []
    for column in zip(*parts, strict=True):
        values, counts, gaps = zip(*column, strict=True)
        order = np.argsort(np.concatenate(values), kind="stable")
        ends = np.concatenate(counts)[order].cumsum()
        ranks = ranks_with_tails(int(ends[-1]) if len(ends) else 0, _SKETCH_RANKS, _SKETCH_TAIL)
        chosen = np.concatenate(values)[order[np.searchsorted(ends, ranks, "right")]]
        merged.append(_Sketch(chosen, np.diff(ranks, prepend=-1), sum(gaps)))
    return merged
