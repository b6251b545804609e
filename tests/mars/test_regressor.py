import numpy as np
import pandas as pd
import pytest
from generated import finite_differences, friedman, mixed, rmse

from pliant import MARSRegressor


def knots(model):
    terms = model.state.fit.model.terms
    return sorted(set(terms.knot[1:][terms.kind[1:] <= 1]))


def test_one_kink_gets_one_knot():
    x = np.repeat(np.arange(20.0), 10)[:, None]
    model = MARSRegressor().fit(x, np.abs(x[:, 0] - 10))
    assert set(model.get_feature_names_out()) == {"(intercept)", "h(x0 - 10)", "h(10 - x0)"}
    assert model.score(x, np.abs(x[:, 0] - 10)) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("rows", [300, 5_000, 120_000])
@pytest.mark.parametrize("skewed", [False, True])
def test_a_kink_between_grid_knots_is_found_exactly(rows, skewed):
    X = np.random.default_rng(rows).normal(size=(rows, 2))
    X = np.exp(X) if skewed else X
    knot = np.sort(X[:, 0])[int(rows * 0.613)]
    y = 3 * np.maximum(X[:, 0] - knot, 0) - X[:, 0]
    model = MARSRegressor().fit(X, y)
    assert knots(model) == [knot]
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)


@pytest.mark.parametrize("smooth", [False, True])
def test_coefficients_are_least_squares_on_the_basis(smooth):
    (X, y), weight = mixed(900), np.linspace(0.1, 2, 900)
    model = MARSRegressor(max_degree=3, tol=0, criterion="aic", smooth=smooth).fit(X, y, weight)
    basis = model.transform(X) * np.sqrt(weight)[:, None]
    np.testing.assert_allclose(
        model.term_coef_, np.linalg.lstsq(basis, y * np.sqrt(weight))[0], rtol=1e-7
    )


@pytest.mark.parametrize("seed", range(5))
def test_duplicated_and_constant_columns_change_nothing(seed):
    X, y = friedman(500, seed=seed)
    wider = np.column_stack([X, X, X, np.full((500, 9), 7.0)])
    model = MARSRegressor().fit(wider, y)
    np.testing.assert_allclose(model.predict(wider), MARSRegressor().fit(X, y).predict(X))
    assert len(set(model.get_feature_names_out())) == len(model.term_coef_)
    assert np.abs(model.term_coef_).max() < 1e4


def test_a_rich_basis_keeps_full_rank():
    X = np.random.default_rng(0).random((1000, 4))
    y = np.tile(np.cos(np.exp(2 * X[:, :1] + X[:, 1:2] ** 2)), 2)
    model = MARSRegressor(max_terms=100, tol=0).fit(X, y)
    basis = model.transform(X)
    assert np.linalg.matrix_rank(basis) == basis.shape[1]
    assert np.abs(model.term_coef_).max() < 1e7
    np.testing.assert_allclose(model.term_coef_[0], model.term_coef_[1])


def test_shuffled_noisy_sines_always_finish():
    for seed in range(200):
        random = np.random.default_rng(seed)
        x = random.permutation(np.linspace(0, 6, 100))[:, None]
        model = MARSRegressor().fit(x, np.sin(x[:, 0]) + 0.2 * random.normal(size=100))
        assert rmse(np.sin(x[:, 0]), model.predict(x)) < 0.2


def test_the_end_span_holds_at_both_ends():
    x = np.arange(100.0)[:, None]
    for y in np.maximum(5 - x[:, 0], 0), np.maximum(x[:, 0] - 94, 0):
        found = knots(MARSRegressor(end_span=20, classic=True).fit(x, y))
        assert 20 <= found[0] <= found[-1] <= 79
        assert all(20 <= knot <= 79 for knot in knots(MARSRegressor(end_span=20).fit(x, y)))


def test_knots_keep_the_least_span_apart():
    x = np.arange(300.0)[:, None]
    assert np.diff(knots(MARSRegressor(min_span=25).fit(x, np.sin(x[:, 0] / 12)))).min() >= 25


@pytest.mark.parametrize("most", [1, 2, 3, 4, 5])
def test_max_terms_is_never_exceeded(most):
    facts = MARSRegressor(max_terms=most).fit(*mixed(400)).summary().facts
    assert facts["Terms"].endswith(f"of {most} grown")
    assert f"max_terms ({most})" in facts["Stopped because"]


def test_twelve_levels_in_two_groups_make_one_term():
    level = np.tile(list("abcdefghijkl"), 20)
    high = np.isin(level, list("bdgkl"))
    model = MARSRegressor().fit(pd.DataFrame({"level": level}), 5.0 * high)
    assert list(model.get_feature_names_out()) == ["(intercept)", "(level in {b, d, g, k, l})"]
    np.testing.assert_allclose(
        model.predict(pd.DataFrame({"level": ["new", "b"]})), [0, 5], atol=1e-12
    )


def test_many_useless_levels_are_not_mistaken_for_signal():
    X, y = friedman(3000)
    frame = (
        pd.DataFrame(X)
        .rename(columns=str)
        .assign(code=np.random.default_rng(1).integers(0, 1000, 3000).astype(str))
    )
    assert MARSRegressor().fit(frame, y).feature_importances_[-1] == 0


def test_gaps_have_their_own_level_and_hide_no_hinge():
    x = np.linspace(0, 10, 401)
    y = np.where(np.arange(401) % 7 == 1, 3.0, np.abs(x - 5))
    x[1::7] = np.nan
    np.testing.assert_allclose(MARSRegressor().fit(x[:, None], y).predict(x[:, None]), y, atol=1e-9)


def test_a_gap_that_training_never_had_is_the_median():
    x = np.arange(101.0)[:, None]
    assert MARSRegressor().fit(x, 2 * x[:, 0]).predict([[np.nan]]) == pytest.approx(100)


@pytest.mark.parametrize("wild", [30.0, -9999.0, 1e15])
@pytest.mark.parametrize("extrapolation", ["bounded", "linear"])
def test_a_wild_cell_does_not_spoil_the_fit(wild, extrapolation):
    (X, y), (X_test, truth) = friedman(2000), friedman(2000, seed=1, noise=0)
    model = MARSRegressor(extrapolation=extrapolation)
    clean = rmse(truth, model.fit(X, y).predict(X_test))
    X[7, 3] = wild
    assert rmse(truth, model.fit(X, y).predict(X_test)) < 1.25 * clean


def test_a_classic_trend_runs_on_for_a_margin_or_for_ever():
    x, far = np.arange(51.0)[:, None], [[-1e6], [52], [1e6]]
    bounded, linear = (
        MARSRegressor(extrapolation=e, classic=True).fit(x, 2 * x[:, 0] - 1)
        for e in ("bounded", "linear")
    )
    np.testing.assert_allclose(bounded.predict(far), [-11, 103, 109])
    np.testing.assert_allclose(linear.predict(far), [-2e6 - 1, 103, 2e6 - 1])
    assert "x0 from -5 to 55" in str(bounded.summary())


def test_importances_are_zero_for_unused_inputs():
    model = MARSRegressor().fit(*friedman(60, inputs=10, noise=3))
    used = [any(f"x{j}" in name for name in model.get_feature_names_out()) for j in range(10)]
    np.testing.assert_array_equal(model.feature_importances_ > 0, used)
    assert model.feature_importances_.min() == 0


def test_huber_ignores_gross_outliers():
    random, x = np.random.default_rng(0), np.linspace(0, 10, 401)[:, None]
    truth = 2 * np.maximum(x[:, 0] - 4, 0)
    y = truth + 0.1 * random.normal(size=401)
    y[random.choice(401, 20, replace=False)] += 500
    model = MARSRegressor(loss="huber").fit(x, y)
    assert knots(model) == pytest.approx([4], abs=0.06)
    assert np.abs(model.predict(x) - truth).max() < 0.08


def test_poisson_recovers_a_log_linear_hinge():
    random = np.random.default_rng(0)
    X = random.uniform(0, 4, (5000, 3))
    rate = np.exp(np.abs(X[:, 0] - 1.5) - 0.4 * X[:, 1])
    y = random.poisson(rate)
    model = MARSRegressor(loss="poisson").fit(X, y)
    assert rmse(np.log(rate), np.log(model.predict(X))) < 0.07
    model.set_params(shrinkage=False).fit(X, y)
    score = model.transform(X).T @ (y - model.predict(X))
    np.testing.assert_allclose(score, 0, atol=0.01)


def test_controls_restrict_the_terms():
    X, y = friedman(1500)
    model = MARSRegressor(linear_inputs=["x2"], additive_inputs=[0], max_kept=8).fit(
        X, y + 9 * X[:, 2]
    )
    names = model.get_feature_names_out()
    assert len(names) <= 8
    assert any("x2" in name for name in names)
    for name in names:
        assert not ("x0" in name and "*" in name)
        assert not any(factor.startswith("h(") and "x2" in factor for factor in name.split(" * "))


def test_a_penalty_on_new_inputs_passes_over_near_copies():
    random = np.random.default_rng(0)
    X = random.random((1000, 1)) + 0.002 * random.normal(size=(1000, 6))
    y = np.sin(9 * X[:, 0]) + 0.3 * random.normal(size=1000)
    used = [
        np.count_nonzero(
            MARSRegressor(max_degree=1, new_input_penalty=p).fit(X, y).feature_importances_
        )
        for p in (0, 5)
    ]
    assert used[1] < used[0]


@pytest.mark.parametrize("settings", [{}, {"smooth": True}, {"loss": "poisson"}])
def test_gradients_and_contributions(settings):
    X, y = friedman(800)
    model, queries = (
        MARSRegressor(max_degree=3, **settings).fit(X, np.abs(y)),
        np.random.default_rng(1).uniform(-0.3, 1.3, (200, 5)),
    )
    np.testing.assert_allclose(
        model.predict_gradient(queries), finite_differences(model.predict, queries), atol=1e-4
    )
    parts = model.predict_contributions(queries)
    total = sum(parts.values())
    np.testing.assert_allclose(
        np.exp(total) if "loss" in settings else total, model.predict(queries)
    )
    assert "x0 * x1" in parts


def test_smoothing_makes_the_slope_continuous():
    x, fine = np.linspace(0, 6, 300)[:, None], np.linspace(0, 6, 20_000)[:, None]
    jumps = [
        np.abs(
            np.diff(
                MARSRegressor(smooth=s, max_terms=8)
                .fit(x, np.sin(x[:, 0]))
                .predict_gradient(fine)[:, 0]
            )
        ).max()
        for s in (False, True)
    ]
    assert jumps[1] < 0.01 < 0.2 < jumps[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_degree": 11}, "max_degree"),
        ({"max_terms": 10**6}, "max_terms"),
        ({"max_terms": 2.5}, "max_terms"),
        ({"tol": np.nan}, "tol"),
        ({"criterion": "cv"}, "criterion"),
        ({"extrapolation": None}, "extrapolation"),
        ({"linear_inputs": ["sise"]}, "sise"),
        ({"linear_inputs": ["colour"]}, "is text"),
        ({"min_span": 3, "min_span_alpha": 0.5}, "min_span_alpha"),
        ({"loss": "poisson"}, "counts"),
    ],
)
def test_bad_settings_are_named(settings, words):
    X, y = mixed(50)
    with pytest.raises(ValueError, match=words):
        MARSRegressor(**settings).fit(X, -y)


def test_one_row_gives_a_constant():
    assert MARSRegressor().fit([[1.0, 2.0]], [7.0]).predict([[5.0, 5.0]]) == 7


def test_transform_gives_a_named_frame():
    X, y = mixed(200)
    model = MARSRegressor().set_output(transform="pandas").fit(X, y)
    assert list(model.transform(X).columns) == model.summary().table["term"]
    assert isinstance(model.predict(X), np.ndarray)


def test_no_worse_than_earth_on_real_tables(real_table, data_folder):
    from sklearn.model_selection import KFold, cross_val_predict

    peers = pd.read_csv(data_folder / "peer_rmse.csv", index_col=0)
    for name in "airfoil", "concrete", "auto_mpg", "house_prices":
        X, y = real_table(name)
        predictions = cross_val_predict(
            MARSRegressor(), X, y, cv=KFold(5, shuffle=True, random_state=0)
        )
        assert rmse(y, predictions) < 1.1 * peers.earth_best[name]
