"""Candidate knots, and the rows sorted into bins between them.

Each input owns a run of *slots*. A numeric input has one for its gaps and then one per knot, from
its least to its greatest value; a row falls in the slot of the first knot at or above it. A text
input has one slot per level code.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pliant._data.domain import (
    UNBOUNDED,
    Domain,
    InputBounds,
    Profile,
    has_wild_values,
    input_bounds,
)
from pliant._data.rows import Rows
from pliant._data.sample import Sample, spread_of
from pliant._runtime.jit import kernel, unsigned
from pliant._runtime.lanes import WIDTH
from pliant._runtime.records import Array

_MAX_KNOTS = 64  # the winner is then refined among the values near it, so more would add little
_FEW_ROWS = 50_000  # below this, the knots cost as much as the rows, and half as many are used
_MIN_KNOTS = 12
_TOTAL_KNOTS = 30_000  # wide tables share these


class Grid(NamedTuple):
    inputs: Array  # the inputs that it covers
    is_text: Array  # for each of them
    start: Array  # the first slot of each, and then the end of the last
    knots: Array  # per slot, padded to whole vectors; zero for gaps and levels

    @classmethod
    def of(cls, inputs: Array, is_text: Array, runs: list[Array]) -> "Grid":
        start = np.array([0, *map(len, runs)]).cumsum()
        return cls(inputs, is_text, start, np.concatenate([*runs, np.zeros(-start[-1] % WIDTH)]))


class Block(NamedTuple):
    """Some rows, scaled so that no sum overflows."""

    x: Array  # (inputs, rows)
    y: Array  # (outputs, rows)
    weight: Array  # (rows,)
    slots: Array  # (grid inputs, rows), counted from each input's first slot


@dataclass(frozen=True)
class Layout:
    """How samples become blocks."""

    domain: Domain
    grid: Grid
    thinned: Array  # per input, whether it has values between its knots
    unit: Array  # per input, a power of two, so that scaling by it is exact
    centre: Array  # per output, like the next two
    spread: Array
    target_range: Array  # (outputs, 2)
    bounded: bool


@lru_cache(maxsize=32)
def _ranks(count: int, knots: int) -> Array:
    """Even ranks, and halving steps into each tail, where long tails keep their information."""
    step = (count - 1) / (knots - 1)
    tail = step / 2.0 ** np.arange(1, min(6, int(math.log2(max(step, 8) / 8))) + 1)
    ranks = np.concatenate([np.arange(knots) * step, tail, count - 1 - tail])
    return np.unique(ranks.round().astype(np.int64))


def distinct(ordered: Array) -> Array:
    keep = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=keep[1:])
    return ordered[keep]


def _knots(ordered: Array, allowed: int, rows: int) -> tuple[Array, bool]:
    values = distinct(ordered)
    if len(values) <= allowed:
        return values, False
    most = min(allowed, _MAX_KNOTS // 2) if rows < _FEW_ROWS else allowed
    if len(values) > 0.75 * len(ordered):
        return distinct(ordered[_ranks(len(ordered), most)]), True
    # Under heavy ties, knots by rank alone would crowd into a few values.
    by_row, by_value = ordered[_ranks(len(ordered), most // 2)], _ranks(len(values), most // 2)
    return np.union1d(by_row, values[by_value]), True


def _target_facts(_: int, profile: Profile) -> tuple[float, float, float, float, bool]:
    ordered = profile.ordered
    centre, spread = ordered[len(ordered) // 2], spread_of(ordered) or 1.0
    return centre, spread, ordered[0], ordered[-1], has_wild_values(profile)


def survey(samples: Rows, level_counts: Array, *, bounded: bool) -> Layout:
    """Choose bounds, units and knots from the sorted columns."""
    targets = np.array(samples.map_profiles(_target_facts, "y"))
    wild_target = bool(targets[:, 4].any())
    most = min(_MAX_KNOTS, max(_MIN_KNOTS, _TOTAL_KNOTS // len(level_counts)))

    def plan(index: int, profile: Profile) -> tuple[InputBounds, Array, bool, float]:
        if level_counts[index]:
            return UNBOUNDED, np.zeros(level_counts[index] + 1), False, 1.0
        bounds = input_bounds(profile, bounded=bounded, wild_target=wild_target)
        ordered = profile.ordered if len(profile.ordered) else np.zeros(1)
        if ordered[0] < bounds.lower or ordered[-1] > bounds.upper:
            ordered = ordered.clip(bounds.lower, bounds.upper)
        values, thinned = _knots(ordered, most, samples.count)
        unit = 2.0 ** -max(math.frexp(values[-1] - values[0])[1], -1000)
        return bounds, np.concatenate([[0.0], values * unit]), thinned, unit

    bounds, runs, thinned, unit = zip(*samples.map_profiles(plan, "x"), strict=True)
    grid = Grid.of(np.arange(len(runs)), level_counts > 0, list(runs))
    inputs = Domain.of(list(bounds)), grid, np.array(thinned), np.array(unit)
    return Layout(*inputs, targets[:, 0], targets[:, 1], targets[:, 2:4], bounded)


def make_block(sample: Sample, layout: Layout) -> Block:
    x = layout.domain.confine(sample.x)
    x *= layout.unit[:, None]
    y = np.ascontiguousarray((sample.y - layout.centre[:, None]) / layout.spread[:, None])
    return Block(x, y, np.array(sample.weight), find_slots(x, layout.grid))


@kernel
def find_slots(x: Array, grid: Grid) -> Array:
    slots = np.empty((len(grid.inputs), x.shape[1]), dtype=np.uint16)
    for j in range(len(grid.inputs)):
        column, out = x[grid.inputs[j]], slots[j]
        if grid.is_text[j]:
            for i in range(len(column)):
                out[i] = np.uint16(column[i])
            continue
        # Bisection, one level at a time for many rows, so that no step waits for the one before.
        knots, size = grid.start[j + 1] - grid.start[j] - 1, 1
        while size < knots:
            size *= 2
        edges, below = np.empty(size), np.empty(256, dtype=np.uint64)
        for place in range(size):
            edges[place] = grid.knots[grid.start[j] + 1 + place] if place < knots - 1 else np.inf
        for first in range(0, len(column), len(below)):
            values, step = column[first : first + len(below)], size // 2
            for i in range(len(values)):
                below[i] = 0
            while step:
                for i in range(len(values)):
                    passed = values[i] > edges[below[i] + unsigned(step - 1)]
                    below[i] += unsigned(step) * unsigned(passed)
                step //= 2
            for i in range(len(values)):
                out[first + i] = below[i] + unsigned(values[i] == values[i])
    return slots
