"""How `predict` reads cells, as tables that other languages can look things up in.

A level is found by its exact spelling, then by that without padding, and then by its key.
"""

import math
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from pliant._data.reading import GAP_WORDS, NUMERAL, TRUTH_WORDS, VALUE_GAP_WORDS, level_key, tidy
from pliant._data.schema import Column
from pliant._data.sources import label_of

Meanings = dict[str, str | None]
"""From a spelling to its level, or to None for a gap."""

NOT_A_VALUE = {
    "number": "is not a plain number",
    "date": "is not a date such as 2024-03-01 or 2024-03-01 08:30:00+01:00",
}
_IRREGULAR = "ßẞς"  # letters that match "ss" or "σ", but that no change of case makes of those


def gap_words(column: Column) -> list[str]:
    """In lower case, for a column of numbers or dates."""
    return list(dict.fromkeys((*GAP_WORDS, *VALUE_GAP_WORDS, *map(str.lower, column.reading.gaps))))


def gap_codes(column: Column) -> list[float]:
    codes = column.reading.gap_codes if column.kind == "number" else []
    return sorted(set(filter(math.isfinite, codes)))


def _known(column: Column) -> list[str]:
    levels = (level for level in column.levels if level is not None)
    return [*levels, *dict(column.reading.spellings)]


def _decomposed(text: str) -> str:
    """With accents as macOS stores them. Few languages can put them together again."""
    return unicodedata.normalize("NFD", text)


def _meanings(column: Column, spellings: Iterable[str]) -> Meanings:
    """Of those spellings that have one."""
    pairs = ((text, column.level_of(text)) for text in spellings)
    return {text: level for text, level in pairs if level is None or level in column.codes}


def exact(column: Column) -> Meanings:
    return _meanings(column, [*_known(column), *map(_decomposed, _known(column))])


def by_key(column: Column) -> Meanings:
    return column.levels_by_key | {_decomposed(k): v for k, v in column.levels_by_key.items()}


def capitals(column: Column) -> dict[str, str]:
    """The letters beyond ASCII that a cell must have replaced, to become one of the keys."""
    keys = "".join(by_key(column))
    letters = {*keys, *keys.upper(), *keys.lower(), *"".join(_known(column)), *_IRREGULAR}
    letters |= {letter.lower() for letter in letters if len(letter.lower()) == 1}
    folded = {letter: letter.casefold() for letter in sorted(letters) if not letter.isascii()}
    return {letter: small for letter, small in folded.items() if small != letter and small in keys}


def has_numerals(column: Column) -> bool:
    return any(map(NUMERAL.fullmatch, column.levels_by_key))


def _numbers_in(spellings: Iterable[str]) -> list[float]:
    numbers = set()
    for text in spellings:
        with suppress(ValueError):
            numbers.add(float(text))
    return sorted(filter(math.isfinite, numbers))


def by_number(column: Column) -> dict[float, str | None]:
    """For cells that are numbers, which every language would spell in its own way."""
    numbers = _numbers_in([*_known(column), *column.levels_by_key])
    labels = {str(label_of(number)): number for number in numbers}
    return {labels[label]: level for label, level in _meanings(column, labels).items()}


def has_doubtful_booleans(column: Column) -> bool:
    """Whether true or false may have been made of either of two levels, such as Yes and yes."""
    keys = [level_key(level) for level in filter(None, column.levels)]
    return any(sum(map(keys.count, TRUTH_WORDS[truth])) > 1 for truth in ("true", "false"))


def usual(column: Column, *, in_any_case: bool) -> Meanings:
    """For languages that only compare whole texts. They refuse the rest of the `lookalikes`."""
    spellings = [*_known(column), "", "TRUE", "FALSE", "1", "0"]
    if in_any_case:
        texts = [*map(tidy, _known(column)), *column.levels_by_key, *column.reading.gaps, "NaN"]
        cases = str, str.lower, str.upper, str.title, str.capitalize, _decomposed
        spellings += [case(text) for text in texts for case in cases]
    return _meanings(column, spellings)


def lookalikes(column: Column) -> list[str]:
    """In lower case. But for case, padding and a numeral's zeros, any other cell is a new level."""
    texts = [*column.levels_by_key, *(tidy(text).lower() for text in _known(column))]
    return list(dict.fromkeys([*texts, *map(_decomposed, texts)]))


def code_of(column: Column, level: str | None) -> int:
    """As in `Schema.encode`. Where training had no gaps, a gap is an unseen level."""
    return column.codes.get(level, 0)
