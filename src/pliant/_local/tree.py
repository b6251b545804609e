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

LEAF = 4 * WIDTH  # points; four vectors give a scan four independent sums to interleave
TIE = 1e-9  # squared distances this close, relatively, differ only by rounding
STACK = 16 * WIDTH  # a group of boxes for each level; sixteen levels outgrow any memory
_FAR = 1e100  # where unused slots lie: coordinates are of order one, and its square is finite
_PROBES = 48  # points that choose a split's axis; a rough choice only slows a search a little


class Tree(NamedTuple):
    """Boxes come in groups of eight siblings, level by level from the leaves to the root."""

    leaves: Array  # (leaves, axes, LEAF)
    boxes: Array  # (groups, axes, 2, WIDTH): lower and upper edges
    children: Array  # per box, its group of children, or if negative, ~leaf
    size: int  # the number of points


class Neighbours(NamedTuple):
    """For each query a run of points, nearest first."""

    start: Array  # (queries + 1,)
    point: Array
    square: Array  # of the distance


def plant(points: Array) -> tuple[Tree, Array]:
    """A tree of `points` (count, axes), and the order in which it numbers them."""
    order = _arrange(points)
    count, axes = points.shape
    leaf_count = -(-count // LEAF)
    # The last leaf is filled with copies of its last point, which do not widen its box. Once the
    # boxes are known, the copies move out of any query's reach.
    filled = np.full((leaf_count * LEAF, axes), points[order[-1]])
    filled[:count] = points[order]
    leaves = aligned_zeros(filled.size).reshape(leaf_count, axes, LEAF)
    leaves[:] = filled.reshape(leaf_count, LEAF, axes).swapaxes(1, 2)
    boxes, children = _nest_boxes(leaves.min(axis=2), leaves.max(axis=2))
    in_last_leaf = count - (leaf_count - 1) * LEAF
    leaves[-1, :, in_last_leaf:] = _FAR
    return Tree(leaves, boxes, children, count), order


def _nest_boxes(low: Array, high: Array) -> tuple[Array, Array]:
    """A tree's `boxes` and `children`, from the edges (leaves, axes) of its leaves."""
    axes = low.shape[1]
    child = ~np.arange(len(low))
    levels: list[Array] = []
    children: list[Array] = []
    groups = 0
    while not levels or len(low) > 1:
        # Unused boxes complete the last group. They are inside out, so far from everything.
        unused = -len(low) % WIDTH
        low = np.concatenate([low, np.full((unused, axes), _FAR)]).reshape(-1, WIDTH, axes)
        high = np.concatenate([high, np.full((unused, axes), -_FAR)]).reshape(-1, WIDTH, axes)
        levels.append(np.stack([low, high], axis=1).transpose(0, 3, 1, 2))
        children += [child, np.full(unused, ~0)]

        # Each group is one box of the next level.
        low, high = low.min(axis=1), high.max(axis=1)
        child = groups + np.arange(len(low))
        groups += len(low)
    boxes = aligned_zeros(groups * axes * 2 * WIDTH).reshape(groups, axes, 2, WIDTH)
    np.concatenate(levels, out=boxes)
    return boxes, np.concatenate(children)


def box_totals(tree: Tree, values: Array) -> Array:
    """For each box, the sum of its points' `values`."""
    level = np.add.reduceat(values, np.arange(0, tree.size, LEAF))
    levels: list[Array] = []
    while not levels or len(level) > 1:
        levels.append(np.append(level, np.zeros(-len(level) % WIDTH)))
        level = levels[-1].reshape(-1, WIDTH).sum(axis=1)
    return np.concatenate(levels)


@inlined
def _widest_axis(points: Array, order: Array, first: int, stop: int) -> int:
    """The axis of greatest variance, in an even sample of the points ``order[first:stop]``."""
    step = (stop - first) // _PROBES + 1
    widest, greatest = 0, -1.0
    for axis in range(points.shape[1]):
        origin = points[order[first], axis]  # sums from here lose no digits to a large mean
        total = squares = 0.0
        probes = 0
        for i in range(first, stop, step):
            offset = points[order[i], axis] - origin
            total += offset
            squares += offset * offset
            probes += 1
        scatter = squares - total * total / probes
        if scatter > greatest:
            widest, greatest = axis, scatter
    return widest


@kernel
def _arrange(points: Array) -> Array:
    """The points' order in the tree.

    Each range is split along its widest axis after a power of two of leaves, so all leaves but
    the last are full.
    """
    order = np.arange(len(points))
    keys = np.empty(len(points))
    half = LEAF
    while 2 * half < len(points):
        half *= 2
    while half >= LEAF:
        for first in range(0, len(points) - half, 2 * half):
            stop = min(first + 2 * half, len(points))
            axis = _widest_axis(points, order, first, stop)
            for i in range(first, stop):
                keys[i] = points[order[i], axis]
            select(keys, order, first, stop, first + half)
        half //= 2
    return order


@inlined
def box_squares(boxes: Array, group: int, queries: Array, query: int) -> Lanes:
    """The squared distances from a query to a group's boxes."""
    axes = boxes.shape[1]
    squares = spread(0.0)
    for axis in range(axes):
        at = (group * axes + axis) * 2 * WIDTH
        x = queries[query, axis]
        low, high = load(boxes, at), load(boxes, at + WIDTH)
        outside = lanes.maximum(lanes.maximum(low - x, x - high), 0.0)
        squares += outside * outside
    return squares


@inlined
def leaf_squares(leaves: Array, leaf: int, queries: Array, query: int, out: Array) -> float:
    """Write the squared distances from a query to a leaf's points, and return the least."""
    axes = leaves.shape[1]
    a = b = c = d = spread(0.0)  # the leaf's four vectors, written out to stay in registers
    for axis in range(axes):
        at = (leaf * axes + axis) * LEAF
        x = queries[query, axis]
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
        # Always write, and advance only to keep: a branch here would often be mispredicted.
        stack[top], stack_keys[top] = group * WIDTH + lane, keys[lane]
        top += unsigned(keys[lane] <= limit)
    return signed(top)


@inlined
def least_on_top(stack: Array, stack_keys: Array, depth: int, top: int) -> None:
    """Sort the stack from `depth` to `top` by insertion, so that the nearest box is next."""
    for i in range(depth + 1, top):
        box, key = stack[i], stack_keys[i]
        place = i
        while place > depth and stack_keys[place - 1] < key:
            stack[place], stack_keys[place] = stack[place - 1], stack_keys[place - 1]
            place -= 1
        stack[place], stack_keys[place] = box, key


@inlined
def _add_candidates(
    distances: Array, leaf: int, bound: float, squares: Array, points: Array, count: int
) -> int:
    """Append a leaf's points whose squared `distances` are within `bound`. Returns the count."""
    end = unsigned(count)
    for i in range(LEAF):  # without a branch, as in `push_boxes`
        squares[end], points[end] = distances[i], leaf * LEAF + i
        end += unsigned(distances[i] <= bound)
    return signed(end)


@helper
def _keep_nearest(squares: Array, points: Array, count: int, k: int) -> tuple[int, float]:
    """Keep the k nearest and any tied with the last. Returns their number and the bound."""
    select(squares, points, signed(0), count, k - 1)
    bound = squares[k - 1] * (1.0 + TIE)
    kept = k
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
    """The fields of `Neighbours`, by a depth-first walk that enters the nearest box first."""
    leaves, boxes, children, size = tree
    k = min(k, size)
    start = np.zeros(len(queries) + 1, dtype=np.int64)
    all_points, all_squares = np.empty(len(queries) * k, np.int64), np.empty(len(queries) * k)
    points, squares = np.empty(size + LEAF, np.int64), np.empty(size + LEAF)  # the candidates
    stack, stack_squares = np.empty(STACK, np.int64), np.empty(STACK)
    scratch = aligned_zeros(LEAF)
    for query in range(len(queries)):
        count = depth = signed(0)
        bound = _FAR  # no neighbour has a greater squared distance
        trim_at = k
        child = len(boxes) - 1  # the root
        while True:
            if child >= 0:  # a group of boxes
                store(scratch, 0, box_squares(boxes, child, queries, query))
                below = depth
                depth = push_boxes(stack, stack_squares, depth, child, scratch, bound)
                least_on_top(stack, stack_squares, below, depth)
            elif leaf_squares(leaves, ~child, queries, query, scratch) <= bound:
                count = _add_candidates(scratch, ~child, bound, squares, points, count)
                # Trimming only when the candidates have doubled costs a constant time for each.
                if count >= trim_at:
                    count, bound = _keep_nearest(squares, points, count, k)
                    trim_at = count + max(count, WIDTH)
            while depth and stack_squares[depth - 1] > bound:
                depth -= 1
            if not depth:
                break
            depth -= 1
            child = children[stack[depth]]
        count, _ = _keep_nearest(squares, points, count, k)
        sort(squares, points, count, stack)  # the walk is over, so its stack is free
        first = start[query]
        if first + count > len(all_points):  # ties have used up the room, so at least double it
            all_points = np.concatenate((all_points, all_points, points[:count]))
            all_squares = np.concatenate((all_squares, all_squares, squares[:count]))
        for i in range(count):
            all_points[first + i], all_squares[first + i] = points[i], squares[i]
        start[query + 1] = first + count
    return start, all_points, all_squares
