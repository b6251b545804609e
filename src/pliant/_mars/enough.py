"""A part of a large table, that shows all but its faintest effects."""

import numpy as np

from pliant._data.hashing import are_varied, row_hashes
from pliant._data.rows import Rows
from pliant._mars.grid import Block
from pliant._mars.priors import Evidence
from pliant._runtime.records import Array

_ROWS, _EVENTS = 50_000, 5_000  # they fix a main effect to about a percent
_MOST_SHARE = 0.5  # a larger part would save too little


def _hashes(block: Block) -> Array:
    """Of the rows' slots, which are the same in any units."""
    return row_hashes(block.slots.astype(np.float64))


def _is_alike(block: Block) -> int:
    return int(not are_varied(_hashes(block)))


def _part(block: Block, share: float) -> Block:
    rows = np.flatnonzero(_hashes(block) < share * 2**32)
    return Block._make(field.take(rows, axis=-1) for field in block)


def enough_rows(blocks: Rows, of_constant: Evidence) -> Rows:
    """All of them if events are rare, or if a hash would keep only a few settings of the inputs."""
    share = max(_ROWS / blocks.count, _EVENTS / of_constant.information(blocks.count))
    if share > _MOST_SHARE or blocks.total(_is_alike):
        return blocks
    return blocks.select(_part, share)
