"""Tables that are not frames with text for labels, and columns of periods and durations."""

import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from pliant import MARSRegressor
from pliant._data.sample import numeric_target
from pliant._data.schema import describe

VALUES = np.random.default_rng(0).random((40, 3))


@pytest.mark.parametrize("labels", [["a", "b", 2024], [2022, 2023, 2024], [2, 0, 1]])
def test_labels_that_are_not_text_are_matched_too(labels):
    frame = pd.DataFrame(VALUES, columns=labels)
    schema, x = describe(frame)
    np.testing.assert_array_equal(schema.encode(frame.iloc[:, ::-1]), x)
    with pytest.raises(ValueError, match="lacks"):
        schema.encode(frame.rename(columns={labels[2]: 7}))


def test_numbered_columns_are_matched_by_position():
    assert not describe(pd.DataFrame(VALUES))[0].named
    schema, x = describe(pd.DataFrame(VALUES, columns=list("abc")))
    for labels in [0, 1, 2], [1, 2, 3]:
        np.testing.assert_array_equal(schema.encode(pd.DataFrame(VALUES, columns=labels)), x)


A, B = VALUES[:, 0], VALUES[:, 1]
TABLES = {
    "pandas series": (pd.Series(A, name="a"), ["a"]),
    "nameless series": (pd.Series(A), ["x0"]),
    "polars series": (pl.Series("a", A), ["a"]),
    "dictionary": (
        {"a": list(A), "b": pl.Series(B), "c": pd.Categorical(["u", "v"] * 20)},
        ["a", "b", "c"],
    ),
    "xarray": (xr.DataArray(VALUES), ["x0", "x1", "x2"]),
    "labelled xarray": (xr.DataArray(VALUES, {"f": list("abc")}, ["row", "f"]), ["a", "b", "c"]),
    "xarray vector": (xr.DataArray(A, name="a"), ["a"]),
}


@pytest.mark.parametrize("kind", TABLES)
def test_other_kinds_of_table(kind):
    X, names = TABLES[kind]
    model = MARSRegressor().fit(X, xr.DataArray(3 * A))
    assert model.state.schema.names == names
    np.testing.assert_allclose(model.predict(X), 3 * A, atol=1e-9)


def test_columns_of_different_lengths():
    with pytest.raises(ValueError, match="differ in length"):
        describe({"a": [1, 2], "b": [1, 2, 3]})


def test_periods_are_dates():
    schema, x = describe(pd.DataFrame({"m": pd.PeriodIndex(["1970-02", None], freq="M")}))
    assert schema.columns[0].kind == "date"
    np.testing.assert_array_equal(x, [[31, np.nan]])
    assert schema.encode({"m": ["1970-03"]}) == 59


@pytest.mark.parametrize("make", [list, pl.Series, lambda v: pd.Series(v).astype("m8[s]")])
def test_durations_are_days_as_inputs_and_as_the_target(make):
    durations = make([dt.timedelta(hours=6), dt.timedelta(days=2)])
    np.testing.assert_array_equal(numeric_target(durations)[1], [[0.25, 2]])
    schema, x = describe({"took": durations})
    np.testing.assert_array_equal(x, [[0.25, 2]])
    assert schema.encode({"took": ["1 days 12:00:00"]}) == 1.5


def test_arrays_of_numbers_do_not_import_polars():
    code = "from pliant._data.schema import describe; import sys; describe([[1.0], [None]])"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'polars' not in sys.modules"], check=True
    )
