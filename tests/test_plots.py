import numpy as np
import pandas as pd
import pytest
from generated import REGRESSORS, mixed
from matplotlib.figure import Figure

from pliant import MARSRegressor, plots


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.add_subplot()
    figure.draw_without_rendering()


@pytest.fixture(scope="module")
def product():
    X = pd.DataFrame([(a, b) for a in range(21) for b in range(11)], columns=["a", "b"])
    return MARSRegressor().fit(X, np.abs(X.a - 8) * X.b), X


def test_an_effect_is_the_mean_prediction_with_its_knots(product, ax):
    table = plots.effect_table(*product, "a")
    np.testing.assert_allclose(table["prediction"], 5 * np.abs(table["value"] - 8), atol=1e-8)
    assert 8 in table["value"][table["knot"]]
    assert plots.plot_effect(*product, "a", ax=ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), table["prediction"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "y")


def test_an_interaction_is_the_surface(product):
    a, b, prediction = plots.interaction_table(*product, "a", "b").values()
    np.testing.assert_allclose(prediction, np.abs(a - 8) * b, atol=1e-8)


@pytest.mark.parametrize("pair", [("size", "when"), ("colour", "load"), ("when", "sealed")])
def test_surfaces_of_every_kind_of_column(pair, ax):
    X, y = mixed(300)
    plots.plot_interaction(MARSRegressor().fit(X, y), X, *pair, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == pair


def test_importance_lists_the_largest_on_top(product, ax):
    plots.plot_importance(product[0], ax=ax)
    assert [bar.get_width() for bar in ax.patches] == sorted(product[0].feature_importances_)


def test_normal_residuals_lie_on_the_diagonal():
    residuals = np.random.default_rng(0).normal(size=5000)
    normal, ordered = plots.qq_table(residuals + 3, np.full(5000, 3)).values()
    np.testing.assert_allclose(ordered[100:-100], normal[100:-100], atol=0.08)


def test_a_thinned_scatter_keeps_the_largest_error(ax):
    observed = np.random.default_rng(0).normal(size=100_000)
    drawn = plots.plot_residuals(observed, 0 * observed, ax=ax).lines[0].get_ydata()
    assert len(drawn) < 2000
    assert (drawn.min(), drawn.max()) == (observed.min(), observed.max())


@pytest.mark.parametrize(
    ("kind", "label"),
    list(
        zip(
            REGRESSORS,
            [
                "Terms",
                "Step of the descent",
                "Neighbours",
                "Complexity",
                "Out-of-fold RMSE",
                "Step of the search",
            ],
            strict=True,
        )
    ),
)
def test_selection_paths(kind, label, ax):
    assert plots.plot_selection(kind().fit(*mixed(100)), ax=ax).get_xlabel() == label
