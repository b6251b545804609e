"""The process and the trees within the blend."""

import numpy as np
import pytest
from designs import branin_runs
from generated import finite_differences, friedman, rmse

from pliant import AutoRegressor
from pliant._data.sample import Sample
from pliant._local.embedding import fixed_embedding
from pliant._local.forest import Forest


def weights_of(model):
    return dict(zip(model.search_["part"], model.search_["weight"], strict=True))


def test_on_a_simulator_the_process_stands_alone_and_no_local_fit_is_made():
    model, (X, y) = AutoRegressor().fit(*branin_runs(50)), branin_runs(1000, seed=1)
    assert weights_of(model)["Gaussian process"] == 1
    assert "local fit" not in weights_of(model)
    assert rmse(y, model.predict(X)) < 0.002 * y.std()
    lower, upper = model.predict_interval(X).T
    assert np.mean((lower <= y) & (y <= upper)) > 0.8


@pytest.mark.parametrize("is_smooth", [True, False])
def test_a_large_table_gets_a_process_only_if_a_small_one_shows_promise(is_smooth):
    X = np.random.default_rng(0).random((3100, 3))
    y = np.sin(6 * X.prod(axis=1) + 3 * X[:, 0]) if is_smooth else friedman(3100, noise=9)[1]
    assert ("Gaussian process" in weights_of(AutoRegressor().fit(X, y))) == is_smooth


@pytest.mark.parametrize("settings", [{"monotonic_cst": {3: 1}}, {"loss": "quantile"}])
def test_neither_is_used_where_it_would_break_a_promise(settings):
    parts = weights_of(AutoRegressor(**settings).fit(*friedman(60)))
    assert not {"Gaussian process", "random trees"} & parts.keys()


@pytest.fixture(scope="module")
def forest():
    X, y = friedman(150)
    weight = np.random.default_rng(0).uniform(0.2, 1, 150)
    sample = Sample(X.T.copy(), np.array([y, X[:, 0]]), weight)
    return Forest(sample, fixed_embedding(sample.x, np.zeros(5, int), "standard"), 8, seed=0)


def test_a_forest_answers_as_its_slow_twin_does(forest):
    def answer(tree, point, node=0):
        if not (child := tree.child[node]):
            return tree.value[node]
        above = np.clip((point[tree.axis[node]] - tree.start[node]) * tree.rate[node], 0, 1)
        return (1 - above) * answer(tree, point, child) + above * answer(tree, point, child + 1)

    X, y = friedman(20, seed=1)[0], forest.sample.y
    points = forest.embedding.place(X.T)
    means = np.mean([[answer(tree, point) for point in points] for tree in forest.trees], axis=0)
    np.testing.assert_allclose(forest.predict(X.T).T, np.median(y, axis=1) + means * y.std(axis=1))
    slopes = finite_differences(lambda X: forest.predict(X.T.copy()), X, 1e-8)
    np.testing.assert_allclose(forest.gradient(X.T.copy()), slopes.swapaxes(1, 2), atol=1e-4)


def test_each_node_holds_the_weighted_mean_of_its_rows(forest):
    (tree, *_), sample = forest.trees, forest.sample
    y = (sample.y.T - np.median(sample.y, axis=1)) / sample.y.std(axis=1)
    np.testing.assert_allclose(tree.value[0], np.average(y, axis=0, weights=sample.weight))
    column = forest.embedding.place(sample.x)[:, tree.axis[0]]
    order = np.argsort(column)
    below = (
        np.cumsum((y.T * sample.weight).T[order], axis=0) / np.cumsum(sample.weight[order])[:, None]
    )
    last = np.abs(below - tree.value[1]).sum(axis=1).argmin()
    np.testing.assert_allclose(tree.value[1], below[last])
    assert -1e-9 < (column[order[last]] - tree.start[0]) * tree.rate[0] < 1
    X, truth = friedman(300, seed=1, noise=0)
    assert rmse(truth, forest.predict(X.T.copy())[0]) < 0.6 * truth.std()
