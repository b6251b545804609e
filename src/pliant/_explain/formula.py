"""One description of a MARS model, in the user's names, that summaries and exports start from."""

import math
from collections import Counter
from dataclasses import dataclass

from pliant._data.features import Feature
from pliant._data.schema import Column, Schema
from pliant._explain.features import codes_in_words, feature_column
from pliant._families.links import MAX_EXPONENT
from pliant._families.response import Response
from pliant._mars.model import MarsModel
from pliant._mars.terms import HINGES, SUBSETS, FactorKind

GAP = "(missing)"


@dataclass(frozen=True)
class Input:
    """A feature that the model reads, and how it is confined first."""

    index: int
    feature: Feature
    source: Column  # that it is made of
    column: Column  # that it reads as
    lower: float
    upper: float
    fill: float

    @property
    def has_gaps(self) -> bool:
        """Whether gaps are left to the terms, and not filled."""
        return math.isnan(self.fill)

    @property
    def is_plain_log(self) -> bool:
        return self.feature.kind == "log" and not self.feature.parameter

    def bounds_in_words(self) -> str | None:
        """In the input's own units. A cycle or a jump has none to speak of."""
        low, high = self.lower, self.upper
        if self.feature.kind not in ("value", "log") or (math.isinf(low) and math.isinf(high)):
            return None
        if self.feature.kind == "log":
            low, high = (_exp(end) - self.feature.parameter for end in (low, high))
        return f"{self.source.name} {_range_in_words(self.source, low, high)}"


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
        name, feature = self.input.column.name, self.input.feature
        if self.kind == FactorKind.MISSING:
            return f"missing({self.input.source.name})"
        if feature.kind in ("above", "equal") and self.kind == FactorKind.BELOW:
            return f"(not {name})"
        if self.kind in SUBSETS:
            levels = ", ".join(GAP if level is None else level for level in self.levels)
            return f"({name} {'in' if self.kind == FactorKind.INSIDE else 'not in'} {{{levels}}})"
        if self.kind == FactorKind.LINE:
            if self.input.is_plain_log and self.knot:
                return self._past_the_knot()
            return f"({self._past_the_knot()})" if self.knot else name
        return f"{'c' if self.rounded else 'h'}({self._past_the_knot()})"

    def ratio(self) -> str:
        """For a feature that is a logarithm: what it is taken of, with the knot in plain units."""
        name, knot = self.input.source.name, self.input.source.show(_exp(self.knot))
        return f"{knot} / {name}" if self.kind == FactorKind.BELOW else f"{name} / {knot}"

    def _past_the_knot(self) -> str:
        if self.input.is_plain_log:
            return f"log({self.ratio()})"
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
    exposure: Column | None = None  # multiplies the prediction, after its bounds

    @property
    def term_names(self) -> list[str]:
        return [_product_in_words(term) for term in self.terms]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        lower, upper = self.response.lower[:, 0].tolist(), self.response.upper[:, 0].tolist()
        return list(zip(lower, upper, strict=True))

    @property
    def per_unit(self) -> str:
        return f" per unit of {self.exposure.name}" if self.exposure else ""

    def headings(self, word: str) -> list[str]:
        """For a table that has a column for each score."""
        scored = self.outputs[-len(self.coef) :]
        return [f"{word} ({name})" for name in scored] if len(scored) > 1 else [word]

    def notation_in_words(self) -> str:
        factors = [factor for term in self.terms for factor in term]
        sentences = []
        if any(factor.rounded for factor in factors):
            sentences.append("c(u) is max(0, u) with its corner rounded.")
        elif any(factor.kind in HINGES for factor in factors):
            sentences.append("h(u) is max(0, u).")
        if any(item.feature.kind in ("sin", "cos") for item in self.inputs):
            sentences.append("sin and cos go round once in each cycle.")
        sentences.append(self.response.link.meaning.format(self.outputs[0]))
        return " ".join(sentences).strip()

    def bounds_in_words(self) -> list[str]:
        coded = (item for item in self.inputs if item.feature.has_codes)
        notes = list(dict.fromkeys(codes_in_words(item.feature, item.source) for item in coded))
        if held := list(filter(None, map(Input.bounds_in_words, self.inputs))):
            notes.append(f"Input bounds, past which the model is level: {'; '.join(held)}.")
        for name, (low, high) in zip(self.outputs, self.bounds, strict=True):
            if math.isfinite(high):
                words = _range_in_words(Column(name, "number"), low, high)
                notes.append(f"Prediction bounds: {name}{self.per_unit} {words}.")
        return notes


def _product_in_words(term: tuple[Factor, ...]) -> str:
    powers = Counter(map(str, term))
    names = (name if power == 1 else f"{name}^{power}" for name, power in powers.items())
    return " * ".join(names) or "(intercept)"


def _exp(value: float) -> float:
    return math.exp(value) if value < MAX_EXPONENT else math.inf


def _range_in_words(column: Column, low: float, high: float) -> str:
    if math.isinf(low):
        return f"up to {column.show(high)}"
    if math.isinf(high):
        return f"from {column.show(low)}"
    return f"from {column.show(low)} to {column.show(high)}"


def describe_model(model: MarsModel, schema: Schema, outputs: tuple[str, ...]) -> Formula:
    domain, terms = model.domain, model.terms
    bounds = domain.lower.tolist(), domain.upper.tolist(), domain.fill.tolist()
    inputs = {}
    for index in model.read.tolist():
        feature = model.features[index]
        source = schema.columns[feature.input]
        lower, upper, fill = (values[index] for values in bounds)
        inputs[index] = Input(
            index, feature, source, feature_column(feature, source), lower, upper, fill
        )

    def factor(node: int) -> Factor:
        item, kind = inputs[terms.input[node]], FactorKind(terms.kind[node])
        flags = terms.members[terms.subset[node] + 1 :]  # the first is for unseen levels
        levels = (level for level, flag in zip(item.column.levels, flags, strict=False) if flag)
        below, above = terms.reach[node].tolist()
        reach = (above, below) if kind == FactorKind.BELOW else (below, above)
        return Factor(item, kind, float(terms.knot[node]), reach, tuple(levels))

    products = tuple(tuple(map(factor, terms.lineage(node))) for node in model.kept)
    exposure = schema.columns[schema.exposure.input] if schema.exposure else None
    coef = model.coef.T.tolist()
    return Formula(tuple(inputs.values()), products, coef, model.response, outputs, exposure)
