import numpy as np
import pandas as pd
import pytest
from generated import finite_differences, friedman, rmse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

from pliant import FuzzyLocalRegressor

PAPER = {"degree": 0, "fuzziness": 2, "shape": 1, "softening": 0, "alpha": 0, "scaling": "none"}


def fixed(**changes):
    return FuzzyLocalRegressor(**PAPER | changes)


def slow_twin(X, y, weight, query, n_neighbors, degree, fuzziness, shape, softening, alpha):
    squares = ((X - query) ** 2).sum(axis=1)
    edge = np.sort(squares)[n_neighbors - 1]
    inside, tied = squares < edge - 1e-12, np.abs(squares - edge) <= 1e-12
    place = inside + tied * (n_neighbors - inside.sum()) / tied.sum()
    X, y, squares, weight = (a[place > 0] for a in (X, y, squares, weight * place))
    distance = np.sqrt(squares + softening * edge)
    membership = 1 / ((distance[:, None] / distance) ** (2 / (fuzziness - 1))).sum(axis=1)
    weight = weight * membership**shape
    root = np.sqrt(weight / weight.sum())
    design = np.column_stack([np.ones(len(X)), X - query])[:, : 1 + degree * X.shape[1]]
    ridge = np.sqrt(alpha * edge) * np.eye(design.shape[1])[1:]
    target = np.append(root * y, np.zeros(len(ridge)))
    return np.linalg.lstsq(np.vstack([design * root[:, None], ridge]), target)[0][0]


@settings(max_examples=40)
@given(
    inputs=st.sampled_from([1, 3, 9, 70]),
    lattice=st.booleans(),
    chosen=st.fixed_dictionaries(
        {
            "n_neighbors": st.integers(1, 40),
            "degree": st.integers(0, 1),
            "fuzziness": st.floats(1.5, 4),
            "shape": st.floats(0, 2),
            "softening": st.sampled_from([0, 0.1]),
            "alpha": st.sampled_from([1e-3, 0.3]),
        }
    ),
)
def test_it_equals_a_slow_twin(inputs, lattice, chosen):
    random = np.random.default_rng(inputs)
    X, queries = random.uniform(0, 4, (120, inputs)), random.integers(1, 3, (15, inputs)) + 0.5
    X, weight = X.round() if lattice else X, random.uniform(0.3, 3, 120)
    y = np.sin(X).sum(axis=1) + random.normal(size=120)
    model = fixed(**chosen).fit(X, y, weight)
    expected = [slow_twin(X, y, weight, query, **chosen) for query in queries]
    weights = model.neighbor_weights(queries)
    np.testing.assert_allclose(weights @ y, expected, atol=1e-7)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    margin = 0.1 * np.ptp(y)
    np.testing.assert_allclose(
        model.predict(queries), np.clip(expected, y.min() - margin, y.max() + margin), atol=1e-7
    )
    assert not len(model.search_["rmse"])


def test_degree_zero_is_scikit_learns_weighted_mean():
    (X, y), queries = friedman(500), np.random.default_rng(1).uniform(-1, 2, (200, 5))
    theirs = KNeighborsRegressor(9, weights=lambda d: d**-3.0).fit(X, y).predict(queries)
    np.testing.assert_allclose(fixed(n_neighbors=9, shape=1.5).fit(X, y).predict(queries), theirs)


@pytest.mark.parametrize(
    ("X", "y", "k", "query", "answer"),
    [
        ([[1], [1], [2]], [1, 3, 10], 3, [1], 2),
        ([[1], [1], [1], [1], [2]], [0, 0, 6, 6, 50], 2, [1], 3),
        ([[2], [1], [1], [1], [1]], [50, 6, 0, 6, 0], 2, [1], 3),
        ([[1, 0], [0, 1]], [0, 10], 1, [0, 0], 5),
        ([[0], [2]], [0, 10], 50, [1], 5),
    ],
)
def test_ties_and_exact_hits(X, y, k, query, answer):
    assert fixed(n_neighbors=k).fit(X, y).predict([query]) == pytest.approx(answer)


def test_a_line_continues_for_a_margin():
    x = np.arange(51.0)[:, None]
    model = FuzzyLocalRegressor().fit(x, 2 * x[:, 0] + 1)
    np.testing.assert_allclose(model.predict([[51], [1e6]]), [103, 111], atol=1e-3)


def test_a_singular_neighbourhood_gives_the_nearest_point_of_its_line():
    t = np.linspace(0, 1, 40)
    model = fixed(n_neighbors=10, degree=1).fit(np.column_stack([t, t]), t)
    assert model.predict([[0.3, 0.7]]) == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize(
    "chosen", [{}, {"degree": 0}, {"n_neighbors": 20, "softening": 0.0, "alpha": 0.1}]
)
def test_the_gradient_is_that_of_predict(chosen):
    model, queries = FuzzyLocalRegressor(**chosen).fit(*friedman(300)), friedman(40, seed=1)[0]
    expected = finite_differences(model.predict, queries, 1e-7)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, rtol=1e-3, atol=1e-3)


def test_fixed_settings_stay_fixed_and_the_search_is_leave_one_out():
    X, y = friedman(300)
    model = FuzzyLocalRegressor(n_neighbors=17, shape=0.7, degree=1).fit(X, y)
    search = pd.DataFrame(model.search_)
    assert (model.n_neighbors_, model.shape_, model.degree_) == (17, 0.7, 1)
    assert set(zip(search.n_neighbors, search["shape"], search.degree, strict=True)) == {
        (17, 0.7, 1)
    }
    assert rmse(y, model.predict_loo()) == pytest.approx(search.rmse.min(), rel=2e-3)
    again = FuzzyLocalRegressor(**{name: getattr(model, f"{name}_") for name in list(search)[:-1]})
    np.testing.assert_allclose(again.fit(X, y).predict(X), model.predict(X))


def test_noise_is_smoothed_not_memorised():
    random = np.random.default_rng(0)
    X = random.random((600, 2))
    y = X[:, 0] + random.normal(size=600)
    for copies in 1, 2:
        model = FuzzyLocalRegressor().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
        assert rmse(X[:, 0], model.predict(X)) < 0.35
