import numpy as np
import pandas as pd
import pytest
import unlike
from asserts import assert_covers, widths
from generated import REGRESSORS, friedman, rmse
from hypothesis import given
from hypothesis import strategies as st

from pliant import AutoRegressor, FuzzyLocalRegressor, MARSRegressor
from pliant._holdout.twins import find_twins

EVERY = pytest.mark.parametrize("kind", REGRESSORS)


@pytest.mark.parametrize("kind", [MARSRegressor, AutoRegressor])
def test_wage_panel(kind, data_folder):
    X, y, X_new, y_new = unlike.wage_panel(data_folder, "new")
    X_known, y_known = unlike.wage_panel(data_folder, "known")[2:]
    model = kind().fit(X, y)
    known, new = model._assessment.errors
    assert (new.column, known.r2 > 0.75, new.r2 < 0.55) == ("person", True, True)
    assert_covers(model, X_new, y_new)
    assert_covers(model, X_known, y_known)
    assert widths(model, X_known).mean() < 0.7 * widths(model, X_new).mean()


@pytest.mark.parametrize(
    ("kind", "mark"),
    [
        *((kind, "text") for kind in REGRESSORS),
        (MARSRegressor, "number"),
        (FuzzyLocalRegressor, "number"),
    ],
)
def test_a_new_machine_gets_the_mean_offset_and_a_known_one_its_own(kind, mark):
    X, y, X_new, y_new = unlike.machines(mark)
    X_known, y_known = unlike.machines(mark, "known")[2:]
    model = kind().fit(X, y)
    assert rmse(y_new, model.predict(X_new)) < 1.25  # the offsets and the noise make 1.04
    assert rmse(y_known, model.predict(X_known)) < 0.5
    assert_covers(model, X_new, y_new)
    assert_covers(model, X_known, y_known)
    known, new = model._assessment.errors
    assert new.rmse == pytest.approx(1.1, rel=0.2)
    assert known.rmse < 0.6 * new.rmse


def test_machines_with_no_name_are_told_by_their_size():
    X, y, X_new, y_new = unlike.machines("none")
    model = MARSRegressor().fit(X, y)
    assert model.summary().facts["Error held out"] == "for a new value of size"
    assert_covers(model, X_new, y_new)


@pytest.mark.parametrize("kind", [MARSRegressor, FuzzyLocalRegressor])
def test_groups_that_the_user_names(kind):
    X, y, X_new, y_new = unlike.machines()
    inputs = ["size", "load"]
    apart = kind().fit(X[inputs], y, groups=X.machine)
    assert apart.summary().facts["Error held out"] == "for a new machine"
    assert rmse(y_new, apart.predict(X_new[inputs])) < 1.25
    assert_covers(apart, X_new[inputs], y_new)
    # Among the inputs, even a few of them are groups.
    few = X.machine.isin(X.machine.unique()[:8]).to_numpy()
    facts = kind().fit(X[few], y[few], groups=X.machine[few]).summary().facts
    assert facts["RMSE for a known machine"] < facts["RMSE (held out)"]
    assert facts["Error held out"] == "for a new machine"


def test_offsets_of_counts_multiply_and_are_exported():
    random, shop = np.random.default_rng(0), np.repeat(np.arange(40), 30)
    X = pd.DataFrame({"shop": [f"S{number}" for number in shop], "x": random.random(1200)})
    means = np.exp(2 + X.x + 0.5 * random.normal(size=40)[shop])
    model = MARSRegressor(loss="poisson").fit(X, random.poisson(means))
    assert rmse(np.log(means), np.log(model.predict(X))) < 0.09
    new, scope = X.assign(shop="new"), {}
    assert model.predict(new).mean() == pytest.approx(means.mean(), rel=0.05)
    exec(model.export("python"), scope)
    rows = pd.concat([X[::50], new[:3]])
    found = [scope["predict"](row) for row in rows.to_dict("records")]
    np.testing.assert_allclose(found, model.predict(rows))


@pytest.mark.parametrize("most", [3, 12])
def test_offsets_count_towards_the_limit_on_terms(most):
    X, y, _, _ = unlike.machines()
    assert len(MARSRegressor(max_kept=most).fit(X, y).term_coef_) <= most


@EVERY
@pytest.mark.parametrize("jitter", [0, 0.001])
def test_settings_that_were_read_three_times(kind, jitter):
    X, y, X_new, y_new = unlike.replicates(jitter)
    model = kind().fit(X, y)
    assert_covers(model, X_new, y_new)
    (error,) = model._assessment.errors
    assert error.kind == "setting"
    assert error.r2 == pytest.approx(0.45, abs=0.15)


@given(st.integers(30, 3000), st.integers(1, 6), st.integers(0, 99))
def test_twins_are_found_in_any_order_and_only_where_they_are(settings, inputs, seed):
    random, counts = np.random.default_rng(seed), np.zeros(inputs, dtype=np.int64)
    x = random.random((inputs, settings))
    assert find_twins(x, counts) is None
    setting = random.permutation(np.repeat(np.arange(settings), 3))
    twins = find_twins(x[:, setting], counts)
    assert len(np.unique([twins, setting], axis=1).T) == twins.max() + 1 == settings


def test_settings_that_will_recur_are_not_held_out_whole():
    x = np.random.default_rng(0).integers(0, 4, (3, 2000)).astype(float)
    assert find_twins(x, np.zeros(3, dtype=np.int64)) is None


@EVERY
def test_an_idle_date_and_a_column_of_noise_raise_no_alarm(kind):
    X, y = friedman(1400)
    plain = pd.DataFrame(X, columns=list("abcde"))
    idle = plain.assign(
        when=pd.date_range("2020-01-01", periods=1400),
        clerk=[f"C{number}" for number in np.random.default_rng(0).integers(0, 60, 1400)],
    )
    model = kind().fit(idle[:400], y[:400])
    assert [error.kind for error in model._assessment.errors] == ["row"]
    assert not model.state.fallbacks
    below, above, width = unlike.interval_scores(model, idle[400:], y[400:])
    assert 0.04 < below + above < 0.16
    assert width < 1.2
