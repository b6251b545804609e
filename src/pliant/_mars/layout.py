"""Between the user's units and the scaled blocks that a fit works on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pliant._data.domain import (
    UNBOUNDED,
    Domain,
    InputBounds,
    Profile,
    has_wild_values,
    input_bounds,
)
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._families.response import Response
from pliant._mars.grid import Block, Grid, find_slots
from pliant._mars.knots import choose_knots, knots_per_input
from pliant._mars.model import MarsModel
from pliant._mars.terms import SLOPED, Terms
from pliant._runtime.records import Array

# Doubles reach 2^±1022. These leave room for the values that the powers multiply.
_LEAST_RANGE_EXPONENT = -1000
_MAX_TERM_EXPONENT = 950


@dataclass(frozen=True)
class Layout:
    domain: Domain
    grid: Grid
    thinned: Array  # per input, whether it has values between its knots
    input_unit: Array  # per input, a power of two to multiply by, so that scaling is exact
    target_centre: Array  # per target, like the next
    target_unit: Array
    response: Response

    def scaled_target(self, y: Array) -> Array:
        return (y - self.target_centre[:, None]) / self.target_unit[:, None]

    def coefficients(self, terms: Terms, nodes: Array, coef: Array) -> Array:
        """Coefficients (..., nodes, outputs) of a fit to blocks, in the user's units."""
        exponents = np.log2(self.input_unit[terms.input]) * terms.has_kind(SLOPED)
        powers = terms.sum_over_factors(exponents, nodes)
        with_target = powers[powers != 0, None] + np.log2(self.target_unit)
        if np.abs(np.append(powers, with_target)).max() > _MAX_TERM_EXPONENT:
            raise ValueError("Products of these inputs overflow; give them in units nearer to one.")
        coef = coef * 2.0 ** powers[:, None]
        return self.response.link.unscale(coef, self.target_centre, self.target_unit)

    def model(self, terms: Terms, nodes: Array, coef: Array) -> MarsModel:
        """The model for terms and coefficients that were fitted to blocks."""
        coef = np.ascontiguousarray(self.coefficients(terms, nodes, coef))
        unit = self.input_unit[terms.input]
        terms = terms._replace(knot=terms.knot / unit, reach=terms.reach / unit[:, None])
        return MarsModel(self.domain, terms, nodes, coef, self.response)


class _InputPlan(NamedTuple):
    bounds: InputBounds
    slots: Array  # the knot of each
    thinned: bool
    unit: float


def survey(samples: Rows, level_counts: Array, family: Family, *, bounded: bool) -> Layout:
    """Choose bounds, units and knots from the sorted columns."""
    targets = samples.target_profiles()
    wild_target = any(map(has_wild_values, targets))
    most_knots = knots_per_input(len(level_counts))

    def plan_input(index: int, profile: Profile) -> _InputPlan:
        if level_counts[index]:
            return _InputPlan(UNBOUNDED, np.zeros(level_counts[index] + 1), False, 1.0)
        bounds = input_bounds(profile, bounded=bounded, wild_target=wild_target)
        ordered = profile.ordered if len(profile.ordered) else np.zeros(1)
        if ordered[0] < bounds.lower or ordered[-1] > bounds.upper:
            ordered = ordered.clip(bounds.lower, bounds.upper)
        knots, thinned = choose_knots(ordered, most_knots, samples.count)
        _, range_exponent = math.frexp(knots[-1] - knots[0])
        unit = 2.0 ** -max(range_exponent, _LEAST_RANGE_EXPONENT)
        return _InputPlan(bounds, np.concatenate([[0.0], knots * unit]), thinned, unit)

    plans = samples.map_profiles(plan_input, "x")
    centre, unit = np.array([family.scale_of(target, samples) for target in targets]).T
    ends = np.array([target.ordered[[0, -1]] for target in targets])
    return Layout(
        domain=Domain.of([plan.bounds for plan in plans]),
        grid=Grid.of(np.arange(len(plans)), level_counts > 0, [plan.slots for plan in plans]),
        thinned=np.array([plan.thinned for plan in plans]),
        input_unit=np.array([plan.unit for plan in plans]),
        target_centre=centre,
        target_unit=unit,
        response=family.response(ends[:, :1], ends[:, 1:], bounded=bounded),
    )


def make_block(sample: Sample, layout: Layout) -> Block:
    x = layout.domain.confine(sample.x)
    x *= layout.input_unit[:, None]
    y = np.ascontiguousarray(layout.scaled_target(sample.y))
    return Block(x, y, np.array(sample.weight), find_slots(x, layout.grid))
