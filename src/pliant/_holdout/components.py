"""Which things hang together, given links between pairs of them."""

import numpy as np
from scipy import sparse

from pliant._runtime.records import Array


def components(first: Array, second: Array) -> Array:
    """A number for each node, shared by those that a chain of links joins."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    nodes = max(first.max(), second.max()) + 1
    links = np.ones(len(first), dtype=bool), (first, second)
    return connected_components(sparse.coo_array(links, shape=(nodes, nodes)), directed=False)[1]
