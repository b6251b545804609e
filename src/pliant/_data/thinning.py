"""Fewer rows, spread evenly over all of them."""

import numpy as np

from pliant._runtime.records import Array


def evenly(count: int, most: int) -> Array:
    """At most `most` of `count` positions. Rows in sorted order make it a stratified sample."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def ranks_with_tails(count: int, most: int, tail: int) -> Array:
    """At most `most` even ranks among `count`, and all of the `tail` at either end."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
    ends = np.arange(min(count, tail))
    return np.unique(np.concatenate([even, ends, count - 1 - ends]))
