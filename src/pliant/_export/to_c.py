"""A formula as a C99 function that needs only math.h, and allocates nothing."""

from importlib.resources import files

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
    Program,
    Sum,
    UnlessGap,
)
from pliant._export.printer import Options, Printer
from pliant._runtime.limits import MAX_MAGNITUDE

_LONGEST_NUMERAL = 30  # characters that `NUMERAL` matches
_MARKS = '"\\?*'  # which could end a string or a comment, or start a trigraph


def _literal(text: str) -> str:
    """In ASCII, and safe within a comment too."""
    if "\0" in text:
        raise ValueError(f"C cannot spell {text!r}, which holds a null character.")
    plain = {byte for byte in range(ord(" "), ord("~") + 1) if chr(byte) not in _MARKS}
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


class _C(Printer):
    def number(self, number: Number) -> str:
        return repr(float(number.value))

    def function(self, node: Expression) -> str:
        match node:
            case Cell(column):
                return self.cell_name(column)
            case Amount(cell):
                return f"({self.text(cell)} >= 0.0 ? {self.text(cell)} : NAN)"
            case IsGap(cell):
                return f"(isnan({self.text(cell)}) ? 1.0 : 0.0)"
            case UnlessGap(cell, value, fill):
                return f"(isnan({self.text(cell)}) ? {self.text(fill)} : {self.text(value)})"
            case IsIn(cell, levels, reverse):
                name, codes = self.text(cell), cell.column.codes
                test = " || ".join(f"{name} == {codes[level]}" for level in levels) or f"{name} < 0"
                return f"({test} ? {float(not reverse)} : {float(reverse)})"
            case Hinge(value):
                return f"fmax(0.0, {self.text(value)})"
            case Largest((first, *others)):
                return "fmax(" * len(others) + ", ".join(
                    [self.text(first), *(f"{self.text(part)})" for part in others)]
                )
            case Clamp(value, lower, upper):
                return self.clamped(value, lower, upper, "fmax", "fmin")
            case Call(function, value):
                return f"{function}({self.text(value)})"
            case Compare(left, relation, right):
                operator = "==" if relation == "=" else relation
                return f"({self.text(left)} {operator} {self.text(right)} ? 1.0 : 0.0)"
            case Exp():
                return f"exp({self.text(node.safe_value)})"
        raise TypeError(node)

    def statement(self, start: str, value: Expression) -> str:
        parts = self.signed_parts(value) if isinstance(value, Sum) else [self.text(value)]
        return f"{start} = " + "\n        ".join(parts) + ";"


def _table(name: str, pairs: list[str], kind: str) -> str:
    rows = "".join(f"    {{{pair}}},\n" for pair in [*pairs, "0, 0"])
    return f"static const struct {kind} {name}[] = {{\n{rows}}};\n"


def _level_tables(column: Column, name: str) -> list[str]:
    tables = []
    for part, meanings in ("exact", spellings.exact(column)), ("keys", spellings.by_key(column)):
        pairs = [f"{_literal(t)}, {spellings.code_of(column, v)}" for t, v in meanings.items()]
        tables.append(_table(f"{name}_{part}", pairs, "spelling"))
    capitals = [", ".join(map(_literal, pair)) for pair in spellings.capitals(column).items()]
    return [*tables, _table(f"{name}_capitals", capitals, "capital")]


def _level_finder(columns: dict[Column, str]) -> list[str]:
    keys = (key for column in columns for key in spellings.by_key(column))
    longest = max(_LONGEST_NUMERAL, *(len(key.encode()) for key in keys))
    padding = ", ".join(map(_literal, PADDING.replace("\0", "")))
    return [
        f"enum {{ KEY_ROOM = {longest + 1} }};\n"
        f"static const char *const padding[] = {{{padding}, 0}};\n",
        files("pliant._export").joinpath("levels.c").read_text(encoding="utf-8"),
        *(table for column, name in columns.items() for table in _level_tables(column, name)),
    ]


def _read(column: Column, name: str, place: int) -> str:
    if column.kind == "text":
        tables = f"{name}_exact, {name}_keys, {name}_capitals"
        gap = spellings.code_of(column, None)
        return f"const int {name} = text[{place}] ? level(text[{place}], {tables}) : {gap};"
    is_code = " || ".join(f"x[{place}] == {code!r}" for code in spellings.gap_codes(column))
    return f"const double {name} = {f'{is_code} ? NAN : ' if is_code else ''}x[{place}];"


def _description(program: Program, arrays: dict[str, list[Column]]) -> str:
    lines = ["A formula from pliant. Compile it without -ffast-math, and link it with -lm.", ""]
    for array, columns in arrays.items():
        for place, column in enumerate(columns):
            unit = "days since 1970, in UTC" if column.kind == "date" else ""
            unit = "days" if column.reading.duration else unit
            lines.append(f"{array}[{place}]  {_literal(column.name)}  {unit}")
    for place, name in enumerate(results := program.needed_results):
        lines.append(f"{f'result[{place}]' if len(results) > 1 else 'returns'}  {_literal(name)}")
    gaps = "NAN, or a null pointer among the texts, which are UTF-8" if "text" in arrays else "NAN"
    lines += ["", f"A gap is {gaps}.", "Inputs that the model refuses, such as infinity, give NAN."]
    return "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n"


def write(program: Program, options: Options) -> str:
    printer, results = _C(), list(program.needed_results.values())
    steps = [printer.statement(f"const double {v.name}", e) for v, e in program.assignments()]
    values = list(map(printer.text, results))
    arrays = {"x": program.columns_of(text=False)}
    parameters = ["const double x[]"]
    if texts := program.columns_of(text=True):
        arrays["text"] = texts
        parameters.append("const char *const text[]")
    places = {column: place for columns in arrays.values() for place, column in enumerate(columns)}
    with_levels = {column: name for column, name in printer.cells.items() if column.kind == "text"}
    numbers = [name for column, name in printer.cells.items() if column not in with_levels]

    lines = [_read(column, name, places[column]) for column, name in printer.cells.items()]
    too_large = "\n        || ".join(f"fabs({name}) > {MAX_MAGNITUDE}" for name in numbers)
    lines += [f"const int refused = {too_large or 0};", *steps]
    lines += [f"(void){array};" for array in arrays]  # in case no term reads it
    if len(values) == 1:
        lines.append(f"return refused ? NAN : {values[0]};")
    else:
        parameters.append("double result[]")
        lines += [f"result[{i}] = refused ? NAN : {value};" for i, value in enumerate(values)]
    signature = f"{'double' if len(values) == 1 else 'void'} predict({', '.join(parameters)})"
    function = f"{signature}\n{{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"
    finder = _level_finder(with_levels) if with_levels else []
    return "\n".join([_description(program, arrays), "#include <math.h>\n", *finder, function])
