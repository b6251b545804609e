"""Choosing rows by a hash of their cells, so that neither their order nor their place matters."""

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._runtime.jit import kernel
from pliant._runtime.records import Array

_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which mixes bits well
_HALF = np.uint64(32)
_GLANCE_ROWS = 256  # enough to see whether most rows have copies


@kernel
def _mix_in(hashes: Array, columns: Array) -> None:
    for column in range(len(columns)):
        for row in range(len(hashes)):
            bits = np.float64(columns[column, row] + 0.0).view(np.uint64)  # -0 becomes 0
            mixed = (hashes[row] ^ bits) * _FACTOR
            hashes[row] = mixed ^ (mixed >> _HALF)


def row_hashes(*tables: Array, seed: int = 0) -> Array:
    """A number below 2^32 for each row of some `tables`, each (columns, rows)."""
    hashes = np.full(tables[0].shape[1], seed, dtype=np.uint64)
    for table in tables:
        _mix_in(hashes, table)
    return hashes * _FACTOR >> _HALF


def _are_varied(hashes: Array) -> bool:
    glance = hashes[:_GLANCE_ROWS]
    return 2 * len(np.unique(glance)) >= len(glance)


def _share_of(sample: Sample, share: float) -> Sample:
    draws = row_hashes(sample.x, sample.y) / 2**32
    if not _are_varied(draws):  # a hash would keep only a few distinct rows
        draws = np.random.default_rng(0).random(len(sample))
    return sample.take(np.flatnonzero(draws < share))


def thinned(samples: Rows, most: int) -> Rows:
    """About `most` of the rows, if there are more."""
    return samples if samples.count <= most else samples.select(_share_of, most / samples.count)
