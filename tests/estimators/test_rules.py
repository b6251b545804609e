"""The rules that every estimator follows alike."""

import multiprocessing
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from generated import REGRESSORS, friedman, mixed, rmse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pliant import CDMARSRegressor, MARSClassifier, MARSRegressor, load, save

EVERY = pytest.mark.parametrize("kind", [*REGRESSORS, MARSClassifier])
REGRESSOR = pytest.mark.parametrize("kind", REGRESSORS)
FEW = settings(max_examples=4)
SEEDS = st.integers(0, 10_000)


def fit(kind, X, y, weight=None, **options):
    return kind(**options).fit(X, np.digitize(y, [7, 12]) if kind is MARSClassifier else y, weight)


def answer(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@parametrize_with_checks(
    [kind() for kind in (*REGRESSORS, MARSClassifier)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "weights are relative, not counts of rows"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@EVERY
@FEW
@given(
    seed=SEEDS, column=st.integers(0, 4), change=st.sampled_from([(1e-8, 0), (1e8, 0), (1, 1e9)])
)
def test_units_do_not_matter(kind, seed, column, change):
    (X, y), queries = friedman(200, seed=seed), friedman(50, seed=seed + 1)[0]
    expected = answer(fit(kind, X, y), queries)
    for table in X, queries:
        table[:, column] = table[:, column] * change[0] + change[1]
    factor, offset = (1, 0) if kind is MARSClassifier else change
    found = (answer(fit(kind, X, y * factor + offset), queries) - offset) / factor
    np.testing.assert_allclose(found, expected, atol=2e-3 if change[1] else 1e-6)


@EVERY
@FEW
@given(seed=SEEDS)
def test_row_order_and_the_kind_of_frame_do_not_matter(kind, seed):
    (X, y), queries = mixed(200, seed), mixed(50, seed + 1)[0]
    order = np.random.default_rng(seed).permutation(200)
    shuffled = fit(kind, pl.from_pandas(X)[order], y.to_numpy()[order])
    np.testing.assert_allclose(
        answer(shuffled, queries), answer(fit(kind, X, y), queries), atol=1e-6
    )


@EVERY
def test_threads_do_not_change_a_single_bit(kind):
    X, y = friedman(
        70_000 if kind is MARSRegressor else 4_200, inputs=10 if "MARS" in kind.__name__ else 5
    )
    options = {"max_terms": 21} if "MARS" in kind.__name__ else {}
    one, three = (answer(fit(kind, X, y, n_jobs=n, **options), X[:900]) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@EVERY
@FEW
@given(seed=SEEDS, factor=st.sampled_from([1e-200, 0.3, 1e200]))
def test_weights_are_relative_and_zero_deletes(kind, seed, factor):
    (X, y), queries = mixed(240, seed), mixed(50, seed + 1)[0]
    weight = np.random.default_rng(seed).uniform(0.5, 2, 240) * (np.arange(240) % 2)
    kept = weight > 0
    expected = answer(fit(kind, X[kept], y[kept], weight[kept]), queries)
    X.loc[~kept, "size"], X.loc[~kept, "colour"] = 1e6, "other"
    found = answer(fit(kind, X, y.where(kept, -50 * y), weight * factor), queries)
    np.testing.assert_allclose(found, expected, atol=1e-6)


CELLS = st.sampled_from([0.0, 1.0, -1.0, 1e-30, 1e30, np.nan]) | st.floats(
    -1e6, 1e6, allow_subnormal=False, width=32
)


@EVERY
@settings(max_examples=25)
@given(st.data(), st.integers(2, 45), st.integers(1, 3))
def test_finite_input_gives_finite_output_that_survives_a_file(kind, tmp_path, data, rows, inputs):
    X, queries = (data.draw(arrays(float, (count, inputs), elements=CELLS)) for count in (rows, 6))
    y = data.draw(arrays(float, rows, elements=CELLS.filter(np.isfinite)))
    y[:2] = 0, 20
    model = fit(kind, X, y)
    assert np.isfinite(answer(model, queries)).all()
    assert np.isfinite(model.predict_gradient(queries)).all()
    assert np.isfinite(model.feature_importances_).all()
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(answer(load(tmp_path / "model"), queries), answer(model, queries))


@REGRESSOR
def test_mixed_tables_and_several_outputs(kind):
    (X, y), (X_test, y_test) = mixed(700), mixed(300, seed=1)
    model = kind().fit(X, pd.DataFrame({"a": y, "b": 1e6 * X["size"]}))
    predictions = model.predict(X_test)
    assert rmse(y_test, predictions[:, 0]) < 0.4 * y_test.std()
    assert rmse(X_test["size"], predictions[:, 1] / 1e6) < 0.2 * X_test["size"].std()
    assert model.predict_gradient(X_test).shape == (300, 2, 5)
    assert model.predict(X_test[:0]).shape == (0, 2)
    assert "for a, b" in str(model.summary())
    assert "for a, b" in str(model.fit(X[:40], pd.DataFrame({"a": y, "b": -y})[:40]).summary())


@REGRESSOR
def test_no_wild_predictions_in_empty_corners(kind):
    random = np.random.default_rng(0)
    X = random.random((300, 1)) + 0.01 * random.normal(size=(300, 2))
    y = 100 * (X[:, 0] - X[:, 1]) + X[:, 0]
    predictions = kind().fit(X, y).predict([[0, 1], [1, 0], [1e9, -1e9]])
    assert (np.abs(predictions - (y.max() + y.min()) / 2) <= 0.6 * np.ptp(y) + 1e-9).all()


@REGRESSOR
def test_a_constant_target_comes_back(kind):
    X, _ = friedman(60)
    model = kind().fit(X, np.full(60, 0.1))
    np.testing.assert_allclose(model.predict(X + 1), 0.1)
    assert "nan" not in str(model.summary())


@EVERY
def test_bad_input_is_named(kind):
    X, y = mixed(40)
    y = (y > 8).astype(float)
    for words, arguments in {
        "'size' holds infinity": (X.assign(size=np.inf), y),
        "'wear' has 1 gaps": (X, y.where(y.index > 0)),
        "sample_weight": (X, y, -np.ones(40)),
        "no rows": (X[:0], y[:0]),
        "40 rows, but y has 39": (X, y[1:]),
    }.items():
        with pytest.raises(ValueError, match=words):
            kind().fit(*arguments)
    with pytest.raises(ValueError, match="n_jobs"):
        kind(n_jobs=0).fit(X, y)


@EVERY
def test_the_model_and_the_caller_share_nothing(kind):
    X, y = friedman(100)
    queries, model = X.copy(), fit(kind, X, y)
    np.testing.assert_array_equal(X, queries)
    before = answer(model, queries)
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(answer(pickle.loads(pickle.dumps(model)), queries), before)


@REGRESSOR
def test_a_refit_forgets_the_first_fit(kind):
    (frame, target), (X, y) = mixed(80), friedman(80)
    model = kind().fit(frame, target).fit(X[:, :2], y)
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_array_equal(
        model.predict(X[:, :2]), kind().fit(X[:, :2], y).predict(X[:, :2])
    )


def fit_and_predict(kind):
    X, y = friedman(600)
    return kind(n_jobs=2).fit(X, y).predict(X)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks():
    expected = list(map(fit_and_predict, REGRESSORS))
    with ThreadPoolExecutor(5) as pool:
        np.testing.assert_array_equal(list(pool.map(fit_and_predict, REGRESSORS)), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(
            pool.map_async(fit_and_predict, REGRESSORS).get(120), expected
        )


@pytest.fixture
def interruptible():
    """A background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@REGRESSOR
def test_ctrl_c_is_a_keyboard_interrupt_wherever_it_lands(kind, interruptible):
    X, y = friedman(60_000)
    kind().fit(X[:300], y[:300])

    def keep_fitting(delay):
        threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            kind().fit(X, y)

    for delay in 0.05, 0.1, 0.2, 0.3:
        with pytest.raises(KeyboardInterrupt):
            keep_fitting(delay)


def test_a_grid_search_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), CDMARSRegressor(criterion="gcv"))
    search = GridSearchCV(pipeline, {"cdmarsregressor__max_degree": [1, 2]}, n_jobs=2, cv=2)
    assert search.fit(*friedman(600)).best_params_ == {"cdmarsregressor__max_degree": 2}
