"""Opening the table that a request names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from pliant._cli.request import Request
from pliant._cli.terminal import say
from pliant._runtime import progress
from pliant._tables.cells import Spelling
from pliant._tables.tables import Layout, TableFile, open_table
from pliant._tables.training import Roles, Training, read_training


@contextmanager
def opened(request: Request, wanted: Sequence[str]) -> Iterator[tuple[TableFile, Spelling]]:
    layout = Layout(request.sheet, request.separator, request.encoding)
    with open_table(request.table, wanted, layout) as table:
        gaps = tuple(word.strip() for word in request.missing)
        yield table, Spelling(request.decimal, request.date_order, gaps, table.separator)


def training_table(request: Request, most_rows: int | None = None) -> Training:
    roles = Roles(request.target, request.ignore, request.keep, request.text, request.group)
    with (
        progress.stage("Reading the table"),
        opened(request, [request.target]) as (table, spelling),
    ):
        data = read_training(table.head(most_rows) if most_rows else table, roles, spelling)
    for note in data.notes:
        say(note)
    return data


def wants_classes(request: Request, target: pl.Series) -> bool:
    """Whether to classify. Says so when the target decides it."""
    is_text, name = target.dtype == pl.String, repr(target.name)
    if request.task == "regression" and is_text:
        examples = ", ".join(map(repr, target.unique(maintain_order=True).head(3)))
        raise ValueError(
            f"The target {name} holds text, such as {examples}; regression needs numbers."
        )
    classify = (
        request.task == "classification" if request.task else is_text or target.n_unique() == 2
    )
    reason = "is text" if is_text else "has two values"
    hint = "" if is_text or request.task else " (--task regression overrides that)"
    if classify and request.model not in ("auto", "mars"):
        raise ValueError(f"The target {name} is taken as classes{hint}, which needs --model mars.")
    if classify and not request.task:
        say(f"The target {name} {reason}, so this is classification, with MARSClassifier{hint}.")
    return classify
