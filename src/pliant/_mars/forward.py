"""The forward pass: add, step by step, the terms that lower the residual sum of squares most."""

import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._mars import candidates, subsets
from pliant._mars.candidates import TIE, Candidates, Offers, Span
from pliant._mars.grid import Block, Grid, Layout
from pliant._mars.growth import Growth
from pliant._mars.refine import Knot, Spacing, refine
from pliant._mars.sums import MASS, UNDER, UP_TO, sum_nodes
from pliant._mars.terms import ABOVE, BELOW, INSIDE, LINE, MISSING, OUTSIDE, Terms
from pliant._runtime import progress, threads
from pliant._runtime.records import Array

EXACT_FIT = 1e-13  # a share of the total sum of squares that is only rounding
_PATIENCE = 8  # steps in a row that must gain too little before the pass stops
_CACHE_BYTES = 2**30  # once candidates fill this, new terms no longer become parents
_THREADED_CELLS = 1_500_000
_FEW_LEVELS, _ROWS_PER_LEVEL = 64, 8


@dataclass(frozen=True)
class Basis:
    """What a forward pass found. Pruning and the lasso need nothing else, not even the rows."""

    terms: Terms
    span: Span
    search_costs: Array  # per term, the parameters used up in choosing its subset
    squares: Array  # the weighted sum of squares of each output
    rows: int
    penalty: float
    stop_reason: str

    @property
    def size(self) -> int:
        return len(self.span.nodes)

    @property
    def total(self) -> float:
        return float(self.squares.sum())


class _Factor(NamedTuple):
    kind: int
    knot: float = 0.0
    joins: bool = True  # False for the mirror of a term, which the model spans but can build on


def _squares(block: Block) -> Array:
    return (block.y**2 * block.weight).sum(axis=1)


def _checksums(block: Block, columns: list[int]) -> list[int]:
    return [zlib.crc32(block.x[column].data) for column in columns]


def _distinct_inputs(rows: Rows, grid: Grid, sums: Array) -> Array:
    """Which inputs are neither constants nor copies of earlier ones.

    Copies have equal `sums` for the constant term, so only such inputs are compared row by row.
    """
    runs = [sums[:, first:stop] for first, stop in pairwise(grid.start.tolist())]
    keys: list[object] = [run.tobytes() for run in runs]
    counts = Counter(keys)
    if suspects := [column for column, key in enumerate(keys) if counts[key] > 1]:
        for column, *checksums in zip(suspects, *rows.gather(_checksums, suspects), strict=True):
            keys[column] = keys[column], *checksums
    firsts = {key: column for column, key in reversed(list(enumerate(keys)))}
    varies = [run.shape[1] > 2 or run[0, 0] > 0 for run in runs]
    return np.array([firsts[key] == column for column, key in enumerate(keys)]) & varies


def grow(rows: Rows, layout: Layout, growth: Growth) -> Basis:
    with progress.stage("Growing terms") as advance:
        forward = _ForwardPass(rows, layout, growth)
        while not (reason := forward.step()):
            advance()
    return forward.basis(reason)


class _ForwardPass:
    """A *node* is a term or the mirror of one; `size` counts the terms, and `parent_nodes` lists
    the nodes that may be built on, in the order of `table`, `offers` and `usable`."""

    distinct: Array  # the inputs that really differ
    choices: int  # their number, which the penalty and the spans depend on
    penalty: float

    def __init__(self, rows: Rows, layout: Layout, growth: Growth) -> None:
        self.rows, self.layout, self.growth, self.grid = rows, layout, growth, layout.grid
        self.count, self.squares = rows.count, rows.total(_squares)
        self.total = self.rss = float(self.squares.sum())
        self.inputs, self.outputs = len(self.grid.inputs), len(layout.centre)
        self.max_terms = most = min(growth.max_terms, self.count)
        slots = len(self.grid.knots)
        room = max(1, _CACHE_BYTES // (8 * slots * (most + self.outputs)))
        parents = 1 if growth.max_degree == 1 else min(2 * most, room)

        self.tree, self.nodes, self.size = Terms.empty(3 * most + 8), 1, 0
        self.terms = self.tree.take(slice(self.nodes))
        self.span = Span(
            np.zeros((most, most)), np.zeros((most, self.outputs)), np.zeros(most, int)
        )
        self.search_costs = np.zeros(len(self.tree.parent))
        self.table = Candidates.empty(parents, most, self.outputs, slots)
        self.offers = Offers.empty(parents, self.inputs)
        self.parent_nodes: list[int] = []
        self.usable = np.empty((parents, self.inputs), dtype=bool)
        self.end_spans = np.empty(parents, dtype=np.int64)
        self.level_spans = np.empty(parents, dtype=np.int64)
        self.knot_ranks: dict[tuple[int, int], list[float]] = defaultdict(list)
        self.unused = np.ones(self.inputs, dtype=bool)
        self.levels = np.diff(self.grid.start) * self.grid.is_text
        self.has_text = bool(self.grid.is_text.any())
        self.random = np.random.default_rng(growth.seed) if growth.choice < 1 else None
        self.idle_steps = 0
        self._admit([(0, True)])

    def step(self) -> str | None:
        """Take one step, or say why there is none to take."""
        if self.rss <= EXACT_FIT * self.total:
            return "the fit is exact"
        if self.size >= self.growth.max_terms:
            return f"it reached max_terms ({self.growth.max_terms})"
        if self.size >= self.count:
            return "it has as many terms as rows"
        if self.nodes + 3 > len(self.tree.parent):
            return "rounding hides what the terms that are left would add"
        if self.idle_steps >= _PATIENCE:
            return f"{_PATIENCE} steps in a row gained no more than noise would, or less than tol"
        winner = self._best_offer()
        if winner is None:
            return "no term that is allowed lowers the error"
        parent, column = winner
        score, rss, size = self.offers.score[winner], self.rss, self.size
        make = self._subset_factors if self.grid.is_text[column] else self._numeric_factors
        self._add(self.parent_nodes[parent], column, make(parent, column))
        if self.size == size:  # rounding made it look new
            self.usable[winner] = False
        self.unused[column] = False
        if self.growth.tol:
            small = score < 0 or rss - self.rss < self.growth.tol * rss
            self.idle_steps = self.idle_steps + 1 if small else 0
        return None

    def basis(self, stop_reason: str) -> Basis:
        size, (factor, projection, nodes) = self.size, self.span
        span = Span(factor[:size, :size].copy(), projection[:size].copy(), nodes[:size].copy())
        costs = self.search_costs[span.nodes]
        return Basis(self.terms, span, costs, self.squares, self.count, self.penalty, stop_reason)

    @property
    def _noise(self) -> float:
        return self.rss / max(self.count - self.size, 1)

    def _best_offer(self) -> tuple[int, int] | None:
        usable = self.usable[: len(self.parent_nodes)]
        if self.random:
            drawn = usable & (self.random.random(usable.shape) < self.growth.choice)
            if winner := self._best_among(drawn):
                return winner
        return self._best_among(usable)

    def _best_among(self, usable: Array) -> tuple[int, int] | None:
        # A term must pay what GCV will charge for it, so a line wins unless its hinge is better.
        charge = self._noise * (2.0 + self.penalty)
        table, grid, offers = self.table, self.grid, self.offers
        candidates.offer_knots(table, grid, usable, self.max_terms - self.size, charge, TIE, offers)
        if self.has_text:
            least = self.level_spans
            subsets.offer_subsets(
                table, grid, usable, self.size, least, self._noise, charge, offers
            )
        score, gain = offers.score[: len(usable)], offers.gain[: len(usable)]
        if penalty := self.growth.new_input_penalty:
            score -= gain * self.unused * (penalty / (1.0 + penalty))
        score[gain <= EXACT_FIT * self.total] = -np.inf
        best = score.argmax()
        if score.flat[best] == -np.inf:
            return None
        first = (score >= score.flat[best] - TIE * gain.flat[best]).argmax()
        return divmod(int(first), self.inputs)

    def _numeric_factors(self, parent: int, column: int) -> list[_Factor]:
        knot = coarse = Knot(
            self.table, self.grid, parent, column, self.offers.slot[parent, column]
        )
        gap, line = coarse.slots.start, coarse.slots.stop - 1
        factors = [_Factor(MISSING)] if self.offers.adds_gap[parent, column] else []
        if knot.slot == gap:
            return factors
        if knot.slot == line:
            least = self.grid.knots[gap + 1]
            mirror = [_Factor(BELOW, knot.value, joins=False)] if line == gap + 2 else []
            return [*factors, _Factor(LINE, least), *mirror]

        present = coarse.rank(line)
        taken = self.knot_ranks[parent, column]
        min_span = self.growth.min_span_for(self.choices, present)
        spacing = Spacing(self.end_spans[parent], min_span, taken)
        if self.layout.thinned[column] and self.growth.refine:
            node = self.parent_nodes[parent]
            knot = refine(
                self.rows, coarse, self.terms, node, self.span, self.size, self.rss, spacing
            )
        taken.append(knot.rank(knot.slot))
        coarse.forbid_near(taken[-1:], spacing.min_span)
        # Beside a line, one hinge is enough. The one on fewer rows is the better conditioned.
        sides = (BELOW, ABOVE) if knot.own(UNDER) < present - taken[-1] else (ABOVE, BELOW)
        both = self.offers.adds_line[parent, column]
        return [*factors, _Factor(sides[0], knot.value), _Factor(sides[1], knot.value, both)]

    def _subset_factors(self, parent: int, column: int) -> list[_Factor]:
        first, stop = self.grid.start[column : column + 2]
        least = self.level_spans[parent]
        _, _, order, count = subsets.best_subset(
            self.table, parent, first, stop, self.size, least, self._noise
        )
        # Name the lighter side, so that unseen levels go with the majority.
        mass = self.table.own[parent, MASS]
        low, high = order[:count], order[count:]
        members = np.zeros(stop - first, dtype=bool)
        members[(low if mass[low].sum() <= mass[high].sum() * (1 + TIE) else high) - first] = True
        self.tree.subset[self.nodes : self.nodes + 2] = len(self.tree.members)
        self.tree = self.tree._replace(members=np.concatenate([self.tree.members, members]))
        self.search_costs[self.nodes] = subsets.search_cost(len(order), count)
        return [_Factor(INSIDE), _Factor(OUTSIDE, joins=False)]

    def _add(self, parent_node: int, column: int, factors: list[_Factor]) -> None:
        may_parent = self._may_parent(len(self.tree.lineage(parent_node)) + 1, column)
        new = []
        for factor in factors:
            if factor.joins or may_parent:
                node, tree = self.nodes, self.tree
                tree.parent[node], tree.input[node] = parent_node, column
                tree.kind[node], tree.knot[node] = factor.kind, factor.knot
                new.append((node, factor.joins))
                self.nodes += 1
        self.terms = self.tree.take(slice(self.nodes))
        self._admit(new, may_parent)

    def _may_parent(self, degree: int, column: int) -> bool:
        return (
            degree < min(self.growth.max_degree, self.inputs)
            and column not in self.growth.solitary
            and len(self.parent_nodes) + 3 <= len(self.usable)
            and self.size + 1 < self.max_terms
        )

    def _admit(self, new: list[tuple[int, bool]], as_parents: bool = True) -> None:
        """Visit the rows for some new nodes, and bring them into the model and the candidates."""
        partners = (
            np.arange(self.nodes + self.outputs) if as_parents else np.array(self.parent_nodes)
        )
        requests = [(node, partners, as_parents) for node, _ in new]
        results = self.rows.total(sum_nodes, self.grid, self.terms, requests)
        places = np.array(self.parent_nodes, int) if as_parents else np.arange(len(partners))
        for (node, joins), (gram, sums, _) in zip(new, results, strict=True):
            if joins and candidates.extend(self.span, self.size, node, gram):
                self._absorb(sums, places)
                explained = self.span.projection[self.size]
                self.rss -= float(explained @ explained)
                self.size += 1
        if as_parents:
            for (node, _), (_, sums, own) in zip(new, results, strict=True):
                self._open(node, sums, own)

    def _absorb(self, sums: Array, places: Array) -> None:
        def absorb(part: slice) -> None:
            state = self.table, self.grid, self.span, self.size
            candidates.absorb_term(*state, sums, places[part], part.start)

        cells = len(self.grid.knots) * (self.size + 8)
        threads.run_each(absorb, threads.spans(len(places), _THREADED_CELLS // cells + 1))

    def _open(self, node: int, sums: Array, own: Array) -> None:
        parent, lineage = len(self.parent_nodes), self.tree.lineage(node)
        if not node:
            self.distinct = _distinct_inputs(self.rows, self.grid, sums)
            self.choices = max(1, int(self.distinct.sum()))
            self.penalty = self.growth.penalty_for(self.choices)
        end_span = self.growth.end_span_for(self.choices, self.count, interaction=bool(node))
        first_input = own[UP_TO, : self.grid.start[1]]
        active = first_input.sum() if self.grid.is_text[0] else first_input[0] + first_input[-1]
        if node and active < end_span:
            return
        candidates.open_parent(
            self.table, self.grid, self.span, self.size, parent, sums, own, end_span
        )
        for column in self.growth.linear:
            first, stop = self.grid.start[column : column + 2]
            self.table.allowed[parent, first : stop - 1] = False
        self.usable[parent] = self.distinct
        if node:
            self.usable[parent, [*self.tree.input[lineage], *self.growth.solitary]] = False
            # Among many levels with a few rows each, an interaction would find only noise.
            self.usable[parent] &= self.levels <= max(_FEW_LEVELS, active / _ROWS_PER_LEVEL)
        self.end_spans[parent], self.level_spans[parent] = end_span, (end_span + 1) // 2
        self.parent_nodes.append(node)
