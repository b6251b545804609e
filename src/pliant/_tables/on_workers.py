"""A Parquet table as a Dask frame. Workers read its rows as its first rows were read."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import polars as pl

from pliant._data.interpreter import Interpreter
from pliant._data.schema import Column, describe
from pliant._tables.new_rows import read_inputs
from pliant._tables.parquet import Part, parts_of
from pliant._tables.training import Training

_PIECE_CELLS = 6 * 2**20  # 48 MiB of doubles: a small share of any worker's memory


def lazy_table(path: Path, preview: Training) -> tuple[Any, list[str]]:
    """The frame, with the inputs, target and weight of `preview`; and the names of the inputs."""
    schema = describe(preview.inputs)[0].with_readings(preview.readings, preview.target.name)
    target = Column(preview.target.name, "number", reading=schema.target_reading)
    # A column that is empty in the first rows may fill up later. It is taken as it is stored.
    unknown = [name for name, reason in preview.left_out.items() if reason == "empty"]
    columns = {column.name: column for column in (*schema.columns, target)}
    if weight := preview.roles.weight:
        columns.setdefault(weight, Column(weight, "number", reading=preview.readings[weight]))
    pieces = list(_pieces(path, max(1, _PIECE_CELLS // len(columns))))
    # Dask's own reader joins small files in some queries and not in others, which parts X from y.
    frame = dd.from_map(partial(_read, columns, unknown), pieces, enforce_metadata=False)
    return frame, [*schema.names, *unknown]


def _pieces(path: Path, size: int) -> Iterator[tuple[Part, int, int]]:
    for part in parts_of(path):
        height = pl.scan_parquet(part.path, glob=False).select(pl.len()).collect().item()
        yield from ((part, start, size) for start in range(0, height, size))


def _read(known: dict[str, Column], unknown: list[str], piece: tuple[Part, int, int]) -> Any:
    part, start, size = piece
    names = [*known, *unknown]
    cells = dict(zip(names, part.scan(names).slice(start, size).collect(), strict=True))
    return pl.DataFrame(cells | read_inputs(cells, known, Interpreter())).to_pandas()
