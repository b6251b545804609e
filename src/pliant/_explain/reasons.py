"""Why a row's prediction differs from that of the average training row, in words."""

import numpy as np

from pliant._data.schema import Column, Schema
from pliant._explain.formula import GAP, Formula
from pliant._explain.summary import show
from pliant._families.links import MAX_EXPONENT
from pliant._mars.model import MarsModel
from pliant._runtime.records import Array


def _cell(column: Column, value: float) -> str:
    is_gap = np.isnan(value) or (column.levels and value and column.levels[int(value) - 1] is None)
    return f"{column.name} = {GAP if is_gap else column.show(value)}"


def _effect(change: float, formula: Formula, output: str) -> str:
    verb = "raises" if change > 0 else "lowers"
    if formula.response.link_name == "identity":
        return f"{verb} {output}{formula.per_unit} by {show(abs(change))}"
    subject = f"the odds of {output}" if formula.response.link.references else output
    return f"{verb} {subject} by a factor of {show(np.exp(min(abs(change), MAX_EXPONENT)))}"


def _explained(model: MarsModel, changes: Array, x: Array) -> tuple[Array, Array]:
    """The output that each row's reasons are about, and its changes (groups, rows).

    Of many classes it is the likeliest, against the mean of the others.
    """
    if changes.shape[1] == 1:
        return np.full(x.shape[1], model.response.link.references), changes[:, 0]
    outputs = model.predict(x).argmax(axis=0)
    changes = np.insert(changes, 0, 0.0, axis=1)
    own = changes[:, outputs, np.arange(len(outputs))]
    return outputs, own - (changes.sum(axis=1) - own) / (changes.shape[1] - 1)


def reasons_in_words(
    model: MarsModel, means: Array, formula: Formula, schema: Schema, x: Array, count: int
) -> Array:
    """(rows, count), the largest first. Where a formula has fewer, the rest are empty."""
    words = np.full((x.shape[1], count), "", dtype=object)
    parts = model.contributions(x, means)
    del parts[()]
    if not parts:
        return words
    groups, (outputs, changes) = list(parts), _explained(model, np.array(list(parts.values())), x)
    order = np.argsort(-np.abs(changes), axis=0, kind="stable")[:count]
    for (place, row), group in np.ndenumerate(order):
        if change := float(changes[group, row]):
            cells = " with ".join(_cell(schema.columns[j], x[j, row]) for j in groups[group])
            words[row, place] = f"{cells} {_effect(change, formula, formula.outputs[outputs[row]])}"
    return words
