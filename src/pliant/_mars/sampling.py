"""The search for terms in a large table.

A sample shows every effect that is spread over many rows, so the terms are grown there. They are
then fitted to all the rows, and a short pass over all the residuals finds what the sample missed:
effects on a few rows, and faint ones.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from pliant._data.hashing import row_hashes
from pliant._data.rows import Rows, effective_count
from pliant._mars.basis import Basis, GrowingFit
from pliant._mars.forward import FULL, Start, grow
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, normal_sums, solve_gram
from pliant._mars.prune import prune
from pliant._runtime.records import Array

Result = TypeVar("Result")

# A term that is chosen on a sample takes in about two of its rows' noise, and a level about one.
# With these rows for each, that adds a tenth of a percent to the RMSE.
_ROWS_PER_TERM, _ROWS_PER_LEVEL = 800, 400
_MOST_ROWS = 80_000  # for the terms: where more than a hundred are of use, the noise is small
_LEAST_ROWS = 20_000  # fewer would save next to nothing
_LARGE_ROWS = 80_000  # with fewer, completing the terms costs what a sample saves
_MOST_SHARE = 0.5  # a larger sample would save too little
_TARGET_STEPS = 1000 * np.pi  # to a unit. Irrational, so that no round value lies between two
_LEAST_DISTINCT = 0.5  # of a sample's rows. With fewer, it holds only some settings of the inputs
_NO_NOISE = 1e-5  # of the sum of squares: with less left, even slightly misplaced knots show
_UNLIKE = 1.05  # the error on all the rows over that on the sample, which luck keeps within 1%
_BEYOND_LUCK = 30.0  # a gain, in variances of the noise: five and a half standard errors
_TOL_SHARE = 0.25  # the pass reckons gains without most of the terms, and so too low
# Where the limit on terms binds, a sample's luck in close steps would cost up to 1% of the RMSE. So
# it may grow this many more, and all the rows say which to drop.
_SPARE_TERMS = 6
_TERMS_PER_STEP = 2  # a pair of hinges
_RARE = 0.02  # of the rows. An effect under a commoner parent shows among the main effects too


def share_to_search(blocks: Rows, layout: Layout, growth: Growth, worth: float = 1.0) -> float:
    """Of the rows; one for all of them. Each is `worth` so many rows of a numeric target."""
    if not growth.may_sample or blocks.count < _LARGE_ROWS:
        return 1.0
    of_terms = np.clip(_ROWS_PER_TERM * growth.terms_for(blocks.count), _LEAST_ROWS, _MOST_ROWS)
    needed = (of_terms + _ROWS_PER_LEVEL * layout.level_counts.sum()) / worth
    rows = effective_count(blocks)
    share = needed / (needed + rows)  # then 1 / sample = 1 / rows + 1 / needed
    return float(share) if share <= _MOST_SHARE else 1.0


def _hashes(block: Block, seed: int = 0) -> Array:
    """Of what is the same in any units."""
    return row_hashes(block.slots, np.round(block.y * _TARGET_STEPS), seed=seed)


def _picked(share: float, seed: int, block: Block) -> Block:
    rows = np.flatnonzero(_hashes(block, seed) < share * 2**32)
    return Block._make(field.take(rows, axis=-1) for field in block)


def _if_varied(search: Callable[[Rows], Result], sample: Rows) -> Result | None:
    hashes = np.concatenate(sample.gather(_hashes))
    return search(sample) if len(np.unique(hashes)) > _LEAST_DISTINCT * len(hashes) else None


def on_sample(
    search: Callable[[Rows], Result], blocks: Rows, share: float, seed: int = 0
) -> Result | None:
    """What a `search` finds in a `share` of the rows, unless no such sample stands for them all.

    Rows are picked by a hash of their cells, so that their order does not matter.
    """
    if share == 1:
        return None
    return blocks.work_on_few(partial(_if_varied, search), partial(_picked, share, seed))


def missed_terms(
    residuals: Rows, layout: Layout, growth: Growth, design: Design, gram: Array, noise: float
) -> tuple[Basis, Array]:
    """A pass over what a `design` leaves, and which of its terms are new.

    It starts from the terms on few rows, which a sample sees too little of to get right.
    """
    covered = gram[0] ** 2 / (gram.diagonal() * gram[0, 0] + np.finfo(float).tiny)
    rare = Design(*design.terms.trimmed(np.append(0, design.nodes[covered < _RARE])))
    worthwhile = _TOL_SHARE * growth.tol * residuals.count
    least_gain = max(growth.least_gain, noise * max(_BEYOND_LUCK, worthwhile))
    room = len(rare.nodes) + growth.terms_for(residuals.count) // 2
    growth = replace(growth, max_terms=room, choice=1.0, least_gain=least_gain)
    basis = grow(residuals, layout, growth, Start(rare, rare.nodes[1:].tolist()), noise)
    return basis, np.flatnonzero(~np.isin(basis.nodes, rare.nodes))


def _basis_of(like: Basis, design: Design, products: Array, search_costs: Array) -> Basis:
    """From each term's `products` with the terms up to it, and then with the outputs.

    Terms that the earlier ones span are left out.
    """
    fit = GrowingFit(len(products), like.rows, like.squares)
    for term, own in enumerate(np.ascontiguousarray(products)):
        fit.add(term, own)
    cholesky = fit.result()
    kept = cholesky.nodes
    cholesky = cholesky._replace(nodes=design.nodes[kept])
    return replace(like, terms=design.terms, cholesky=cholesky, search_costs=search_costs[kept])


def _refitted(basis: Basis, blocks: Rows) -> Basis:
    """The same terms on other rows."""
    design = basis.design_of(np.arange(1, basis.size))
    gram, moments, squares, _ = blocks.total(normal_sums, design)
    like = replace(basis, rows=blocks.count, squares=squares)
    return _basis_of(like, design, np.hstack([gram, moments]), basis.search_costs)


def _products_of(block: Block, added: Design, design: Design) -> Array:
    """Of the `added` terms but the constant: with all those of `design`, and with the outputs."""
    weighted = added.values(block)[1:] * block.weight
    return np.hstack([design.transposed_times(weighted, block).T, weighted @ block.y.T])


def _joined(basis: Basis, blocks: Rows, added: Design, search_costs: Array) -> Basis:
    design, (gram, moments) = Design(basis.terms, basis.nodes).joined(added), basis.sums
    earlier = np.hstack([gram, np.zeros((basis.size, len(search_costs))), moments])
    products = np.vstack([earlier, blocks.total(_products_of, added, design)])
    return _basis_of(basis, design, products, np.append(basis.search_costs, search_costs))


def _cut_to(basis: Basis, size: int) -> Basis:
    kept, (gram, moments) = prune(basis).kept(size), basis.sums
    products = np.hstack([gram[np.ix_(kept, kept)], moments[kept]])
    design = Design(basis.terms, basis.nodes[kept])
    return _basis_of(basis, design, products, basis.search_costs[kept])


def _residual_block(block: Block, design: Design, coef: Array) -> Block:
    return block._replace(y=block.y - design.times(coef, block))


def _completed(basis: Basis, blocks: Rows, layout: Layout, growth: Growth) -> Basis:
    design, most = Design(basis.terms, basis.nodes), growth.terms_for(blocks.count)
    gram, moments = basis.sums
    residuals = blocks.derive(_residual_block, design, solve_gram(gram, moments))
    if basis.size >= most:  # a new step must do better than the weakest that there is room for
        rss = prune(basis).rss
        last_gain = rss[max(most - 1 - _TERMS_PER_STEP, 0)] - rss[most - 1]
        growth = replace(growth, least_gain=float(last_gain))
    missed, new = missed_terms(residuals, layout, growth, design, gram, basis.rss / basis.rows)
    if len(new):
        basis = _joined(basis, blocks, missed.design_of(new), missed.search_costs[new])
    if basis.size <= most:
        return basis
    return replace(_cut_to(basis, most), stop_reason=FULL.format(most))


def grow_quickly(blocks: Rows, layout: Layout, growth: Growth) -> Basis:
    """`grow`, on a sample first if the table is large."""
    roomy = replace(growth, max_terms=growth.terms_for(blocks.count) + _SPARE_TERMS)
    share = share_to_search(blocks, layout, growth)
    first = on_sample(partial(grow, layout=layout, growth=roomy), blocks, share, growth.seed)
    if first is None or first.rss <= _NO_NOISE * first.total:
        return grow(blocks, layout, growth)
    basis = _refitted(first, blocks)
    if basis.rss / basis.weight > _UNLIKE * first.rss / first.weight:
        return grow(blocks, layout, growth)
    return _completed(basis, blocks, layout, growth)
