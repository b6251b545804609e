"""What estimators that tune by coordinate descent share: their folds, and views of the search."""

import numpy as np

from pliant._data.repeats import merge_copies
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._explain.views import DescentPath, SelectionView
from pliant._formula.descent import Search, Setting
from pliant._runtime.records import Array


def merged(table: Sample | Rows) -> Sample | Rows:
    """The rows to fit, with accidental copies as one if they are in memory."""
    return merge_copies(table.weighted())[0] if isinstance(table, Sample) else table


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
