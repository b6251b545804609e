"""Terms that are given and not searched for: the user's knots, or those of an earlier model."""

from dataclasses import replace

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.basis import Basis, basis_of_sums
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.least_squares import Design, improve, independent_terms, normal_sums
from pliant._mars.lines import Line, design_of
from pliant._mars.terms import FactorKind
from pliant._runtime.records import Array


def knot_terms(layout: Layout, growth: Growth) -> Design:
    """The constant, a hinge above each of the user's knots, and one below each input's first."""
    hinges: list[Line] = []
    for index, value in growth.knots:
        knot = layout.plan.features[index].values(np.array([value]))[0] * layout.input_unit[index]
        if all(hinge.column != index for hinge in hinges):
            hinges.append(Line(index, FactorKind.BELOW, knot))
        hinges.append(Line(index, FactorKind.ABOVE, knot))
    return design_of(hinges)


def in_block_units(design: Design, layout: Layout) -> Design:
    terms = design.terms
    unit = layout.input_unit[terms.input]
    return Design(
        terms._replace(knot=terms.knot * unit, reach=terms.reach * unit[:, None]), design.nodes
    )


def fit_given(blocks: Rows, design: Design) -> tuple[Basis, Array, float]:
    """By least squares; with the coefficients and the RSS. A term that adds nothing gets zero."""
    gram, moments, *_ = blocks.total(normal_sums, design)
    useful = independent_terms(gram, np.arange(len(gram)))
    coef, part = np.zeros_like(moments), Design(design.terms, design.nodes[useful])
    for _ in range(2):  # the second wins back the digits that the first loses
        coef[useful], rss, _ = improve(blocks, part, coef[useful])
    basis = basis_of_sums(design, gram, moments, rss, blocks.count)
    return replace(basis, fixed=basis.size), coef, rss
