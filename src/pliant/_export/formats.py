"""The formats that a formula can be exported in. Listing them imports nothing heavy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pliant._export.expression import Program
    from pliant._export.printer import Options

# Each has a module beside this one, `to_NAME`, with a function `write(program, options)`.
FORMATS = ("python", "sql", "latex")


def write(name: str, program: "Program", options: "Options") -> str:
    if name not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(map(repr, FORMATS))}, not {name!r}.")
    return import_module(f"pliant._export.to_{name}").write(program, options)
