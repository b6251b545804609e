"""A formula as an ONNX model that computes in doubles. Here a node's text is a tensor's name."""

import json
from functools import reduce
from typing import Any

import numpy as np

from pliant._data.reading import NUMERAL, PADDING
from pliant._data.schema import Column
from pliant._export import spellings
from pliant._export.expression import (
    Amount,
    Call,
    Cell,
    Clamp,
    Compare,
    Difference,
    Exp,
    Expression,
    Hinge,
    IsGap,
    IsIn,
    Largest,
    Number,
    Product,
    Program,
    Quotient,
    Sum,
    UnlessGap,
)
from pliant._export.printer import Options
from pliant._runtime.limits import MAX_MAGNITUDE

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise ValueError("ONNX needs its package: install pliant with its [onnx] extra.") from None

_OPSETS = {"": 20, "ai.onnx.ml": 3}  # the first that can match text against a pattern
_UNLISTED = -1


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)


def _pattern(key: str) -> str:
    """All the spellings of a key."""
    if not NUMERAL.fullmatch(key):
        return _escaped(key).replace("ss", f"(ss|{_escaped('ß')})")
    sign, digits = ("-", key[1:]) if key.startswith("-") else ("", key)
    return f"{sign}0*{_escaped(digits)}" + ("0*" if "." in key else r"(\.0+)?")


class _Graph:
    def __init__(self, program: Program) -> None:
        arrays = {"x": program.columns_of(text=False), "text": program.columns_of(text=True)}
        self.arrays = {array: columns for array, columns in arrays.items() if columns}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.tensors: dict[Expression, str] = {}
        self.refusals: list[str] = []  # each is true for the rows that get NaN
        self.rows = self.add("Shape", next(iter(self.arrays)), end=1)

    def constant(self, value: Any, dtype: type = np.float64) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def tensor(self, node: Expression) -> str:
        if node not in self.tensors:
            self.tensors[node] = self._new_tensor(node)
        return self.tensors[node]

    def _apply(self, operator: str, *parts: Expression) -> str:
        return self.add(operator, *map(self.tensor, parts))

    def _folded(self, operator: str, parts: tuple[Expression, ...]) -> str:
        return reduce(lambda left, right: self.add(operator, left, right), map(self.tensor, parts))

    def _flag(self, test: str) -> str:
        return self.add("Cast", test, to=TensorProto.DOUBLE)

    def _new_tensor(self, node: Expression) -> str:
        match node:
            case Number(value):
                with np.errstate(over="ignore"):
                    looks_idle = np.float32(value) in (0, 1) and value not in (0, 1)
                # onnxruntime drops a lone factor that is 1, or a term that is 0, as a float32.
                number = self.constant(value)
                return self.add("Expand", number, self.rows) if looks_idle else number
            case Cell(column):
                return self._level(column) if column.kind == "text" else self._number(column)
            case Amount(cell):
                is_amount = self._apply("GreaterOrEqual", cell, Number(0.0))
                self.refusals.append(self.add("Not", is_amount))
                return self.tensor(cell)
            case IsGap(cell):
                return self._flag(self._apply("IsNaN", cell))
            case UnlessGap(cell, value, fill):
                is_gap = self._apply("IsNaN", cell)
                return self.add("Where", is_gap, self.tensor(fill), self.tensor(value))
            case IsIn(cell, levels, reverse):
                members = set(levels)
                flags = [reverse, *((level in members) != reverse for level in cell.column.levels)]
                return self.add("Gather", self.constant(flags), self.tensor(cell))
            case Sum(parts):
                return self._folded("Add", parts)
            case Difference(left, right):
                return self._apply("Sub", left, right)
            case Product(parts):
                return self._folded("Mul", parts)
            case Quotient(left, right):
                return self._apply("Div", left, right)
            case Hinge(value):
                return self._apply("Max", value, Number(0.0))
            case Largest(parts):
                return self._apply("Max", *parts)
            case Clamp(value, lower, upper):
                tensor = self._apply("Max", value, lower) if lower else self.tensor(value)
                return self.add("Min", tensor, self.tensor(upper)) if upper else tensor
            case Call("cos", value):  # onnxruntime long had only the sine for doubles
                return self._apply("Sin", Sum((value, Number(np.pi / 2))))
            case Call(function, value):
                return self._apply(function.title(), value)
            case Compare(left, relation, right):
                test = self._apply("Equal" if relation == "=" else "Greater", left, right)
                return self._flag(test)
            case Exp():
                return self._apply("Exp", node.safe_value)
        raise TypeError(node)

    def _column(self, array: str, column: Column) -> str:
        place = self.constant(self.arrays[array].index(column), np.int64)
        return self.add("Gather", array, place, axis=1)

    def _number(self, column: Column) -> str:
        value = self._column("x", column)
        for code in spellings.gap_codes(column):
            is_code = self.add("Equal", value, self.constant(code))
            value = self.add("Where", is_code, self.constant(np.nan), value)
        size = self.add("Abs", value)
        self.refusals.append(self.add("Greater", size, self.constant(MAX_MAGNITUDE)))
        return value

    def _level(self, column: Column) -> str:
        text, usual = self._column("text", column), spellings.usual(column, in_any_case=True)
        code = self.add(
            "LabelEncoder",
            text,
            domain="ai.onnx.ml",
            keys_strings=list(usual),
            values_int64s=[spellings.code_of(column, level) for level in usual.values()],
            default_int64=_UNLISTED,
        )
        is_unlisted = self.add("Equal", code, self.constant(_UNLISTED, np.int64))
        keys, padding = "|".join(map(_pattern, spellings.lookalikes(column))), _escaped(PADDING)
        is_alike = self.add("RegexFullMatch", text, pattern=f"(?i)[{padding}]*({keys})[{padding}]*")
        self.refusals.append(self.add("And", is_unlisted, is_alike))
        return self.add("Where", is_unlisted, self.constant(0, np.int64), code)


def write(program: Program, options: Options) -> bytes:
    graph = _Graph(program)
    for variable, value in program.assignments():
        graph.tensors[variable] = graph.tensor(value)
    results = list(map(graph.tensor, program.results.values()))
    arrays, rows = graph.arrays, graph.rows
    for refusal in graph.refusals:
        results = [graph.add("Where", refusal, graph.constant(np.nan), r) for r in results]
    results = [graph.add("Expand", result, rows) for result in results]  # one may be a constant
    shape: list[str | int] = ["rows"]
    if len(results) > 1:
        shape.append(len(results))
        columns = [graph.add("Unsqueeze", r, graph.constant([1], np.int64)) for r in results]
        results = [graph.add("Concat", *columns, axis=1)]
    name = "probabilities" if program.probabilities else "prediction"
    graph.nodes.append(helper.make_node("Identity", results, [name]))

    types = {"x": TensorProto.DOUBLE, "text": TensorProto.STRING}
    inputs = [
        helper.make_tensor_value_info(a, types[a], ["rows", len(c)]) for a, c in arrays.items()
    ]
    output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "formula", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        producer_name="pliant",
    )
    names = {array: [column.name for column in columns] for array, columns in arrays.items()}
    names[name] = list(program.results)
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    return model.SerializeToString()
