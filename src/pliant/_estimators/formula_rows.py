"""A formula's rows: which are held out together, and which are kept to measure its error."""

from dataclasses import replace
from typing import Any

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._estimators.holdout_settings import with_groups
from pliant._formula.learner import FormulaLearner
from pliant._holdout.units import with_twins
from pliant._intervals.held_out import HeldOut
from pliant._mars.selection import MarsFit
from pliant._methods.formula import FormulaMethod
from pliant._methods.method import Pending


def with_units(
    table: Sample | Rows,
    plain: FormulaLearner,
    groups: Any,
    *,
    twins: bool = True,
    merges: bool = False,
) -> tuple[Sample | Rows, FormulaLearner, str | None]:
    """As `with_groups`. Where there are no groups, any twins are the units.

    A fit that `merges` accidental copies has no need of them as twins.
    """
    if isinstance(table, Rows):
        if groups is not None:
            raise ValueError("On a Dask collection, groups cannot be used.")
        return table, plain, None
    table, leads, name = with_groups(table, plain.leads, groups)
    if twins and not name:
        table = with_twins(table, plain.level_counts, copies=not merges)
    return table, replace(plain, leads=leads), name


def pending_for(
    method: FormulaMethod,
    table: Sample | Rows,
    groups: str | None,
    fit: MarsFit,
    held_out: HeldOut | None = None,
) -> Pending | None:
    """No rows leave a cluster."""
    if isinstance(table, Rows):
        return None
    ways = None if method.plain.recipe.growth.classic else fit.ways  # it did not look for any
    return Pending(method, table, ways, held_out, groups).with_own_rows()
