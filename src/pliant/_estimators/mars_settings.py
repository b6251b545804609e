"""The settings that the MARS estimators share, checked and turned into a recipe."""

from typing import Any

from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.shape_settings import knots_of, signs_of
from pliant._families.family import Family
from pliant._mars.choosing import Recipe
from pliant._mars.growth import SPAN_ALPHA, Growth
from pliant._runtime.limits import MAX_DEGREE, MAX_TERMS


def _growth(owner: Any, schema: Schema) -> Growth:
    growth = Growth(
        max_degree=settings.number(owner, "max_degree", 1, MAX_DEGREE, whole=True),
        max_terms=settings.number(owner, "max_terms", 1, MAX_TERMS, whole=True, unset="auto"),
        penalty=settings.number(owner, "penalty", 0, unset="auto"),
        tol=settings.number(owner, "tol", 0, 1),
        min_span=settings.number(owner, "min_span", 0, whole=True, unset="auto"),
        end_span=settings.number(owner, "end_span", 0, whole=True, unset="auto"),
        min_span_alpha=settings.number(owner, "min_span_alpha", 0, 1, strict=True),
        new_input_penalty=settings.number(owner, "new_input_penalty", 0),
        linear=settings.inputs(owner, "linear_inputs", schema.names),
        solitary=settings.inputs(owner, "additive_inputs", schema.names),
        classic=bool(settings.choice(owner, "classic", (False, True))),
        monotone=signs_of(owner, schema),
        knots=knots_of(owner, schema),
    )
    if both := set(growth.linear).intersection(dict(growth.knots)):
        raise ValueError(f"{schema.names[min(both)]!r} is in both knots and linear_inputs.")
    if growth.min_span is not None and growth.min_span_alpha != SPAN_ALPHA:
        raise ValueError("min_span_alpha applies only when min_span is 'auto'.")
    if text := [schema.names[j] for j in growth.linear if schema.level_counts[j]]:
        raise ValueError(f"linear_inputs lists {text[0]!r}, which is text.")
    return growth


def recipe_of(
    owner: Any, schema: Schema, family: Family, criterion: str, *, smooth: bool = False
) -> Recipe:
    recipe = Recipe(
        growth=_growth(owner, schema),
        family=family,
        criterion="gcv" if criterion == "cv" else criterion,
        max_kept=settings.number(owner, "max_kept", 1, whole=True, unset=None),
        smooth=smooth,
        bounded=settings.choice(owner, "extrapolation", ("bounded", "linear")) == "bounded",
        shrinks=bool(settings.choice(owner, "shrinkage", (False, True))),
    )
    growth = recipe.growth
    if smooth and growth.monotone:
        raise ValueError("smooth cannot be used with monotonic_cst: a rounded hinge may overshoot.")
    needed = 1 + len(growth.knots) + len(dict(growth.knots))
    if needed > min(growth.max_terms or MAX_TERMS, recipe.max_kept or MAX_TERMS):
        raise ValueError(f"knots needs {needed:,} terms, which is more than max_terms or max_kept.")
    return recipe
