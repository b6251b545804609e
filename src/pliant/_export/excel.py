"""Formulas for spreadsheets, in functions that Excel 2007 and LibreOffice share."""

from abc import abstractmethod

from pliant._data.reading import PADDING
from pliant._data.schema import Column
from pliant._export import spellings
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
    UnlessGap,
)
from pliant._export.printer import Printer

# Excel's own limit. No formula here comes near its other, of 64 nested calls.
LONGEST_FORMULA = 8_192
_FUNCTIONS = {"log": "LN", "sin": "SIN", "cos": "COS", "floor": "INT"}
_SPACES = [space for space in PADDING if space >= " "]  # CLEAN takes out the others
_SQUEEZE = str.maketrans(dict.fromkeys([*_SPACES, *map(chr, range(ord(" ")))]))


class ExcelPrinter(Printer):
    """It is left to say where inputs, variables and lists of texts stand."""

    times, blank = "*", ""
    in_any_case: bool  # whether there is room to list the usual changes of a level's case

    @abstractmethod
    def address(self, column: Column) -> str: ...

    @abstractmethod
    def array(self, texts: list[str]) -> str: ...

    def number(self, number: Number) -> str:
        return repr(float(number.value)).removesuffix(".0").upper()

    def _cell(self, column: Column) -> str:
        self.cell_name(column)
        return self.address(column)

    def _is_gap(self, column: Column) -> str:
        cell, codes = self._cell(column), spellings.gap_codes(column)
        tests = [f'{cell}=""', *(f"{cell}={self.number(Number(code))}" for code in codes)]
        return f"OR({','.join(tests)})" if codes else tests[0]

    def _count(self, value: str, texts: list[str]) -> str:
        """EXACT minds the case, and unlike MATCH takes no text for a pattern."""
        return f"SUMPRODUCT(--EXACT({value},{self.array(texts)}))" if texts else "0"

    def _count_numbers(self, value: str, numbers: list[float]) -> str:
        listed = ",".join(self.number(Number(number)) for number in numbers)
        return f"SUMPRODUCT(--({value}={{{listed}}}))" if numbers else "0"

    def _is_in(self, column: Column, levels: set[str | None]) -> str:
        """A number is compared as such, since its text depends on the locale."""
        cell, usual = self._cell(column), spellings.usual(column, in_any_case=self.in_any_case)
        as_text = self._count(cell, [text for text, level in usual.items() if level in levels])
        if not (numbers := spellings.by_number(column)):
            return as_text
        as_number = self._count_numbers(
            cell, [n for n, level in numbers.items() if level in levels]
        )
        return f"IF(ISNUMBER({cell}),{as_number},{as_text})"

    def is_understood(self, column: Column) -> str:
        """Whether the cell is a number, a listed spelling, or unlike every level."""
        cell = self.address(column)
        if column.kind != "text":
            return f'T({cell})=""'
        small = {a: b for a, b in spellings.capitals(column).items() if a == a.lower()}
        key = f"LOWER(CLEAN({cell}))"
        for old, new in (dict.fromkeys(_SPACES, "") | small).items():
            key = f'SUBSTITUTE({key},"{old}","{new}")'
        alike = dict.fromkeys(text.translate(_SQUEEZE) for text in spellings.lookalikes(column))
        usual = spellings.usual(column, in_any_case=self.in_any_case)
        listed, doubts = self._count(cell, list(usual)), self._count(key, list(alike))
        if not (numbers := list(spellings.by_number(column))):
            return f"OR({listed}>0,{doubts}=0)"
        doubts += "+" + self._count_numbers(f'IFERROR(VALUE({key}),"")', numbers)
        # A sheet compares fifteen digits, so one number could match two levels.
        is_single = f"{self._count_numbers(cell, numbers)}<2"
        return f"IF(ISNUMBER({cell}),{is_single},OR({listed}>0,{doubts}=0))"

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column) if column.kind == "date":
                return f"({self._cell(column)}-DATE(1970,1,1))"
            case Cell(column):
                return f"N({self._cell(column)})"  # MAX and MIN would pass over TRUE
            case Amount(cell):
                value = self.text(cell)
                return f"IF(OR({self._is_gap(cell.column)},{value}<0),NA(),{value})"
            case IsGap(cell):
                return f"N({self._is_gap(cell.column)})"
            case UnlessGap(cell, value, fill):
                return f"IF({self._is_gap(cell.column)},{self.text(fill)},{self.text(value)})"
            case IsIn(Cell(column), levels, reverse):
                count = self._is_in(column, set(levels))
                return f"(1-{count})" if reverse else count
            case Hinge(value):
                return f"MAX(0,{self.text(value)})"
            case Largest(parts):
                return f"MAX({','.join(map(self.text, parts))})"
            case Clamp(value, lower, upper):
                return self.clamped(value, lower, upper, "MAX", "MIN")
            case Call(function, value):
                return f"{_FUNCTIONS[function]}({self.text(value)})"
            case Compare(left, relation, right):
                return f"N({self.text(left)}{relation}{self.text(right)})"
            case Exp():
                return f"EXP({self.text(node.safe_value)})"
        raise TypeError(node)
