"""The forward pass: add, step by step, the terms that lower the residual sum of squares most.

docs/development.md derives the updates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars import subsets
from pliant._mars.basis import EXACT_FIT, Basis, GrowingFit, GrowingTree, NewFactor
from pliant._mars.candidates import TIE
from pliant._mars.copies import distinct_inputs
from pliant._mars.grid import Block
from pliant._mars.growth import Growth, Rules
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design
from pliant._mars.parents import Pair, Parents
from pliant._mars.refine import Knot, Spacing, refine
from pliant._mars.sums import MASS, UNDER, NodeSums, sum_nodes
from pliant._mars.terms import FactorKind
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

# Steps in a row that must gain too little before the pass stops. A weak term may yet be the
# parent of a strong one.
_PATIENCE = 8
FULL = "it reached max_terms ({})"
_TAKEN_TOGETHER = 6  # given nodes in one visit: few visits, and sums that stay small


class Start(NamedTuple):
    """Terms that a pass begins with. Their nodes keep their numbers."""

    design: Design
    parents: Sequence[int]  # the nodes that may be built on

    @classmethod
    def with_relatives(cls, design: Design, parents: Array) -> "Start":
        """The ancestors of the `parents`, and the mirrors of both, may be built on too."""
        terms = design.terms.with_mirrors()
        return cls(Design(terms, design.nodes), terms.relatives(parents))


def grow(
    blocks: Rows,
    layout: Layout,
    growth: Growth,
    start: Start | None = None,
    noise: float | None = None,
) -> Basis:
    """The variance of the `noise`, if it is not given, is that of the residuals."""
    with progress.stage("Growing terms") as advance:
        forward = _ForwardPass(blocks, layout, growth, start, noise)
        while not (reason := forward.reason_to_stop() or forward.step()):
            advance()
    tree, fit = forward.tree, forward.fit
    cholesky = fit.result()
    costs = tree.search_costs[cholesky.nodes]
    return Basis(
        tree.terms,
        cholesky,
        costs,
        fit.squares,
        fit.rows,
        forward.rules.penalty,
        reason,
        growth.by_evidence,
    )


def _squares(block: Block) -> Array:
    return (block.y**2 * block.weight).sum(axis=1)


def _batches(nodes: Array | list[int]) -> list[list[int]]:
    return [
        list(map(int, nodes[run]))
        for run in threads.slices(len(nodes), _TAKEN_TOGETHER)
        if len(nodes)
    ]


class _ForwardPass:
    def __init__(
        self, blocks: Rows, layout: Layout, growth: Growth, start: Start | None, noise: float | None
    ) -> None:
        self.blocks, self.layout = blocks, layout
        max_terms = min(growth.terms_for(blocks.count), blocks.count)
        self.tree = GrowingTree(max_terms, start.design.terms if start else None)
        self.fit = GrowingFit(max_terms, blocks.count, blocks.total(_squares), noise)
        (constant,) = self._visit(range(1), None)
        distinct = distinct_inputs(blocks, layout.grid, constant.by_slot)
        self.rules = Rules(growth, layout.grid, distinct, blocks.count)
        self.parents = Parents(layout.grid, self.rules, self.fit)
        self.fit.add(0, constant.products)
        self.parents.open(0, np.empty(0, dtype=np.int64), constant)
        self.random = np.random.default_rng(growth.seed) if growth.choice < 1 else None
        self.unused = np.ones(len(distinct), dtype=bool)
        self.idle_steps = 0
        if start:
            self._take_in(start)

    def _take_in(self, start: Start) -> None:
        """Bring in the nodes that the tree began with."""
        terms, parents, fit = self.tree.terms, self.parents, self.fit
        constant = np.zeros(1, dtype=np.int64)
        for nodes in _batches(start.design.nodes[1:]):
            for node, sums in zip(nodes, self._visit(nodes, constant), strict=True):
                self.unused[terms.input[terms.lineage(node)]] = False
                if fit.size < fit.max_terms and fit.add(node, sums.products):
                    parents.absorb(sums.by_slot, constant)
        inputs = {node: terms.input[terms.lineage(node)] for node in start.parents}
        for nodes in _batches([node for node in inputs if self._may_be_parent(inputs[node])]):
            for node, sums in zip(nodes, self._visit(nodes, None), strict=True):
                if parents.has_room:
                    parents.open(node, inputs[node], sums)

    def reason_to_stop(self) -> str | None:
        fit, max_terms = self.fit, self.rules.growth.terms_for(self.fit.rows)
        if fit.rss <= EXACT_FIT * fit.total:
            return "the fit is exact"
        if fit.size >= max_terms:
            return FULL.format(max_terms)
        if fit.size >= fit.rows:
            return "it has as many terms as rows"
        if self.tree.is_full:
            return "rounding hides what the terms that are left would add"
        if self.idle_steps >= _PATIENCE:
            return f"{_PATIENCE} steps in a row gained no more than noise would, or less than tol"
        return None

    def step(self) -> str | None:
        """Take one step, or say why there is none to take."""
        winner = self._best_pair()
        if winner is None or self.parents.offers.gain[winner] <= self.rules.growth.least_gain:
            return "no term that is allowed lowers the error"
        score, rss, size = self.parents.offers.score[winner], self.fit.rss, self.fit.size
        if self.layout.grid.is_text[winner.column]:
            self._add(winner, self._subset_factors(winner))
        else:
            self._add(winner, self._numeric_factors(winner))
        if self.fit.size == size:  # rounding made it look new
            self.parents.usable[winner] = False
        self.unused[winner.column] = False
        if tol := self.rules.growth.tol:
            idle = score < 0 or rss - self.fit.rss < tol * rss
            self.idle_steps = self.idle_steps + 1 if idle else 0
        return None

    def _best_pair(self) -> Pair | None:
        growth, parents = self.rules.growth, self.parents
        usable = parents.usable[: len(parents.nodes)]
        discounts = None
        if growth.new_input_penalty:
            discounts = self.unused * growth.new_input_penalty / (1.0 + growth.new_input_penalty)
        if self.random:
            drawn = usable & (self.random.random(usable.shape) < growth.choice)
            if winner := parents.best_among(drawn, discounts):
                return winner
        return parents.best_among(usable, discounts)

    def _numeric_factors(self, pair: Pair) -> list[NewFactor]:
        grid, offers = self.layout.grid, self.parents.offers
        knot = Knot(self.parents.table, grid, pair.parent, pair.column, offers.slot[pair])
        gap_slot, line_slot = knot.slots.start, knot.slots.stop - 1
        factors = [NewFactor(FactorKind.MISSING)] if offers.adds_gap[pair] else []
        if knot.slot == line_slot:
            factors.append(NewFactor(FactorKind.LINE, grid.knots[gap_slot + 1]))
            if line_slot == gap_slot + 2:  # an input of two values: the other one is a parent too
                factors.append(NewFactor(FactorKind.BELOW, knot.value, joins=False))
        elif knot.slot != gap_slot:
            factors += self._hinges(pair, knot)
        return factors

    def _hinges(self, pair: Pair, coarse: Knot) -> list[NewFactor]:
        parents, knot = self.parents, coarse
        rows, taken = coarse.rank(coarse.slots.stop - 1), parents.knot_ranks[pair]
        end_span, min_span = parents.end_spans[pair.parent], self.rules.min_span(rows)
        spacing = Spacing(
            end_span,
            self.rules.least_end_span(end_span),
            min_span,
            self.rules.least_min_span(min_span),
            taken,
        )
        if self.layout.thinned[pair.column] and self.rules.growth.refine:
            node = parents.nodes[pair.parent]
            knot = refine(self.blocks, coarse, self.tree.terms, node, self.fit, spacing)
        rank = knot.rank(knot.slot)
        taken.append(rank)
        coarse.forbid_near([rank], spacing)
        # Beside a line, one hinge is enough. The one on fewer rows is the better conditioned.
        first, mirror = FactorKind.ABOVE, FactorKind.BELOW
        if knot.own(UNDER) < rows - rank:
            first, mirror = mirror, first
        both_join = parents.offers.adds_line[pair]
        return [NewFactor(first, knot.value), NewFactor(mirror, knot.value, joins=both_join)]

    def _subset_factors(self, pair: Pair) -> list[NewFactor]:
        table, slots = self.parents.table, self.layout.grid.slots_of(pair.column)
        least_rows = self.parents.subset_spans[pair.parent]
        _, _, order, count = subsets.best_subset(
            table, pair.parent, slots.start, slots.stop, self.fit.size, least_rows, self.fit.noise
        )
        # Name the lighter side, so that unseen levels go with the majority.
        mass = table.own[pair.parent, MASS]
        low, high = order[:count], order[count:]
        lighter = low if mass[low].sum() <= mass[high].sum() * (1 + TIE) else high
        members = np.zeros(slots.stop - slots.start, dtype=bool)
        members[lighter - slots.start] = True
        subset, cost = self.tree.add_subset(members), subsets.search_cost(len(order), count)
        return [
            NewFactor(FactorKind.INSIDE, subset=subset, search_cost=cost),
            NewFactor(FactorKind.OUTSIDE, subset=subset, joins=False),
        ]

    def _add(self, pair: Pair, factors: list[NewFactor]) -> None:
        """Bring new nodes into the model, and into the candidates."""
        parents, terms = self.parents, self.tree.terms
        parent_node = parents.nodes[pair.parent]
        inputs = np.append(terms.input[terms.lineage(parent_node)], pair.column)
        become_parents = self._may_be_parent(inputs)
        if not become_parents:
            factors = [factor for factor in factors if factor.joins]
        nodes = self.tree.add(parent_node, pair.column, factors)

        parent_nodes = np.array(parents.nodes)
        results = self._visit(nodes, None if become_parents else parent_nodes)
        partners = parent_nodes if become_parents else np.arange(len(parent_nodes))
        for node, factor, sums in zip(nodes, factors, results, strict=True):
            if factor.joins and self.fit.add(node, sums.products):
                parents.absorb(sums.by_slot, partners)
        if become_parents:
            for node, sums in zip(nodes, results, strict=True):
                parents.open(node, inputs, sums)

    def _may_be_parent(self, inputs: Array) -> bool:
        growth = self.rules.growth
        return (
            len(inputs) < min(growth.max_degree, len(self.unused))
            and inputs[-1] not in growth.solitary
            and self.parents.has_room
            and self.fit.size + 1 < self.fit.max_terms
        )

    def _visit(self, nodes: Sequence[int], partners: Array | None) -> list[NodeSums]:
        """Sum over the rows for new nodes. Those that will be parents need all `partners`."""
        as_parents = partners is None
        if partners is None:
            partners = np.arange(self.tree.count + self.fit.outputs)
        grid, terms = self.layout.grid, self.tree.terms
        results = self.blocks.total(sum_nodes, grid, terms, nodes, partners, as_parents)
        return [NodeSums(*sums) for sums in results]
