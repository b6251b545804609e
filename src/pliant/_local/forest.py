"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), made continuous.

A split is a ramp that spans at least the gap between the rows on its two sides. A query on the ramp
goes both ways, in proportion.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pliant._data.domain import profile_of, tame_target_range
from pliant._data.sample import Sample, spreads_of
from pliant._local.embedding import Embedding
from pliant._runtime import threads
from pliant._runtime.jit import helper, kernel, unsigned
from pliant._runtime.records import Array, Caching

_TRIED_ONE_IN, _MOST_TRIES = 3, 12  # of the axes, at a split: Breiman's share, at a bounded cost
_LEAST_ROWS = 4  # to split, so that few leaves hold one row and its noise alone
_LEAST_RAMP = 0.01  # of a node's range, on either side of its cut, so that no slope is very steep
_ORDERS, _DRAWS = 61, 251  # that a tree's splits choose among; primes, so that few share both
_BETTER = 1 + 1e-5  # so that rounding does not choose among splits that part the rows alike
_NO_WIDTH = 1e-9  # of an axis, whose deviation is one: rows that are nearer are not told apart
_QUERIES = 1_024  # that pass through one tree while it is in the cache


class Tree(NamedTuple):
    """Each array has an entry for every node. A node's children follow each other."""

    axis: Array
    child: Array  # zero for a leaf
    start: Array  # of the ramp
    rate: Array  # the inverse of its width
    value: Array  # (nodes, outputs)


@helper
def _gain(column: Array, y: Array, weight: Array, rows: Array, cut: float, mean: Array) -> float:
    """The fall of the sum of squares, if the rows are parted at `cut`."""
    gain = below = above = 0.0
    for output in range(len(y)):
        moment = below = above = 0.0
        for row in rows:
            share = weight[unsigned(row)] * (column[unsigned(row)] <= cut)
            below += share
            above += weight[unsigned(row)] - share
            moment += share * (y[output, unsigned(row)] - mean[output])
        gain += moment * moment
    return gain * (1 / below + 1 / above) if below > 0 and above > 0 else 0.0


@helper
def _best_cut(
    places: Array, y: Array, weight: Array, rows: Array, mean: Array, order: Array, draws: Array
) -> tuple[int, float, float]:
    """The best of a random cut on each of the first axes in `order` that vary, and its range."""
    best, found, tries = 0.0, (-1, 0.0, 0.0), 0
    for axis in order:
        column, low, high = places[axis], np.inf, -np.inf
        for row in rows:
            low, high = min(low, column[unsigned(row)]), max(high, column[unsigned(row)])
        if high - low <= _NO_WIDTH:
            continue
        cut = low + draws[tries] * (high - low)
        gain = _gain(column, y, weight, rows, cut, mean)
        if gain > _BETTER * best:
            best, found = gain, (axis, cut, high - low)
        tries += 1
        if tries == len(draws):
            break
    return found


@helper
def _parted(column: Array, rows: Array, cut: float) -> tuple[int, float, float]:
    """Put the rows up to `cut` first. Returns their number, and the values on either side of it."""
    count, below, above = 0, -np.inf, np.inf
    for place in range(len(rows)):
        value = column[rows[place]]
        if value <= cut:
            rows[count], rows[place] = rows[place], rows[count]
            count, below = count + 1, max(below, value)
        else:
            above = min(above, value)
    return count, below, above


@kernel
def _grow(
    places: Array, y: Array, weight: Array, draws: Array, orders: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """`draws` has a row of cuts for each split, and `orders` some orders of the axes."""
    size, rows = 2 * len(weight), np.arange(len(weight))
    axes, child, first = (
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
    )
    stop, start, rate = np.full(size, len(rows)), np.zeros(size), np.zeros(size)
    value, node, nodes = np.zeros((size, len(y))), 0, 1
    while node < nodes:
        own, total = rows[first[node] : stop[node]], 0.0
        for row in own:
            total += weight[row]
            for output in range(len(y)):
                value[node, output] += weight[row] * y[output, row]
        for output in range(len(y)):
            value[node, output] /= total
        if len(own) >= _LEAST_ROWS:
            key = first[node] + stop[node]  # so that a change in one branch leaves the others alone
            order, cuts = orders[key % len(orders)], draws[(key + len(own)) % len(draws)]
            axis, cut, width = _best_cut(places, y, weight, own, value[node], order, cuts)
            if axis >= 0:
                count, below, above = _parted(places[axis], own, cut)
                below, above = (
                    min(below, cut - _LEAST_RAMP * width),
                    max(above, cut + _LEAST_RAMP * width),
                )
                axes[node], child[node] = axis, nodes
                start[node], rate[node] = below, 1 / (above - below)
                first[nodes], stop[nodes] = first[node], first[node] + count
                first[nodes + 1], stop[nodes + 1] = first[node] + count, stop[node]
                nodes += 2
        node += 1
    return axes[:nodes], child[:nodes], start[:nodes], rate[:nodes], value[:nodes]


@kernel
def _add_answers(tree: Tree, points: Array, values: Array, slopes: Array) -> None:
    """Add to `values` (points, outputs), and to `slopes` (outputs, points, axes) if it has room."""
    size, outputs = tree.value.shape
    nodes, parents, shares = np.zeros(size, np.int64), np.zeros(size, np.int64), np.ones(size)
    sides = np.ones(size)  # the share of its parent's that a node gets, signed as its slope is
    for i in range(len(points)):
        nodes[0], place, count = 0, 0, 1
        while place < count:
            node = nodes[place]
            while tree.child[node]:
                above = (points[i, tree.axis[node]] - tree.start[node]) * tree.rate[node]
                if 0 < above < 1:
                    for side in range(2):
                        nodes[count], parents[count] = tree.child[node] + side, place
                        sides[count] = above if side else above - 1
                        shares[count] = shares[place] * abs(sides[count])
                        count += 1
                    break
                node = tree.child[node] + (above >= 1)
            nodes[place] = node
            for output in range(0 if tree.child[node] else outputs):
                term, branch = shares[place] * tree.value[node, output], place
                values[i, output] += term
                while branch and len(slopes):
                    fork = nodes[parents[branch]]
                    slopes[output, i, tree.axis[fork]] += term * tree.rate[fork] / sides[branch]
                    branch = parents[branch]
            place += 1


@dataclass(frozen=True)
class Forest(Caching):
    """Its trees are grown when first needed, always alike."""

    sample: Sample
    embedding: Embedding
    size: int
    seed: int

    @property
    def used(self) -> set[int]:
        return set(self.embedding.origins.tolist())

    @cached_property
    def _scale(self) -> tuple[Array, Array]:
        return np.median(self.sample.y, axis=1, keepdims=True), spreads_of(self.sample.y)

    @cached_property
    def trees(self) -> list[Tree]:
        places, (centre, unit) = self.embedding.place(self.sample.x).T.copy(), self._scale
        # A leaf would repeat a wild target in full.
        y = np.array([row.clip(*tame_target_range(profile_of(row))) for row in self.sample.y])
        y, weight = (y - centre) / unit, self.sample.weight.copy()
        tries = min(-(-len(places) // _TRIED_ONE_IN), _MOST_TRIES)

        def grow(index: int) -> Tree:
            random = np.random.default_rng([self.seed, index])
            orders = random.permuted(np.tile(np.arange(len(places)), (_ORDERS, 1)), axis=1)
            draws = random.random((_DRAWS, tries))
            return Tree(*_grow(places, y, weight, draws, orders))

        return threads.run_each(grow, range(self.size))

    def _answers(self, x: Array, with_slopes: bool) -> tuple[Array, Array]:
        points, trees, outputs = self.embedding.place(x), self.trees, len(self.sample.y)

        def run(part: slice) -> tuple[Array, Array]:
            values = np.zeros((len(points[part]), outputs))
            slopes = np.zeros((outputs * with_slopes, *points[part].shape))
            for tree in trees:
                _add_answers(tree, points[part], values, slopes)
            return values / self.size, slopes / self.size

        values, slopes = zip(
            *threads.run_each(run, threads.slices(len(points), _QUERIES)), strict=True
        )
        return np.concatenate(values).T, np.concatenate(slopes, axis=1)

    def predict(self, x: Array) -> Array:
        centre, unit = self._scale
        return centre + unit * self._answers(x, with_slopes=False)[0]

    def gradient(self, x: Array) -> Array:
        slopes = self._answers(x, with_slopes=True)[1] * self._scale[1][:, None]
        return self.embedding.chain(x, slopes)
