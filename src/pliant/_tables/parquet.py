"""Parquet files and folders of them, and Feather files."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from pliant._tables.table import Table, stored_table
from pliant._tables.unpacking import start_of

_SUFFIXES = (".parquet", ".pq")
_START = b"PAR1\x15"  # with the first byte of a page, as "PAR1" could be the name of a column
_ROW_INDEX = re.compile(r"__\w*index\w*__")  # what pandas and Dask call an index with no name
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file of a table. Folders such as "site=Paris" give it further columns."""

    path: Path
    partition: dict[str, str | None]

    def names(self) -> list[str]:
        stored = _data_columns(pl.scan_parquet(self.path, glob=False))
        return list(dict.fromkeys([*stored, *self.partition]))

    def scan(self, names: list[str]) -> pl.LazyFrame:
        """The named columns, labelled by position."""
        return _select(pl.scan_parquet(self.path, glob=False), names, self.partition)


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    return path.suffix.lower() in _SUFFIXES or start_of(path).startswith(_START)


def parts_of(path: Path) -> list[Part]:
    """The files of a table, in the order that people number them: part 2 before part 10."""
    if not path.is_dir():
        return [Part(path.resolve(), {})]
    inside = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
    # Writers keep their logs, checksums and unfinished parts under such names.
    shown = [file for file in inside if not any(name[0] in "_." for name in file.parts)]
    files = sorted((file for file in shown if is_parquet(path / file)), key=_natural_order)
    if not files:
        raise ValueError(f"The folder {path.resolve().name} holds no Parquet files.")
    return [Part(path.resolve() / file, _partition(file)) for file in files]


def _natural_order(file: Path) -> list[list[str | int]]:
    pieces = (enumerate(re.split(r"([0-9]+)", name)) for name in file.parts)
    return [[int(piece) if index % 2 else piece for index, piece in name] for name in pieces]


def _partition(file: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def open_parquet(source: str, path: Path) -> Table:
    first, *others = parts = parts_of(path)
    names = first.names()
    for part in others:
        if different := set(names).symmetric_difference(part.names()):
            raise ValueError(
                f"The files of {source} are not one table: only one of {first.path.name} and "
                f"{part.path.name} has the column {min(different)!r}."
            )
    # A column of whole numbers is often stored as floats in just the parts where it has gaps.
    rows = pl.concat([part.scan(names) for part in parts], how="vertical_relaxed")
    return stored_table(source, rows, names)


def open_feather(source: str, path: Path) -> Table:
    rows = pl.scan_ipc(path, glob=False)
    names = _data_columns(rows)
    return stored_table(source, _select(rows, names, {}), names)


def _data_columns(rows: pl.LazyFrame) -> list[str]:
    return [name for name in rows.collect_schema() if not _ROW_INDEX.fullmatch(name)]


def _select(rows: pl.LazyFrame, names: list[str], constants: dict[str, str | None]) -> pl.LazyFrame:
    stored = {name: position for position, name in enumerate(rows.collect_schema())}
    columns = (
        pl.nth(stored[name])
        if name in stored
        else pl.repeat(constants[name], pl.len(), dtype=pl.String)
        for name in names
    )
    return rows.select(column.alias(str(position)) for position, column in enumerate(columns))
