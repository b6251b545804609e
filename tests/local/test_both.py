"""What holds for both local models, and their learned distance."""

import numpy as np
import pytest
from generated import friedman, mixed
from sklearn.base import clone

from pliant import FuzzyLocalRegressor, MeshKernelRegressor
from pliant._data.sample import make_sample
from pliant._local.candidate_axes import candidate_axes
from pliant._local.scale_objective import LeaveOneOutError
from pliant._local.scaling import starting_parameters

BOTH = pytest.mark.parametrize("kind", [FuzzyLocalRegressor, MeshKernelRegressor])
KERNEL = {"n_neighbors": 6, "fuzziness": 2.0, "softening": 0.0, "alpha": 0.01, "scaling": "none"}
FIXED = [
    FuzzyLocalRegressor(degree=0, shape=1.0, **KERNEL),
    FuzzyLocalRegressor(degree=1, shape=1.0, **KERNEL),
    MeshKernelRegressor(complexity=7, scaling="none"),
]


@pytest.mark.parametrize(
    "model",
    [
        FuzzyLocalRegressor(degree=0, shape=5000.0, **KERNEL),
        MeshKernelRegressor(complexity=3000, scaling="none"),
        MeshKernelRegressor(complexity=30_000, kernel="exponential", scaling="none"),
    ],
)
def test_a_very_narrow_kernel_does_not_underflow(model):
    model.fit([[0], [1], [2], [3]], [10, 20, 30, 40])
    np.testing.assert_allclose(model.predict([[0.4], [100]]), [10, 40])


@BOTH
@pytest.mark.parametrize("scaling", ["none", "learned"])
def test_replicates_are_averaged(kind, scaling):
    x = np.repeat([0.0, 1, 2], 10)[:, None]
    model = kind(scaling=scaling).fit(x, 10 * x[:, 0] + np.tile([1, -1], 15))
    np.testing.assert_allclose(model.predict([[0], [1], [2]]), [0, 10, 20], atol=0.05)


@pytest.mark.parametrize("model", FIXED)
def test_leave_one_out_equals_refitting(model):
    random = np.random.default_rng(0)
    X = np.vstack([random.normal(size=(30, 2)), random.integers(0, 2, (15, 2)), [[9, 1]]])
    if isinstance(model, MeshKernelRegressor):  # the mesh is held, so no one row may span it
        X = np.vstack([X, [[-9, -9], [9, 9]] * 2])
    y, weight = (
        X[:, 0] + random.normal(size=len(X)),
        random.integers(0, 4, len(X)) + (np.abs(X[:, 1]) == 9),
    )
    refits = [
        clone(model).fit(*(np.delete(a, row, 0) for a in (X, y, weight))).predict(X[[row]])[0]
        for row in range(len(X))
    ]
    np.testing.assert_allclose(model.fit(X, y, weight).predict_loo(), refits, atol=1e-4)


@BOTH
def test_three_relevant_inputs_of_three_hundred_stand_out(kind):
    random = np.random.default_rng(0)
    X = random.random((500, 300))
    y = (
        np.sin(4 * X[:, 17])
        + 6 * (X[:, 120] - 0.5) ** 2
        + 2 * X[:, 250]
        + 0.1 * random.normal(size=500)
    )
    model = kind().fit(X, y)
    assert set(np.argsort(model.feature_importances_)[-3:]) == {17, 120, 250}
    assert np.isfinite(model.scales_).all()


@BOTH
def test_the_slope_of_a_line(kind):
    x = np.linspace(0, 10, 101)[:, None]
    assert kind().fit(x, 3 * x[:, 0]).predict_gradient([[5.0]]) == pytest.approx(3, rel=0.02)


@BOTH
@pytest.mark.parametrize("scaling", ["learned", "standard", "minmax", "none"])
def test_constant_columns_gaps_and_far_queries(kind, scaling):
    X, y = mixed(300)
    X = X.assign(constant=1.0, empty=np.nan)
    predictions = (
        kind(scaling=scaling).fit(X, y).predict(X.assign(size=1e140, colour="new", constant=np.nan))
    )
    assert (np.abs(predictions - y.mean()) < 1.1 * np.ptp(y)).all()


@pytest.mark.parametrize("linear", [True, False])
def test_the_learning_gradient_matches_finite_differences(linear):
    X, y = friedman(200)
    sample = make_sample(X.T**2, np.array([y, X[:, 0]]), np.linspace(1, 2, 200))
    axes = candidate_axes(sample, np.zeros(5, int))
    objective = LeaveOneOutError(sample, axes, linear)
    start = starting_parameters(sample, axes, np.linspace(0.5, 1, 5))
    queries = np.arange(60)
    lists = objective.neighbour_lists(start, queries)

    def loss(vector):
        return np.log(objective.error_and_gradient(start.with_values(vector), queries, lists)[0])

    at = start.to_vector()
    expected = [(loss(at + step) - loss(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]
    _, gradient = objective.error_and_gradient(start, queries, lists)
    np.testing.assert_allclose(gradient.to_vector(), expected, atol=1e-5)
