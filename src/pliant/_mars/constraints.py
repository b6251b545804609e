"""A draft that was fitted freely, made to move only one way with the inputs that must."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pliant._data.domain import Domain
from pliant._mars.crossing import crossed, pruned_within
from pliant._mars.fitting import Draft
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, independent_terms, plain_gram
from pliant._mars.model import MarsModel
from pliant._mars.monotone import Cone
from pliant._mars.reweighting import Objective, minimise
from pliant._mars.shrunk import evidence_at
from pliant._runtime.records import Array

_MOST_CROSSED = 200  # terms: each solution under the constraint costs their cube
_ROWS_PER_CROSSED = 3
_CROSSED_RIDGE = 0.03  # of the family's: products that all but cancel need large coefficients
_PRICE = 4.0  # of a term, in variances of the noise: twice Akaike's, as a search chose its knots


def cone_of(design: Design, layout: Layout, growth: Growth) -> Cone:
    """Within the range of the training rows, in the units of their blocks."""
    features, (least, greatest) = layout.plan.features, layout.ends.T * layout.input_unit
    box = Domain(least, greatest, layout.domain.fill)
    return Cone.of(design, growth.on(features).monotone, box, layout.level_counts)


class Constrained(NamedTuple):
    design: Design
    coef: Array
    rise: float  # of the deviance


def _within(objective: Objective, coef: Array, cone: Cone) -> Array:
    if not objective.family.reweighted:
        return cone.nearest(coef, objective.blocks.total(plain_gram, objective.design))
    guess = cone.nearest(coef, objective.near(coef).grams[0])
    return minimise(replace(objective, cone=cone), guess)[0]


def _regrown(
    draft: Draft, objective: Objective, coef: Array, price: float
) -> tuple[Objective, Array]:
    """Other terms, that suit the constraint. `coef` is within it."""
    layout, recipe, fixed = draft.layout, draft.recipe, draft.choice.selection.basis.fixed
    signs = dict(recipe.growth.on(layout.plan.features).monotone)
    room = min(_MOST_CROSSED, draft.blocks.count // _ROWS_PER_CROSSED)
    design = crossed(objective.design, set(signs), layout.ends[:, 0] * layout.input_unit, room)
    wider = Objective.of(
        draft.blocks, objective.family, design, _CROSSED_RIDGE * objective.family.ridge
    )
    wider = replace(wider, ridge=np.append(objective.ridge, wider.ridge[len(coef) :]))
    evidence = evidence_at(wider, np.pad(coef, [(0, len(design.nodes) - len(coef)), (0, 0)]))
    useful = independent_terms(evidence.gram, np.arange(len(design.nodes)))
    useful = np.union1d(useful, np.arange(fixed))
    evidence, ridge = evidence.take(useful), wider.ridge[useful]
    cone = cone_of(Design(design.terms, design.nodes[useful]), layout, recipe.growth)
    most = recipe.most_kept(draft.blocks.count)
    gram, moments = evidence.gram + np.diag(ridge), evidence.moments[:, 0]
    kept, coef = pruned_within(cone, gram, moments, price, fixed, max(most, fixed))
    design = Design(*design.terms.trimmed(design.nodes[useful[kept]]))
    return replace(objective, design=design, ridge=ridge[kept]), coef[:, None]


def constrained(draft: Draft, design: Design, free: Array) -> Constrained | None:
    """None if there is nothing to change. Only least squares may bring a `design` of its own."""
    layout, growth = draft.layout, draft.recipe.growth
    if not growth.monotone or (cone := cone_of(design, layout, growth)).holds(free):
        return None
    objective = Objective.of(draft.blocks, draft.family, design)
    if draft.family.reweighted:
        objective = draft.choice.objective(draft.blocks, draft.family, draft.recipe)
    coef, least = _within(objective, free, cone), objective.value(free)
    plain = Constrained(design, coef, 2 * (objective.value(coef) - least))
    if draft.recipe.given or free.shape[1] > 1 or not design.terms.parent.any():
        return plain
    price = _PRICE * evidence_at(objective, free).noise
    if plain.rise < price:
        return plain
    objective, coef = _regrown(draft, objective, coef, price)
    coef = _within(objective, coef, cone_of(objective.design, layout, growth))
    regrown = Constrained(objective.design, coef, 2 * (objective.value(coef) - least))
    return min(plain, regrown, key=lambda each: each.rise + price * len(each.coef))


def monotone_everywhere(model: MarsModel, layout: Layout, growth: Growth) -> MarsModel:
    """Inputs are held within their training range wherever a trend past it would turn round."""
    design, domain = Design(model.terms, model.kept), model.domain
    for feature, sign in growth.on(model.features).monotone:
        reads = (model.terms.input[model.terms.lineage(node)] for node in model.kept)
        partners = {int(each) for read in reads if feature in read for each in read} - {feature}
        numeric = [each for each in partners if not layout.level_counts[each]]
        for held in numeric, [feature]:
            is_finite = np.isfinite([domain.lower[numeric], domain.upper[numeric]]).all()
            signs = ((feature, sign),)
            if is_finite and Cone.of(design, signs, domain, layout.level_counts).holds(model.coef):
                break
            bounds = np.column_stack([domain.lower, domain.upper])
            bounds[held] = layout.ends[held]
            domain = Domain(bounds[:, 0].copy(), bounds[:, 1].copy(), domain.fill)
    return replace(model, domain=domain)
