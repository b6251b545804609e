"""The nodes that a forward pass may build on, each with its candidates."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pliant._mars import candidates, subsets
from pliant._mars.basis import EXACT_FIT, NODES_PER_STEP, GrowingFit
from pliant._mars.candidates import NEVER, TIE, Candidates, Offers
from pliant._mars.grid import Grid
from pliant._mars.growth import Rules
from pliant._mars.sums import UP_TO, NodeSums
from pliant._runtime import threads
from pliant._runtime.records import Array

_CACHE_BYTES = 2**30  # once candidates fill this, new terms no longer become parents
_THREADED_CELLS = 1_500_000  # about a millisecond of updates, which repays a thread
_OTHER_ROWS = 8  # arrays of a parent that an update reads beside those of the terms
# Among more levels than this, with fewer rows each, an interaction would find only noise.
_FEW_LEVELS, _ROWS_PER_LEVEL = 64, 8


class Pair(NamedTuple):
    parent: int  # a position among the parents
    column: int


class Parents:
    """Every array has a row for each of `nodes`."""

    def __init__(self, grid: Grid, rules: Rules, fit: GrowingFit) -> None:
        self.grid, self.rules, self.fit = grid, rules, fit
        slots, inputs = len(grid.knots), len(grid.inputs)
        affordable = max(1, _CACHE_BYTES // (8 * slots * (fit.max_terms + fit.outputs)))
        room = 1 if rules.growth.max_degree == 1 else min(2 * fit.max_terms, affordable)
        self.nodes: list[int] = []
        self.table = Candidates.empty(room, fit.max_terms, fit.outputs, slots)
        self.offers = Offers.empty(room, inputs)
        self.usable = np.empty((room, inputs), dtype=bool)  # which inputs it may be multiplied by
        self.end_spans = np.empty(room, dtype=np.int64)
        self.knot_ranks: dict[Pair, list[float]] = defaultdict(list)  # of the knots so far

    @property
    def has_room(self) -> bool:
        return len(self.nodes) + NODES_PER_STEP <= len(self.usable)

    @property
    def subset_spans(self) -> Array:
        """The fewest rows on either side of a subset. Its mean needs fewer than a slope does."""
        return (self.end_spans + 1) // 2

    def open(self, node: int, inputs: Array, sums: NodeSums) -> None:
        """Make `node`, a product of `inputs`, a parent, unless it has too few rows."""
        grid, growth, parent = self.grid, self.rules.growth, len(self.nodes)
        end_span = self.rules.end_span(interaction=bool(node))
        counts = sums.own[UP_TO, grid.slots_of(0)]
        active_rows = counts.sum() if grid.is_text[0] else counts[0] + counts[-1]
        least_span = self.rules.least_end_span(end_span)
        if node and active_rows < min(end_span, 2 * least_span):
            return
        cholesky, size = self.fit.cholesky, self.fit.size
        candidates.open_parent(
            self.table, grid, cholesky, size, parent, sums.by_slot, sums.own, end_span, least_span
        )
        for column in growth.linear:
            self.table.allowed[parent, grid.slots_of(column)][:-1] = NEVER
        self.usable[parent] = self.rules.distinct
        if node:
            shunned = [second for first, second in growth.apart if first in inputs]
            self.usable[parent, [*inputs, *growth.solitary, *shunned]] = False
            self.usable[parent] &= self.rules.levels <= max(
                _FEW_LEVELS, active_rows / _ROWS_PER_LEVEL
            )
        self.end_spans[parent] = end_span
        self.nodes.append(node)

    def absorb(self, by_slot: Array, partners: Array) -> None:
        """Correct every candidate for the newest term. `partners` finds each parent's sums."""
        term = self.fit.size - 1

        def absorb(part: slice) -> None:
            candidates.absorb_term(
                self.table, self.grid, self.fit.cholesky, term, by_slot, partners[part], part.start
            )

        cells = len(self.grid.knots) * (term + _OTHER_ROWS)
        threads.run_each(absorb, threads.slices(len(partners), _THREADED_CELLS // cells + 1))

    def best_among(self, usable: Array, discounts: Array | None) -> Pair | None:
        """The `usable` pair whose step scores most. Each input's gain loses its `discounts`."""
        fit, table, grid, offers = self.fit, self.table, self.grid, self.offers
        # A term must pay what GCV will charge for it, so a line wins unless its hinge is better.
        charge = fit.noise * (2.0 + self.rules.penalty)
        candidates.offer_knots(
            table, grid, usable, fit.max_terms - fit.size, charge, TIE, fit.clear_gain, offers
        )
        if self.rules.has_text:
            subsets.offer_subsets(
                table, grid, usable, fit.size, self.subset_spans, fit.noise, charge, offers
            )
        score, gain = offers.score[: len(usable)], offers.gain[: len(usable)]
        if discounts is not None:
            score -= gain * discounts
        score[gain <= EXACT_FIT * fit.total] = -np.inf
        best = score.argmax()
        if score.flat[best] == -np.inf:
            return None
        first_of_ties = (score >= score.flat[best] - TIE * gain.flat[best]).argmax()
        return Pair(*divmod(int(first_of_ties), len(grid.inputs)))
