"""Between the user's units and the scaled blocks that a fit works on."""

import math
from dataclasses import dataclass, replace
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
from pliant._data.traits import Traits, traits_of
from pliant._families.family import Family
from pliant._families.links import LINKS
from pliant._families.response import Response
from pliant._mars.grid import Block, Grid, find_slots
from pliant._mars.knots import choose_knots, knots_per_input
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan, apply_plan
from pliant._mars.terms import SLOPED, Terms
from pliant._runtime.records import Array

# Doubles reach 2^±1022. These leave room for the values that the powers multiply.
_LEAST_RANGE_EXPONENT = -1000
_MAX_TERM_EXPONENT = 950


@dataclass(frozen=True)
class Layout:
    plan: Plan
    traits: list[Traits | None]  # per feature, of the numeric ones
    target_traits: list[Traits]
    domain: Domain
    grid: Grid
    thinned: Array  # per input, whether it has values between its knots
    input_unit: Array  # per input, a power of two to multiply by, so that scaling is exact
    target_centre: Array  # per target, like the next
    target_unit: Array
    target_range: Array  # (2, targets, 1), in the user's units
    response: Response

    @property
    def level_counts(self) -> Array:
        """Per feature."""
        return (np.diff(self.grid.start) - 1) * self.grid.is_text

    @property
    def ends(self) -> Array:
        """(features, 2): the least and the greatest value of each numeric one, as confined."""
        slots = np.column_stack([self.grid.start[:-1] + 1, self.grid.start[1:] - 1])
        return self.grid.knots[slots] / self.input_unit[:, None]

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
        if self.plan.log_target:  # the blocks hold logarithms, on which the terms add up
            centre = self.target_centre + self.plan.log_shift
            return LINKS["identity"].unscale(coef, centre, self.target_unit)
        return self.response.link.unscale(coef, self.target_centre, self.target_unit)

    def model(self, terms: Terms, nodes: Array, coef: Array) -> MarsModel:
        """The model for terms and coefficients that were fitted to blocks."""
        coef = np.ascontiguousarray(self.coefficients(terms, nodes, coef))
        unit = self.input_unit[terms.input]
        terms = terms._replace(knot=terms.knot / unit, reach=terms.reach / unit[:, None])
        return MarsModel(self.plan.features, self.domain, terms, nodes, coef, self.response)


class _Surveyed(NamedTuple):
    bounds: InputBounds
    slots: Array  # the knot of each
    thinned: bool
    unit: float
    traits: Traits | None


def survey(
    samples: Rows, level_counts: Array, family: Family, plan: Plan, *, bounded: bool, fine: bool
) -> Layout:
    """Choose bounds, units and knots from the sorted features. `fine` is as in `choose_knots`."""
    samples = samples if plan.changes_nothing else samples.view(apply_plan, plan)
    level_counts, targets = plan.features.level_counts(level_counts), samples.target_profiles()
    most_knots, trusted = knots_per_input(len(level_counts)), plan.trusted
    if trusted is None:  # wild inputs may well be the cause of wild targets
        trusted = tuple(range(len(level_counts))) if any(map(has_wild_values, targets)) else ()

    def survey_feature(index: int, profile: Profile) -> _Surveyed:
        if level_counts[index]:
            return _Surveyed(UNBOUNDED, np.zeros(level_counts[index] + 1), False, 1.0, None)
        traits = traits_of(profile)
        bounds = input_bounds(profile, traits.tame, bounded=bounded, wild_is_data=index in trusted)
        if plan.features[index].has_codes:
            bounds = bounds._replace(fill=np.nan)
        ordered = profile.ordered if len(profile.ordered) else np.zeros(1)
        if ordered[0] < bounds.lower or ordered[-1] > bounds.upper:
            ordered = ordered.clip(bounds.lower, bounds.upper)
        knots, thinned = choose_knots(ordered, most_knots, samples.count, fine=fine)
        _, range_exponent = math.frexp(knots[-1] - knots[0])
        unit = 2.0 ** -max(range_exponent, _LEAST_RANGE_EXPONENT)
        return _Surveyed(bounds, np.concatenate([[0.0], knots * unit]), thinned, unit, traits)

    columns = samples.map_profiles(survey_feature, "x")
    centre, unit = np.array([family.scale_of(target, samples) for target in targets]).T
    ends = np.array([target.ordered[[0, -1]] for target in targets]).T[:, :, None]
    ends = np.exp(ends) if plan.log_target else ends
    response = family.response(*ends, bounded=bounded)
    return Layout(
        plan=plan,
        traits=[column.traits for column in columns],
        target_traits=list(map(traits_of, targets)),
        domain=Domain.of([column.bounds for column in columns]),
        grid=Grid.of(np.arange(len(columns)), level_counts > 0, [c.slots for c in columns]),
        thinned=np.array([column.thinned for column in columns]),
        input_unit=np.array([column.unit for column in columns]),
        target_centre=centre,
        target_unit=unit,
        target_range=ends,
        response=replace(response, link_name="log") if plan.log_target else response,
    )


def make_block(sample: Sample, layout: Layout) -> Block:
    sample = apply_plan(sample, layout.plan)
    x = layout.domain.confined(sample.x)
    x *= layout.input_unit[:, None]
    y = np.ascontiguousarray(layout.scaled_target(sample.y))
    return Block(x, y, np.array(sample.weight), find_slots(x, layout.grid))
