"""A formula as LaTeX, for documents that load amsmath."""

import re

from pliant._data.schema import Column
from pliant._explain.formula import GAP
from pliant._explain.summary import printable
from pliant._export.expression import (
    Amount,
    Call,
    Cell,
    Clamp,
    Compare,
    Exp,
    Expression,
    Hinge,
    IsGap,
    IsIn,
    Largest,
    Number,
    Program,
    Sum,
    UnlessGap,
    Variable,
)
from pliant._export.printer import Options, Printer

_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _words(text: str) -> str:
    return rf"\text{{{printable(text).translate(_ESCAPES)}}}"


class _Latex(Printer):
    times = r"\,"

    def number(self, number: Number) -> str:
        column = number.like or Column("", "number")
        if column.kind == "date":
            return _words(column.show(number.value))
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", column.show(number.value))

    def variable(self, variable: Variable) -> str:
        if variable.column:
            return _words(variable.column.name)
        return f"{variable.symbol}_{{{variable.index}}}" if variable.index else variable.symbol

    def quotient(self, left: Expression, right: Expression) -> str:
        return rf"\frac{{{self.text(left)}}}{{{self.text(right)}}}"

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column) | Amount(Cell(column)):
                return _words(column.name)
            case IsGap(cell):
                return rf"[{self.text(cell)}\text{{ is missing}}]"
            case UnlessGap(_, value, fill):
                return rf"{self.text(value)}\text{{, or }}{self.text(fill)}\text{{ if missing}}"
            case IsIn(cell, levels, reverse):
                listed = ", ".join(_words(GAP if level is None else level) for level in levels)
                relation = r"\notin" if reverse else r"\in"
                return rf"[{self.text(cell)} {relation} \{{{listed}\}}]"
            case Hinge(value):
                return f"({self.text(value)})_+"
            case Largest(parts):
                return rf"\max({', '.join(map(self.text, parts))})"
            case Clamp(value, lower, upper):
                return self.clamped(value, lower, upper, r"\max", r"\min")
            case Call("floor", value):
                return rf"\lfloor {self.text(value)} \rfloor"
            case Call(function, value):
                return rf"\{function}({self.text(value)})"
            case Compare(left, relation, right):
                return f"[{self.text(left)} {relation} {self.text(right)}]"
            case Exp(value):
                return rf"\exp({self.text(value)})"
        raise TypeError(node)

    def equation(self, variable: Variable, value: Expression) -> list[str]:
        first, *others = self.signed_parts(value) if isinstance(value, Sum) else [self.text(value)]
        relation = r"\leftarrow" if variable.column else "="
        return [f"{self.text(variable)} &{relation} {first}", *(rf"&\quad {p}" for p in others)]


def write(program: Program, options: Options) -> str:
    printer, lines = _Latex(), []
    for variable, value in program.assignments():
        lines += printer.equation(variable, value)
    for output, value in program.results.items():
        name = f"P({_words(output)})" if program.probabilities else _words(output)
        lines.append(f"{name} &= {printer.text(value)}")
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"
