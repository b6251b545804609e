"""The expression tree that every export is printed from.

Only a `Cell` can be a gap, and it is always tested before its value is used. So a printer never
needs to know how its language computes with gaps.
"""

from dataclasses import dataclass
from typing import Literal

from pliant._data.schema import Column
from pliant._families.links import MAX_EXPONENT


@dataclass(frozen=True)
class Number:
    value: float
    like: Column | None = None  # the input in whose units it is, which matters for showing dates


@dataclass(frozen=True)
class Variable:
    name: str  # an identifier in any language
    symbol: str = ""  # for mathematics, with `index` as its subscript
    index: int = 0
    column: Column | None = None  # the input that it is the value of


@dataclass(frozen=True)
class Cell:
    """An input of the row: a number, days since 1970, or a level. It is read as in training."""

    column: Column


@dataclass(frozen=True)
class Amount:
    """The cell's number. A gap or a negative one is refused."""

    cell: Cell

    REFUSAL = "is a gap or negative, which an exposure cannot be"


@dataclass(frozen=True)
class IsGap:
    """1 or 0."""

    cell: Cell


@dataclass(frozen=True)
class UnlessGap:
    """`value`, or `fill` if the cell is a gap."""

    cell: Cell
    value: "Expression"
    fill: Number


@dataclass(frozen=True)
class IsIn:
    """1 if the cell is one of the levels and otherwise 0, or the reverse. None stands for a gap."""

    cell: Cell
    levels: tuple[str | None, ...]
    reverse: bool


@dataclass(frozen=True)
class Sum:
    parts: tuple["Expression", ...]
    labels: tuple[str, ...] = ()  # of the parts, if they are a formula's terms


@dataclass(frozen=True)
class Difference:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Product:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Quotient:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Hinge:
    """max(0, value)"""

    value: "Expression"


@dataclass(frozen=True)
class Largest:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Clamp:
    """`value` within bounds. One of them may be None."""

    value: "Expression"
    lower: Number | None
    upper: Number | None


@dataclass(frozen=True)
class Exp:
    value: "Expression"

    @property
    def safe_value(self) -> Clamp:
        """For languages that raise an error where the result would overflow or underflow."""
        return Clamp(self.value, Number(-MAX_EXPONENT), Number(MAX_EXPONENT))


@dataclass(frozen=True)
class Call:
    """A function that every language has, under much the same name."""

    function: Literal["log", "sin", "cos", "floor"]
    value: "Expression"


@dataclass(frozen=True)
class Compare:
    """1 or 0."""

    left: "Expression"
    relation: Literal[">", "="]
    right: "Expression"


Expression = (
    Number
    | Variable
    | Cell
    | Amount
    | IsGap
    | UnlessGap
    | IsIn
    | Sum
    | Difference
    | Product
    | Quotient
    | Hinge
    | Largest
    | Clamp
    | Exp
    | Call
    | Compare
)
Stage = dict[Variable, Expression]


@dataclass(frozen=True)
class Program:
    """Stages of assignments, each using only those before it, and then the results."""

    stages: list[Stage]
    results: dict[str, Expression]  # by output or class
    probabilities: bool
    columns: tuple[Column, ...]  # of the training table, in its order, whether they are read or not

    @property
    def named_results(self) -> dict[str, Expression]:
        """By the names that `pliant predict` gives them."""
        if len(self.results) == 1:
            return {"prediction": next(iter(self.results.values()))}
        kind = "probability" if self.probabilities else "prediction"
        return {f"{kind}_{output}": value for output, value in self.results.items()}

    @property
    def needed_results(self) -> dict[str, Expression]:
        """For languages that give one value best. Of two classes, the second says all."""
        results = list(self.named_results.items())
        return dict(results[1:] if self.probabilities and len(results) == 2 else results)

    def assignments(self) -> list[tuple[Variable, Expression]]:
        return [pair for stage in self.stages for pair in stage.items()]

    def columns_of(self, *, text: bool) -> list[Column]:
        """For languages that take numbers and text in separate arrays."""
        return [column for column in self.columns if (column.kind == "text") == text]
