"""Reading cells with the standard library alone. The Python export ends in a copy of this code."""

import datetime
import decimal
import numbers
import re
import unicodedata
from typing import Any, NoReturn

from pliant._data.reading import NUMERAL as _NUMERAL
from pliant._data.reading import PADDING as _PADDING
from pliant._runtime.limits import MAX_MAGNITUDE as _LARGEST


def _is_gap(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))


def _read_text(value: Any, exact: dict, by_key: dict) -> Any:
    if _is_gap(value):
        return None
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        number = float(value)
        value = int(number) if number.is_integer() else number
    tidy = unicodedata.normalize("NFC", str(value).strip(_PADDING))
    for text in str(value), tidy:
        if text in exact:
            return exact[text]
    is_numeral = re.fullmatch(_NUMERAL, tidy)
    key = f"{decimal.Decimal(tidy).normalize():f}" if is_numeral else tidy.casefold()
    return by_key.get(key, tidy)


def _read_number(
    name: str, value: Any, gap_words: list, gap_codes: list, comma: bool, duration: bool
) -> Any:
    text = str(value).strip(_PADDING).lower()
    clock = r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"
    if text in gap_words:
        return None
    if text in ("true", "false"):
        number = float(text == "true")
    elif duration and (parts := re.fullmatch(clock, text)):
        days, sign, hours, minutes, seconds = parts.groups("0")
        time = 3600 * int(hours) + 60 * int(minutes) + float(seconds)
        number = (86400 * int(days) + (-time if sign == "-" else time)) / 86400
    elif not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?%?", text):
        _refuse(name, value, "is not a plain number")
    elif not isinstance(value, str):
        number = float(value)
    elif comma and "." in text:
        _refuse(name, value, "may have grouped digits")
    else:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if abs(number) > _LARGEST:
        _refuse(name, value, "is too large")
    return None if number in gap_codes else number


def _read_date(name: str, value: Any, gap_words: list) -> Any:
    text = str(getattr(value, "start_time", value)).strip(_PADDING)
    if text.lower() in gap_words:
        return None
    try:  # with no hyphen, it could be a number
        moment = datetime.datetime.fromisoformat(text if text[4:5] == "-" else "")
    except ValueError:
        _refuse(name, value, "is not a date such as 2024-03-01 or 2024-03-01 08:30:00+01:00")
    utc = datetime.timezone.utc  # noqa: UP017 (the export may run on an older Python)
    return moment.replace(tzinfo=moment.tzinfo or utc).timestamp() / 86400


def _refuse(name: str, value: Any, reason: str) -> NoReturn:
    raise ValueError(f"In column {name!r}, {value!r} {reason}.")
