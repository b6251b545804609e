"""Inputs that add nothing to a search: constants, and copies of other inputs."""

import zlib
from collections import Counter

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.grid import Block, Grid
from pliant._runtime.records import Array


def _checksums(block: Block, columns: list[int]) -> list[int]:
    return [zlib.crc32(block.x[column].data) for column in columns]


def distinct_inputs(blocks: Rows, grid: Grid, sums: Array) -> Array:
    """Which inputs are neither constants nor copies of earlier ones.

    Copies have equal `sums` for the constant term, so only such inputs are compared row by row.
    """
    runs = [sums[:, grid.slots_of(column)] for column in range(len(grid.inputs))]
    keys: list[object] = [run.tobytes() for run in runs]
    counts = Counter(keys)
    if suspects := [column for column, key in enumerate(keys) if counts[key] > 1]:
        for column, *checksums in zip(suspects, *blocks.gather(_checksums, suspects), strict=True):
            keys[column] = keys[column], *checksums

    first_with_key: dict[object, int] = {}
    distinct = np.empty(len(runs), dtype=bool)
    for column, (key, run) in enumerate(zip(keys, runs, strict=True)):
        has_gaps, has_two_values = run[0, 0] > 0, run.shape[1] > 2
        is_first = first_with_key.setdefault(key, column) == column
        distinct[column] = is_first and (has_two_values or has_gaps)
    return distinct
