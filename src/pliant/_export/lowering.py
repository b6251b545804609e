"""From a formula to an expression tree. Only here are gaps, factors and links spelled out."""

import math

from pliant._data.schema import Column
from pliant._explain.formula import Factor, Formula, Input
from pliant._export.expression import (
    Cell,
    Clamp,
    Difference,
    Exp,
    Expression,
    Hinge,
    IsGap,
    IsIn,
    Largest,
    Number,
    Product,
    Program,
    Quotient,
    Stage,
    Sum,
    UnlessGap,
    Variable,
)
from pliant._mars.terms import SUBSETS, FactorKind


def _clamp(value: Expression, low: float, high: float, like: Column | None = None) -> Expression:
    lower, upper = (Number(end, like) if math.isfinite(end) else None for end in (low, high))
    return Clamp(value, lower, upper) if lower or upper else value


def _minus(value: Expression, number: float, like: Column | None = None) -> Expression:
    return Difference(value, Number(number, like)) if number else value


class _Lowering:
    def __init__(self) -> None:
        self.inputs: Stage = {}
        self.shares: Stage = {}  # how far each input is through the bend of a rounded hinge

    def value_of(self, item: Input) -> Variable:
        variable = Variable(f"x{item.index}", column=item.column)
        cell = Cell(item.column)
        # Where gaps are left to the terms, any fill will do: the factors are then multiplied by 0.
        fill = Number(0.0 if item.has_gaps else item.fill, item.column)
        self.inputs[variable] = UnlessGap(
            cell, _clamp(cell, item.lower, item.upper, item.column), fill
        )
        return variable

    def factor(self, factor: Factor) -> list[Expression]:
        cell = Cell(factor.input.column)
        if factor.kind == FactorKind.MISSING:
            return [IsGap(cell)] if factor.input.has_gaps else [Number(0.0)]
        if factor.kind in SUBSETS:
            return [IsIn(cell, factor.levels, reverse=factor.kind == FactorKind.OUTSIDE)]
        if factor.input.has_gaps:
            return [Difference(Number(1.0), IsGap(cell)), self._ramp(factor)]
        return [self._ramp(factor)]

    def _ramp(self, factor: Factor) -> Expression:
        value, column = self.value_of(factor.input), factor.input.column
        if factor.kind == FactorKind.BELOW:
            past: Expression = Difference(Number(factor.knot, column), value)
        else:
            past = _minus(value, factor.knot, column)
        if factor.kind == FactorKind.LINE:
            return past
        return self._cubic(past, *factor.reach) if factor.rounded else Hinge(past)

    def _cubic(self, past: Expression, before: float, after: float) -> Expression:
        """Friedman 1991, eq. 34."""
        count = len(self.shares) + 1
        share = Variable(f"share{count}", "r", count)
        self.shares[share] = _clamp(Quotient(_minus(past, -before), Number(before + after)), 0, 1)
        slope = Sum((Number(2 * after - before), Product((Number(before - after), share))))
        return Sum((Product((share, share, slope)), Hinge(_minus(past, after))))


def _softmax(scores: list[Variable]) -> tuple[list[Stage], list[Expression]]:
    """The first class has a score of zero. Counted from the largest, no odds can overflow."""
    all_scores: list[Expression] = [Number(0.0), *scores]
    top, total = Variable("top", "m"), Variable("total", "t")
    odds: Stage = {
        Variable(f"odds{index}", "o", index + 1): Exp(Difference(score, top))
        for index, score in enumerate(all_scores)
    }
    stages: list[Stage] = [{top: Largest(tuple(all_scores))}, odds, {total: Sum(tuple(odds))}]
    return stages, [Quotient(variable, total) for variable in odds]


def lower(formula: Formula) -> Program:
    lowering = _Lowering()
    products = [
        [part for factor in term for part in lowering.factor(factor)] for term in formula.terms[1:]
    ]
    scores: Stage = {}
    for index, (intercept, *coef) in enumerate(formula.coef):
        terms = (Product((Number(c), *parts)) for c, parts in zip(coef, products, strict=True))
        scores[Variable(f"score{index}", "s", index + 1)] = Sum((Number(intercept), *terms))

    response, stages = formula.response, [lowering.inputs, lowering.shares, scores]
    means: list[Expression]
    match response.link_name:
        case "identity":
            means = list(scores)
        case "log":
            means = [Exp(score) for score in scores]
        case "logit":
            further, means = _softmax(list(scores))
            stages += further
    results = {
        name: _clamp(mean, low, high)
        for name, mean, (low, high) in zip(formula.outputs, means, formula.bounds, strict=True)
    }
    return Program(list(filter(None, stages)), results, response.link_name == "logit")
