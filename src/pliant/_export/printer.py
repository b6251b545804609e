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
    """Only SQL has any."""

    table: str = "data"
    dialect: str = "sqlite"
    keep: tuple[str, ...] = ()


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
    blank = " "  # around other operators, and after a comma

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
        return f"({self.operand(left)}{self.blank}/{self.blank}{self.operand(right)})"

    def clamped(
        self, value: Expression, lower: Number | None, upper: Number | None, most: str, least: str
    ) -> str:
        """A `Clamp`, given the functions for the larger and the smaller of two numbers."""
        text = self.text(value)
        for function, bound in (most, lower), (least, upper):
            text = f"{function}({text},{self.blank}{self.text(bound)})" if bound else text
        return text

    def text(self, node: Expression) -> str:
        match node:
            case Number():
                return self.number(node)
            case Variable():
                return self.variable(node)
            case Sum():
                return self.blank.join(self.signed_parts(node))
            case Difference(left, right):
                sign = "+" if (positive := negated(right)) else "-"
                return self.blank.join([self.text(left), sign, self.operand(positive or right)])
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
            sign = "-" if (positive := negated(part)) else "+"
            texts.append(sign + self.blank + self.operand(positive or part))
        return texts
