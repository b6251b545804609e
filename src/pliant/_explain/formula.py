"""One description of a MARS model, in the user's names, that every format is written from."""

import math
from dataclasses import dataclass

from pliant._data.schema import Column, Schema
from pliant._mars.model import Link, MarsModel
from pliant._mars.terms import ABOVE, BELOW, INSIDE, LINE, MISSING

GAP = "(missing)"


@dataclass(frozen=True)
class Input:
    """A column that the model uses, and how it is confined first."""

    index: int
    column: Column
    lower: float
    upper: float
    fill: float  # NaN if gaps are left to the terms


@dataclass(frozen=True)
class Factor:
    input: Input
    kind: int
    knot: float
    reach: tuple[float, float]  # of the cubic, on the flat side and on the sloping side
    levels: tuple[str | None, ...]

    @property
    def rounded(self) -> bool:
        return sum(self.reach) > 0

    def difference(self, name: str, knot: str) -> str:
        """The argument of a hinge or line, given how its parts are spelled."""
        if self.kind == BELOW:
            return f"{knot} - {name}"
        return f"{name} + {knot[1:]}" if knot.startswith("-") else f"{name} - {knot}"

    def __str__(self) -> str:
        column = self.input.column
        if self.kind == MISSING:
            return f"missing({column.name})"
        if self.kind >= INSIDE:
            levels = ", ".join(GAP if level is None else level for level in self.levels)
            return f"({column.name} {'in' if self.kind == INSIDE else 'not in'} {{{levels}}})"
        if self.kind == LINE and self.knot == 0:
            return column.name
        hinge = ("c" if self.rounded else "h") if self.kind in (ABOVE, BELOW) else ""
        return f"{hinge}({self.difference(column.name, column.show(self.knot))})"


@dataclass(frozen=True)
class Formula:
    inputs: tuple[Input, ...]
    terms: tuple[tuple[Factor, ...], ...]  # the first is empty: the constant
    coef: list[list[float]]  # (outputs, terms)
    limits: list[list[float]]  # (outputs, 2)
    link: Link
    outputs: tuple[str, ...]  # with the logit link, the classes: one more than there are scores

    @property
    def term_names(self) -> list[str]:
        return [" * ".join(map(str, term)) or "(intercept)" for term in self.terms]

    def bounds_in_words(self) -> list[str]:
        notes = []
        held = [
            f"{item.column.name} {_range_in_words(item.column, item.lower, item.upper)}"
            for item in self.inputs
            if math.isfinite(item.lower) or math.isfinite(item.upper)
        ]
        if held:
            notes.append(f"Input bounds, past which the model is level: {'; '.join(held)}.")
        for name, (low, high) in zip(self.outputs, self.limits, strict=False):
            if math.isfinite(high):
                words = _range_in_words(Column(name, "number"), low, high)
                notes.append(f"Prediction bounds: {name} {words}.")
        return notes


def _range_in_words(column: Column, low: float, high: float) -> str:
    if math.isinf(low):
        return f"up to {column.show(high)}"
    return f"from {column.show(low)}" + (f" to {column.show(high)}" if high < math.inf else "")


def describe_model(model: MarsModel, schema: Schema, outputs: tuple[str, ...]) -> Formula:
    domain, terms = model.domain, model.terms
    bounds = domain.lower.tolist(), domain.upper.tolist(), domain.fill.tolist()
    inputs = {
        j: Input(j, schema.columns[j], *(values[j] for values in bounds))
        for j in model.used.tolist()
    }

    def factor(node: int) -> Factor:
        item, kind = inputs[terms.input[node]], int(terms.kind[node])
        flags = terms.members[terms.subset[node] + 1 :]
        levels = tuple(
            level for level, flag in zip(item.column.levels, flags, strict=False) if flag
        )
        below, above = terms.reach[node].tolist()
        reach = (above, below) if kind == BELOW else (below, above)
        return Factor(item, kind, float(terms.knot[node]), reach, levels)

    products = tuple(tuple(map(factor, terms.lineage(node))) for node in model.kept)
    coef, limits = model.coef.T.tolist(), model.limits.tolist()
    return Formula(tuple(inputs.values()), products, coef, limits, model.link, outputs)
