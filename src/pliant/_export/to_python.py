"""A formula as a Python function that needs only the standard library."""

import inspect

from pliant._data.reading import NUMERAL, PADDING
from pliant._data.schema import Column
from pliant._export import python_cells, spellings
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
)
from pliant._export.printer import Options, Printer
from pliant._runtime.limits import MAX_MAGNITUDE

_MODULES = "datetime", "decimal", "math", "numbers", "re", "unicodedata"


def _settings(column: Column) -> tuple[object, ...]:
    """The arguments of its kind's reader, after the cell."""
    reading, gap_words = column.reading, spellings.gap_words(column)
    if column.kind == "text":
        return spellings.exact(column), column.levels_by_key
    if column.kind == "date":
        return (gap_words,)
    return gap_words, spellings.gap_codes(column), reading.decimal == "comma", reading.duration


def _read(column: Column, name: str) -> str:
    label = "" if column.kind == "text" else f"{column.name!r}, "
    return f"{name} = _read_{column.kind}({label}row[{column.name!r}], *_{name.upper()})"


class _Python(Printer):
    def number(self, number: Number) -> str:
        return repr(float(number.value))

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column):
                return self.cell_name(column)
            case Amount(cell):
                name = self.text(cell)
                refusal = f"_refuse({cell.column.name!r}, {name}, {node.REFUSAL!r})"
                return f"({refusal} if {name} is None or {name} < 0 else {name})"
            case IsGap(cell):
                return f"({self.text(cell)} is None)"
            case UnlessGap(cell, value, fill):
                return f"({self.text(fill)} if {self.text(IsGap(cell))} else {self.text(value)})"
            case IsIn(cell, levels, reverse):
                return f"({self.text(cell)} {'not in' if reverse else 'in'} {levels!r})"
            case Hinge(value):
                return f"max(0.0, {self.text(value)})"
            case Largest(parts):
                return f"max({', '.join(map(self.text, parts))})"
            case Clamp(value, lower, upper):
                return self.clamped(value, lower, upper, "max", "min")
            case Call(function, value):
                return f"math.{function}({self.text(value)})"
            case Compare(left, relation, right):
                operator = "==" if relation == "=" else relation
                return f"({self.text(left)} {operator} {self.text(right)})"
            case Exp():
                return f"math.exp({self.text(node.safe_value)})"
        raise TypeError(node)

    def assignment(self, name: str, value: Expression) -> list[str]:
        """A long sum takes a statement for each part, as Python limits an expression's depth."""
        first, *others = value.parts if isinstance(value, Sum) else (value,)
        return [f"{name} = {self.text(first)}", *(f"{name} += {self.text(p)}" for p in others)]


def write(program: Program, options: Options) -> str:
    printer = _Python()
    what = "The probabilities of" if program.probabilities else "The prediction of"
    steps = [line for v, e in program.assignments() for line in printer.assignment(v.name, e)]
    results = list(map(printer.text, program.results.values()))
    lines = [
        '"""`row` maps column names to values."""',
        f"# {what} {', '.join(map(repr, program.results))}.",
        *(_read(column, name) for column, name in printer.cells.items()),
        *steps,
        f"return {results[0]}" if len(results) == 1 else f"return [{', '.join(results)}]",
    ]
    constants = {"_PADDING": PADDING, "_NUMERAL": NUMERAL.pattern, "_LARGEST": MAX_MAGNITUDE}
    constants |= {f"_{name.upper()}": _settings(column) for column, name in printer.cells.items()}
    parts = [
        "".join(f"import {module}\n" for module in _MODULES) + "from typing import Any, NoReturn\n",
        "def predict(row):\n" + "".join(f"    {line}\n" for line in lines),
        "".join(f"{name} = {value!r}\n" for name, value in constants.items()),
        *(inspect.getsource(f) for _, f in inspect.getmembers(python_cells, inspect.isfunction)),
    ]
    return "\n\n".join(parts)
