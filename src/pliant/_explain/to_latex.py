"""A formula as LaTeX, for documents that load amsmath."""

import math
import re

from pliant._data.schema import Column
from pliant._explain.formula import GAP, Factor, Formula, Input
from pliant._explain.summary import printable
from pliant._mars.terms import INSIDE, LINE, MISSING

_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_NUMBER = Column("", "number")


def _text(text: str) -> str:
    return rf"\text{{{printable(text).translate(_ESCAPES)}}}"


def _value(value: float, column: Column = _NUMBER) -> str:
    if math.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    if column.kind == "date":
        return _text(column.show(value))
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", column.show(value))


def _factor(factor: Factor) -> str:
    column = factor.input.column
    name = _text(column.name)
    if factor.kind == MISSING:
        return rf"[{name}\text{{ is missing}}]"
    if factor.kind >= INSIDE:
        levels = ", ".join(_text(GAP if level is None else level) for level in factor.levels)
        relation = r"\in" if factor.kind == INSIDE else r"\notin"
        return rf"[{name} {relation} \{{{levels}\}}]"
    past = factor.difference(name, _value(factor.knot, column))
    if factor.rounded:
        return f"c({past}; {_value(factor.reach[0])}, {_value(factor.reach[1])})"
    return f"({past})" if factor.kind == LINE else f"({past})_+"


def _limited(value: str, low: float, high: float, column: Column = _NUMBER) -> str:
    if math.isinf(low) and math.isinf(high):
        return value
    return rf"\min(\max({value}, {_value(low, column)}), {_value(high, column)})"


def _confinement(item: Input) -> str:
    name = _text(item.column.name)
    gaps = "" if math.isnan(item.fill) else rf"\text{{, or }}{_value(item.fill, item.column)}"
    gaps += r"\text{ if missing}" if gaps else r"\text{, with factors of 0 if missing}"
    return rf"{name} &\leftarrow {_limited(name, item.lower, item.upper, item.column)}{gaps}"


def to_latex(formula: Formula) -> str:
    lines = [_confinement(item) for item in formula.inputs if item.column.kind != "text"]
    if any(factor.rounded for term in formula.terms for factor in term):
        lines.append(
            r"c(u; a, b) &= \begin{cases} 0 & u \le -a \\ u & u \ge b \\ "
            r"(2b - a) r^2 + (a - b) r^3,\ r = \frac{u + a}{a + b} & \text{otherwise} \end{cases}"
        )
    for output, coef in enumerate(formula.coef, 1):
        lines.append(f"s_{{{output}}} &= {_value(coef[0])}")
        for value, term in zip(coef[1:], formula.terms[1:], strict=True):
            product = r"\,".join([_value(abs(value)), *map(_factor, term)])
            lines.append(rf"&\quad {'-' if value < 0 else '+'} {product}")
    if formula.link == "logit":
        odds = ["1", *(f"e^{{s_{{{output}}}}}" for output in range(1, len(formula.outputs)))]
        for name, own in zip(formula.outputs, odds, strict=True):
            lines.append(rf"P({_text(name)}) &= {own} / ({' + '.join(odds)})")
    else:
        for output, (name, (low, high)) in enumerate(
            zip(formula.outputs, formula.limits, strict=True), 1
        ):
            score = f"e^{{s_{{{output}}}}}" if formula.link == "log" else f"s_{{{output}}}"
            lines.append(f"{_text(name)} &= {_limited(score, low, high)}")
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"
