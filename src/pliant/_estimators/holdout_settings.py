"""What the user said about which rows belong together: `time` and `groups`."""

from dataclasses import replace
from typing import Any

import numpy as np

from pliant._data.sample import Sample
from pliant._data.schema import Column, Schema
from pliant._dependence.finding import LEAST_ASKED_TIMES, MANY_LEVELS, MANY_NUMBERS, Leads
from pliant._estimators import settings
from pliant._holdout.units import number_groups, units_of
from pliant._runtime.records import Array

GROUP = "group"  # what the user's groups are called, unless they have a name


def _asked_time(owner: Any, schema: Schema, barred: tuple[int, ...]) -> int | None:
    if owner.time is None or (isinstance(owner.time, str) and owner.time == "auto"):
        return None
    index = settings.position("time", owner.time, schema.names)
    if schema.level_counts[index] or index in barred:
        raise ValueError(
            f"time must be a date or a number that is not cyclic, unlike {owner.time!r}."
        )
    return index


def _may_hold_labels(column: Column) -> bool:
    if column.kind != "number" or not column.extent:
        return False
    low, high = column.extent
    return low % 1 == high % 1 == 0 and high - low + 1 >= MANY_NUMBERS


def leads_of(owner: Any, schema: Schema, barred: tuple[int, ...]) -> Leads:
    """The `barred` inputs mark neither: they go round, or are an exposure."""
    asked = _asked_time(owner, schema, barred)
    free = [(j, c) for j, c in enumerate(schema.columns) if j not in barred and j != asked]
    dates = tuple(j for j, column in free if column.kind == "date" and owner.time is not None)
    return Leads(
        times=dates if asked is None else (asked,),
        groups=tuple(j for j, column in free if len(column.levels) >= MANY_LEVELS),
        numbers=tuple(j for j, column in free if _may_hold_labels(column)),
        time_is_asked=asked is not None,
    )


def _marks(column: Array, numbers: Array) -> bool:
    """Whether the column has one whole number for each of the groups."""
    pairs = np.unique([column, numbers], axis=1)
    return not (column % 1).any() and pairs.shape[1] == len(np.unique(column)) == numbers.max() + 1


def with_groups(sample: Sample, leads: Leads, groups: Any) -> tuple[Sample, Leads, str | None]:
    """Groups that an input marks are sought there. Any others become the units, and get a name."""
    for index in leads.times if leads.time_is_asked else ():
        if len(np.unique(sample.x[index, ~np.isnan(sample.x[index])])) < LEAST_ASKED_TIMES:
            raise ValueError(
                f"time needs a column with at least {LEAST_ASKED_TIMES} different values."
            )
    if groups is None:
        return sample, leads, None
    numbers, leads = number_groups(groups, len(sample)), replace(leads, groups=(), numbers=())
    for index, column in enumerate(sample.x):
        if index not in leads.times and numbers.any() and _marks(column, numbers):
            return sample, replace(leads, groups=(index,), group_is_asked=True), None
    name = getattr(groups, "name", None)
    units = units_of(replace(sample, units=numbers))
    return replace(sample, units=units), leads, name if isinstance(name, str) and name else GROUP
