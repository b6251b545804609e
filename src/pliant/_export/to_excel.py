"""A formula for one cell of a spreadsheet, whose row 2 holds the inputs from column A."""

from xlsxwriter.utility import xl_col_to_name

from pliant._data.schema import Column
from pliant._export.excel import LONGEST_FORMULA, ExcelPrinter
from pliant._export.expression import Program, Variable
from pliant._export.printer import Options

_LONGEST_TEXT = 255  # within a formula
_MOST_COLUMNS = 16_384
_REMEDY = "`pliant show --format excel --out calculator.xlsx` writes a workbook instead."


def _within_limit(formula: str) -> str:
    if len(formula.encode("utf-16-le")) // 2 > LONGEST_FORMULA:
        raise ValueError(
            f"The formula is longer than the {LONGEST_FORMULA:,} characters of a cell. {_REMEDY}"
        )
    return formula


def _literal(text: str) -> str:
    if len(text) > _LONGEST_TEXT or any(letter < " " for letter in text):
        raise ValueError(f"A cell's formula cannot spell the level {text[:40]!r}. {_REMEDY}")
    return '"' + text.replace('"', '""') + '"'


class _OneCell(ExcelPrinter):
    in_any_case = False

    def __init__(self, program: Program) -> None:
        super().__init__()
        self._places = {column.name: place for place, column in enumerate(program.columns)}
        self._definitions: dict[Variable, str] = {}
        for variable, value in program.assignments():
            self._definitions[variable] = _within_limit(self.operand(value))

    def address(self, column: Column) -> str:
        if (place := self._places[column.name]) >= _MOST_COLUMNS:
            raise ValueError(f"A sheet has only {_MOST_COLUMNS:,} columns. {_REMEDY}")
        return f"{xl_col_to_name(place)}2"

    def array(self, texts: list[str]) -> str:
        return "{" + ",".join(map(_literal, texts)) + "}"

    def variable(self, variable: Variable) -> str:
        return self._definitions[variable]


def write(program: Program, options: Options) -> str:
    """Several results are parted by tabs, so that they are pasted side by side."""
    printer = _OneCell(program)
    values = list(map(printer.text, program.needed_results.values()))
    if checks := "*".join(f"({printer.is_understood(column)})" for column in printer.cells):
        values = [f"IF({checks},{value},NA())" for value in values]
    return "\t".join(_within_limit(f"={value}") for value in values)
