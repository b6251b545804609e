"""Kernel-weighted means of the targets at mesh nodes.

Weights are taken relative to the nearest point so far, so they cannot underflow. A box is skipped
if all its weight, put at its nearest edge, fits in what is left of an error budget.

A point's *exponent* is minus the logarithm of its kernel, so its relative kernel is
exp(base - exponent), where `base` is the exponent of the nearest point so far.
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

_BUDGET_PER_BOX = 0.1  # of what remains, so that the first boxes leave some for the many to come
_ABSENT = 1e200  # a squared distance or exponent so large that its point or box counts for nothing
_MAX_REAL_EXPONENT = 1e90  # above any row's, and below those of dropped and unused boxes
_MAX_LOG_BOUND = 600.0  # keeps a box's bound on its weight from overflowing
_LEAST_REMAINDER = 1e-12  # of a point's weight; if taking out a row leaves less, that is rounding

# A table of e ** -x. Steps of a quarter overstate it by at most 28%, and it ends at about
# e ** -256, far below any tolerance.
_DECAY_STEPS = 4
_DECAYS = np.exp(-np.arange(1024) / _DECAY_STEPS)


@inlined
def _exponents(squares: Lanes, rate: float, gaussian: bool) -> Lanes:
    """From squared distances."""
    return squares * (rate * rate) if gaussian else lanes.sqrt(squares) * rate


@inlined
def _exponent(square: float, rate: float, gaussian: bool) -> float:
    return lanes.least(_exponents(spread(square), rate, gaussian))


@inlined
def _decay(x: float) -> float:
    """A cheap upper bound of e ** -x, for positive x."""
    return _DECAYS[unsigned(min(_DECAY_STEPS * x, len(_DECAYS) - 1.0))]


@inlined
def _allowance(tolerance: float, total: float, skipped: float) -> float:
    """The most weight that one more skipped box may have."""
    return (tolerance * total - skipped) * _BUDGET_PER_BOX


@inlined
def _drop_light_boxes(
    exponents: Lanes, box_weights: Lanes, base: float, allowance: float
) -> tuple[Lanes, float]:
    """A group's exponents with the negligible boxes absent, and a bound on the weight of those."""
    bounds = exp(lanes.minimum(base - exponents, _MAX_LOG_BOUND), ROUGH) * box_weights
    is_light = lanes.at_most(bounds, allowance)  # ones and zeros, as lanes cannot branch
    return exponents + is_light * _ABSENT, lanes.total(is_light * bounds)


@inlined
def _leaf_kernels(squares: Array, base: float, rate: float, gaussian: bool) -> tuple[Lanes, ...]:
    """The relative kernels of a leaf's points, as four vectors."""
    # Written out, so that the four long chains of dependent steps interleave.
    a = base - _exponents(load(squares, 0), rate, gaussian)
    b = base - _exponents(load(squares, WIDTH), rate, gaussian)
    c = base - _exponents(load(squares, 2 * WIDTH), rate, gaussian)
    d = base - _exponents(load(squares, 3 * WIDTH), rate, gaussian)
    return exp(a, ROUGH), exp(b, ROUGH), exp(c, ROUGH), exp(d, ROUGH)


@inlined
def _leaf_sum(kernels: tuple[Lanes, ...], values: Array, at: int) -> Lanes:
    """Lane by lane, the sum of the kernels times the leaf's `values`, which start `at`."""
    a, b, c, d = kernels
    front = a * load(values, at) + b * load(values, at + WIDTH)
    return front + c * load(values, at + 2 * WIDTH) + d * load(values, at + 3 * WIDTH)


@inlined
def _add_targets(kernels: tuple[Lanes, ...], targets: Array, first: int, sums: Array) -> None:
    outputs, stride = targets.shape
    for output in range(outputs):
        part = _leaf_sum(kernels, targets, output * stride + first)
        store(sums, output * WIDTH, load(sums, output * WIDTH) + part)


@inlined
def _rescale(sums: Array, outputs: int, factor: Lanes) -> None:
    for output in range(outputs):
        store(sums, output * WIDTH, load(sums, output * WIDTH) * factor)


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
    outputs = len(targets)
    means = np.empty((outputs, len(nodes)))
    log_totals = np.empty(len(nodes))
    stack, stack_exponents = np.empty(STACK, np.int64), np.empty(STACK)
    scratch = aligned_zeros(LEAF)
    target_sums = aligned_zeros(outputs * WIDTH)
    # The state of the walk is in plain variables, so that it can stay in registers.
    for node in range(len(nodes)):
        for output in range(outputs):
            store(target_sums, output * WIDTH, spread(0.0))
        weight_sums = spread(0.0)
        total = 0.0  # of `weight_sums`; it may lag, which only makes the budget stricter
        skipped = 0.0
        base = base_square = np.inf
        # The point that holds the left-out row is added at the end, without that row.
        own = left_out.point[node]
        own_weight, own_square = 0.0, _ABSENT
        depth = signed(0)
        child = len(boxes) - 1  # the root
        while True:
            if child >= 0:  # a group of boxes
                total = lanes.total(weight_sums)
                exponents = _exponents(box_squares(boxes, child, nodes, node), rate, gaussian)
                if total:
                    allowance = _allowance(tolerance, total, skipped)
                    group_weights = load(box_weights, child * WIDTH)
                    exponents, lost = _drop_light_boxes(exponents, group_weights, base, allowance)
                    skipped += lost
                store(scratch, 0, exponents)
                below = depth
                depth = push_boxes(
                    stack, stack_exponents, depth, child, scratch, _MAX_REAL_EXPONENT
                )
                if not total or lanes.least(exponents) < base:  # sorting pays only near the node
                    least_on_top(stack, stack_exponents, below, depth)
            else:
                leaf = ~child
                first = leaf * LEAF
                least = leaf_squares(leaves, leaf, nodes, node, scratch)
                if first <= own < first + LEAF:
                    remainder = weights[own] - left_out.weight[node]
                    if remainder > _LEAST_REMAINDER * weights[own]:
                        own_weight, own_square = remainder, scratch[own - first]
                    scratch[own - first] = _ABSENT
                    least = min(scratch.min(), own_square)
                if least < base_square:  # a nearer point: make all sums relative to it
                    old_base = base
                    base, base_square = _exponent(least, rate, gaussian), least
                    shrink = exp(spread(base - old_base))
                    weight_sums *= shrink
                    skipped *= lanes.least(shrink)
                    total = 0.0
                    _rescale(target_sums, outputs, shrink)
                kernels = _leaf_kernels(scratch, base, rate, gaussian)
                weight_sums += _leaf_sum(kernels, weights, first)
                _add_targets(kernels, targets, first, target_sums)
                if not total:  # otherwise the next test need not wait for this leaf's sum
                    total = lanes.total(weight_sums)

            # Skip the waiting boxes that have become negligible, and enter the next.
            while depth and stack_exponents[depth - 1] > base:
                bound = box_weights[stack[depth - 1]] * _decay(stack_exponents[depth - 1] - base)
                if bound > _allowance(tolerance, total, skipped):
                    break
                skipped += bound
                depth -= 1
            if not depth:
                break
            depth -= 1
            child = children[stack[depth]]

        own_kernel = np.exp(base - _exponent(own_square, rate, gaussian)) if own_weight else 0.0
        total = lanes.total(weight_sums) + own_kernel * own_weight
        for output in range(outputs):
            target_sum = lanes.total(load(target_sums, output * WIDTH))
            if own_weight:
                removed = left_out.weight[node] * left_out.y[output, node]
                target_sum += own_kernel * (targets[output, own] - removed)
            means[output, node] = target_sum / total
        log_totals[node] = np.log(total) - base
    return means, log_totals
