"""The record of how a column was written, and the rules for matching names, levels and gaps."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._runtime.records import Caching

Mark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]

# What is trimmed from a cell: spaces of every width, byte-order marks, and NULs used as padding.
PADDING = " \t\r\n\f\v\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
# In lower case. These are gaps in any column, unless it has them as levels.
GAP_WORDS = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat")
# These are gaps only among numbers and dates: in text they may well mean something.
VALUE_GAP_WORDS = (
    *("none", "nil", "missing", "n.a.", "-", "--", "---", "–", "—", "?", ".", "\\n"),
    *("#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?", "#nv", "#spill!", "#calc!"),
)
# Databases and spreadsheets turn a column of yes and no into booleans, or those into 1 and 0. Each
# key means the one level among its words.
TRUTH_WORDS = {
    "true": ("true", "yes", "y", "t", "1"),
    "false": ("false", "no", "n", "f", "0"),
    "1": ("true", "yes"),
    "0": ("false", "no"),
}
NUMERAL = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,8})?")  # short enough for Decimal to keep whole


@dataclass(frozen=True)
class Reading(Caching):
    """How a column was written in the training table. The defaults describe a clean one."""

    gaps: tuple[str, ...] = ()  # the user's own words and codes for a gap, such as "-999"
    decimal: Mark | None = None  # settles "1,234"; None if the table never raised the question
    date_order: DateOrder | None = None  # settles "01/02/2024"; None likewise
    sign: str | None = None  # "%", which divides by 100, or a currency sign, which is dropped
    duration: bool = False  # cells such as "08:30" and "1 days 02:00:00" are counted in days
    spellings: tuple[tuple[str, str], ...] = ()  # other spellings, each with the level it means
    unit: str | None = None  # for people to read; it changes no value
    ticks: float | None = None  # in a day, of the clock that a frame's durations were stored by

    @cached_property
    def gap_codes(self) -> list[float]:
        """The numbers among `gaps`, each also as single precision would have stored it."""
        codes = []
        for word in self.gaps:
            with suppress(ValueError), np.errstate(over="ignore"):
                code = float(word.replace(",", "." if self.decimal == "comma" else ""))
                codes += [code, code if code.is_integer() else float(np.float32(code))]
        return codes

    def is_own_gap(self, text: str) -> bool:
        """Whether the user named this as a spelling of a gap."""
        return level_key(text) in map(level_key, self.gaps)

    def with_unit(self, name: str) -> str:
        return f"{name} ({self.unit})" if self.unit else name


def tidy(text: str) -> str:
    """Without padding, and with accents stored in one way, as macOS and Windows differ."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def level_key(text: str) -> str:
    """What all spellings of a level share: "Yes" and "yes", or "7", "007" and "7.0"."""
    text = tidy(text)
    return f"{Decimal(text).normalize():f}" if NUMERAL.fullmatch(text) else text.casefold()


def name_key(name: str) -> str:
    """What all spellings of a column's name share. NumPy writes "# " before the first name."""
    return " ".join(tidy(name).removeprefix("# ").casefold().split())


def matching_names(name: str, names: Iterable[str]) -> list[str]:
    """`name` if it is among `names`, and otherwise its other spellings there."""
    names, key = list(names), name_key(name)
    return [name] if name in names else [other for other in names if name_key(other) == key]
