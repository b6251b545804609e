"""Terms as a tree of factors.

Node 0 is the constant. Every other node is its parent times one factor of one input, and comes
after its parent. A hinge or line is zero where its input has a gap.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from pliant._runtime.jit import helper, inlined, signed
from pliant._runtime.limits import MAX_DEGREE, MAX_TERMS
from pliant._runtime.records import Array, require, require_arrays, require_indices, require_numbers


class FactorKind(IntEnum):
    """Model files hold these numbers, so a new kind takes a new one."""

    ABOVE = 0  # h(x - knot)
    BELOW = 1  # h(knot - x)
    LINE = 2  # x - knot
    INSIDE = 3  # the level is in a subset
    OUTSIDE = 4  # it is not, which includes levels not seen in training
    MISSING = 5  # x has a gap
    CONSTANT = 6  # node 0, which has no input


HINGES = frozenset({FactorKind.ABOVE, FactorKind.BELOW})
SLOPED = HINGES | {FactorKind.LINE}
SUBSETS = frozenset({FactorKind.INSIDE, FactorKind.OUTSIDE})
_MIRRORS = {
    FactorKind.ABOVE: FactorKind.BELOW,
    FactorKind.BELOW: FactorKind.ABOVE,
    FactorKind.INSIDE: FactorKind.OUTSIDE,
    FactorKind.OUTSIDE: FactorKind.INSIDE,
}


class Terms(NamedTuple):
    parent: Array  # (nodes,), like the next five
    input: Array
    kind: Array
    knot: Array
    reach: Array  # (nodes, 2): a cubic rounds the hinge from this far below to this far above
    subset: Array  # where the node's subset starts in `members`
    members: Array  # for each subset, one flag per level code

    @classmethod
    def blank(cls, nodes: int) -> "Terms":
        """The constant, and room for more nodes."""
        return cls(
            parent=np.zeros(nodes, dtype=np.int64),
            input=np.zeros(nodes, dtype=np.int64),
            kind=np.full(nodes, FactorKind.CONSTANT, dtype=np.int64),
            knot=np.zeros(nodes),
            reach=np.zeros((nodes, 2)),
            subset=np.zeros(nodes, dtype=np.int64),
            members=np.zeros(0, dtype=bool),
        )

    def take(self, nodes: Array | slice) -> "Terms":
        *by_node, members = self
        return Terms._make([*(field[nodes] for field in by_node), members])

    def has_kind(self, kinds: frozenset[FactorKind]) -> Array:
        return np.array([kind in kinds for kind in self.kind.tolist()])

    def lineage(self, node: int) -> list[int]:
        """The nodes whose factors multiply to `node`, from the root outwards."""
        nodes = []
        while node:
            nodes.append(int(node))
            node = self.parent[node]
        return nodes[::-1]

    def sum_over_factors(self, values: Array, nodes: Array) -> Array:
        """For each of `nodes`, the sum of `values` over its lineage. The constant's must be 0."""
        sums, above = values[nodes], self.parent[nodes]
        while above.any():
            sums, above = sums + values[above], self.parent[above]
        return sums

    def trimmed(self, wanted: Array) -> tuple["Terms", Array]:
        """Only the `wanted` nodes and their ancestors, and the new positions of the former."""
        needed = {above for node in wanted for above in self.lineage(node)}
        nodes = np.array(sorted({0, *needed}))
        terms = self.take(nodes)
        terms.parent[:] = np.searchsorted(nodes, terms.parent)
        return terms, np.searchsorted(nodes, wanted)

    def _mirrors(self) -> dict[int, int | None]:
        """For each hinge and subset, the node that is its other side, if there is one."""
        fields = (self.parent, self.input, self.knot, self.subset, self.kind)
        factors = list(zip(*(field.tolist() for field in fields), strict=True))
        nodes = {factor: node for node, factor in enumerate(factors)}
        return {
            node: nodes.get((*place, _MIRRORS[kind]))
            for node, (*place, kind) in enumerate(factors)
            if kind in _MIRRORS
        }

    def with_mirrors(self) -> "Terms":
        """With those that it lacks, after its own nodes."""
        count, lacking = len(self.parent), [n for n, m in self._mirrors().items() if m is None]
        terms = self.take(np.array([*range(count), *lacking]))
        terms.kind[count:] = [_MIRRORS[kind] for kind in self.kind[lacking]]
        return terms

    def relatives(self, nodes: Array) -> list[int]:
        """The nodes, their ancestors and the mirrors of both, without the constant."""
        lineages, mirrors = (
            {above for node in nodes for above in self.lineage(node)},
            self._mirrors(),
        )
        return sorted(lineages.union(filter(None, map(mirrors.get, lineages))))

    def check(self, level_counts: Array) -> None:
        nodes = self.parent.size
        require(0 < nodes <= MAX_TERMS * MAX_DEGREE, "terms")
        require_arrays("terms", np.int64, (nodes,), self.parent, self.input, self.kind, self.subset)
        require_numbers("knots", (nodes,), self.knot)
        require_numbers("knots", (nodes, 2), self.reach)
        require_arrays("subsets", np.bool_, (self.members.size,), self.members)
        require_indices("parents", self.parent, np.maximum(np.arange(nodes), 1))
        require_indices("inputs", self.input, len(level_counts))
        require_indices("factors", self.kind, len(FactorKind))
        require(np.flatnonzero(self.kind == FactorKind.CONSTANT).tolist() == [0], "factors")
        require((self.reach >= 0).all() and not self.reach[~self.has_kind(HINGES)].any(), "factors")

        levels, is_subset = level_counts[self.input], self.has_kind(SUBSETS)
        require((is_subset == (levels > 0))[1:].all(), "factors")
        require_indices("subsets", self.subset[is_subset], self.members.size - levels[is_subset])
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
def _ramp(terms: Terms, node: int) -> tuple[float, float, float, float]:
    """Of a hinge or line: its direction, how far past the knot it starts, and its two reaches."""
    if terms.kind[node] == FactorKind.BELOW:
        return -1.0, 0.0, terms.reach[node, 1], terms.reach[node, 0]
    start = -np.inf if terms.kind[node] == FactorKind.LINE else 0.0
    return 1.0, start, terms.reach[node, 0], terms.reach[node, 1]


@helper
def apply_factor(terms: Terms, node: int, x: Array, parent: Array, out: Array) -> None:
    """Write `parent` times the node's own factor of `x` to `out`, for as many rows as `x` has."""
    kind, knot = terms.kind[node], terms.knot[node]
    sign, start, before, after = _ramp(terms, node)
    if kind == FactorKind.MISSING:
        for i in range(len(x)):
            out[i] = parent[i] if np.isnan(x[i]) else 0.0
    elif kind == FactorKind.INSIDE or kind == FactorKind.OUTSIDE:
        members, first, inside = terms.members, terms.subset[node], kind == FactorKind.INSIDE
        for i in range(len(x)):
            code = signed(x[i])
            flag, past = 1.0 * (members[first + code] == inside), x[i] - code
            if past > 0.0:  # between two levels that stand for numbers
                flag += past * ((members[first + code + 1] == inside) - flag)
            out[i] = parent[i] * flag
    elif before + after > 0.0:
        for i in range(len(x)):
            out[i] = parent[i] * _cubic(sign * (x[i] - knot), before, after)[0]
    else:
        for i in range(len(x)):
            past = sign * (x[i] - knot)
            out[i] = parent[i] * (past if past > start else 0.0)


@inlined
def factor_slope(terms: Terms, node: int, x: float) -> float:
    """The slope of the node's own factor. At a corner it is the mean of both sides."""
    kind = terms.kind[node]
    if kind != FactorKind.ABOVE and kind != FactorKind.BELOW and kind != FactorKind.LINE:
        return 0.0
    sign, start, before, after = _ramp(terms, node)
    past = sign * (x - terms.knot[node])
    if before + after > 0.0:
        return sign * _cubic(past, before, after)[1]
    if past == start:
        return 0.5 * sign
    return sign if past > start else 0.0
