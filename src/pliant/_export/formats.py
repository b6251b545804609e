"""The formats that a formula can be exported in. Listing them imports nothing heavy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pliant._export.expression import Program
    from pliant._export.printer import Options

# Each has a module beside this one, `to_NAME`, with a function `write(program, options)`.
FORMATS = ("python", "sql", "latex", "excel", "c", "onnx")
DIALECTS = ("sqlite", "duckdb", "postgresql")


def write(name: str, program: "Program", options: "Options") -> str | bytes:
    for what, value, choices in ("format", name, FORMATS), ("dialect", options.dialect, DIALECTS):
        if value not in choices:
            listed = ", ".join(map(repr, choices))
            raise ValueError(f"{what} must be one of {listed}, not {value!r}.")
    if options.keep and name != "sql":
        raise ValueError("Only SQL can keep columns.")
    return import_module(f"pliant._export.to_{name}").write(program, options)
