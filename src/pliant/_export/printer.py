"""What printers share: arithmetic, which every language writes in much the same way."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pliant._data.schema import Column
from pliant._export.expression import (
    Difference,
    Expression,
    Number,
    Product,
    Quotient,
    Sum,
    Variable,
)


@dataclass(frozen=True)
class Options:
    table: str  # that SQL selects from


def negated(node: Expression) -> Expression | None:
    """The node without its leading minus sign, if it has one."""
    match node:
        case Number(value, like) if value < 0 and not (like and like.kind == "date"):
            return Number(-value, like)
        case Product((first, *others)) if positive := negated(first):
            return Product((positive, *others))
    return None


class Printer(ABC):
    times = " * "

    def __init__(self) -> None:
        self.cells: dict[Column, str] = {}

    def cell_name(self, column: Column) -> str:
        """For a program that first copies each cell, so that users' names meet none of ours."""
        return self.cells.setdefault(column, f"cell{len(self.cells)}")

    @abstractmethod
    def number(self, number: Number) -> str: ...

    @abstractmethod
    def function(self, node: Expression) -> str:
        """Any node but arithmetic, as text that needs no brackets around it."""

    def variable(self, variable: Variable) -> str:
        return variable.name

    def quotient(self, left: Expression, right: Expression) -> str:
        return f"({self.operand(left)} / {self.operand(right)})"

    def text(self, node: Expression) -> str:
        match node:
            case Number():
                return self.number(node)
            case Variable():
                return self.variable(node)
            case Sum():
                return " ".join(self.signed_parts(node))
            case Difference(left, right):
                if positive := negated(right):
                    return f"{self.text(left)} + {self.operand(positive)}"
                return f"{self.text(left)} - {self.operand(right)}"
            case Product(parts):
                return self.times.join(map(self.operand, parts))
            case Quotient(left, right):
                return self.quotient(left, right)
        return self.function(node)

    def operand(self, node: Expression) -> str:
        return f"({self.text(node)})" if isinstance(node, Sum | Difference) else self.text(node)

    def signed_parts(self, total: Sum) -> list[str]:
        """The parts of a sum, each but the first with its operator."""
        texts = [self.operand(total.parts[0])]
        for part in total.parts[1:]:
            positive = negated(part)
            texts.append(f"- {self.operand(positive)}" if positive else f"+ {self.operand(part)}")
        return texts
