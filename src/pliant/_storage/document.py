"""Between fitted records and the document that a file holds, where every field has its name.

A *document* is made of dictionaries, lists, plain values and arrays.
"""

import math
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from pliant._blend.part import Part
from pliant._blend.parts import PARTS
from pliant._data.sample import Sample
from pliant._runtime.limits import MAX_MODEL_BYTES
from pliant._runtime.records import require, require_arrays, require_indices

_NOT_IN_JSON = ("inf", "-inf", "nan")


def _field_names(kind: Any) -> list[str] | None:
    """Of a dataclass or a named tuple."""
    if is_dataclass(kind):
        return [field.name for field in fields(kind)]
    return list(kind._fields) if hasattr(kind, "_fields") else None


def _describe_sample(sample: Sample) -> dict[str, Any]:
    """Without the columns that hold only zeros."""
    columns = np.flatnonzero((sample.x != 0).any(axis=1))
    x = sample.x if len(columns) == len(sample.x) else sample.x[columns]
    return {
        "inputs": len(sample.x),
        "columns": columns,
        "x": x,
        "y": sample.y,
        "weight": sample.weight,
    }


def _rebuild_sample(document: dict[str, Any]) -> Sample:
    columns, stored, y, weight = (
        rebuild(np.ndarray, document[key]) for key in ("columns", "x", "y", "weight")
    )
    inputs = msgspec.convert(document["inputs"], int)
    require(0 < inputs * weight.nbytes <= MAX_MODEL_BYTES, "inputs")
    require_indices("inputs", columns, inputs)
    require_arrays("inputs", np.float64, (len(columns), weight.size), stored)
    x = np.zeros((inputs, weight.size))
    x[columns] = stored
    return Sample(x, y, weight)


def describe(value: Any) -> Any:
    if isinstance(value, Sample):
        return _describe_sample(value)
    if (names := _field_names(type(value))) is not None:
        described = {name: describe(getattr(value, name)) for name in names}
        return {"name": value.name, **described} if isinstance(value, Part) else described
    if isinstance(value, tuple):
        return list(map(describe, value))
    if isinstance(value, np.generic):
        value = value.item()
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def rebuild(kind: Any, document: Any) -> Any:
    """The value of type `kind` that `document` describes. An absent field takes its default."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Sample:
        return _rebuild_sample(document)
    if kind is Part:
        document = dict(document)
        name = document.pop("name")
        kind = {part.name: part for part in PARTS}[name]
    if _field_names(origin or kind) is not None:
        return _rebuild_record(origin or kind, arguments, document)
    if kind is np.ndarray:
        require(isinstance(document, np.ndarray), "array")
        return document
    if origin is tuple and arguments[-1] is ...:
        require(isinstance(document, list), "list")
        return tuple(rebuild(arguments[0], item) for item in document)
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return None if document is None else rebuild(arguments[0], document)
    if kind is float and isinstance(document, str) and document in _NOT_IN_JSON:
        return float(document)
    return msgspec.convert(document, kind)


def _substituted(hint: Any, bound: dict[Any, Any]) -> Any:
    """The type `hint`, with the `bound` types in place of its variables."""
    if isinstance(hint, TypeVar):
        return bound[hint]
    variables = getattr(hint, "__parameters__", ()) if get_origin(hint) else ()
    return hint[tuple(bound[variable] for variable in variables)] if variables else hint


def _rebuild_record(kind: Any, arguments: tuple[Any, ...], document: Any) -> Any:
    require(isinstance(document, dict), "record")
    bound = dict(zip(getattr(kind, "__parameters__", ()), arguments, strict=True))
    hints = {name: _substituted(hint, bound) for name, hint in get_type_hints(kind).items()}
    return kind(**{name: rebuild(hints[name], value) for name, value in document.items()})
