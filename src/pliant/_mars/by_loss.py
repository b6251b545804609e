"""Terms chosen by the loss itself, with shrunken coefficients.

It starts from a line or an indicator for everything. In each round a forward pass adds terms on
the weights of the last fit. All are then fitted under their priors, and those that vanish go.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pliant._data.rows import Rows
from pliant._families.family import Family
from pliant._mars.basis import Basis, basis_of_sums
from pliant._mars.choosing import Choice, Recipe
from pliant._mars.criteria import first_minimum
from pliant._mars.forward import Start, grow
from pliant._mars.given import in_block_units, knot_terms
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, independent_terms
from pliant._mars.lines import design_of, some_lines
from pliant._mars.priors import ALONE
from pliant._mars.sampling import missed_terms, on_sample, share_to_search
from pliant._mars.selection import Selection
from pliant._mars.shrunk import Shrunk
from pliant._mars.smoothing import round_hinges
from pliant._mars.terms import HINGES, SUBSETS
from pliant._runtime.records import Array

_MAX_LINES = 400  # each step of MacKay's rule costs their cube
_FEW_LEVELS = 12  # an input with more, such as a district, has a pool of its own
_LINE_MARGIN = 4.0  # a line leaves its pool if z² is this far past the best of as many idle lines
_KEPT_VARIANCE = 0.05**2  # of the effect of a term that must stay: too small to do harm
_ROUNDS = 3  # one for each input by itself, and two for products. A fourth gained nothing
_ROUND_SHARE = 0.5  # of the terms that a model may have, which one round may add
_PARENTS = 20  # the strongest terms, which a round may build on. Each adds to the cost of a step
# Of what a search gains by luck, the share that a term pays. Shrinkage takes care of the rest.
_LUCK_SHARE = 0.5
# It pays this much more while nothing is known to matter. That fades with the deviance explained,
# in variances of the noise, and for products more slowly: they are weaker than their factors.
_DOUBTFUL_SHARE, _SOME_SIGNAL, _CLEAR_SIGNAL = 2.0, 30.0, 120.0
_LAST_COST = 0.7  # parameters: a term that is shrunk already is dropped only if it hardly matters
_SURPRISE = 1.5  # times what the dropped terms were priced at
_ROWS_PER_EVENT = 10  # a rare event brings about as much deviance as so many rows of numbers
_LEAST_DEVIANCE = 1e-12  # of a fit that is exact


def _residual_block(block: Block, family: Family, design: Design, coef: Array) -> Block:
    target, weight = family.step(block.y, design.times(coef, block))
    return block._replace(y=np.ascontiguousarray(target), weight=weight * block.weight)


def _with_terms(fit: Shrunk, added: Design, *, stay: bool) -> Shrunk:
    """With terms that no search found. Lines and indicators share a variance."""
    terms, nodes = added.terms, added.nodes[1:]
    columns = terms.input[nodes]
    is_line = (terms.parent[nodes] == 0) & ~terms.has_kind(HINGES)[nodes]
    has_many = terms.has_kind(SUBSETS)[nodes] & (np.bincount(columns)[columns] > _FEW_LEVELS)
    pool = np.where(is_line, np.where(has_many, ALONE + 2 + columns, ALONE + 1), ALONE)
    cost = np.where(is_line, _LINE_MARGIN + 2 * np.log(1 + is_line.sum()), 1.0)
    least = np.full(len(nodes), stay * _KEPT_VARIANCE)
    return fit.with_terms(fit.design.joined(added), cost, pool, least)


def _first_fit(constant: Shrunk, layout: Layout, growth: Growth) -> Shrunk:
    """The user's knots, and a line for each input that has none."""
    fit = _with_terms(constant, knot_terms(layout, growth), stay=True)
    bent = {index for index, _ in growth.knots}
    lines = some_lines(layout, fit.objective.blocks, _MAX_LINES)
    unbent = design_of([line for line in lines if line.column not in bent])
    return _with_terms(fit, unbent, stay=False).settled()


def _costs(basis: Basis, new: Array, fit: Shrunk, growth: Growth) -> Array:
    """Of the `new` terms. A product was also chosen among the terms of `fit` for a parent."""
    is_product = basis.terms.parent[basis.nodes[new]] > 0
    # Where products are allowed, the penalty is 3 more than for an input by itself.
    alone = max(2.0, basis.penalty - 3 * (growth.max_degree > 1))
    luck = np.where(is_product, basis.penalty + 2 * np.log(len(fit.coef)), alone)
    objective = fit.objective
    explained = max(objective.null_deviance() - 2 * objective.value(fit.coef), 0.0)
    doubt = np.exp(
        -explained / fit.evidence.noise / np.where(is_product, _CLEAR_SIGNAL, _SOME_SIGNAL)
    )
    return 1 + (_LUCK_SHARE + _DOUBTFUL_SHARE * doubt) * (1 + luck + 2 * basis.search_costs[new])


def _working(fit: Shrunk) -> tuple[Rows, float]:
    """The least-squares problem of how the scores should change, and the variance of its noise."""
    objective = fit.objective
    blocks = objective.blocks.derive(_residual_block, objective.family, fit.design, fit.coef)
    return blocks, fit.evidence.noise * np.sqrt(fit.evidence.scores)


def _widened(fit: Shrunk, design: Design, costs: Array) -> Shrunk:
    """With the terms that a search found, which are the last of `design`."""
    return fit.with_terms(design, costs, np.full(len(costs), ALONE), np.zeros(len(costs)))


def _grown(fit: Shrunk, layout: Layout, growth: Growth) -> tuple[Shrunk, Basis]:
    design, (working, noise) = fit.design, _working(fit)
    room = len(design.nodes) + max(2, int(_ROUND_SHARE * growth.terms_for(working.count)))
    strongest = np.argsort(-fit.effect_sizes, kind="stable")[:_PARENTS]
    start = Start.with_relatives(design, design.nodes[1:][strongest])
    basis = grow(working, layout, replace(growth, max_terms=room), start, noise)
    new = np.flatnonzero(~np.isin(basis.nodes, design.nodes))
    if not len(new):
        return fit, basis
    design = Design(basis.terms, np.append(design.nodes, basis.nodes[new]))
    return _widened(fit, design, _costs(basis, new, fit, growth)).settled(), basis


def _completed(fit: Shrunk, layout: Layout, growth: Growth) -> Shrunk:
    """With the terms that a search of a sample missed."""
    working, noise = _working(fit)
    basis, new = missed_terms(working, layout, growth, fit.design, fit.evidence.gram, noise)
    if not len(new):
        return fit
    design = fit.design.joined(basis.design_of(new))
    return _widened(fit, design, _costs(basis, new, fit, growth)).with_better_priors()


def _price(fit: Shrunk) -> float:
    """Of keeping a term, in deviance."""
    return 2 * _LAST_COST * np.sqrt(fit.evidence.scores) * fit.evidence.noise


def _as_basis(fit: Shrunk) -> Basis:
    """In which a sum of squares stands for the deviance and the ridge."""
    evidence, rows = fit.evidence, fit.objective.blocks.count
    deviance = 2 * fit.objective.value(fit.coef)
    gram = evidence.gram + np.diag(fit.objective.ridge / evidence.stiffness.mean())
    moments = evidence.moments / np.sqrt(evidence.stiffness)
    costs = np.full(len(fit.coef), _price(fit) / 2 * rows / max(deviance, _LEAST_DEVIANCE))
    return replace(
        basis_of_sums(fit.design, gram, moments, deviance, rows),
        fixed=1 + int(np.count_nonzero(fit.priors.least)),
        own_costs=np.append(1.0, costs[1:]),
    )


def _without_copies(fit: Shrunk) -> Shrunk:
    """Under priors, a term may stay though the others span it. It would only be more to read."""
    must_stay = fit.priors.least > 0
    order = np.append(0, 1 + np.lexsort((-fit.effect_sizes, ~must_stay)))
    needed = np.union1d(independent_terms(fit.evidence.gram, order), 1 + np.flatnonzero(must_stay))
    return fit if len(needed) == len(order) else fit.merged_into(needed)


def _in_rounds(constant: Shrunk, layout: Layout, growth: Growth) -> tuple[Shrunk, Basis]:
    """Also returns the last forward pass."""
    fit = _first_fit(constant, layout, growth)
    for turn in range(_ROUNDS):
        before, degree = fit, growth.max_degree if turn else 1
        fit, last = _grown(fit, layout, replace(growth, seed=growth.seed + turn, max_degree=degree))
        if fit is before and degree == growth.max_degree:
            break
    return fit, last


def _of_sample(
    sample: Rows, family: Family, layout: Layout, growth: Growth
) -> tuple[Shrunk, Basis]:
    fit, last = _in_rounds(Shrunk.constant(sample, family), layout, growth)
    return fit.without_rows(), last


def _searched(constant: Shrunk, layout: Layout, growth: Growth) -> tuple[Shrunk, Basis]:
    blocks, family = constant.objective.blocks, constant.objective.family
    worth = min(_ROWS_PER_EVENT * constant.evidence.information(blocks.count) / blocks.count, 1.0)
    search = partial(_of_sample, family=family, layout=layout, growth=growth)
    share = share_to_search(blocks, layout, growth, worth)
    if found := on_sample(search, blocks, share, growth.seed):
        of_sample, last = found
        fit = _completed(of_sample.on(blocks), layout, growth)
    else:
        fit, last = _in_rounds(constant, layout, growth)
    fit = _without_copies(fit)
    return fit, replace(_as_basis(fit), penalty=last.penalty, stop_reason=last.stop_reason)


def _pruned(fit: Shrunk, selection: Selection, most: int) -> tuple[Array, Shrunk]:
    """The path only knows the loss near the fit. Where classes all but separate, it is flat there
    and steep beyond, so the size that it suggests is checked on the rows."""
    path, fixed, price = selection.path, selection.basis.fixed, _price(fit)
    most, whole = min(most, len(fit.coef)), fit.objective.value(fit.coef)
    size = fixed + first_minimum((path.rss + price * np.arange(len(path.rss)))[fixed - 1 : most])
    while True:
        kept = path.kept(size)
        part = fit if size == len(fit.coef) else fit.take(kept).fitted()
        rise = 2 * (part.objective.value(part.coef) - whole)
        if size == most or rise <= _SURPRISE * price * (len(fit.coef) - size):
            return kept, part
        size = (size + most + 1) // 2


def choose_and_shrink(blocks: Rows, layout: Layout, recipe: Recipe) -> tuple[Choice, Array, Family]:
    """Also returns rough coefficients, and the family as adapted."""
    growth, fit = recipe.growth.on(layout.plan.features), Shrunk.constant(blocks, recipe.family)
    if recipe.given:
        given = in_block_units(Design(recipe.given.terms, recipe.given.kept), layout)
        fit = _with_terms(fit, given, stay=True).settled()
        basis = _as_basis(fit)
    else:
        fit, basis = _searched(fit, layout, growth)
    selection = Selection(basis, layout)
    most = recipe.most_kept(blocks.count)
    kept, final = _pruned(fit, selection, max(most, basis.fixed))
    design = final.design
    if recipe.smooth and not recipe.given:
        design = design._replace(terms=round_hinges(design.terms, layout.grid))
    coef, rss = selection.least_squares(kept), float(selection.path.rss[len(kept) - 1])
    choice = Choice(selection, kept, design, coef, rss, fit.objective.ridge)
    share = final.priors.determined.sum() / blocks.count if recipe.shrinks else 0.0
    return choice, final.coef, fit.objective.family.for_new_rows(share)
