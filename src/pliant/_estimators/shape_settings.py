"""The settings by which a user shapes a formula: `monotonic_cst`, `knots` and `drop`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._explain.formula import Formula
from pliant._mars.model import MarsModel


def _numeric_input(setting: str, name: Any, schema: Schema) -> int:
    index = settings.position(setting, name, schema.names)
    if schema.level_counts[index]:
        raise ValueError(f"{setting} lists {schema.names[index]!r}, which is text.")
    if schema.exposure and index == schema.exposure.input:
        raise ValueError(f"{setting} lists {schema.names[index]!r}, which is the exposure.")
    return index


def signs_of(owner: Any, schema: Schema) -> tuple[tuple[int, int], ...]:
    """As in scikit-learn, they may be by column, or a list with one for every input."""
    asked = {} if owner.monotonic_cst is None else owner.monotonic_cst
    if not isinstance(asked, Mapping):
        if not isinstance(asked, Collection) or len(asked) != len(schema.names):
            raise ValueError(f"monotonic_cst must map columns to 1 or -1, not be {asked!r}.")
        asked = dict(enumerate(asked))
    signs = {}
    for name, sign in asked.items():
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst needs 1, -1 or 0 for {name!r}, not {sign!r}.")
        if sign:
            signs[_numeric_input("monotonic_cst", name, schema)] = int(float(sign))
    return tuple(sorted(signs.items()))


def knots_of(owner: Any, schema: Schema) -> tuple[tuple[int, float], ...]:
    asked = {} if owner.knots is None else owner.knots
    if not isinstance(asked, Mapping):
        raise ValueError(f"knots must map columns to lists of values, not be {asked!r}.")
    knots: set[tuple[int, float]] = set()
    for name, values in asked.items():
        index = _numeric_input("knots", name, schema)
        column = schema.columns[index]
        low, high = column.extent or (0.0, 0.0)
        for value in column.encode(np.array(values, dtype=object).ravel()).tolist():
            if not low < value < high:
                raise ValueError(
                    f"knots has {column.show(value)} for {column.name!r}, which is not inside its "
                    f"range of {column.show(low)} to {column.show(high)}."
                )
            knots.add((index, value))
    return tuple(sorted(knots))


def without_terms(model: MarsModel, formula: Formula, schema: Schema, drop: Any) -> MarsModel:
    """`drop` names terms, or inputs that are to lose all of theirs."""
    names, dropped = formula.term_names, set()
    for item in [drop] if isinstance(drop, str) else drop:
        if item in names[1:]:
            dropped |= {place for place, name in enumerate(names) if name == item}
        elif item in schema.names:
            index = schema.names.index(item)
            dropped |= {place for place in range(len(names)) if index in model.inputs_of(place)}
        else:
            raise ValueError(
                f"drop lists {item!r}, which is neither an input nor a term that can go."
            )
    wanted = np.setdiff1d(np.arange(len(names)), list(dropped))
    terms, kept = model.terms.trimmed(model.kept[wanted])
    return replace(model, terms=terms, kept=kept, coef=model.coef[wanted])
