"""Kernel-weighted means of the targets at mesh nodes.

Weights are taken relative to the nearest point so far, so they cannot underflow. A box is skipped
if all its weight, put at its nearest edge, fits in what is left of an error budget.
"""

import numpy as np

from pliant._local.cloud import LeftOut
from pliant._local.tree import (
    LEAF,
    STACK,
    Tree,
    box_squares,
    leaf_squares,
    least_on_top,
    push_boxes,
)
from pliant._runtime import lanes
from pliant._runtime.jit import inlined, kernel, signed, unsigned
from pliant._runtime.lanes import ROUGH, WIDTH, Lanes, aligned_zeros, exp, load, spread, store
from pliant._runtime.records import Array

_SHARE = 0.1  # of the remaining budget that one skipped box may take
_ABSENT = 1e200  # a squared distance that takes a point out of its leaf
_STEPS = 4
_POWERS = np.exp(-np.arange(1024) / _STEPS)


@inlined
def _exponents(squares: Lanes, rate: float, gaussian: bool) -> Lanes:
    """Minus the logarithm of the kernel."""
    return squares * (rate * rate) if gaussian else lanes.sqrt(squares) * rate


@inlined
def _exponent(square: float, rate: float, gaussian: bool) -> float:
    return lanes.least(_exponents(spread(square), rate, gaussian))


@inlined
def _decay(x: float) -> float:
    """A cheap upper bound of e ** -x, for positive x."""
    return _POWERS[unsigned(min(_STEPS * x, len(_POWERS) - 1.0))]


@inlined
def _weighted(near: tuple[Lanes, ...], values: Array, at: int) -> Lanes:
    front = near[0] * load(values, at) + near[1] * load(values, at + WIDTH)
    return front + near[2] * load(values, at + 2 * WIDTH) + near[3] * load(values, at + 3 * WIDTH)


@kernel
def node_means(
    tree: Tree,
    box_weights: Array,
    weights: Array,
    targets: Array,
    nodes: Array,
    left_out: LeftOut,
    rate: float,
    gaussian: bool,
    tolerance: float,
) -> tuple[Array, Array]:
    """The means (outputs, nodes), and the logarithm of each node's total weight.

    `weights` and `targets` are padded to whole leaves, and the targets are already weighted.
    `rate` is one over the kernel's width. The weight that is skipped is at most `tolerance`
    times the total.
    """
    leaves, boxes, children, _ = tree
    outputs, stride = targets.shape
    means, log_totals = np.empty((outputs, len(nodes))), np.empty(len(nodes))
    stack, stack_keys = np.empty(STACK, np.int64), np.empty(STACK)
    scratch, sums = aligned_zeros(LEAF), aligned_zeros(outputs * WIDTH)
    for node in range(len(nodes)):
        for output in range(outputs):
            store(sums, output * WIDTH, spread(0.0))
        own, own_weight, own_square = left_out.point[node], 0.0, _ABSENT
        mass, total, skipped = spread(0.0), 0.0, 0.0
        base, base_square, depth, child = np.inf, np.inf, signed(0), len(boxes) - 1
        while True:
            if child >= 0:
                total = lanes.total(mass)
                keys = _exponents(box_squares(boxes, child, nodes, node), rate, gaussian)
                if total:  # drop at once the boxes that matter least
                    bounds = exp(lanes.minimum(base - keys, 600.0), ROUGH)
                    bounds *= load(box_weights, child * WIDTH)
                    small = lanes.at_most(bounds, (tolerance * total - skipped) * _SHARE)
                    skipped, keys = skipped + lanes.total(small * bounds), keys + small * _ABSENT
                store(scratch, 0, keys)
                below, depth = depth, push_boxes(stack, stack_keys, depth, child, scratch, 1e90)
                if not total or lanes.least(keys) < base:  # sorting pays only near the node
                    least_on_top(stack, stack_keys, below, depth)
            else:
                first = ~child * LEAF
                least = leaf_squares(leaves, ~child, nodes, node, scratch)
                if first <= own < first + LEAF:  # its point is added at the end, without the row
                    if weights[own] - left_out.weight[node] > 1e-12 * weights[own]:
                        own_weight = weights[own] - left_out.weight[node]
                        own_square = scratch[own - first]
                    scratch[own - first] = _ABSENT
                    least = min(scratch.min(), own_square)
                if least < base_square:
                    base_square, old_base, base = least, base, _exponent(least, rate, gaussian)
                    shrink = exp(spread(base - old_base))
                    mass, skipped = mass * shrink, skipped * lanes.least(shrink)
                    total = 0.0
                    for output in range(outputs):
                        store(sums, output * WIDTH, load(sums, output * WIDTH) * shrink)
                # Written out, so that the four long chains of dependent steps interleave.
                a = base - _exponents(load(scratch, 0), rate, gaussian)
                b = base - _exponents(load(scratch, WIDTH), rate, gaussian)
                c = base - _exponents(load(scratch, 2 * WIDTH), rate, gaussian)
                d = base - _exponents(load(scratch, 3 * WIDTH), rate, gaussian)
                near = exp(a, ROUGH), exp(b, ROUGH), exp(c, ROUGH), exp(d, ROUGH)
                mass += _weighted(near, weights, first)
                for output in range(outputs):
                    part = _weighted(near, targets, output * stride + first)
                    store(sums, output * WIDTH, load(sums, output * WIDTH) + part)
                if not total:  # otherwise an older, smaller total will do, and costs no wait
                    total = lanes.total(mass)
            while depth and stack_keys[depth - 1] > base:
                bound = box_weights[stack[depth - 1]] * _decay(stack_keys[depth - 1] - base)
                if bound > (tolerance * total - skipped) * _SHARE:
                    break
                skipped, depth = skipped + bound, depth - 1
            if not depth:
                break
            depth -= 1
            child = children[stack[depth]]

        own_factor = np.exp(base - _exponent(own_square, rate, gaussian)) if own_weight else 0.0
        total = lanes.total(mass) + own_factor * own_weight
        for output in range(outputs):
            weighted = lanes.total(load(sums, output * WIDTH))
            if own_weight:
                removed = left_out.weight[node] * left_out.y[output, node]
                weighted += own_factor * (targets[output, own] - removed)
            means[output, node] = weighted / total
        log_totals[node] = np.log(total) - base
    return means, log_totals
