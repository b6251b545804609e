"""A draft that was fitted freely, made to move only one way with the inputs that must."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pliant._data.domain import Domain
from pliant._data.rows import Rows
from pliant._mars.fitting import Draft
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, plain_gram
from pliant._mars.model import MarsModel
from pliant._mars.monotone import Cone
from pliant._mars.reweighting import minimise
from pliant._runtime.records import Array


def cone_of(design: Design, layout: Layout, growth: Growth) -> Cone:
    """Within the range of the training rows, in the units of their blocks."""
    features, (least, greatest) = layout.plan.features, layout.ends.T * layout.input_unit
    box = Domain(least, greatest, layout.domain.fill)
    return Cone.of(design, growth.on(features).monotone, box, layout.level_counts)


class Constrained(NamedTuple):
    coef: Array
    rise: float  # of the deviance


def nearest_monotone(design: Design, coef: Array, blocks: Rows, cone: Cone) -> Constrained:
    """By least squares."""
    gram = blocks.total(plain_gram, design)
    change = cone.nearest(coef, gram) - coef
    return Constrained(coef + change, float((change * (gram @ change)).sum()))


def constrained(draft: Draft, design: Design, coef: Array) -> Constrained | None:
    """None if there is nothing to change. Only least squares may bring a `design` of its own."""
    growth = draft.recipe.growth
    if not growth.monotone or (cone := cone_of(design, draft.layout, growth)).holds(coef):
        return None
    if not draft.family.reweighted:
        return nearest_monotone(design, coef, draft.blocks, cone)
    objective = draft.choice.objective(draft.blocks, draft.family, draft.recipe)
    guess = cone.nearest(coef, objective.near(coef).grams[0])
    within, _ = minimise(replace(objective, cone=cone), guess)
    return Constrained(within, 2 * (objective.value(within) - objective.value(coef)))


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
