"""Which inputs mark rows that err alike. One test serves times, groups and twins."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.domain import InputBounds
from pliant._data.features import Feature
from pliant._data.hashing import thinned
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._dependence.tally import Residuals, Scale, Tally
from pliant._holdout.ways import Way
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._runtime.records import Array

MANY_LEVELS = 13  # more than there are months: fewer are a fixed list, to which none is added
MANY_NUMBERS = 16  # fewer means are too few to show that they follow no order
_LEAST_TIMES = 5  # so that forecasts can be tried from a few of them
LEAST_ASKED_TIMES = 3  # two to learn from, and one to forecast
_FEW_TIMES = 20  # among fewer, a calendar only tells one from another, and so goes with them
_RUN_ROWS = 4  # next to each other in time; in longer runs a short memory would not show
_MOST_ROWS = 50_000  # they measure any correlation that matters
# So much of the variance is 5% of the RMSE. Chance gives such evidence in a few tests per thousand.
_LEAST_CORRELATION, _LEAST_EVIDENCE = 0.1, 3.3
_LARGE_CORRELATION = 0.2  # with less, a group is measured, but is not worth a model of its own
_ROWS_PER_TRAIT = 3  # that share a value of an input, on average, if it may mark a group
# Knots in time, within these ends and one to so many rows: a real trend seldom has as many.
_BENDS, _ROWS_PER_BEND = (4, 12), 25
_LOG_DIGITS = 4  # to which a whole number comes back from its logarithm


@dataclass(frozen=True)
class Leads:
    """The inputs that may mark time or groups."""

    times: tuple[int, ...] = ()
    groups: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()  # which mark groups only if they are whole, and in no order
    time_is_asked: bool = False
    group_is_asked: bool = False
    trends_continue: bool = True  # whether the model can follow a plain trend past the last date
    is_thorough: bool = False  # whether to try the numbers that the draft has no use for

    @classmethod
    def of(cls, ways: tuple[Way, ...]) -> "Leads":
        """For ways that are known to matter."""
        shared = [way for way in ways if way.is_shared]
        times = tuple(way.input for way in shared if way.kind == "time")
        return cls(times, tuple(way.input for way in shared if way.kind == "group"))

    def __bool__(self) -> bool:
        return bool(self.times or self.groups or self.numbers)


def err_alike(tally: Tally) -> bool:
    return bool(tally.correlation > _LEAST_CORRELATION and tally.evidence > _LEAST_EVIDENCE)


def _unordered_correlation(tally: Tally) -> float:
    """That which is left to the rows of one value, beside any curve along the input."""
    return tally.correlation * tally.unordered_share(_LEAST_EVIDENCE)


def _knots(draft: Draft, index: int) -> Array:
    """Of a numeric feature: all its values, or an even sample of them."""
    layout = draft.layout
    return layout.grid.knots[layout.grid.slots_of(index)][1:] / layout.input_unit[index]


def without(draft: Draft, index: int) -> MarsModel:
    """Its model, as if the input were always in the middle of its range, or an unseen level."""
    model, grid = draft.model, draft.layout.grid
    features = model.features.hiding([index])
    if grid.is_text[index] or model.features[index].kind == "hidden":
        return replace(model, features=features)
    knots = _knots(draft, index)
    if len(knots) < _FEW_TIMES:
        added = (Feature(index, "hidden") if f.input == index else f for f in features.added)
        features = replace(features, added=tuple(added))
    middle = knots[len(knots) // 2]
    domain = model.domain.changing(index, InputBounds(middle, middle, middle))
    return replace(model, features=features, domain=domain)


def _time_way(samples: Rows, draft: Draft, leads: Leads) -> Way | None:
    model, scale, found = draft.model, Scale.of(draft), {}
    least_times = LEAST_ASKED_TIMES if leads.time_is_asked else _LEAST_TIMES
    for index in leads.times:
        residuals = Residuals(samples, without(draft, index), scale, index)
        if len(np.unique(residuals.ordered)) < least_times:
            continue
        runs = len(residuals.ordered) // _RUN_ROWS
        tally = residuals.by_runs(runs)
        if err_alike(tally):
            wanders = len(model.knots_of(index)) >= np.clip(samples.count / _ROWS_PER_BEND, *_BENDS)
            is_shared = (
                not leads.trends_continue
                or (wanders and tally.correlation_about_a_line > _LEAST_CORRELATION)
                or err_alike(Residuals(samples, model, scale, index).by_runs(runs))
            )
            found[Way("time", index, is_shared, leads.time_is_asked)] = tally.correlation
        elif leads.time_is_asked:
            return Way("time", index, is_shared=False, is_asked=True)
    return max(found, key=found.__getitem__, default=None)


def _may_be_labels(draft: Draft, index: int, leads: Leads) -> bool:
    knots = _knots(draft, index)
    if draft.layout.plan.features[index].kind == "log":
        knots = np.exp(knots).round(_LOG_DIGITS)
    if len(knots) < MANY_NUMBERS or (knots % 1).any():
        return False
    return leads.is_thorough or len(draft.model.knots_of(index)) > 1


def _group_way(samples: Rows, draft: Draft, leads: Leads) -> Way | None:
    found = {}
    for index in (*leads.groups, *leads.numbers):
        residuals = Residuals(samples, without(draft, index), Scale.of(draft), index)
        if not len(residuals.ordered):
            continue
        tally = residuals.by_value()
        shared = tally.correlation if index in leads.groups else _unordered_correlation(tally)
        are_alike = err_alike(tally) and shared > _LEAST_CORRELATION
        if are_alike or leads.group_is_asked:
            is_shared = are_alike and shared > _LARGE_CORRELATION
            found[Way("group", index, is_shared, leads.group_is_asked)] = shared
    return max(found, key=found.__getitem__, default=None)


def find_ways(samples: Rows, draft: Draft, leads: Leads) -> tuple[Way, ...]:
    """The time and then the group that matter most to the rows that `draft` was fitted to."""
    leads = replace(
        leads, numbers=tuple(j for j in leads.numbers if _may_be_labels(draft, j, leads))
    )
    if not leads:
        return ()
    samples = thinned(samples, _MOST_ROWS)
    ways = _time_way(samples, draft, leads), _group_way(samples, draft, leads)
    return tuple(filter(None, ways))


def possible_traits(sample: Sample, level_counts: Array) -> list[int]:
    """The numeric inputs that have many values, each in several rows."""
    numeric = np.flatnonzero(level_counts == 0).tolist()
    most = len(sample) / _ROWS_PER_TRAIT
    return [index for index in numeric if MANY_NUMBERS <= len(np.unique(sample.x[index])) <= most]


def find_trait(samples: Rows, draft: Draft, traits: list[int]) -> tuple[Way, ...]:
    """A group that no input names, but that one singles out, as its height does a person.

    Such an input has an effect of its own, so no model can do without it. It only sets an error.
    """
    samples, found = thinned(samples, _MOST_ROWS), {}
    for index in traits:
        tally = Residuals(samples, without(draft, index), Scale.of(draft), index).by_value()
        are_whole = not (tally.place % 1).any()  # as the numbers of days or classes are
        least = _LEAST_CORRELATION / 2 if are_whole else _LEAST_CORRELATION
        if err_alike(tally) and _unordered_correlation(tally) > least:
            found[Way("group", index, is_shared=False)] = tally.correlation
    return (max(found, key=found.__getitem__),) if found else ()
