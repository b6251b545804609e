import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from generated import REGRESSORS, friedman

from pliant import FuzzyLocalRegressor, MARSClassifier, MARSRegressor, load, save
from pliant._methods.method import Pending

EVERY = pytest.mark.parametrize("kind", [*REGRESSORS, MARSClassifier])
X, Y = friedman(120)


def fit(kind):
    return kind().fit(X, Y > 14 if kind is MARSClassifier else Y)


def everything(model):
    found = {"summary": str(model.summary()), "gradient": model.predict_gradient(X)}
    found["predictions"] = model.predict(X)
    if type(model) not in (MARSRegressor, MARSClassifier):
        found["intervals"] = model.predict_interval(X)
    for name in dir(type(model)):
        if name.endswith("_") and not name.startswith("_"):
            value = getattr(model, name)
            found[name] = value.term_coef_ if name == "formula_" else value
    return found


@EVERY
def test_settings_do_not_reach_a_fitted_model(kind, tmp_path):
    model = fit(kind)
    model.set_params(**dict.fromkeys(model.get_params().keys() - {"n_jobs"}, 3))
    expected = everything(fit(kind))
    np.testing.assert_equal(everything(model), expected)
    save(model, tmp_path / "model")
    np.testing.assert_equal(everything(load(tmp_path / "model")), expected)


@EVERY
def test_use_changes_neither_its_pickle_nor_its_file(kind, tmp_path):
    used, before = fit(kind), tmp_path / "before"
    pickled = pickle.dumps(used)
    everything(used)
    assert pickle.dumps(used) == pickled
    save(fit(kind), before)
    save(used, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == before.read_bytes()


@EVERY
def test_writing_to_a_result_does_not_reach_the_model(kind):
    model = fit(kind)
    for value in everything(model).values():
        for array in value.values() if isinstance(value, dict) else [value]:
            if isinstance(array, np.ndarray):
                array[...] = np.zeros_like(array)
    np.testing.assert_equal(everything(model), everything(fit(kind)))


@EVERY
def test_first_calls_from_several_threads_agree(kind):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(everything, [fit(kind)] * 4))
    np.testing.assert_equal(results, [everything(fit(kind))] * 4)


def test_work_that_was_put_off_is_done_once(monkeypatch):
    calls, assess = [], Pending.assess
    monkeypatch.setattr(Pending, "assess", lambda *a: calls.append(a) or assess(*a))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fit(FuzzyLocalRegressor).predict_interval, [X] * 4))
    assert len(calls) == 1
