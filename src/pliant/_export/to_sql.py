"""A formula as one SELECT."""

import re
from collections import defaultdict
from itertools import zip_longest

from pliant._data.reading import PADDING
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
from pliant._export.sql_cells import PADDING_NAME, Reader, Step, case, step_name
from pliant._export.sql_dialects import BY_NAME, Dialect, identifier

_PARTS_PER_BRACKET = 50  # of a long sum, as databases limit the depth of an expression
# An offset stops a database from pasting a step into the next, once for every use of a column.
_FENCE = f"LIMIT {2**63 - 1} OFFSET 0"
# PostgreSQL then expects a tenth of the work, and so spends seconds on compiling the query only
# for a table large enough to repay them.
_LAST_FENCE = f"LIMIT (SELECT {2**63 - 1}) OFFSET 0"


class _Sql(Printer):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__()
        self.dialect = dialect

    def number(self, number: Number) -> str:
        return self.dialect.number(number.value)

    def _flag(self, test: str, reverse: bool = False) -> str:
        return case([(test, self.dialect.number(not reverse))], self.dialect.number(reverse))

    def function(self, node: Expression) -> str:
        greatest = self.dialect.greatest
        match node:
            case Cell(column):
                return self.cell_name(column)
            case Amount(cell):
                name = self.text(cell)
                refusal = self.dialect.refusal(cell.column.name, name, node.REFUSAL)
                return case([(f"{name} >= 0", name)], refusal)
            case IsGap(cell):
                return self._flag(f"{self.text(cell)} IS NULL")
            case UnlessGap(cell, value, fill):
                return case([(f"{self.text(cell)} IS NULL", self.text(fill))], self.text(value))
            case IsIn(cell, levels, reverse):
                return self._flag(self._among(cell, levels), reverse)
            case Hinge(value):
                return self.text(Largest((value, Number(0.0))))
            case Largest(parts):
                texts = list(map(self.text, parts))
                return f"{greatest}({', '.join(texts)})" if greatest else _unbeaten(texts)
            case Clamp(value, lower, upper):
                text = self.text(value)
                ends = [(sign, self.text(end)) for sign, end in (("<", lower), (">", upper)) if end]
                return case([(f"{text} {sign} {end}", end) for sign, end in ends], text)
            case Call(function, value):
                return f"{'LN' if function == 'log' else function.upper()}({self.text(value)})"
            case Compare(left, relation, right):
                return self._flag(f"{self.text(left)} {relation} {self.text(right)}")
            case Exp():
                return f"EXP({self.text(node.safe_value)})"
        raise TypeError(node)

    def _among(self, cell: Cell, levels: tuple[str | None, ...]) -> str:
        name = self.text(cell)
        tests = [f"{name} IS NULL"] if None in levels else []
        if named := [self.dialect.literal(level) for level in levels if level is not None]:
            tests.append(f"{name} IN ({', '.join(named)})")
        return " OR ".join(tests) or "1 = 0"

    def column(self, value: Expression) -> str:
        if not isinstance(value, Sum):
            return self.text(value)
        starts = range(0, len(value.parts), _PARTS_PER_BRACKET)
        groups = (self.signed_parts(Sum(value.parts[i : i + _PARTS_PER_BRACKET])) for i in starts)
        return "\n      + ".join("(" + "\n      ".join(group) + ")" for group in groups)


def _unbeaten(parts: list[str]) -> str:
    """The first part that no later one beats."""
    tests = (
        (" AND ".join(f"{part} >= {later}" for later in parts[place + 1 :]), part)
        for place, part in enumerate(parts[:-1])
    )
    return case(tests, parts[-1])


def _refuse_confusion(wanted: list[str], beside: list[str], dialect: Dialect) -> None:
    alike = defaultdict(list)
    for name in dict.fromkeys([*wanted, *beside]):
        alike[dialect.name_key(name)].append(name)
    for name in wanted:
        if len(names := sorted(alike[dialect.name_key(name)])) > 1:
            raise ValueError(
                f"{dialect.title} cannot tell the columns {names[0]!r} and {names[1]!r} apart. "
                "Rename one, and fit again."
            )


def _selections(steps: list[Step], dialect: Dialect) -> list[list[str]]:
    """Each step's columns, with those of earlier steps that a later one reads."""
    selections, read = [], set[str]()
    for place in reversed(range(len(steps))):
        carried = [name for step in steps[:place] for name in step if name in read]
        own = [f"{value} AS {name}" for name, value in steps[place].items()]
        if len(carried) + len(own) > dialect.most_columns:
            raise ValueError(
                f"The query would be wider than the {dialect.most_columns:,} columns that "
                f"{dialect.title} allows. Fit fewer terms, or use DuckDB."
            )
        selections.append([*filter(None, [", ".join(carried)]), *own])
        read.update(re.findall(r"\w+", " ".join(steps[place].values())))
    return selections[::-1]


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n    " + ",\n    ".join(columns) + f"\n  FROM {source}"


def write(program: Program, options: Options) -> str:
    dialect, results = BY_NAME[options.dialect], program.named_results
    printer, keep = _Sql(dialect), list(dict.fromkeys(options.keep))
    stages = [{v.name: printer.column(value) for v, value in s.items()} for s in program.stages]
    last = {identifier(name): f"kept{place}" for place, name in enumerate(keep)}
    last |= {identifier(name): printer.column(value) for name, value in results.items()}
    readers = [Reader(column, name, dialect) for column, name in printer.cells.items()]

    if taken := [name for name in keep if dialect.name_key(name) in map(dialect.name_key, results)]:
        raise ValueError(f"The column {taken[0]!r} cannot be kept, as a result has its name.")
    sources = {f"kept{place}": name for place, name in enumerate(keep)}
    sources |= {reader.raw: reader.column.name for reader in readers}
    beside = [column.name for column in program.columns]
    beside += [] if program.probabilities else program.results
    _refuse_confusion(list(sources.values()), beside, dialect)

    # SQLite would take an unknown bare name for text.
    first = {alias: f"source.{identifier(name)}" for alias, name in sources.items()}
    first[PADDING_NAME] = dialect.literal(PADDING.replace("\0", "")) + " /* every kind of space */"
    side_by_side = zip_longest(*(reader.steps() for reader in readers), fillvalue=Step())
    reading = [{name: v for step in steps for name, v in step.items()} for steps in side_by_side]
    *selections, final = _selections([first, *reading, *stages, last], dialect)
    source, parts = f"{identifier(options.table)} AS source", []
    for number, columns in enumerate(selections):
        fence = _LAST_FENCE if dialect.compiles and number == len(selections) - 1 else _FENCE
        parts.append(f"{step_name(number)} AS (\n  {_select(columns, source)}\n  {fence}\n)")
        source = step_name(number)
    return f"WITH {', '.join(parts)}\n{_select(final, source)}\n"
