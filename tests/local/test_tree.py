import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pliant._local.tree import nearest, plant


@settings(max_examples=60)
@given(
    st.sampled_from([1, 2, 31, 32, 33, 257, 2100]),
    st.integers(1, 12),
    st.integers(1, 70),
    st.booleans(),
)
def test_nearest_equals_brute_force_with_all_ties(count, axes, k, lattice):
    random = np.random.default_rng(count + k)
    points, queries = (random.normal(size=(rows, axes)) for rows in (count, 20))
    if lattice:
        points, queries = points.round(), queries.round()
    tree, order = plant(points)
    found = nearest(tree, queries, k)
    for query, squares in enumerate(cdist(queries, points, "sqeuclidean")):
        run = slice(*found.start[query : query + 2])
        inside = squares <= np.sort(squares)[min(k, count) - 1]
        assert sorted(order[found.point[run]]) == list(np.flatnonzero(inside))
        np.testing.assert_allclose(found.square[run], np.sort(squares[inside]))
