import json
import os
import zipfile
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from answers import answers
from generated import REGRESSORS, mixed, takings
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from unlike import machines

from pliant import (
    AutoRegressor,
    CDMARSRegressor,
    FuzzyLocalRegressor,
    MARSClassifier,
    MARSRegressor,
    load,
    save,
)
from pliant._estimators import MODULES
from pliant._export.formats import FORMATS
from pliant._storage import archive

RELEASED = Path(__file__).parent / "released"


def members(path):
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read("model.json")), file.read("arrays.bin")


def write(path, document, data):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("model.json", json.dumps(document))
        file.writestr("arrays.bin", bytes(data))
    return path


def exercise(model, X):
    results = {"summary": str(model.summary()), "gradient": model.predict_gradient(X)}
    results["importances"] = model.feature_importances_
    if isinstance(model, MARSClassifier):
        return results | {"predictions": model.predict_proba(X), "sql": model.export("sql")}
    return results | {"predictions": model.predict(X), "intervals": model.predict_interval(X)}


@pytest.mark.parametrize("kind", [*REGRESSORS, MARSClassifier])
def test_a_round_trip_keeps_everything(kind, tmp_path):
    X, y = mixed(150)
    model = kind().fit(X, np.where(y > 8, "high", "low") if kind is MARSClassifier else y)
    if kind is MARSRegressor:
        model.calibrate(*mixed(60, seed=1))
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_equal(exercise(loaded, X), exercise(model, X))


def refitted_answers(path):
    """The answers that the file does not hold. The present release works them out afresh."""
    state = members(path)[0]["state"]
    held = {"intervals": state["calibration"], "formula": state["fit"].get("formula")}
    return {name for name, value in held.items() if value is None}


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.pliant")), ids=lambda path: path.stem)
def test_models_of_released_formats_still_answer_alike(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    queries = pd.read_csv(path.with_name("queries.csv"), parse_dates=["when"])
    model = load(path)
    save(model, tmp_path / "again")
    for found in answers(model, queries), answers(load(tmp_path / "again"), queries):
        for name in refitted_answers(path).intersection(expected):
            assert np.isfinite(found[name]).all()
        for name in expected.keys() - refitted_answers(path):
            if found[name].dtype.kind == "U":
                assert found[name].tolist() == expected[name]
            else:
                np.testing.assert_allclose(found[name], expected[name], 1e-6, 1e-9, err_msg=name)


def test_settings_that_are_code_are_not_stored(tmp_path):
    settings = {"cv": KFold(3), "random_state": np.random.RandomState(0), "max_terms": np.int64(9)}
    save(
        CDMARSRegressor(linear_inputs=np.array([0]), **settings).fit(*mixed(60)), tmp_path / "model"
    )
    loaded = load(tmp_path / "model")
    assert (loaded.cv, loaded.random_state, loaded.max_terms, loaded.linear_inputs) == (
        3,
        None,
        9,
        (0,),
    )


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model", MARSRegressor().fit(*mixed(60))
    path.write_text("precious")
    with pytest.raises(TypeError, match="Ridge"):
        save(Ridge(), path)

    def fail(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="full"):
        save(model, path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "precious")]


def test_newer_oversized_and_foreign_files(tmp_path, monkeypatch):
    good = RELEASED / "1" / "MARSRegressor.pliant"
    document, data = members(good)
    with pytest.raises(ValueError, match="newer pliant"):
        load(write(tmp_path / "new", document | {"version": 3, "state": 0}, data))
    with pytest.raises(ValueError, match="damaged"):
        load(write(tmp_path / "other", document | {"estimator": "load"}, data))
    for content in b"", b"a,b\n1,2\n", good.read_bytes()[:-40]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ValueError, match="not a pliant model"):
            load(tmp_path / "bad")
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ValueError, match="limit"):
        load(good)


def test_every_field_is_stored_under_its_name(tmp_path):
    save(CDMARSRegressor(cv=2).fit(*mixed(60)), tmp_path / "model")
    fit = members(tmp_path / "model")[0]["state"]["fit"]
    assert {"parent", "input", "kind", "knot"} <= fit["mars"]["model"]["terms"].keys()
    assert fit["search"]["chosen"].keys() == {"alpha", "degree", "terms"}


def leaves(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


DAMAGES = 125 if os.environ.get("NUMBA_BOUNDSCHECK") else 40  # only then does every slip show
ODD_VALUES = [-1, 0, 1, 2, 7, 2**40, 2**70, 1e308, -0.5, None, [], {}, True]
ODD_VALUES += ["", "nan", "inf", "log", "logit", "cube", "text", "date"]
ODD_NUMBERS = [np.nan, np.inf, -np.inf, 0.0, -1.0, 1e308, -1e308, 1e160, 5e-324]
ODD_WORDS = [np.float64(n).tobytes() for n in ODD_NUMBERS]
ODD_WORDS += [np.int64(n).tobytes() for n in (-1, 1, 3, 5, 6, 99, 2**40)]
SPECIMENS = [name for name in MODULES if name != "SmoothRegressor"]  # it came later
SPECIMENS += ["log_link", "smoothing", "linear_extrapolation", "blend_with_steps"]


def damaged(document, data, seed):
    """With one value of the document, or one number of an array, replaced."""
    random, document, data = np.random.default_rng(seed), deepcopy(document), bytearray(data)
    places = list(leaves(document))
    if seed % 2:
        node, key = places[random.integers(len(places))]
        node[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    else:
        arrays = [node for node, key in places if key == "offset"]
        array = arrays[random.integers(len(arrays))]
        at = array["offset"] + 8 * random.integers(max(np.prod(array["shape"]), 1))
        data[at : at + 8] = ODD_WORDS[random.integers(len(ODD_WORDS))]
    return document, data


def rows_for(model):
    """Rows that suit the model's own account of its columns, which damage may have changed."""
    rows = {}
    for column in model.state.schema.columns:
        if column.kind == "text":
            rows[column.name] = [*column.levels[:1], None, "unseen", *column.levels[-1:]]
        elif column.kind == "date":
            rows[column.name] = pd.to_datetime(["2023-03-01", None, "2024-06-01", "2030-01-01"])
        else:
            rows[column.name] = [0.5, np.nan, 8.0, -40.0]
    return pd.DataFrame(rows)


def assert_works(model):
    X = rows_for(model)
    results = [getattr(model, "predict_proba", model.predict)(X), model.predict_gradient(X)]
    assessment = model.state.assessment
    calibration = model.state.calibration or (assessment and assessment.calibration)
    if calibration and calibration.usual.ratios.size:
        results.append(model.predict_interval(X, coverage=0.5))
    assert all(len(result) == len(X) and np.isfinite(result).all() for result in results)
    assert np.isfinite(model.feature_importances_).all()
    assert type(model).__name__ in str(model.summary())
    if hasattr(model, "export"):
        assert all(model.export(name) for name in FORMATS)


@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize("version", ["released", "present"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_is_refused_on_loading_or_leaves_a_working_model(name, version, tmp_path):
    """The damage comes with a valid checksum. Run with NUMBA_BOUNDSCHECK=1, this has real teeth."""
    path = RELEASED / "1" / f"{name}.pliant"
    if version == "present":
        save(load(path), path := tmp_path / "present")
    assert_damage_is_harmless(path, tmp_path)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_to_scales_and_calendars_is_harmless_too(kind, tmp_path):
    X, y = takings(200)
    X.loc[3, "heat"] = np.nan
    save(kind(cyclic={"wind": 360}).fit(X, y), tmp_path / "model")
    assert_damage_is_harmless(tmp_path / "model", tmp_path)


@pytest.mark.parametrize("kind", [MARSRegressor, FuzzyLocalRegressor, AutoRegressor])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_to_offsets_fallbacks_and_widenings_is_harmless_too(kind, tmp_path):
    X, y = machines(count=20, runs=15)[:2]
    days = np.random.default_rng(0).integers(0, 100, len(y))
    X = X.assign(when=pd.to_datetime(days, unit="D"), load=X.load.round(1))
    model = kind().fit(X, y + np.random.default_rng(0).normal(size=100)[days])
    assert [way.is_shared for way in model._pending.ways] == [True, True]
    save(model, tmp_path / "model")
    np.testing.assert_equal(exercise(load(tmp_path / "model"), X), exercise(model, X))
    assert_damage_is_harmless(tmp_path / "model", tmp_path)


def assert_damage_is_harmless(path, tmp_path):
    document, data = members(path)
    refusals = []
    for seed in range(DAMAGES):
        try:
            model = load(write(tmp_path / "damaged", *damaged(document, data, seed)))
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert_works(model)
    assert all("damaged" in words or "newer pliant" in words for words in refusals)
    assert 0 < len(refusals) < DAMAGES
