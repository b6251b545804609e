"""A formula as a Python function that needs only the standard library."""

from pliant._export.expression import (
    Cell,
    Clamp,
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

_READERS = {"number": "float", "date": "_days", "text": "_level"}
_IS_GAP = """
def _is_gap(value):
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))
"""
_DAYS = """
def _days(value):
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86400
"""
_LEVEL = """
def _level(value):
    if _is_gap(value):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
"""


class _Python(Printer):
    def __init__(self) -> None:
        self.kinds_read: set[str] = set()

    def number(self, number: Number) -> str:
        return repr(float(number.value))

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column):
                self.kinds_read.add(column.kind)
                return f"{_READERS[column.kind]}(row[{column.name!r}])"
            case IsGap(Cell(column)):
                return f"_is_gap(row[{column.name!r}])"
            case UnlessGap(cell, value, fill):
                return f"({self.text(fill)} if {self.text(IsGap(cell))} else {self.text(value)})"
            case IsIn(cell, levels, reverse):
                return f"({self.text(cell)} {'not in' if reverse else 'in'} {levels!r})"
            case Hinge(value):
                return f"max(0.0, {self.text(value)})"
            case Largest(parts):
                return f"max({', '.join(map(self.text, parts))})"
            case Clamp(value, lower, upper):
                text = f"max({self.text(value)}, {self.text(lower)})" if lower else self.text(value)
                return f"min({text}, {self.text(upper)})" if upper else text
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
    lines = [f"# {what} {', '.join(map(repr, program.results))}."]
    for stage in program.stages:
        for variable, value in stage.items():
            lines += printer.assignment(variable.name, value)
    results = list(map(printer.text, program.results.values()))
    lines.append(f"return {results[0]}" if len(results) == 1 else f"return [{', '.join(results)}]")

    body = "".join(f"    {line}\n" for line in lines)
    pieces = [
        "import math\n",
        f'\ndef predict(row):\n    """`row` maps column names to values."""\n{body}',
        _IS_GAP,
    ]
    if "date" in printer.kinds_read:
        pieces = ["import datetime", *pieces, _DAYS]
    if "text" in printer.kinds_read:
        pieces.append(_LEVEL)
    return "\n".join(pieces)
