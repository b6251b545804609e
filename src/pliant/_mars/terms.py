"""Terms as a tree, and their values.

Node 0 is the constant. Every other node is its parent times one factor of one input, and comes
after its parent. A hinge or line is zero where its input has a gap.
"""

from typing import NamedTuple

import numpy as np

from pliant._runtime.jit import helper, inlined, kernel, signed
from pliant._runtime.limits import MAX_DEGREE, MAX_TERMS
from pliant._runtime.records import Array, require, require_arrays, require_indices, require_numbers

ABOVE = 0  # h(x - knot)
BELOW = 1  # h(knot - x)
LINE = 2  # x - knot
INSIDE = 3  # the level is in a subset
OUTSIDE = 4  # it is not, which includes levels not seen in training
MISSING = 5  # x has a gap


class Terms(NamedTuple):
    parent: Array  # (nodes,), like the next five
    input: Array
    kind: Array
    knot: Array
    reach: Array  # (nodes, 2): a cubic rounds the hinge from this far below to this far above
    subset: Array  # where the node's subset starts in `members`
    members: Array  # for each subset, one flag per level code

    @classmethod
    def empty(cls, nodes: int) -> "Terms":
        parent, input_, kind, subset = np.zeros((4, nodes), dtype=np.int64)
        flags = np.zeros(0, dtype=bool)
        return cls(parent, input_, kind, np.zeros(nodes), np.zeros((nodes, 2)), subset, flags)

    def take(self, nodes: Array | slice) -> "Terms":
        return Terms._make([*(field[nodes] for field in self[:-1]), self.members])

    def lineage(self, node: int) -> list[int]:
        """The nodes whose factors multiply to `node`, from the root outwards."""
        nodes = []
        while node:
            nodes.append(int(node))
            node = self.parent[node]
        return nodes[::-1]

    def trimmed(self, wanted: Array) -> tuple["Terms", Array]:
        """Only the `wanted` nodes and their ancestors, and the new positions of the former."""
        nodes = np.array(sorted({0, *(above for node in wanted for above in self.lineage(node))}))
        terms = self.take(nodes)
        terms.parent[:] = np.searchsorted(nodes, terms.parent)
        return terms, np.searchsorted(nodes, wanted)

    def check(self, level_counts: Array) -> None:
        nodes = self.parent.size
        require(0 < nodes <= MAX_TERMS * MAX_DEGREE, "terms")
        require_arrays("terms", np.int64, (nodes,), self.parent, self.input, self.kind, self.subset)
        require_numbers("knots", (nodes,), self.knot)
        require_numbers("knots", (nodes, 2), self.reach)
        require_arrays("subsets", np.bool_, (self.members.size,), self.members)
        require_indices("parents", self.parent, np.maximum(np.arange(nodes), 1))
        require_indices("inputs", self.input, len(level_counts))
        require_indices("factors", self.kind, MISSING + 1)
        levels = level_counts[self.input[1:]]
        is_subset = np.isin(self.kind[1:], (INSIDE, OUTSIDE))
        require((is_subset == (levels > 0)).all() and (self.reach >= 0).all(), "factors")
        room = self.members.size - levels[is_subset]
        require_indices("subsets", self.subset[1:][is_subset], room)
        ancestors = self.parent
        for _ in range(MAX_DEGREE - 1):
            ancestors = self.parent[ancestors]
        require(not ancestors.any(), "degrees")


@inlined
def _cubic(past: float, before: float, after: float) -> tuple[float, float]:
    """Value and slope of a rounded hinge (Friedman 1991, eq. 34), `past` its knot."""
    share = min((past + before) / (before + after), 1.0)
    if not share > 0.0:
        return 0.0, 0.0
    square, cube = 2.0 * after - before, before - after
    value = share * share * (square + cube * share) + max(past - after, 0.0)
    return value, share * (2.0 * square + 3.0 * cube * share) / (before + after)


@inlined
def _hinge(terms: Terms, node: int) -> tuple[float, float, float, float]:
    """Direction, the distance past the knot at which it starts, and its reach on either side."""
    if terms.kind[node] == BELOW:
        return -1.0, 0.0, terms.reach[node, 1], terms.reach[node, 0]
    start = -np.inf if terms.kind[node] == LINE else 0.0
    return 1.0, start, terms.reach[node, 0], terms.reach[node, 1]


@helper
def apply_factor(terms: Terms, node: int, x: Array, parent: Array, out: Array) -> None:
    """Write `parent` times the node's own factor of `x` to `out`, for as many rows as `x` has."""
    kind, knot = terms.kind[node], terms.knot[node]
    sign, start, before, after = _hinge(terms, node)
    if kind == MISSING:
        for i in range(len(x)):
            out[i] = 0.0 if x[i] == x[i] else parent[i]
    elif kind >= INSIDE:
        members, first, inside = terms.members, terms.subset[node], kind == INSIDE
        for i in range(len(x)):
            out[i] = parent[i] * (members[first + signed(x[i])] == inside)
    elif before + after > 0.0:
        for i in range(len(x)):
            out[i] = parent[i] * _cubic(sign * (x[i] - knot), before, after)[0]
    else:
        for i in range(len(x)):
            past = sign * (x[i] - knot)
            out[i] = parent[i] * (past if past > start else 0.0)


@kernel
def evaluate(terms: Terms, nodes: int, x: Array, first: int, stop: int, out: Array) -> None:
    """Write the first `nodes` nodes at rows `first` to `stop` of `x` to the rows of `out`."""
    for i in range(stop - first):
        out[0, i] = 1.0
    for node in range(1, nodes):
        column = x[terms.input[node]][first:stop]
        apply_factor(terms, node, column, out[terms.parent[node]], out[node])


_BATCH = 264  # the nodes of a batch stay in cache; a power of two would make them collide there


@kernel
def combine(terms: Terms, kept: Array, coef: Array, x: Array) -> Array:
    """The `kept` nodes times `coef` (kept, outputs), with shape (outputs, rows)."""
    nodes, rows = len(terms.parent), x.shape[1]
    values = np.empty((nodes, min(_BATCH, rows)))
    sums = np.zeros((coef.shape[1], rows))
    for first in range(0, rows, _BATCH):
        stop = min(first + _BATCH, rows)
        evaluate(terms, nodes, x, first, stop, values)
        for output in range(coef.shape[1]):
            out = sums[output][first:stop]
            for term in range(len(kept)):
                factor, node = coef[term, output], kept[term]
                if factor != 0.0:
                    for i in range(len(out)):
                        out[i] += factor * values[node, i]
    return sums


@kernel
def differentiate(terms: Terms, kept: Array, coef: Array, x: Array) -> Array:
    """The slopes of `combine`, (outputs, inputs, rows), found from the leaves inwards."""
    nodes, rows = len(terms.parent), x.shape[1]
    values, scratch = np.empty((nodes, _BATCH)), np.empty(_BATCH)
    slopes = np.zeros((coef.shape[1], len(x), rows))
    for first in range(0, rows, _BATCH):
        stop = min(first + _BATCH, rows)
        evaluate(terms, nodes, x, first, stop, values)
        for output in range(coef.shape[1]):
            pull = np.zeros((nodes, stop - first))  # the change of the sum per change of a node
            for term in range(len(kept)):
                for i in range(stop - first):
                    pull[kept[term], i] = coef[term, output]
            for node in range(nodes - 1, 0, -1):
                parent, column = terms.parent[node], x[terms.input[node]][first:stop]
                apply_factor(terms, node, column, pull[node], scratch)
                for i in range(len(column)):
                    pull[parent, i] += scratch[i]
                if terms.kind[node] >= INSIDE:
                    continue
                sign, start, before, after = _hinge(terms, node)
                out = slopes[output, terms.input[node]][first:stop]
                for i in range(len(column)):
                    past = sign * (column[i] - terms.knot[node])
                    if before + after > 0.0:
                        slope = _cubic(past, before, after)[1]
                    else:  # at the knot itself, the mean of both sides
                        slope = 1.0 * (past > start) + 0.5 * (past == start)
                    out[i] += sign * slope * pull[node, i] * values[parent, i]
    return slopes
