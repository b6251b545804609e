"""A file as a training table: its inputs, its target, and what was left out and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from pliant._tables.cells import Spelling
from pliant._tables.columns import interpret, is_identifier
from pliant._tables.tables import TableFile

_PREVIEW_ROWS = 1_000


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    group: str | None = None

    def found_in(self, table: TableFile) -> "Roles":
        ignore, keep, text = (
            list(map(table.find, names)) for names in (self.ignore, self.keep, self.text)
        )
        roles = Roles(
            table.find(self.target), ignore, keep, text, self.group and table.find(self.group)
        )
        if roles.target in (*ignore, roles.group):
            raise ValueError(f"The target {roles.target!r} cannot also be ignored or be the group.")
        if both := set(ignore).intersection(keep):
            raise ValueError(f"{both.pop()!r} is given to both --ignore and --keep.")
        return roles

    def left_out(self) -> dict[str, str]:
        reasons = dict.fromkeys(self.ignore, "ignored")
        if self.group and self.group not in self.keep:
            reasons[self.group] = "the group"
        return reasons


@dataclass(frozen=True)
class Training:
    source: str
    inputs: pl.DataFrame
    target: pl.Series
    groups: pl.Series | None = None
    row_numbers: pl.Series | None = None  # among the file's rows of data, from 1
    left_out: dict[str, str] = field(default_factory=dict)  # column, reason
    notes: list[str] = field(default_factory=list)


def read_training(table: TableFile, roles: Roles, spelling: Spelling) -> Training:
    roles, name = roles.found_in(table), table.path.name
    numbers = spelling.plain_columns(table.head(_PREVIEW_ROWS).read()) if table.separator else []
    frame = table.read([column for column in numbers if column not in (*roles.text, roles.group)])
    if not frame.height:
        raise ValueError(f"{name} has a header but no rows.")
    groups = spelling.text(frame[roles.group]) if roles.group else None
    left_out, notes = roles.left_out(), []
    frame = pl.DataFrame([column for column in frame if column.name not in left_out])
    frame = interpret(frame, spelling, roles.text, roles.target)
    if frame[roles.target].dtype.is_temporal():
        raise ValueError(f"The target {roles.target!r} holds dates; it must be numbers or classes.")

    known = frame[roles.target].is_not_null()
    if not known.any():
        raise ValueError(f"The target {roles.target!r} is empty in every row of {name}.")
    if not known.all():
        notes.append(
            f"Left out {(~known).sum():,} of {len(known):,} rows, which have no {roles.target!r}."
        )
        frame, groups = frame.filter(known), None if groups is None else groups.filter(known)
    for column in frame:
        if column.name == roles.target or column.name in roles.keep:
            continue
        if not column.count():
            left_out[column.name] = "empty"
            notes.append(f"Left out {column.name!r}, which is empty.")
        elif is_identifier(column, frame):
            left_out[column.name] = "an identifier"
            notes.append(
                f"Left out {column.name!r}, which looks like an identifier; --keep overrides that."
            )
    inputs = [column for column in frame if column.name not in (*left_out, roles.target)]
    if not inputs:
        raise ValueError(" ".join([f"{name} has no columns left to use as inputs.", *notes]))
    return Training(
        name,
        pl.DataFrame(inputs),
        frame[roles.target],
        groups,
        known.arg_true() + 1,
        left_out,
        notes,
    )
