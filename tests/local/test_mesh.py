import itertools

import numpy as np
import pytest
from generated import finite_differences, friedman, rmse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from pliant import MeshKernelRegressor
from pliant.metrics import measures

PAPER = {"kernel": "exponential", "interpolation": "cube", "scaling": "minmax"}


def corners(within, interpolation):
    if interpolation == "cube":
        for sides in itertools.product((0, 1), repeat=len(within)):
            yield np.array(sides), np.prod(np.where(sides, within, 1 - within))
        return
    order = np.argsort(-within)
    levels = [1, *within[order], 0]
    for count in range(len(within) + 1):
        yield np.isin(range(len(within)), order[:count]), levels[count] - levels[count + 1]


def exact_sums(X, y, weight, query, complexity, kernel, interpolation):
    """For inputs in the unit box."""
    position = np.clip(query, 0, 1) * complexity
    cell, value = np.minimum(position // 1, complexity - 1), 0
    for step, share in corners(position - cell, interpolation):
        distance = np.linalg.norm(X * complexity - cell - step, axis=1)
        value += (
            share * softmax(np.log(weight) - distance ** (2 if kernel == "gaussian" else 1)) @ y
        )
    return value


@settings(max_examples=40)
@given(
    inputs=st.integers(1, 4),
    lattice=st.booleans(),
    chosen=st.fixed_dictionaries(
        {
            "complexity": st.sampled_from([1, 3, 12, 70, 2000]),
            "kernel": st.sampled_from(["gaussian", "exponential"]),
            "interpolation": st.sampled_from(["cube", "simplex"]),
        }
    ),
)
def test_full_and_restricted_estimates_are_within_tolerance_of_exact_sums(inputs, lattice, chosen):
    random = np.random.default_rng(inputs)
    X = np.vstack([random.random((1500, inputs)) ** 2, np.zeros(inputs), np.ones(inputs)])
    X, weight = X.round(1) if lattice else X, random.lognormal(sigma=2, size=len(X))
    y, queries = (
        X.sum(axis=1) + random.standard_t(2, len(X)),
        random.uniform(-0.2, 1.2, (12, inputs)),
    )
    model, tolerance = (
        MeshKernelRegressor(scaling="minmax", **chosen).fit(X, y, weight),
        1e-5 * y.std(),
    )
    full = [exact_sums(X, y, weight, query, **chosen) for query in queries]
    np.testing.assert_allclose(model.predict(queries), full, rtol=0, atol=tolerance)
    restricted = [
        exact_sums(*(np.delete(a, i, 0) for a in (X, y, weight)), X[i], **chosen) for i in range(12)
    ]
    np.testing.assert_allclose(model.predict_loo()[:12], restricted, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "complexity", "full", "restricted"),
    [
        (
            "airfoil",
            90,
            (0.964028, 0.755321, 0.598482, 1.710825, 1.307985),
            (0.886734, 1.678510, 1.353940, 5.386919, 2.320974),
        ),
        (
            "power_plant",
            70,
            (0.979051, 1.740553, 0.383552, 6.101502, 2.470122),
            (0.956767, 2.572037, 0.567356, 12.591621, 3.548467),
        ),
    ],
)
def test_the_papers_tables(real_table, name, complexity, full, restricted):
    X, y = real_table(name)
    model = MeshKernelRegressor(complexity=complexity, **PAPER).fit(X, y)
    for predictions, figures in (model.predict(X), full), (model.predict_loo(), restricted):
        found = measures(y, predictions)
        for key, figure in zip(("r2", "mae", "mape", "mse", "rmse"), figures, strict=True):
            assert found[key] == pytest.approx(figure, abs=1e-3 if key == "mse" else 1e-4)


@pytest.mark.parametrize("interpolation", ["cube", "simplex"])
def test_the_gradient_is_that_of_predict(interpolation):
    model = MeshKernelRegressor(interpolation=interpolation).fit(*friedman(300))
    queries = np.random.default_rng(1).uniform(-0.05, 1.05, (40, 5))
    expected = finite_differences(model.predict, queries, 1e-7)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, rtol=1e-3, atol=1e-3)


def test_thirty_inputs_need_a_simplex():
    X, y = friedman(200, inputs=30)
    with pytest.raises(ValueError, match="simplex"):
        MeshKernelRegressor(interpolation="cube").fit(X, y)
    assert MeshKernelRegressor(scaling="standard").fit(X, y).score(X, y) > 0.5


def test_the_chosen_complexity_minimises_the_restricted_error():
    X, y = friedman(500)
    model = MeshKernelRegressor().fit(X, y)
    complexity, full, restricted = model.search_.values()
    assert complexity[0] < model.complexity_ < complexity[-1]
    assert rmse(y, model.predict_loo()) == pytest.approx(restricted.min(), rel=2e-3)
    assert (np.diff(full) < 0).all()
