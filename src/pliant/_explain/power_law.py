"""A short formula under a log link, written as a product: y = 2.1 · a^1.5 · b^0.5."""

import math

from pliant._explain.formula import Factor, Formula
from pliant._families.links import MAX_EXPONENT
from pliant._mars.terms import FactorKind

_MOST_TERMS, _MOST_EXPONENTIALS = 10, 2  # more are easier to read as a table


def _base(factor: Factor) -> str | None:
    """What the factor is the logarithm of, if that is a plain ratio."""
    if not factor.input.is_plain_log or factor.rounded or factor.kind == FactorKind.MISSING:
        return None
    name = factor.input.source.name
    if factor.kind == FactorKind.LINE and not factor.knot:
        return name
    return f"({factor.ratio()})" if factor.kind == FactorKind.LINE else f"max(1, {factor.ratio()})"


def _multiplier(coef: float, term: tuple[Factor, ...]) -> str:
    logs = [factor for factor in term if _base(factor)]
    others = list(term)
    if logs:
        others.remove(logs[0])
    exponent = " * ".join([f"{coef:.4g}", *map(str, others)])
    if not logs:
        return f"exp({exponent})"
    return f"{_base(logs[0])}^({exponent})" if others else f"{_base(logs[0])}^{exponent}"


def as_power_law(formula: Formula) -> str | None:
    if formula.response.link_name != "log" or len(formula.coef) > 1:
        return None
    constant, *coefs = formula.coef[0]
    if not 0 < len(coefs) < _MOST_TERMS or abs(constant) > MAX_EXPONENT:
        return None
    pairs = sorted(zip(coefs, formula.terms[1:], strict=True), key=lambda p: p[1][0].input.index)
    if sum(not any(map(_base, term)) for _, term in pairs) > _MOST_EXPONENTIALS:
        return None
    multipliers = " · ".join(_multiplier(coef, term) for coef, term in pairs)
    amount = f"{formula.exposure.name} · " if formula.exposure else ""
    return f"{formula.outputs[0]} = {amount}{math.exp(constant):.4g} · {multipliers}"
