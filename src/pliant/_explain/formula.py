"""One description of a MARS model, in the user's names, that summaries and exports start from."""

import math
from dataclasses import dataclass

from pliant._data.schema import Column, Schema
from pliant._families.response import Response
from pliant._mars.model import MarsModel
from pliant._mars.terms import SUBSETS, FactorKind

GAP = "(missing)"


@dataclass(frozen=True)
class Input:
    """A column that the model uses, and how it is confined first."""

    index: int
    column: Column
    lower: float
    upper: float
    fill: float

    @property
    def has_gaps(self) -> bool:
        """Whether gaps are left to the terms, and not filled."""
        return math.isnan(self.fill)


@dataclass(frozen=True)
class Factor:
    input: Input
    kind: FactorKind
    knot: float
    reach: tuple[float, float]  # of the cubic, on the flat side and on the sloping side
    levels: tuple[str | None, ...]

    @property
    def rounded(self) -> bool:
        return sum(self.reach) > 0

    def __str__(self) -> str:
        name = self.input.column.name
        if self.kind == FactorKind.MISSING:
            return f"missing({name})"
        if self.kind in SUBSETS:
            levels = ", ".join(GAP if level is None else level for level in self.levels)
            return f"({name} {'in' if self.kind == FactorKind.INSIDE else 'not in'} {{{levels}}})"
        if self.kind == FactorKind.LINE:
            return f"({self._past_the_knot()})" if self.knot else name
        return f"{'c' if self.rounded else 'h'}({self._past_the_knot()})"

    def _past_the_knot(self) -> str:
        name, knot = self.input.column.name, self.input.column.show(self.knot)
        if self.kind == FactorKind.BELOW:
            return f"{knot} - {name}"
        return f"{name} + {knot[1:]}" if knot.startswith("-") else f"{name} - {knot}"


@dataclass(frozen=True)
class Formula:
    inputs: tuple[Input, ...]
    terms: tuple[tuple[Factor, ...], ...]  # the first is empty: the constant
    coef: list[list[float]]  # (scores, terms)
    response: Response
    outputs: tuple[str, ...]  # the targets, or the classes

    @property
    def term_names(self) -> list[str]:
        return [" * ".join(map(str, term)) or "(intercept)" for term in self.terms]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        lower, upper = self.response.lower[:, 0].tolist(), self.response.upper[:, 0].tolist()
        return list(zip(lower, upper, strict=True))

    def notation_in_words(self) -> str:
        rounded = any(factor.rounded for term in self.terms for factor in term)
        hinge = "c(u) is max(0, u) with its corner rounded." if rounded else "h(u) is max(0, u)."
        return f"{hinge} {self.response.link.meaning.format(self.outputs[0])}".strip()

    def bounds_in_words(self) -> list[str]:
        notes = []
        held = [
            f"{item.column.name} {_range_in_words(item.column, item.lower, item.upper)}"
            for item in self.inputs
            if math.isfinite(item.lower) or math.isfinite(item.upper)
        ]
        if held:
            notes.append(f"Input bounds, past which the model is level: {'; '.join(held)}.")
        for name, (low, high) in zip(self.outputs, self.bounds, strict=True):
            if math.isfinite(high):
                words = _range_in_words(Column(name, "number"), low, high)
                notes.append(f"Prediction bounds: {name} {words}.")
        return notes


def _range_in_words(column: Column, low: float, high: float) -> str:
    if math.isinf(low):
        return f"up to {column.show(high)}"
    if math.isinf(high):
        return f"from {column.show(low)}"
    return f"from {column.show(low)} to {column.show(high)}"


def describe_model(model: MarsModel, schema: Schema, outputs: tuple[str, ...]) -> Formula:
    domain, terms = model.domain, model.terms
    bounds = domain.lower.tolist(), domain.upper.tolist(), domain.fill.tolist()
    inputs = {
        j: Input(j, schema.columns[j], *(values[j] for values in bounds))
        for j in model.used.tolist()
    }

    def factor(node: int) -> Factor:
        item, kind = inputs[terms.input[node]], FactorKind(terms.kind[node])
        flags = terms.members[terms.subset[node] + 1 :]  # the first is for unseen levels
        levels = (level for level, flag in zip(item.column.levels, flags, strict=False) if flag)
        below, above = terms.reach[node].tolist()
        reach = (above, below) if kind == FactorKind.BELOW else (below, above)
        return Factor(item, kind, float(terms.knot[node]), reach, tuple(levels))

    products = tuple(tuple(map(factor, terms.lineage(node))) for node in model.kept)
    return Formula(tuple(inputs.values()), products, model.coef.T.tolist(), model.response, outputs)
