"""Selection and sorting of keys with their items, in place and without branches on the keys."""

import numpy as np

from pliant._runtime.jit import helper, inlined, signed, unsigned
from pliant._runtime.records import Array

_SHORT = 12


@inlined
def _move_below(keys: Array, items: Array, first: int, stop: int, limit: float) -> int:
    """Move the keys below `limit` to the front, and return where they end."""
    end = unsigned(first)
    for i in range(unsigned(first), unsigned(stop)):
        key, item = keys[i], items[i]
        keys[i], items[i] = keys[end], items[end]
        keys[end], items[end] = key, item
        end += unsigned(key < limit)
    return signed(end)


@helper
def _partition(keys: Array, items: Array, first: int, stop: int) -> tuple[int, int]:
    """Split a range in three, and return the middle part, which is in its final place."""
    quarter = (stop - first) // 4
    a, b, c = keys[first + quarter], keys[first + 2 * quarter], keys[stop - 1 - quarter]
    pivot = max(min(a, b), min(max(a, b), c))
    low = _move_below(keys, items, first, stop, pivot)
    if low > first:
        return low, low
    return first, max(_move_below(keys, items, first, stop, np.nextafter(pivot, np.inf)), first + 1)


@helper
def _insertion_sort(keys: Array, items: Array, first: int, stop: int) -> None:
    for i in range(first + 1, stop):
        key, item, place = keys[i], items[i], i
        while place > first and keys[place - 1] > key:
            keys[place], items[place] = keys[place - 1], items[place - 1]
            place -= 1
        keys[place], items[place] = key, item


@helper
def select(keys: Array, items: Array, first: int, stop: int, place: int) -> None:
    """Put at `place` the key that belongs there, with no greater key before it."""
    while stop - first > 3:
        low, high = _partition(keys, items, first, stop)
        if place < low:
            stop = low
        elif place >= high:
            first = high
        else:
            return
    _insertion_sort(keys, items, first, stop)


@helper
def sort(keys: Array, items: Array, count: int, pending: Array) -> None:
    """Sort the first `count` keys. `pending` is room for 128 integers."""
    first, stop, depth = signed(0), count, 0
    while True:
        while stop - first > _SHORT:
            low, high = _partition(keys, items, first, stop)
            # The longer side waits, which keeps the stack shallow.
            if low - first > stop - high:
                pending[depth], pending[depth + 1], first = first, low, high
            else:
                pending[depth], pending[depth + 1], stop = high, stop, low
            depth += 2
        _insertion_sort(keys, items, first, stop)
        if not depth:
            return
        depth -= 2
        first, stop = pending[depth], pending[depth + 1]
