"""Which inputs of some new rows are spread differently from the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2_contingency

from pliant._data.census import Census, count
from pliant._data.schema import Column
from pliant._estimators.base import State
from pliant._explain.summary import show
from pliant._runtime.records import Array

_LEAST_MOVED = 0.1  # of the rows, as when a normal input shifts by a quarter of its deviation
_FALSE_ALARMS = 0.01  # the chance that rows like the training rows have any input named
_NOTABLE = 0.02  # of the rows: a smaller change of a share is not worth words


@dataclass(frozen=True)
class Drift:
    input: str
    moved: float  # the share of rows that would have to move, to be spread as in training
    change: str  # in words


def _is_outside(column: Column, values: Array) -> Array:
    if column.levels:
        return values == 0
    low, high = column.extent or (-np.inf, np.inf)
    return (values < low) | (values > high)


def _counts(column: Column, census: Census | None, values: Array) -> Array:
    """In training and now. The last bin is for values that training did not have."""
    is_outside = _is_outside(column, values)
    inside = values[~is_outside]
    before, now = np.array([len(values)]), np.array([len(inside)])  # as all that is known
    if census:
        before, now = census.counts, count(inside, census.edges, len(column.levels))
    return np.array([np.append(before, 0), np.append(now, is_outside.sum())])


def _shown(column: Column, value: float) -> str:
    return show(value) if column.kind == "number" else column.show(value)


def _in_words(column: Column, census: Census | None, values: Array, shares: Array) -> str:
    changes = []
    if census and column.levels:
        level = int(np.abs(shares[1] - shares[0])[1:-1].argmax())
        name, (before, now) = column.levels[level] or "gaps", shares[:, level + 1]
        changes.append(f"{name} {now:.0%}, was {before:.0%}")
    elif census:
        if len(known := values[~np.isnan(values)]) and not np.isnan(census.typical):
            median = float(np.quantile(known, 0.5, method="higher"))
            medians = _shown(column, median), _shown(column, census.typical)
            changes += ["median {}, was {}".format(*medians)] * (medians[0] != medians[1])
        before, now = shares[:, -2]
        changes += [f"gaps {now:.0%}, were {before:.0%}"] * bool(abs(now - before) >= _NOTABLE)
    if shares[1, -1] >= _NOTABLE:
        where = "of new levels" if column.levels else "outside the training range"
        changes.append(f"{shares[1, -1]:.0%} {where}")
    return "; ".join(changes) or "the same median, but another spread"


def drifted(state: State[Any], x: Array) -> list[Drift]:
    """Among the inputs that the model uses, from the most changed.

    Of a model without a census, only the ranges and levels are known.
    """
    censuses = {census.input: census for census in state.census}
    found, used = [], state.used
    for index in used:
        column, census = state.schema.columns[index], censuses.get(index)
        counts = _counts(column, census, x[index])
        shares = counts / counts.sum(axis=1, keepdims=True)
        moved = float(np.abs(shares[1] - shares[0]).sum() / 2)
        if moved < _LEAST_MOVED:
            continue
        if chi2_contingency(counts[:, counts.any(axis=0)]).pvalue < _FALSE_ALARMS / len(used):
            found.append(Drift(column.name, moved, _in_words(column, census, x[index], shares)))
    return sorted(found, key=lambda drift: -drift.moved)
