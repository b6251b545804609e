"""Opening the table that a request names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import polars as pl

from pliant._cli.request import Request
from pliant._cli.settings import assigned
from pliant._cli.terminal import say
from pliant._data.interpreter import CellError, Interpreter
from pliant._data.reading import Reading
from pliant._runtime import progress
from pliant._runtime.limits import MAX_CLASSES
from pliant._tables.opening import open_table
from pliant._tables.table import FileOptions, Table
from pliant._tables.training import Roles, Training, read_training

_FEW_VALUES = 12  # such as grades from 0 to 10, or months


def said_in(request: Request) -> Reading:
    """What the options say about how cells are written."""
    gaps = tuple(word.strip() for word in request.missing)
    return Reading(gaps, request.decimal, request.date_order)


@contextmanager
def opened(request: Request, wanted: Sequence[str]) -> Iterator[tuple[Table, Interpreter]]:
    options = FileOptions(request.sheet, request.separator, request.encoding)
    try:
        with open_table(request.table, wanted, options) as table:
            yield table, Interpreter(said_in(request), semicolons=table.separator == ";")
    except CellError as error:
        raise ValueError(error.with_remedy()) from None


def training_table(request: Request, most_rows: int | None = None) -> Training:
    roles = Roles(**{field.name: getattr(request, field.name) for field in fields(Roles)})
    with (
        progress.stage("Reading the table"),
        opened(request, [request.target]) as (table, interpreter),
    ):
        if most_rows:
            data = read_training(table.head(most_rows), roles, interpreter, find_totals=False)
        else:
            data = read_training(table, roles, interpreter)
    for note in data.notes:
        say(note)
    return data


def remember_reading(model: Any, data: Training) -> Any:
    """Make a fitted model read new rows as its training table was read."""
    schema = model.state.schema.with_readings(data.readings, data.target.name)
    return model._amended(schema=schema)


def _has_few_whole_values(target: pl.Series) -> bool:
    values = target.alias("").unique()
    is_few = 2 < len(values) <= min(_FEW_VALUES, len(target) / 2)
    return is_few and target.dtype.is_numeric() and bool((values % 1 == 0).all())


def wants_classes(request: Request, target: pl.Series) -> bool:
    """Whether to classify. Says so when the target decides it."""
    is_text, name = target.dtype == pl.String, repr(target.name)
    if request.task == "regression" and is_text:
        examples = ", ".join(map(repr, target.alias("").unique(maintain_order=True).head(3)))
        raise ValueError(
            f"The target {name} holds text, such as {examples}; regression needs numbers."
        )
    values, is_amount = target.n_unique(), "loss" in assigned(request) or request.exposure
    classify = is_text or (values == 2 and not is_amount)
    classify = request.task == "classification" if request.task else classify
    if classify and values > MAX_CLASSES:
        raise ValueError(
            f"The target {name} has {values:,} different values, and at most {MAX_CLASSES} can be "
            "classes."
        )
    if not (classify or request.task or is_amount) and _has_few_whole_values(target):
        say(
            f"The target {name} has only {values} whole values, and is being regressed as a "
            "number. If they are classes, add --task classification."
        )
    reason = "is text" if is_text else "has two values"
    hint = "" if is_text or request.task else " (--task regression overrides that)"
    if classify and request.model not in ("auto", "mars"):
        raise ValueError(f"The target {name} is taken as classes{hint}, which needs --model mars.")
    if classify and not request.task:
        say(f"The target {name} {reason}, so this is classification, with MARSClassifier{hint}.")
    return classify
