"""Kernel-weighted means of the targets at mesh nodes.

Weights are taken relative to the nearest point so far, so they cannot underflow. A box is skipped
if all its weight, put at its nearest edge, fits in what is left of an error budget.
"""

import numpy as np

from pliant._local.cloud import LeftOut
from pliant._local.tree import LEAF, STACK, Tree, box_squares, leaf_squares, push_boxes
from pliant._runtime import lanes
from pliant._runtime.jit import inlined, kernel
from pliant._runtime.lanes import WIDTH, Lanes, aligned_zeros, load, spread, store
from pliant._runtime.records import Array

_SHARE = 0.25  # of the remaining budget that one skipped box may take


@inlined
def exponents(squares: Lanes, width: float, gaussian: bool) -> Lanes:
    """Minus the logarithm of the kernel."""
    return squares * (1.0 / (width * width)) if gaussian else lanes.sqrt(squares) * (1.0 / width)


@kernel
def node_means(
    tree: Tree,
    box_weights: Array,
    weights: Array,
    targets: Array,
    nodes: Array,
    left_out: LeftOut,
    width: float,
    gaussian: bool,
    tolerance: float,
) -> tuple[Array, Array]:
    """The means (outputs, nodes), and the logarithm of each node's total weight.

    `weights` and `targets` are padded to whole leaves, and the targets are already weighted.
    The weight that is skipped is at most `tolerance` times the total.
    """
    leaves, boxes, children, _ = tree
    outputs, stride = targets.shape
    means, log_totals = np.empty((outputs, len(nodes))), np.empty(len(nodes))
    stack, stack_keys = np.empty(STACK, np.int64), np.empty(STACK)
    scratch, sums = aligned_zeros(LEAF), aligned_zeros(outputs * WIDTH)
    for node in range(len(nodes)):
        for output in range(outputs):
            store(sums, output * WIDTH, spread(0.0))
        own = left_out.point[node]
        total = skipped = 0.0
        base, depth, child = np.inf, 0, len(boxes) - 1
        while True:
            if child >= 0:
                keys = exponents(box_squares(boxes, child, nodes, node), width, gaussian)
                store(scratch, 0, keys)
                limit = 1e90
                if total:  # drop at once the boxes that matter least
                    bounds = lanes.exp(lanes.minimum(base - keys, 600.0))
                    store(scratch, WIDTH, bounds * load(box_weights, child * WIDTH))
                    room = (tolerance * total - skipped) * (_SHARE / 4)
                    for lane in range(WIDTH):
                        small = scratch[WIDTH + lane] <= room
                        skipped += scratch[WIDTH + lane] if small else 0.0
                        scratch[lane] = np.inf if small else scratch[lane]
                depth = push_boxes(stack, stack_keys, depth, child, scratch, limit)
            else:
                first, own_weight = ~child * LEAF, 0.0
                least = leaf_squares(leaves, ~child, nodes, node, scratch)
                own_square = np.inf
                if first <= own < first + LEAF:  # its point is added apart, without the row
                    own_weight = weights[own] - left_out.weight[node]
                    if own_weight > 1e-12 * weights[own]:
                        own_square = scratch[own - first]
                    scratch[own - first], least = 1e200, own_square
                    for i in range(LEAF):
                        least = min(least, scratch[i])
                least = lanes.least(exponents(spread(least), width, gaussian))
                if least < base:
                    shrink = lanes.least(lanes.exp(spread(least - base)))
                    total, skipped, base = total * shrink, skipped * shrink, least
                    for output in range(outputs):
                        store(sums, output * WIDTH, load(sums, output * WIDTH) * shrink)
                mass = spread(0.0)
                for i in range(0, LEAF, WIDTH):
                    near = lanes.exp(base - exponents(load(scratch, i), width, gaussian))
                    mass += near * load(weights, first + i)
                    store(scratch, i, near)
                for output in range(outputs):
                    part = load(sums, output * WIDTH)
                    for i in range(0, LEAF, WIDTH):
                        part += load(scratch, i) * load(targets, output * stride + first + i)
                    store(sums, output * WIDTH, part)
                total += lanes.total(mass)
                if own_square < np.inf:
                    factor = lanes.least(
                        lanes.exp(base - exponents(spread(own_square), width, gaussian))
                    )
                    total += factor * own_weight
                    for output in range(outputs):
                        rest = (
                            targets[output, own] - left_out.weight[node] * left_out.y[output, node]
                        )
                        sums[output * WIDTH] += factor * rest
            while depth and stack_keys[depth - 1] > base:
                bound = box_weights[stack[depth - 1]] * _at_least_exp(base - stack_keys[depth - 1])
                if bound > (tolerance * total - skipped) * _SHARE:
                    break
                skipped, depth = skipped + bound, depth - 1
            if not depth:
                break
            depth -= 1
            child = children[stack[depth]]
        for output in range(outputs):
            means[output, node] = lanes.total(load(sums, output * WIDTH)) / total
        log_totals[node] = np.log(total) - base
    return means, log_totals


_POWERS = np.exp(-np.arange(1024) / 4)


@inlined
def _at_least_exp(x: float) -> float:
    """A cheap upper bound of e ** x, for negative x."""
    return _POWERS[np.uintp(min(-4.0 * x, len(_POWERS) - 1.0))]
