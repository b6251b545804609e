"""From options to the settings of an estimator."""

import ast
import inspect
from dataclasses import dataclass
from typing import Any

from pliant._cli.request import MODELS, Request
from pliant._estimators import estimator_class
from pliant._tables.training import Training

_WORDS = {"true": True, "false": False, "none": None}
# These name columns that the table must be read with in mind.
_OWN_OPTIONS = {
    "time": "--time",
    "exposure": "--exposure",
    "monotonic_cst": "--increasing or --decreasing",
}


@dataclass(frozen=True)
class Asked:
    value: Any
    option: str  # as the user typed it


def _value_of(text: str) -> Any:
    """A number, list or dictionary as Python spells it; anything else is a word."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return _WORDS.get(text.lower(), text)


def assigned(request: Request) -> dict[str, Asked]:
    """The settings that need no table, and so are checked before it is read."""
    asked = {
        name: Asked(value, f"--{name.replace('_', '-')}")
        for name in ("loss", "max_terms", "max_degree")
        if (value := getattr(request, name)) is not None
    }
    for assignment in request.assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        name, value = name.lower().replace("-", "_"), _value_of(text)
        if not (name and equals and text):
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}.")
        if name in _OWN_OPTIONS and value is not None:
            raise ValueError(f"Use {_OWN_OPTIONS[name]} in place of --set {name}.")
        if name in asked:
            raise ValueError(f"{name} is set twice.")
        asked[name] = Asked(value, f"--set {name}")
    return asked


def settings_of(request: Request, data: Training) -> dict[str, Asked]:
    roles, asked = data.roles, assigned(request)
    signs = dict.fromkeys(roles.increasing, 1) | dict.fromkeys(roles.decreasing, -1)
    for name, value in ("time", roles.time), ("exposure", roles.exposure), ("monotonic_cst", signs):
        if value:
            asked[name] = Asked(value, _OWN_OPTIONS[name])
    return asked


def lacking(class_name: str, asked: dict[str, Asked]) -> str | None:
    """The first option that the estimator has no setting for."""
    known = inspect.signature(estimator_class(class_name)).parameters
    return next((each.option for name, each in asked.items() if name not in known), None)


def estimator_with(class_name: str, asked: dict[str, Asked]) -> Any:
    kind = estimator_class(class_name)
    if not (option := lacking(class_name, asked)):
        return kind(**{name: each.value for name, each in asked.items()})
    others = [name for name, other in MODELS.items() if not lacking(other, asked)]
    remedy = f"Its settings are {', '.join(inspect.signature(kind).parameters)}."
    if others and class_name not in MODELS.values():
        remedy = "If the target is a number, add --task regression."
    elif others:
        remedy = f"Use --model {' or '.join(others)}."
    raise ValueError(f"{class_name} does not take {option}. {remedy}")
