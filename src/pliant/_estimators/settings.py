"""Checks of constructor settings. Each error names the setting."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def number(
    owner: Any,
    name: str,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    strict: bool = False,
    unset: Any = ...,
) -> Any:
    """The setting `name`, within `low` and `high` (`strict`ly, if asked); None if it is `unset`."""
    value = getattr(owner, name)
    if isinstance(value, str | None) and value == unset:
        return None
    kind = Integral if whole else Real
    if isinstance(value, kind) and not isinstance(value, bool) and math.isfinite(value):
        plain = int(value) if isinstance(value, Integral) and whole else float(value)
        if low < plain < high or (not strict and plain in (low, high)):
            return plain
    noun = "a whole number" if whole else "a number"
    wanted = f"{noun} above {low:g}" if strict else f"{noun} of at least {low:g}"
    if math.isfinite(high):
        wanted += f" and below {high:,}" if strict else f" and at most {high:,}"
    if unset is not ...:
        wanted += f", or {unset!r}"
    raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def choice(owner: Any, name: str, options: Collection[Any]) -> Any:
    value = getattr(owner, name)
    if not isinstance(value, str | bool | np.bool_) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def position(name: str, item: Any, names: list[str]) -> int:
    """Of an input that the setting `name` lists, by name or by position."""
    if isinstance(item, str) and item in names:
        return names.index(item)
    if isinstance(item, Integral) and not isinstance(item, bool) and 0 <= int(item) < len(names):
        return int(item)
    raise ValueError(f"{name} lists {item!r}, which is not an input's name or position.")


def inputs(owner: Any, name: str, names: list[str]) -> tuple[int, ...]:
    value = getattr(owner, name)
    items = value if isinstance(value, Collection) and not isinstance(value, str) else [value]
    return tuple(position(name, item, names) for item in items)


def seed(owner: Any) -> int:
    from sklearn.utils import check_random_state

    try:
        return int(check_random_state(owner.random_state).randint(2**31 - 1))
    except ValueError as error:
        raise ValueError(f"random_state: {error}") from None
