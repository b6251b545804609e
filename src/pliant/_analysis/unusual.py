"""Rows worth a second look."""

import numpy as np

from pliant._data.thinning import evenly
from pliant._local.embedding import fixed_embedding
from pliant._local.tree import nearest, plant
from pliant._runtime import threads
from pliant._runtime.records import Array

NEIGHBOURS = 5  # so that a few rows with the same slip do not vouch for each other
_REFERENCE_ROWS = 5_000  # that are searched, which keeps the cost linear in the rows
_CHUNK_ROWS = 512  # a few milliseconds of work for a thread


def isolation(x: Array, level_counts: Array) -> Array:
    """Each row's distance to its fifth neighbour on standardised inputs, over the mean of that."""
    places = fixed_embedding(x, level_counts, "standard").place(x)
    reference = evenly(len(places), _REFERENCE_ROWS)
    tree, _ = plant(places[reference])
    rank = np.full(len(places), NEIGHBOURS - 1)
    rank[reference] += 1  # such a row finds itself first

    def search(part: slice) -> Array:
        found = nearest(tree, places[part], NEIGHBOURS + 1)
        return np.sqrt(found.square[np.minimum(found.start[:-1] + rank[part], found.start[1:] - 1)])

    distances = np.concatenate(threads.run_each(search, threads.slices(len(places), _CHUNK_ROWS)))
    return distances / (distances.mean() or 1.0)
