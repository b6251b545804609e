"""A formula as a Python function that needs only the standard library."""

import math

from pliant._data.schema import Column
from pliant._export.expression import (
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

_IS_GAP = """
def _is_gap(value):
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))
"""
_READERS = {
    "number": """
def _number(value, gap_codes):
    return None if _is_gap(value) or float(value) in gap_codes else float(value)
""",
    "date": """
def _date(value):
    if _is_gap(value):
        return None
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86400
""",
    "text": """
def _text(value, levels, spellings):
    if _is_gap(value):
        return None
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if value in levels:
        return value
    return text if text in levels else spellings.get(text.lower(), text)
""",
}


def _read(column: Column) -> str:
    cell = f"row[{column.name!r}]"
    if column.kind == "text":
        return f"_text({cell}, {column.levels!r}, {column.lower_case_spellings()!r})"
    if column.kind == "date":
        return f"_date({cell})"
    return f"_number({cell}, {sorted(set(filter(math.isfinite, column.reading.gap_codes)))!r})"


class _Python(Printer):
    def number(self, number: Number) -> str:
        return repr(float(number.value))

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column):
                return self.cell_name(column)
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
                text = f"max({self.text(value)}, {self.text(lower)})" if lower else self.text(value)
                return f"min({text}, {self.text(upper)})" if upper else text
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
    steps = [
        line
        for stage in program.stages
        for variable, value in stage.items()
        for line in printer.assignment(variable.name, value)
    ]
    results = list(map(printer.text, program.results.values()))
    lines = [
        '"""`row` maps column names to values."""',
        f"# {what} {', '.join(map(repr, program.results))}.",
        *(f"{name} = {_read(column)}" for column, name in printer.cells.items()),
        *steps,
        f"return {results[0]}" if len(results) == 1 else f"return [{', '.join(results)}]",
    ]
    kinds = sorted({column.kind for column in printer.cells})
    imports = "import datetime\nimport math\n" if "date" in kinds else "import math\n"
    function = "\ndef predict(row):\n" + "".join(f"    {line}\n" for line in lines)
    return "\n".join([imports, function, _IS_GAP, *(_READERS[kind] for kind in kinds)])
