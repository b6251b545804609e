"""A formula as one SELECT, in SQL that SQLite and DuckDB both run."""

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

_PARTS_PER_BRACKET = 50  # of a long sum, as databases limit the depth of an expression
# An offset stops a database from pasting a stage into the next, once for every use of a column.
_FENCE = f"LIMIT {2**63 - 1} OFFSET 0"


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot spell {text!r}, which holds a null character.")
    return mark + text.replace(mark, mark * 2) + mark


def _double(value: float) -> str:
    """With an exponent, without which it would be read as a decimal of fixed precision."""
    text = repr(float(value))
    return text if "e" in text else text + "e0"


def _days(cell: str) -> str:
    """Days since 1970 from the ISO spelling, as databases share no date arithmetic."""

    def part(start: int, length: int, kind: str = "INTEGER") -> str:
        return f"CAST('0' || SUBSTR(CAST({cell} AS VARCHAR), {start}, {length}) AS {kind})"

    def whole(number: str, divisor: int) -> str:
        return f"(({number}) - ({number}) % {divisor}) / {divisor}e0"

    # Counted from March, so that a leap day ends its year, and five months have 153 days.
    year = f"{part(1, 4)} - CASE WHEN {part(6, 2)} < 3 THEN 1 ELSE 0 END"
    leap_days = f"{whole(year, 4)} - {whole(year, 100)} + {whole(year, 400)}"
    months = whole(f"153 * (({part(6, 2)} + 9) % 12) + 2", 5)
    seconds = f"{part(12, 2)} * 3600 + {part(15, 2)} * 60 + {part(18, 9, 'DOUBLE')}"
    days = f"365 * ({year}) + {leap_days} + {months} + {part(9, 2)}"
    return f"({days} - 719469 + ({seconds}) / 86400e0)"  # 719,469 is that count for 1 January 1970


class _Sql(Printer):
    def number(self, number: Number) -> str:
        return _double(number.value)

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column):
                return self.cell_name(column)
            case IsGap(cell):
                return f"CASE WHEN {self.text(cell)} IS NULL THEN 1 ELSE 0 END"
            case UnlessGap(cell, value, fill):
                test = f"{self.text(cell)} IS NULL"
                return f"CASE WHEN {test} THEN {self.text(fill)} ELSE {self.text(value)} END"
            case IsIn(cell, levels, reverse):
                return (
                    f"CASE WHEN {self._among(cell, levels)} THEN {1 - reverse} ELSE {+reverse} END"
                )
            case Hinge(value):
                return f"CASE WHEN {self.text(value)} > 0 THEN {self.text(value)} ELSE 0 END"
            case Largest(parts):
                return self._largest(list(map(self.text, parts)))
            case Clamp(value, lower, upper):
                cases = (
                    f"WHEN {self.text(value)} {sign} {self.text(bound)} THEN {self.text(bound)}"
                    for sign, bound in (("<", lower), (">", upper))
                    if bound
                )
                return f"CASE {' '.join(cases)} ELSE {self.text(value)} END"
            case Call(function, value):
                return f"{'LN' if function == 'log' else function.upper()}({self.text(value)})"
            case Compare(left, relation, right):
                return (
                    f"CASE WHEN {self.text(left)} {relation} {self.text(right)} THEN 1 ELSE 0 END"
                )
            case Exp():
                return f"EXP({self.text(node.safe_value)})"
        raise TypeError(node)

    def _among(self, cell: Cell, levels: tuple[str | None, ...]) -> str:
        tests = [f"{self.text(cell)} IS NULL"] if None in levels else []
        if named := [_quote(level, "'") for level in levels if level is not None]:
            tests.append(f"{self.text(cell)} IN ({', '.join(named)})")
        return " OR ".join(tests) or "1 = 0"

    def _largest(self, parts: list[str]) -> str:
        """The first part that no later one beats, as databases share no function for it."""
        cases = []
        for place, part in enumerate(parts[:-1]):
            tests = " AND ".join(f"{part} >= {later}" for later in parts[place + 1 :])
            cases.append(f"WHEN {tests} THEN {part}")
        return f"CASE {' '.join(cases)} ELSE {parts[-1]} END"

    def column(self, name: str, value: Expression) -> str:
        if not isinstance(value, Sum):
            return f"{self.text(value)} AS {name}"
        starts = range(0, len(value.parts), _PARTS_PER_BRACKET)
        groups = (self.signed_parts(Sum(value.parts[i : i + _PARTS_PER_BRACKET])) for i in starts)
        brackets = ("(" + "\n      ".join(group) + ")" for group in groups)
        return "\n      + ".join(brackets) + f" AS {name}"


def _level(text: str, column: Column) -> str:
    def literal(level: str | None) -> str:
        return "NULL" if level is None else _quote(level, "'")

    levels = ", ".join(literal(level) for level in column.levels if level is not None) or "NULL"
    spellings = column.lower_case_spellings().items()
    cases = " ".join(
        f"WHEN {literal(spelling)} THEN {literal(level)}" for spelling, level in spellings
    )
    return (
        f"CASE WHEN {text} IN ({levels}) THEN {text}"
        f" WHEN TRIM({text}) IN ({levels}) THEN TRIM({text})"
        f" ELSE CASE LOWER(TRIM({text})) {cases} ELSE {text} END END"
    )


def _read(column: Column) -> str:
    cell = "source." + _quote(column.name, '"')  # SQLite takes an unknown bare name for text
    if column.kind == "date":
        return _days(cell)
    if column.kind == "text":
        return _level(f"CAST({cell} AS VARCHAR)", column)
    number = f"CAST({cell} AS DOUBLE)"
    for code in sorted(set(filter(math.isfinite, column.reading.gap_codes))):
        number = f"NULLIF({number}, {_double(code)})"
    return number


def _result_name(program: Program, output: str) -> str:
    if program.probabilities:
        return f"probability_{output}"
    return f"prediction_{output}" if len(program.results) > 1 else "prediction"


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n    " + ",\n    ".join(columns) + f"\n  FROM {source}"


def write(program: Program, options: Options) -> str:
    printer = _Sql()
    stages = [
        ["*", *(printer.column(variable.name, value) for variable, value in stage.items())]
        for stage in program.stages
    ]
    results = [
        printer.column(_quote(_result_name(program, output), '"'), value)
        for output, value in program.results.items()
    ]
    cells = [f"{_read(column)} AS {name}" for column, name in printer.cells.items()]
    source, steps = _quote(options.table, '"') + " AS source", []
    for number, columns in enumerate([cells or ["1 AS cell"], *stages]):
        steps.append(f"pliant_{number} AS (\n  {_select(columns, source)}\n  {_FENCE}\n)")
        source = f"pliant_{number}"
    return f"WITH {', '.join(steps)}\n{_select(results, source)}\n"
