"""A k-d tree laid out for vectors: full leaves stored by column, and eight children to a box.

In many dimensions nothing can be pruned, and a search becomes a blocked brute-force scan.
"""

from typing import NamedTuple

import numpy as np

from pliant._local.ordering import select, sort
from pliant._runtime import lanes
from pliant._runtime.jit import helper, inlined, kernel, signed, unsigned
from pliant._runtime.lanes import WIDTH, Lanes, aligned_zeros, load, spread, store
from pliant._runtime.records import Array

LEAF = 4 * WIDTH
TIE = 1e-9  # squared distances this close are equal
STACK = 16 * WIDTH
_FAR = 1e100  # where unused places lie; coordinates are of order one
_PROBES = 48


class Tree(NamedTuple):
    """Boxes come in groups of eight siblings, level by level from the leaves to the root."""

    leaves: Array  # (leaves, axes, LEAF)
    boxes: Array  # (groups, axes, 2, WIDTH): lower and upper edges
    children: Array  # per box, its group of children, or ~leaf
    size: int


class Neighbours(NamedTuple):
    """For each query a run of points, nearest first."""

    start: Array  # (queries + 1,)
    point: Array
    square: Array  # of the distance


def plant(points: Array) -> tuple[Tree, Array]:
    """A tree of `points` (count, axes), and the order in which it numbers them."""
    order = _arrange(points)
    count, axes = points.shape
    filled = np.full((-(-count // LEAF) * LEAF, axes), points[order[-1]])
    filled[:count] = points[order]
    leaves = aligned_zeros(filled.size).reshape(-1, axes, LEAF)
    leaves[:] = filled.reshape(-1, LEAF, axes).swapaxes(1, 2)
    low, high, child = leaves.min(axis=2), leaves.max(axis=2), ~np.arange(len(leaves))
    leaves[-1, :, (count - 1) % LEAF + 1 :] = _FAR

    levels: list[Array] = []
    children, groups = [], 0
    while not levels or len(low) > 1:
        spare = -len(low) % WIDTH
        low = np.concatenate([low, np.full((spare, axes), _FAR)]).reshape(-1, WIDTH, axes)
        high = np.concatenate([high, np.full((spare, axes), -_FAR)]).reshape(-1, WIDTH, axes)
        levels.append(np.stack([low, high], axis=1).transpose(0, 3, 1, 2))
        children += [child, np.full(spare, ~0)]
        low, high, child = low.min(axis=1), high.max(axis=1), groups + np.arange(len(low))
        groups += len(low)
    boxes = aligned_zeros(groups * axes * 2 * WIDTH).reshape(groups, axes, 2, WIDTH)
    np.concatenate(levels, out=boxes)
    return Tree(leaves, boxes, np.concatenate(children), count), order


def box_totals(tree: Tree, values: Array) -> Array:
    """For each box, the sum of its points' `values`."""
    level = np.add.reduceat(values, np.arange(0, tree.size, LEAF))
    levels: list[Array] = []
    while not levels or len(level) > 1:
        levels.append(np.append(level, np.zeros(-len(level) % WIDTH)))
        level = levels[-1].reshape(-1, WIDTH).sum(axis=1)
    return np.concatenate(levels)


@kernel
def _arrange(points: Array) -> Array:
    """Split along the widest axis, always after a power of two of leaves, so that all are full."""
    order, keys = np.arange(len(points)), np.empty(len(points))
    run = LEAF
    while 2 * run < len(points):
        run *= 2
    while run >= LEAF:
        for first in range(0, len(points) - run, 2 * run):
            stop = min(first + 2 * run, len(points))
            widest, width, step = 0, -1.0, (stop - first) // _PROBES + 1
            for axis in range(points.shape[1]):
                origin, total, squares, probes = points[order[first], axis], 0.0, 0.0, 0
                for i in range(first, stop, step):
                    offset = points[order[i], axis] - origin
                    total, squares, probes = total + offset, squares + offset * offset, probes + 1
                if squares - total * total / probes > width:
                    widest, width = axis, squares - total * total / probes
            for i in range(first, stop):
                keys[i] = points[order[i], widest]
            select(keys, order, first, stop, first + run)
        run //= 2
    return order


@inlined
def box_squares(boxes: Array, group: int, queries: Array, query: int) -> Lanes:
    """The squared distances from a query to a group's boxes."""
    axes, squares = boxes.shape[1], spread(0.0)
    for axis in range(axes):
        at, x = (group * axes + axis) * 2 * WIDTH, queries[query, axis]
        outside = lanes.maximum(
            lanes.maximum(load(boxes, at) - x, x - load(boxes, at + WIDTH)), 0.0
        )
        squares += outside * outside
    return squares


@inlined
def leaf_squares(leaves: Array, leaf: int, queries: Array, query: int, out: Array) -> float:
    """Write the squared distances from a query to a leaf's points, and return the least."""
    axes = leaves.shape[1]
    a = b = c = d = spread(0.0)
    for axis in range(axes):
        at, x = (leaf * axes + axis) * LEAF, queries[query, axis]
        p, q = load(leaves, at) - x, load(leaves, at + WIDTH) - x
        r, s = load(leaves, at + 2 * WIDTH) - x, load(leaves, at + 3 * WIDTH) - x
        a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
    store(out, 0, a)
    store(out, WIDTH, b)
    store(out, 2 * WIDTH, c)
    store(out, 3 * WIDTH, d)
    return lanes.least(lanes.minimum(lanes.minimum(a, b), lanes.minimum(c, d)))


@inlined
def push_boxes(
    stack: Array, stack_keys: Array, depth: int, group: int, keys: Array, limit: float
) -> int:
    """Push a group's boxes whose keys are within `limit`. Returns the new depth."""
    top = unsigned(depth)
    for lane in range(WIDTH):
        stack[top], stack_keys[top] = group * WIDTH + lane, keys[lane]
        top += unsigned(keys[lane] <= limit)
    return signed(top)


@inlined
def least_on_top(stack: Array, stack_keys: Array, depth: int, top: int) -> None:
    for i in range(depth + 1, top):
        box, key, place = stack[i], stack_keys[i], i
        while place > depth and stack_keys[place - 1] < key:
            stack[place], stack_keys[place] = stack[place - 1], stack_keys[place - 1]
            place -= 1
        stack[place], stack_keys[place] = box, key


@helper
def _keep_nearest(squares: Array, points: Array, count: int, k: int) -> tuple[int, float]:
    """Keep the k nearest and any tied with the last. Returns their number and the bound."""
    select(squares, points, signed(0), count, k - 1)
    bound, kept = squares[k - 1] * (1.0 + TIE), k
    for i in range(k, count):
        if squares[i] <= bound:
            squares[kept], points[kept] = squares[i], points[i]
            kept += 1
    return kept, bound


def nearest(tree: Tree, queries: Array, k: int) -> Neighbours:
    """The k nearest points of each query (count, axes), and any tied with the last of them."""
    return Neighbours(*search(tree, queries, k))  # built here: in a kernel, Ctrl-C could crash it


@kernel
def search(tree: Tree, queries: Array, k: int) -> tuple[Array, Array, Array]:
    leaves, boxes, children, size = tree
    k = min(k, size)
    start = np.zeros(len(queries) + 1, dtype=np.int64)
    all_points, all_squares = np.empty(len(queries) * k, np.int64), np.empty(len(queries) * k)
    points, squares = np.empty(size + LEAF, np.int64), np.empty(size + LEAF)
    stack, stack_squares, scratch = np.empty(STACK, np.int64), np.empty(STACK), aligned_zeros(LEAF)
    for query in range(len(queries)):
        count, crowded, bound, depth = 0, k, _FAR, 0
        child = len(boxes) - 1
        while True:
            if child >= 0:
                store(scratch, 0, box_squares(boxes, child, queries, query))
                below, depth = depth, push_boxes(stack, stack_squares, depth, child, scratch, bound)
                least_on_top(stack, stack_squares, below, depth)
            elif leaf_squares(leaves, ~child, queries, query, scratch) <= bound:
                for i in range(LEAF):
                    squares[unsigned(count)], points[unsigned(count)] = (
                        scratch[i],
                        ~child * LEAF + i,
                    )
                    count += scratch[i] <= bound
                if count >= crowded:
                    count, bound = _keep_nearest(squares, points, count, k)
                    crowded = count + max(count, WIDTH)
            while depth and stack_squares[depth - 1] > bound:
                depth -= 1
            if not depth:
                break
            depth -= 1
            child = children[stack[depth]]
        count, _ = _keep_nearest(squares, points, count, k)
        sort(squares, points, count, stack)
        first = start[query]
        if first + count > len(all_points):
            all_points = np.concatenate((all_points, all_points, points[:count]))
            all_squares = np.concatenate((all_squares, all_squares, squares[:count]))
        for i in range(count):
            all_points[first + i], all_squares[first + i] = points[i], squares[i]
        start[query + 1] = first + count
    return start, all_points, all_squares
