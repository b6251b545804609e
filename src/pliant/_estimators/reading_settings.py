"""The settings that say how a table is read: `link`, `log_inputs` and `cyclic`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, get_args

from pliant._data.cycles import cycle_features, waves_only
from pliant._data.features import Feature, Features
from pliant._data.rows import Rows
from pliant._data.sample import Target
from pliant._data.schema import Schema
from pliant._dependence.finding import Leads
from pliant._estimators import settings
from pliant._estimators.holdout_settings import leads_of
from pliant._formula.learner import FormulaLearner, LinkChoice
from pliant._mars.choosing import Recipe
from pliant._mars.growth import Growth
from pliant._mars.plan import Plan

_PERIODS = 1e-100, 1e100  # any input divided by one stays finite


def periods_of(owner: Any, schema: Schema) -> dict[int, float]:
    cyclic = {} if owner.cyclic is None else owner.cyclic
    if not isinstance(cyclic, Mapping):
        raise ValueError(f"cyclic must map columns to their periods, not be {cyclic!r}.")
    periods = {}
    for name, period in cyclic.items():
        index = settings.position("cyclic", name, schema.names)
        if schema.level_counts[index]:
            raise ValueError(f"cyclic lists {name!r}, which is text.")
        if not (isinstance(period, Real) and _PERIODS[0] < float(period) < _PERIODS[1]):
            raise ValueError(f"cyclic needs a positive period for {name!r}, not {period!r}.")
        periods[index] = float(period)
    return periods


def _asked_logs(
    owner: Any, schema: Schema, samples: Rows, periods: dict[int, float]
) -> list[Feature]:
    """A column with zeros is first raised by its least positive value, whatever its unit."""
    asked = settings.inputs(owner, "log_inputs", schema.names)
    if not asked:
        return []
    lows = samples.map_profiles(lambda _, p: (p.ordered[:1], p.ordered[p.ordered > 0][:1]), "x")
    logs = []
    for index in asked:
        column, (least, least_positive) = schema.columns[index], lows[index]
        if column.kind != "number" or index in periods or not len(least_positive) or least[0] < 0:
            raise ValueError(
                f"log_inputs lists {column.name!r}, which is not an amount: a number that is "
                "never negative, and not cyclic."
            )
        logs.append(Feature(index, "log", 0.0 if least[0] else float(least_positive[0])))
    return logs


def _link_of(owner: Any, recipe: Recipe, target: Target, samples: Rows) -> LinkChoice:
    if not hasattr(owner, "link"):
        return "identity"
    link, family = settings.choice(owner, "link", get_args(LinkChoice)), recipe.family
    if link == "identity" and family.link.name != link:
        raise ValueError(f"loss={family.name!r} needs link='log' or 'auto'.")
    if link == "log" and family.link.name != link:
        # Zeros need Poisson's loss, which can stand in only for least squares on one output.
        takes_zeros = not family.reweighted and len(target.names) == 1
        for name, profile in zip(target.names, samples.target_profiles(), strict=True):
            least, greatest = profile.ordered[[0, -1]]
            if least < 0 or greatest == 0 or (least == 0 and not takes_zeros):
                raise ValueError(f"link='log' needs a positive target, but {name!r} has {least:g}.")
    return link


def formula_learner(
    owner: Any, recipe: Recipe, schema: Schema, target: Target, samples: Rows
) -> FormulaLearner:
    growth, periods = recipe.growth, periods_of(owner, schema)
    features = cycle_features(
        schema, periods, calendars=not growth.classic, without=(*growth.linear, *growth.steered)
    )
    if both := set(periods).intersection(dict(growth.monotone)):
        raise ValueError(f"{schema.names[min(both)]!r} cannot be both cyclic and monotone.")
    hidden = schema.exposure_inputs
    may_log: tuple[int, ...] = ()
    if isinstance(owner.log_inputs, str) and owner.log_inputs == "auto":
        numbers = (j for j, column in enumerate(schema.columns) if column.kind == "number")
        may_log = tuple(
            j for j in numbers if j not in {*periods, *growth.linear, *hidden, *dict(growth.knots)}
        )
    else:
        features = features.changing(*_asked_logs(owner, schema, samples, periods))
    features = features.hiding(hidden) if hidden else features
    plan = Plan(features, trusted=None if growth.classic or recipe.family.reweighted else ())
    link, leads = (
        _link_of(owner, recipe, target, samples),
        leads_of(owner, schema, (*periods, *hidden)),
    )
    return FormulaLearner(replace(recipe, plan=plan), schema.level_counts, link, may_log, leads)


@dataclass(frozen=True)
class NearbyReading:
    """The same settings, for a model that measures distances."""

    features: Features
    may_log: tuple[int, ...]
    link: LinkChoice
    leads: Leads


def nearby_reading(
    owner: Any, schema: Schema, target: Target, samples: Rows, *, calendars: bool
) -> NearbyReading:
    growth = Growth(max_degree=1, max_terms=None, classic=not calendars)
    plain = formula_learner(owner, Recipe(growth), schema, target, samples)
    assert plain.recipe.plan
    features = waves_only(plain.recipe.plan.features)
    return NearbyReading(features, plain.may_log, plain.link, plain.leads)
