"""Quickselect and quicksort of keys with their items, in place.

The partition has no branch on the keys, since the processor would mispredict half of them.
"""

import numpy as np

from pliant._runtime.jit import helper, inlined, signed, unsigned
from pliant._runtime.records import Array

# Ranges this short are finished by insertion sort, which then costs less than partitioning.
_SHORT_SORT = 12
_SHORT_SELECT = 3  # lower, as a selection needs only one side of each partition


@inlined
def _move_below(keys: Array, items: Array, first: int, stop: int, limit: float) -> int:
    """Move the keys below `limit` to the front, and return where they end."""
    end = unsigned(first)
    for i in range(unsigned(first), unsigned(stop)):
        # Always swap, and advance only past a low key: the sum stands in for a branch.
        key, item = keys[i], items[i]
        keys[i], items[i] = keys[end], items[end]
        keys[end], items[end] = key, item
        end += unsigned(key < limit)
    return signed(end)


@helper
def _partition(keys: Array, items: Array, first: int, stop: int) -> tuple[int, int]:
    """Split a range in three, and return the bounds of the middle part.

    That part may be empty. It is in its final position, between lower keys and higher ones.
    """
    quarter = (stop - first) // 4
    a, b, c = keys[first + quarter], keys[first + 2 * quarter], keys[stop - 1 - quarter]
    pivot = max(min(a, b), min(max(a, b), c))  # the median of the three
    end_of_lower = _move_below(keys, items, first, stop, pivot)
    if end_of_lower > first:
        return end_of_lower, end_of_lower
    # The pivot is the least key. Set its equals aside, and at least one key, to make progress.
    end_of_equal = _move_below(keys, items, first, stop, np.nextafter(pivot, np.inf))
    return first, max(end_of_equal, first + 1)


@helper
def _insertion_sort(keys: Array, items: Array, first: int, stop: int) -> None:
    for i in range(first + 1, stop):
        key, item = keys[i], items[i]
        place = i
        while place > first and keys[place - 1] > key:
            keys[place], items[place] = keys[place - 1], items[place - 1]
            place -= 1
        keys[place], items[place] = key, item


@helper
def select(keys: Array, items: Array, first: int, stop: int, rank: int) -> None:
    """Put at index `rank` the key that belongs there, with no greater key before it."""
    while stop - first > _SHORT_SELECT:
        low, high = _partition(keys, items, first, stop)
        if rank < low:
            stop = low
        elif rank >= high:
            first = high
        else:
            return
    _insertion_sort(keys, items, first, stop)


@helper
def sort(keys: Array, items: Array, count: int, pending: Array) -> None:
    """Sort the first `count` keys.

    `pending` is room for 128 integers: the ends of a waiting range for each of 64 halvings.
    """
    first, stop = signed(0), count
    depth = 0
    while True:
        while stop - first > _SHORT_SORT:
            low, high = _partition(keys, items, first, stop)
            # The longer side waits, which keeps the stack shallow.
            if low - first > stop - high:
                pending[depth], pending[depth + 1] = first, low
                first = high
            else:
                pending[depth], pending[depth + 1] = high, stop
                stop = low
            depth += 2
        _insertion_sort(keys, items, first, stop)
        if not depth:
            return
        depth -= 2
        first, stop = pending[depth], pending[depth + 1]
