"""A workbook with a cell for each input, and a prediction that follows them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from pliant._data.schema import Column
from pliant._estimators.base import State
from pliant._export.excel import LONGEST_FORMULA, ExcelPrinter
from pliant._export.expression import Expression, Program, Sum, Variable
from pliant._tables.workbook_writer import MOST_ROWS, write_text

Case = Mapping[str, float | str | None]
"""A value for each input, by name: a level, a number, or days since 1970."""

_CASE = "\0"  # stands in a formula for the column of a case, and can be in none otherwise
_SERIAL_OF_1970 = 25_569
_HEAD_ROWS = 3  # the title, a hint and a blank row
_LABEL_WIDTH, _CASE_WIDTH = 44, 20  # characters: a term of two factors; a date with its time
_INPUT = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#BBBBBB", "align": "right"}
_STYLES = {
    "title": {"bold": True, "font_size": 14},
    "heading": {"bold": True, "bottom": 1},
    "result": {"bold": True, "bg_color": "#DDEBF7"},
    "problem": {"font_color": "#C00000"},
    "quiet": {"font_color": "#666666"},
    "note": {"font_color": "#666666", "indent": 1},
    "number": _INPUT,
    "text": _INPUT | {"num_format": "@"},  # or Excel would make a date of the level 1-2
    "percent": _INPUT | {"num_format": "0.00%"},  # so that a typed 12 is 12%
    "date": _INPUT | {"num_format": "yyyy-mm-dd hh:mm"},
    "duration": _INPUT | {"num_format": "[h]:mm:ss"},
}


class _Working(ExcelPrinter):
    """Gives each input and each step a row, and each list of texts a stretch of a second sheet."""

    in_any_case = True

    def __init__(self, program: Program, first_input: int) -> None:
        super().__init__()
        self.input_rows = {c.name: row for row, c in enumerate(program.columns, first_input)}
        self.first = first_input + len(program.columns) + 2  # after a blank row and a heading
        self.steps: list[tuple[str, str]] = []  # each with its label
        self.texts: list[str] = []
        self._arrays: dict[tuple[str, ...], str] = {}
        self._variables: dict[Variable, str] = {}
        for variable, value in program.assignments():
            self._variables[variable] = self._assign(variable, value)

    def step(self, label: str, formula: str) -> str:
        """Returns its address."""
        self.steps.append((label, formula))
        return f"{_CASE}{self.first + len(self.steps)}"

    def _assign(self, variable: Variable, value: Expression) -> str:
        label = variable.column.name if variable.column else variable.name
        if not isinstance(value, Sum) or not value.labels:
            return self.step(label, self.text(value))
        terms = list(map(self.step, value.labels, map(self.text, value.parts)))
        return self.step("sum of the terms", f"SUM({terms[0]}:{terms[-1]})")

    def address(self, column: Column) -> str:
        return f"{_CASE}{self.input_rows[column.name] + 1}"

    def array(self, texts: list[str]) -> str:
        if tuple(texts) not in self._arrays:
            start, stop = len(self.texts) + 1, len(self.texts) + len(texts)
            self._arrays[tuple(texts)] = f"Levels!$A${start}:$A${stop}"
            self.texts += texts
        return self._arrays[tuple(texts)]

    def variable(self, variable: Variable) -> str:
        return self._variables[variable]


class _Sheet:
    """Labels stand in column A, each case in a column of its own, and notes after those."""

    def __init__(self, book: Any, cases: Sequence[Case]) -> None:
        self.sheet, self.cases = book.add_worksheet("Calculator"), cases
        self.styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        self.sheet.set_column(0, 0, _LABEL_WIDTH)
        self.sheet.set_column(1, len(cases), _CASE_WIDTH)
        self.sheet.set_column(len(cases) + 1, len(cases) + 1, _LABEL_WIDTH)
        self.sheet.fit_to_pages(1, 0)

    def label(self, row: int, text: str, style: str, column: int = 0) -> None:
        write_text(self.sheet, row, column, text, self.styles[style])

    def formula(self, row: int, label: str, formula: str, style: str) -> None:
        self.label(row, label, style)
        for column in range(1, len(self.cases) + 1):
            text = "=" + formula.replace(_CASE, xl_col_to_name(column))
            if len(text) > LONGEST_FORMULA:
                raise ValueError(
                    f"The step {label!r} is longer than a cell's {LONGEST_FORMULA:,} characters."
                )
            # With no stored value, a viewer that does not calculate shows nothing, and not 0.
            self.sheet.write_formula(row, column, text, self.styles[style], "")

    def input(self, row: int, column: Column, choices: str | None) -> None:
        write_text(self.sheet, row, 0, column.name if column.reading.duration else column.label)
        kind = "percent" if column.reading.sign == "%" else column.kind
        style = self.styles["duration" if column.reading.duration else kind]
        for place, case in enumerate(self.cases, 1):
            value = case[column.name]
            if value is None:
                self.sheet.write_blank(row, place, None, style)
            elif isinstance(value, str):
                write_text(self.sheet, row, place, value, style)
            else:
                start = _SERIAL_OF_1970 if column.kind == "date" else 0
                self.sheet.write_number(row, place, start + value, style)
        if choices:  # a new level is allowed, as in `predict`
            rule = {"validate": "list", "source": f"={choices}", "show_error": False}
            self.sheet.data_validation(row, 1, row, len(self.cases), rule)


def typical_case(state: State[Any]) -> Case:
    """The medians and commonest levels of the training rows; failing those, the first values."""
    typical, case = {census.input: census.typical for census in state.census}, {}
    for index, column in enumerate(state.schema.columns):
        value = typical.get(index, column.extent[0] if column.extent else 1.0)
        shown = (None, *column.levels)[int(value)] if column.levels else value
        case[column.name] = shown if index in state.used and not math.isnan(value) else None
    return case


def _note(column: Column, is_read: bool) -> str:
    if not is_read:
        return "not used by the formula"
    if column.extent:
        unit = " days" if column.reading.duration else ""
        return "{} to {}{} in training".format(*map(column.show, column.extent), unit)
    return "choose from the list" if column.levels else ""


def write_calculator(stream: BinaryIO, program: Program, title: str, cases: Sequence[Case]) -> None:
    results = program.named_results
    problem_row = _HEAD_ROWS + len(results)
    working = _Working(program, first_input=problem_row + 2)
    values, read = list(map(working.text, results.values())), list(working.cells)
    first_check = working.first + len(working.steps) + 1
    for column in read:
        working.step(f"{column.name} is understood", f"N({working.is_understood(column)})")
    last_check = working.first + len(working.steps)
    checks = f"{_CASE}{first_check}:{_CASE}{last_check}"

    # Beside those, the sheet of levels gets a list to choose from for each input.
    texts = len(working.texts) + sum(len(column.levels) for column in read)
    if max(last_check, texts) > MOST_ROWS:
        raise ValueError(f"The formula or its levels need more than a sheet's {MOST_ROWS:,} rows.")

    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet, levels = _Sheet(book, cases), book.add_worksheet("Levels")
        sheet.label(0, title, "title")
        sheet.label(1, "Change the yellow cells. An empty one is a gap.", "quiet")
        for row, (name, value) in enumerate(zip(results, values, strict=True), _HEAD_ROWS):
            sheet.formula(row, name, f"IF(MIN({checks}),{value},NA())" if read else value, "result")
        if read:
            label = f"INDEX($A{first_check}:$A{last_check},MATCH(0,{checks},0))"
            problem = f'SUBSTITUTE({label}," is understood"," is not understood")'
            sheet.formula(problem_row, "", f'IF(MIN({checks}),"",{problem})', "problem")
        sheet.label(problem_row + 1, "Inputs", "heading")
        for column in program.columns:
            named = list(filter(None, column.levels)) if column in working.cells else []
            row = working.input_rows[column.name]
            sheet.input(row, column, working.array(named) if named else None)
            sheet.label(row, _note(column, column in working.cells), "note", len(cases) + 1)
        sheet.label(working.first - 1, "Working", "heading")
        for row, (label, formula) in enumerate(working.steps, working.first):
            sheet.formula(row, label, formula, "quiet")
        for row, text in enumerate(working.texts):
            write_text(levels, row, 0, text)
