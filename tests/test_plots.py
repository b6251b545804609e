import numpy as np
import pandas as pd
import pytest
from generated import REGRESSORS, mixed, takings
from matplotlib.figure import Figure

from pliant import MARSClassifier, MARSRegressor, plots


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


def test_a_partial_residual_is_the_target_less_the_other_effects(ax):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((200, 2)), columns=["a", "b"])
    y = 3 * X.a - 2 * X.b + 0.1 * random.normal(size=200)
    model = MARSRegressor(linear_inputs=["a", "b"], max_degree=1).fit(X, y)
    dots = pd.DataFrame(plots.partial_residual_table(model, X, "a", y=y)).set_index("value")
    slope = model.predict_gradient(X[:1])[0, 1]
    expected = (y - slope * (X.b - X.b.mean())).set_axis(X.a)
    np.testing.assert_allclose(dots["partial_residual"], expected[dots.index], atol=1e-9)
    plots.plot_effect(model, X, "a", y=y, ax=ax)
    assert len(ax.lines[1].get_xdata()) == len(dots) > 190
    assert (len(ax.collections), ax.get_yscale()) == (1, "linear")


@pytest.fixture(scope="module")
def shop():
    X, y = takings(1500)
    return MARSRegressor(cyclic={"wind": 360}).fit(X, y), X, y


def test_a_date_has_effects_by_weekday_and_by_hour(shop):
    model, X, _ = shop
    days, means, _ = plots.effect_table(model, X, "when", cycle="weekday").values()
    assert list(days[5:]) == ["Sat", "Sun"]
    np.testing.assert_allclose(np.log(means / means[0]), [0] * 5 + [0.5] * 2, atol=0.02)
    hours, means, _ = plots.effect_table(model, X, "when", cycle="hour").values()
    np.testing.assert_allclose(
        np.log(means / means[0]), 0.4 * np.sin(hours / 12 * np.pi), atol=0.02
    )
    with pytest.raises(ValueError, match="cycles of 'area'"):
        plots.effect_table(model, X, "area", cycle="hour")


def test_a_skewed_target_and_a_skewed_input_get_logarithmic_axes(shop, ax):
    model, X, y = shop
    plots.plot_effect(model, X, "area", y=y, ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_each_of_several_classes_has_its_curve(ax):
    X = np.random.default_rng(0).random((300, 1))
    y = np.array(["_low", "middle", "top"])[(3 * X[:, 0]).astype(int)]
    plots.plot_effect(MARSClassifier().fit(X, y), X, 0, ax=ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    peaks = [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines[:3]]
    assert [name for _, name in sorted(zip(peaks, names, strict=True))] == ["_low", "middle", "top"]


def test_errors_over_time_show_a_drift_and_skip_gaps(ax):
    time = np.datetime64("2020-01-01") + np.arange(400)[::-1]
    observed = np.arange(400.0)[::-1]
    time[:80] = np.datetime64("NaT")
    table = plots.over_time_table(time, observed, np.zeros(400))
    np.testing.assert_allclose(table["residual"], np.arange(40) * 8 + 3.5)
    assert (
        len(plots.plot_over_time(time, observed, 0 * observed, ax=ax).lines[0].get_xdata()) == 320
    )


def test_a_design_in_two_inputs_is_drawn_between_its_levels():
    X = np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)] + [(0, 0)] * 4, dtype=float)
    model = MARSRegressor().fit(X, 5 - X[:, 0] ** 2 + X[:, 1] - 2 * X[:, 1] ** 2)
    a, b, prediction = plots.interaction_table(model, X, 0, 1).values()
    assert len(np.unique(a)) > 20
    np.testing.assert_allclose(prediction, 5 - a**2 + b - 2 * b**2, atol=1e-6)
