"""Rows that sum up the others, which must not be fitted as if they were data."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from pliant._data.cells import has_text, text_of
from pliant._runtime.records import Array

_SUM = (
    r"(?i)\b((sub|grand)?-?tota(l|ls|le|les|ux|al|lt)|sum(me|ma|a)?|gesamt\w*|insgesamt"
    r"|zwischensumme|overall|all|итого|всего)\b|合计|总计|合計|Σ"
)
_STATISTICS: dict[str, Callable[[Array], float]] = {
    r"mean|average|avg|total|mittelwert|durchschnitt|moyenne|media|promedio": np.mean,
    r"median": np.median,
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"sd|std|st(d|andard)?\.? ?dev(iation)?": lambda values: np.std(values, ddof=1),
    r"count|n": len,
}
_FOOTER_ROWS = 8  # one for each statistic above, and the sum
_ROUNDING = 0.005  # of a sum: it may be shown to three figures, or be a sum of unrounded values
_NEARNESS = 0.05  # of the spread, for the other statistics, which may be shown to one decimal
_MOST = 0.7  # of a row's numbers must be the statistic; the others may be rounded past knowing
_TOWERING = 3  # times every other value. In a series that doubles, the last is the sum at twice
_LEAST_ROWS = 5  # with fewer, a value is too often the sum of the others by chance

Numbers = Callable[[pl.Series], Array]
"""Reads a column as numbers, with NaN for whatever is not one."""


def summary_rows(columns: dict[str, pl.Series], target: str, numbers: Numbers) -> list[int]:
    """The rows that hold totals, subtotals, averages and the like.

    A word is never enough, as "Total" is also a company and "Average" a grade. The row's numbers
    must bear it out.
    """
    height = len(columns[target])
    if height <= _LEAST_ROWS:
        return []
    text = [text_of(cells) for cells in columns.values() if has_text(cells)]
    labelled = sorted({row for cells in text for row in cells.str.contains(_SUM).arg_true()})
    footer = _footer(text, height)
    if not (labelled or footer or _ends_that_sum(numbers(columns[target]), [])):
        return []
    values = {name: numbers(cells) for name, cells in columns.items()}
    measured = [column for column in values.values() if 2 * np.isnan(column).sum() < height]
    is_data = np.ones(height, dtype=bool)
    is_data[[*labelled, *footer]] = False
    found = set(_labelled_sums(measured, labelled, is_data))
    for row, statistic in footer.items():
        # Someone named Max may well have the greatest value in one column, but not in all.
        filled = [column for column in measured if np.isfinite(column[row])]
        matches = sum(_is_statistic(column[row], column[is_data], statistic) for column in filled)
        if matches > _MOST * len(filled):
            found.add(row)
    for row in _ends_that_sum(values[target], found):
        others = ~np.isin(np.arange(height), [row, *found])
        if _is_unlabelled_sum(measured, values[target], row, others):
            found.add(row)
    return sorted(found)


def _footer(text: list[pl.Series], height: int) -> dict[int, Callable[[Array], float]]:
    """The last rows that name a statistic, with a word that no row above them has."""
    footer = {}
    for cells in text:
        start = max(height - _FOOTER_ROWS, 0)
        for words, statistic in _STATISTICS.items():
            for row in cells[start:].str.contains(rf"(?i)^\W*({words})\W*$").arg_true():
                if (cells == cells[start + row]).sum() == 1:
                    footer[start + row] = statistic
    return footer


def _is_sum(value: float, terms: Array) -> bool:
    """Whether `value` is the sum of `terms`, of which at least two are not zero."""
    total = np.nansum(terms)
    return abs(value - total) < _ROUNDING * abs(total) and (np.abs(terms) > 0).sum() > 1


def _is_statistic(value: float, column: Array, statistic: Callable[[Array], float]) -> bool:
    column = column[np.isfinite(column)]
    return len(column) > 1 and abs(value - statistic(column)) <= _NEARNESS * np.std(column)


def _labelled_sums(measured: list[Array], labelled: list[int], is_data: Array) -> list[int]:
    """Of the rows with a word such as "Total", those that sum the rows above, or all rows."""
    if 3 * len(labelled) > len(is_data) + 3:  # each subtotal has at least two rows to itself
        return []
    is_sum = np.zeros(len(labelled), dtype=bool)
    for column in measured:
        data = np.where(is_data & np.isfinite(column), column, 0.0)
        running = data.cumsum()[labelled]
        terms = np.diff((data != 0).cumsum()[labelled], prepend=0)
        since_last = np.where(terms > 1, np.diff(running, prepend=0.0), 0.0)
        whole = data.sum() if np.count_nonzero(data) > 1 else 0.0
        for total in since_last, whole:
            is_sum |= np.abs(column[labelled] - total) < _ROUNDING * np.abs(total)
    # If the word is an ordinary level, a few of its rows will match by chance, but not most.
    return np.array(labelled)[is_sum].tolist() if 2 * is_sum.sum() > len(labelled) else []


def _ends_that_sum(target: Array, skipped: Iterable[int]) -> list[int]:
    """The first and last rows that have a target, if it is the sum of the other rows'."""
    known = np.isfinite(target)
    known[list(skipped)] = False
    total = (target if known.all() else target[known]).sum()
    ends = {int(known.argmax()), len(known) - 1 - int(known[::-1].argmax())}
    return [row for row in ends if abs(2 * target[row] - total) < _ROUNDING * abs(target[row])]


def _is_unlabelled_sum(measured: list[Array], target: Array, row: int, others: Array) -> bool:
    """With no word to go by, the sum must tower over the data, or the rest of its row agree."""
    if abs(target[row]) > _TOWERING * np.nanmax(np.abs(target[others]), initial=0.0):
        return True
    agreeing = [
        np.isnan(column[row]) or _is_sum(column[row], column[others]) for column in measured
    ]
    return len(agreeing) > 1 and all(agreeing)
