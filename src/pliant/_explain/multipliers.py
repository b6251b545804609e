"""A formula under a log or logit link as a rating table: a base, and what multiplies it."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from pliant._explain.formula import GAP, Formula, Input
from pliant._families.links import MAX_EXPONENT
from pliant._mars.evaluation import values_of
from pliant._mars.model import MarsModel
from pliant._mars.terms import HINGES
from pliant._runtime.records import Array


def _points(model: MarsModel, item: Input, factors: list[int]) -> list[tuple[float, str]]:
    """The values of a feature between which those factors are straight, each in words."""
    terms, column = model.terms, item.column
    if column.levels:
        alike: dict[bytes, list[int]] = {}
        for code in range(1, len(column.levels) + 1):
            alike.setdefault(terms.members[terms.subset[factors] + code].tobytes(), []).append(code)
        names = [GAP if level is None else level for level in column.levels]
        return [(codes[0], ", ".join(names[c - 1] for c in codes)) for codes in alike.values()]
    ends = [item.lower, item.upper]
    if item.feature.kind in ("value", "log") and item.source.extent:
        extent = item.feature.values(np.array(item.source.extent))
        ends = extent.clip(item.lower, item.upper).tolist()
    elif item.feature.kind in ("above", "equal"):
        ends = [0.0, 1.0]
    knots = [terms.knot[node] for node in factors if terms.kind[node] in HINGES]
    values = [value for value in np.unique([*ends, *knots]).tolist() if np.isfinite(value)]
    if item.feature.kind == "log":
        words = [item.source.show(np.exp(value) - item.feature.parameter) for value in values]
    else:
        words = list(map(column.show, values))
    return [*zip(values, words, strict=True), *([(np.nan, GAP)] if item.has_gaps else [])]


def _rows(
    model: MarsModel, formula: Formula, means: Array, most: int
) -> Iterator[tuple[str, str, Array]]:
    """Inputs, their values, and the change of the scores from the average training row."""
    terms, inputs = model.terms, {item.index: item for item in formula.inputs}
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, node in enumerate(model.kept[1:], 1):
        read = tuple(np.unique(terms.input[terms.lineage(node)]).tolist())
        groups.setdefault(read, []).append(place)
    yield "(base)", "", means @ model.coef
    for read, places in sorted(groups.items(), key=lambda pair: (len(pair[0]), pair[0])):
        factors = [factor for place in places for factor in terms.lineage(model.kept[place])]
        axes = [
            _points(model, inputs[j], [f for f in factors if terms.input[f] == j]) for j in read
        ]
        corners = list(islice(product(*axes), most))
        x = np.zeros((len(model.features), len(corners)))
        x[list(read)] = (
            np.array([[value for value, _ in corner] for corner in corners])
            .reshape(-1, len(read))
            .T
        )
        changes = (values_of(terms, model.kept[places], x).T - means[places]) @ model.coef[places]
        items = (inputs[j] for j in read)
        name = " * ".join((i.source if i.feature.kind == "log" else i.column).name for i in items)
        for corner, change in zip(corners, changes, strict=True):
            yield name, " * ".join(words for _, words in corner), change


def multiplier_table(
    model: MarsModel, formula: Formula, means: Array | None, most: int
) -> dict[str, list[Any]]:
    """Empty if it has over `most` rows. Without `means`, the base is where all terms are zero."""
    means = np.eye(len(model.kept))[0] if means is None else means
    rows = list(islice(_rows(model, formula, means, most), most + 1))
    if len(rows) > most:
        return {}
    names, values, changes = zip(*rows, strict=True)
    multipliers = np.exp(np.minimum(changes, MAX_EXPONENT)).T.tolist()
    columns = dict(zip(formula.headings("multiplier"), multipliers, strict=True))
    return {"input": list(names), "value": list(values), **columns}


def multipliers_in_words(formula: Formula) -> str:
    result = f"{formula.outputs[0]}{formula.per_unit}"
    if formula.response.link.references:
        result = f"a class's odds against {formula.outputs[0]}"
    return (
        f"The base, times one multiplier for each input or interaction, gives {result}. Between "
        "two listed values of a number, interpolate the multiplier's logarithm."
    )
