"""What estimators that tune by coordinate descent share: their folds, and views of the search."""

from typing import Any

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._explain.views import DescentPath, SelectionView
from pliant._formula.descent import Search, Setting
from pliant._holdout.splits import HashedSplit, Split, by_fold, deal
from pliant._holdout.units import merge_into_units
from pliant._runtime.records import Array


def random_folds(
    table: Sample | Rows, folds: int, seed: int, groups: Any = None
) -> tuple[Rows, list[Split[Sample | Rows]]]:
    """The rows to fit, with accidental copies merged if they are in memory; and their splits."""
    if isinstance(table, Rows):
        return table, [HashedSplit(table, fold, folds, seed) for fold in range(folds)]
    sample, units = merge_into_units(table, groups)
    if not units.any():
        raise ValueError("Cross-validation needs more than 1 sample, or more than 1 group.")
    return as_rows(sample), list(by_fold(sample, deal(units, folds, seed)))


def search_table(search: Search) -> dict[str, Array]:
    table = {
        "cycle": search.cycle,
        "varied": np.array(Setting._fields)[search.coordinate],
        "terms": search.terms,
        "degree": search.degree,
        "alpha": search.alpha,
        search.measure: search.score,
    }
    if search.fold_scores.size:
        table["mae"] = search.mae
        table |= {f"fold_{fold}": column for fold, column in enumerate(search.fold_scores.T, 1)}
    return {name: column.copy() for name, column in table.items()}


def search_view(search: Search) -> SelectionView:
    table, step = search_table(search), search.chosen_step
    path = DescentPath(
        search.measure, table["varied"], search.score, step, search.fold_scores[step]
    )
    return SelectionView(table, path)


def search_facts(search: Search) -> dict[str, str]:
    folds, (alpha, degree, terms) = search.fold_scores.shape[1], search.chosen
    judge = f"{folds} folds" if folds else search.measure
    return {f"Chosen by {judge}": f"degree {degree}, up to {terms} terms, alpha {alpha:g}"}
