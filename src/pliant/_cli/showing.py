"""`pliant show`: a saved model's summary, or its formula in another language."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from pliant._cli.request import check_output, is_named_like_a_table
from pliant._cli.terminal import reporting, say
from pliant._runtime.atomic import replacing
from pliant._storage.model_file import load, save

_WORKBOOK = ".xlsx"
_BY_SUFFIX = {
    ".txt": "summary",
    ".py": "python",
    ".sql": "sql",
    ".tex": "latex",
    _WORKBOOK: "excel",
    ".c": "c",
    ".onnx": "onnx",
}
_FILE = "file"  # stands for a format: the formula, saved as a model


@dataclass
class Showing:
    """The options of the command, by the names that `main` gives them."""

    model: Path
    formula: bool
    form: str | None
    dialect: str | None
    table: str | None
    keep: Sequence[str]
    out: Path | None

    def __post_init__(self) -> None:
        unnamed = _FILE if self.formula and self.out else "summary"
        self.form = self.form or _BY_SUFFIX.get(self.suffix, unnamed)
        if self.sql_options and self.form != "sql":
            raise ValueError(f"--{next(iter(self.sql_options))} is only for --format sql.")
        if self.form == "onnx" and not self.out and sys.stdout.isatty():
            raise ValueError("An ONNX model is not text; name a file, as in --out model.onnx.")
        if self.out:
            check_output(self.out, [self.model])
            if is_named_like_a_table(self.out) and not self.is_workbook:
                raise ValueError(
                    f"{self.out} is named like a table, but only --format excel writes one, "
                    f"as {_WORKBOOK}."
                )

    @property
    def suffix(self) -> str:
        return self.out.suffix.lower() if self.out else ""

    @property
    def is_workbook(self) -> bool:
        return self.form == "excel" and self.suffix == _WORKBOOK

    @property
    def sql_options(self) -> dict[str, Any]:
        given = {"dialect": self.dialect, "table": self.table, "keep": self.keep}
        return {name: value for name, value in given.items() if value}


def _formula_of(model: Any, asked: Showing) -> tuple[Any, list[str]]:
    """Also returns what must be said about it."""
    if hasattr(model, "export"):
        return model, []
    if not hasattr(type(model), "formula_"):
        raise ValueError(f"A {type(model).__name__} has no formula; fit --model mars or cd-mars.")
    if not asked.formula and asked.form != "multipliers":
        raise ValueError(
            "A blend cannot be exported. Add --formula for its short formula, which predicts "
            "differently."
        )
    return model.formula_, [model._both_errors_in_words()]


def _write_workbook(stream: BinaryIO, model: Any) -> None:
    from pliant._report.calculator import typical_case, write_calculator

    write_calculator(stream, model._program, model._title(), [typical_case(model.state)])


def _content(model: Any, asked: Showing, notes: list[str]) -> bytes:
    if asked.form in ("summary", "multipliers"):
        summary = getattr(model, asked.form)()
        return f"{replace(summary, notes=[*notes, *summary.notes])}\n".encode()
    content = model.export(asked.form, **asked.sql_options)
    return content if isinstance(content, bytes) else f"{content.rstrip()}\n".encode()


def run_show(asked: Showing) -> None:
    model, notes = load(asked.model), list[str]()
    with reporting(bars=bool(asked.out)):  # an old blend may have its formula still to find
        if asked.formula or asked.form != "summary":
            model, notes = _formula_of(model, asked)
        if asked.out and asked.form == _FILE:
            save(model, asked.out)
        else:
            with replacing(asked.out) if asked.out else nullcontext(sys.stdout.buffer) as stream:
                if asked.is_workbook:
                    _write_workbook(stream, model)
                else:
                    stream.write(_content(model, asked, notes))
    if asked.out or asked.form not in ("summary", "multipliers"):
        for note in notes:
            say(note)
    if asked.form == "excel" and not asked.is_workbook:
        say(f"It reads row 2, from column A on: {', '.join(model.state.schema.names)}.")
    if asked.out:
        say(f"{'Saved the formula to' if asked.form == _FILE else 'Wrote'} {asked.out}.")
