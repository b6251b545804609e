"""From a formula to an expression tree. Only here are gaps, factors and links spelled out."""

import math

from pliant._data.features import (
    LEAST_POSITIVE,
    SECONDS_A_DAY,
    SECONDS_AN_HOUR,
    WEEKDAY_OF_EPOCH,
    WEEKDAYS,
    Feature,
)
from pliant._data.schema import Column
from pliant._explain.formula import Factor, Formula, Input
from pliant._explain.summary import show
from pliant._export.expression import (
    Amount,
    Call,
    Cell,
    Clamp,
    Compare,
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

_ZERO_AT_GAPS = "equal", "hidden", "weekday"  # as in `Feature.values`
_FEW_CLASSES = 3  # whose odds are taken pair by pair; more would make that the longer way


def _clamp(value: Expression, low: float, high: float, like: Column | None = None) -> Expression:
    lower, upper = (Number(end, like) if math.isfinite(end) else None for end in (low, high))
    return Clamp(value, lower, upper) if lower or upper else value


def _minus(value: Expression, number: float, like: Column | None = None) -> Expression:
    return Difference(value, Number(number, like)) if number else value


def _modulo(value: Expression, period: float) -> Expression:
    turns = Call("floor", Quotient(value, Number(period)))
    return Difference(value, Product((Number(period), turns)))


def _feature(feature: Feature, cell: Cell) -> Expression:
    """As `Feature.values`, for a cell that is no gap."""
    parameter = feature.parameter
    match feature.kind:
        case "value":
            return cell
        case "log":
            return Call("log", _clamp(_minus(cell, -parameter), LEAST_POSITIVE, math.inf))
        case "hour":
            seconds = Call("floor", _minus(Product((cell, Number(SECONDS_A_DAY))), -0.5))
            return Quotient(_modulo(seconds, SECONDS_A_DAY), Number(SECONDS_AN_HOUR))
        case "weekday":
            return _minus(
                _modulo(_minus(Call("floor", cell), -WEEKDAY_OF_EPOCH), len(WEEKDAYS)), -1
            )
        case "phase":
            return _modulo(cell, parameter)
        case "sin" | "cos":
            return Call(
                feature.kind, Product((Number(2 * math.pi / parameter), _modulo(cell, parameter)))
            )
        case "above":
            return Compare(cell, ">", Number(parameter, cell.column))
        case "equal":
            return Compare(cell, "=", Number(parameter, cell.column))
        case "hidden":
            return Number(0.0)


def _is_missing(item: Input) -> Expression:
    """1 for a gap, and for a code."""
    cell, feature = Cell(item.source), item.feature
    tests: list[Expression] = []
    if feature.least > -math.inf:
        tests.append(Compare(Number(feature.least, item.source), ">", cell))
    if feature.greatest < math.inf:
        tests.append(Compare(cell, ">", Number(feature.greatest, item.source)))
    return UnlessGap(cell, Sum(tuple(tests)), Number(1.0)) if tests else IsGap(cell)


class _Lowering:
    def __init__(self) -> None:
        self.inputs: Stage = {}
        self.shares: Stage = {}  # how far each input is through the bend of a rounded hinge

    def value_of(self, item: Input) -> Variable:
        variable, cell = Variable(f"x{item.index}", column=item.column), Cell(item.source)
        value = _clamp(_feature(item.feature, cell), item.lower, item.upper, item.column)
        # Where gaps are left to the terms, any fill will do: the factors are then multiplied by 0.
        fill = 0.0 if item.has_gaps else item.fill
        if item.feature.kind in _ZERO_AT_GAPS:
            fill = min(max(0.0, item.lower), item.upper)
        elif item.feature.has_codes and not item.has_gaps:
            missing = _is_missing(item)
            kept = Product((Difference(Number(1.0), missing), value))
            value = Sum((kept, Product((missing, Number(fill, item.column)))))
        self.inputs[variable] = UnlessGap(cell, value, Number(fill, item.column))
        return variable

    def factor(self, factor: Factor) -> list[Expression]:
        item = factor.input
        if factor.kind in SUBSETS:
            return [self._subset(factor)]
        if not item.has_gaps or item.feature.kind in _ZERO_AT_GAPS:
            return [Number(0.0) if factor.kind == FactorKind.MISSING else self._ramp(factor)]
        missing = Variable(
            f"missing{item.index}", column=Column(f"missing({item.column.name})", "number")
        )
        self.inputs[missing] = _is_missing(item)
        if factor.kind == FactorKind.MISSING:
            return [missing]
        return [Difference(Number(1.0), missing), self._ramp(factor)]

    def _subset(self, factor: Factor) -> Expression:
        item, reverse = factor.input, factor.kind == FactorKind.OUTSIDE
        if item.source.kind == "text":
            return IsIn(Cell(item.source), factor.levels, reverse)
        code, codes = self.value_of(item), item.column.codes
        tests = [Compare(code, "=", Number(codes[level])) for level in factor.levels]
        inside = Sum(tuple(tests) or (Number(0.0),))
        return Difference(Number(1.0), inside) if reverse else inside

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


def _by_pairs(own: Expression, scores: list[Expression]) -> Expression:
    """A class's probability, from the odds of each other class against it."""
    leads = (s if own == Number(0.0) else Difference(s, own) for s in scores if s != own)
    return Quotient(Number(1.0), Sum((Number(1.0), *map(Exp, leads))))


def _softmax(scores: list[Variable]) -> tuple[list[Stage], list[Expression]]:
    """The first class has a score of zero. Counted from the largest, no odds can overflow."""
    all_scores: list[Expression] = [Number(0.0), *scores]
    if len(all_scores) <= _FEW_CLASSES:
        return [], [_by_pairs(score, all_scores) for score in all_scores]
    top, total = Variable("top", "m"), Variable("total", "t")
    odds: Stage = {
        Variable(f"odds{index}", "o", index + 1): Exp(Difference(score, top))
        for index, score in enumerate(all_scores)
    }
    stages: list[Stage] = [{top: Largest(tuple(all_scores))}, odds, {total: Sum(tuple(odds))}]
    return stages, [Quotient(variable, total) for variable in odds]


def lower(formula: Formula, columns: tuple[Column, ...]) -> Program:
    """`columns` are those of the training table."""
    lowering, names = _Lowering(), tuple(formula.term_names)
    products = [
        [part for factor in term for part in lowering.factor(factor)] for term in formula.terms[1:]
    ]
    shared: Stage = {}
    if len(formula.coef) > 1:  # each term is then worked out once, for all the scores
        for index, parts in enumerate(products, 1):
            shared[Variable(f"term{index}", "b", index)] = Product(tuple(parts) or (Number(1.0),))
        products = [[variable] for variable in shared]
    scores: Stage = {}
    for index, (intercept, *coef) in enumerate(formula.coef):
        terms = (Product((Number(c), *parts)) for c, parts in zip(coef, products, strict=True))
        labels = names[0], *(f"{show(c)} * {name}" for c, name in zip(coef, names[1:], strict=True))
        scores[Variable(f"score{index}", "s", index + 1)] = Sum((Number(intercept), *terms), labels)

    response, stages = formula.response, [lowering.inputs, lowering.shares, shared, scores]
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
    if formula.exposure:
        amount = Amount(Cell(formula.exposure))
        results = {name: Product((amount, rate)) for name, rate in results.items()}
    return Program(list(filter(None, stages)), results, response.link_name == "logit", columns)
