import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generated import friedman, mixed
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pliant._data.domain import tame_range
from pliant._data.repeats import merge_copies, sort_rows
from pliant._data.sample import Sample, make_sample
from pliant._data.schema import describe
from pliant._holdout.splits import deal
from pliant._holdout.units import number_groups, units_of
from pliant.metrics import measures, rec_curve


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.convert_dtypes]
)
def test_every_kind_of_frame_gives_the_same_array(convert):
    X, _ = mixed(200)
    schema, x = describe(X)
    other_schema, other = describe(convert(X))
    assert [c.kind for c in schema.columns] == ["number", "number", "text", "number", "date"]
    assert other_schema == schema
    np.testing.assert_array_equal(other, x)


def test_nullable_integers_and_booleans_have_gaps():
    frame = pd.DataFrame({"a": pd.array([1, None, 3], "Int64"), "b": [0.5, 1.5, 2.5]})
    np.testing.assert_array_equal(describe(frame)[1][0], [1, np.nan, 3])
    flags = pd.DataFrame({"a": pd.array([True, None, False], "boolean")})
    np.testing.assert_array_equal(describe(flags)[1][0], [1, np.nan, 0])


def test_levels_are_matched_by_value_not_by_category_code():
    schema, _ = describe(pd.DataFrame({"c": pd.Categorical([3, 1, 2], categories=[9, 3, 2, 1])}))
    assert schema.columns[0].levels == ("1", "2", "3")
    np.testing.assert_array_equal(
        schema.encode(pd.DataFrame({"c": [2.0, np.nan, 7.0]})), [[2, 0, 0]]
    )


def test_dates_are_days_whatever_their_type_or_zone():
    schema, x = describe(pl.DataFrame({"d": [dt.date(1970, 1, 3), None]}))
    np.testing.assert_array_equal(x, [[2, np.nan]])
    zoned = pd.DataFrame({"d": pd.to_datetime(["1970-01-03 14:00+02:00"])})
    assert schema.encode(zoned) == 2.5
    assert schema.encode(pd.DataFrame({"d": ["1970-01-05"]})) == 4


def test_frames_are_matched_by_name():
    X, _ = mixed(30)
    schema, x = describe(X)
    np.testing.assert_array_equal(schema.encode(X.iloc[:, ::-1].assign(extra=1)), x)
    with pytest.raises(ValueError, match=r"lacks.*load"):
        schema.encode(X.drop(columns="load"))
    with pytest.raises(ValueError, match="'size' held numbers"):
        schema.encode(X.assign(size="large"))


def test_lists_may_mix_numbers_and_text():
    schema, x = describe([[1.5, "a"], [2.5, "b"]])
    assert [column.kind for column in schema.columns] == ["number", "text"]
    np.testing.assert_array_equal(x, [[1.5, 2.5], [1, 2]])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' is repeated"),
        (pd.DataFrame({"a": [1.0], "b": [-np.inf]}), "'b' holds infinity"),
        (pd.DataFrame({"a": [*range(50), "oops"]}), "oops"),
        (pd.DataFrame({"a": [*map(str, range(200)), "oops"]}), "oops"),
        (pl.DataFrame({"a": [[1], [2]]}), "lists"),
        (np.zeros((1, 20_001)), "limit is 20,000"),
        (pl.DataFrame({"a": np.arange(65_001).astype(str)}), "limit is 65,000"),
    ],
)
def test_tables_that_are_refused(table, words):
    with pytest.raises(ValueError, match=words):
        describe(table)


@given(arrays(float, (3, 40), elements=st.sampled_from([-1.0, 0.0, 2.0, np.nan])))
def test_sort_rows_is_lexsort(columns):
    order, first = sort_rows(columns, 40)
    expected = columns[:, np.lexsort(columns[::-1])]
    np.testing.assert_array_equal(columns[:, order], expected)
    assert first.sum() == np.unique(np.nan_to_num(columns, nan=9), axis=1).shape[1]


def test_copies_are_merged_but_chance_repeats_are_not():
    X, y = friedman(100)
    twice = make_sample(np.tile(X.T, 2), np.tile(y, (1, 2)), None)
    assert len(merge_copies(twice)[0]) == 100
    folds = deal(units_of(twice), 5)
    np.testing.assert_array_equal(folds[:100], folds[100:])
    dice = np.random.default_rng(0).integers(0, 4, (3, 500)).astype(float)
    assert len(merge_copies(make_sample(dice[:2], dice[2:], None))[0]) == 500


def test_groups_share_a_fold():
    X, y = friedman(100)
    groups = np.arange(100) // 4
    folds = deal(units_of(Sample(X.T, y[None], np.ones(100), number_groups(groups, 100))), 5)
    assert (folds.reshape(25, 4) == folds[::4, None]).all()
    np.testing.assert_array_equal(np.bincount(folds), 20)


def test_a_slip_is_wild_but_a_long_tail_is_not():
    assert tame_range(np.append(np.linspace(0, 1, 99), 1e6), 3) == (0, 1)
    tail = np.sort(np.random.default_rng(0).lognormal(sigma=1.5, size=10_000))
    assert tame_range(tail, 3) == (tail[0], tail[-1])


def test_measures_by_hand():
    expected = {"r2": 1 - 5 / 8, "mse": 5 / 3, "rmse": (5 / 3) ** 0.5, "mae": 1, "mape": 250 / 9}
    assert measures([2, 4, 6], [3, 4, 4]) == pytest.approx(expected)
    assert measures([2e-20, 4e-20], [1e-20, 4e-20])["mape"] == pytest.approx(25)
    assert np.isnan(measures([0, 1], [1, 1])["mape"])
    np.testing.assert_allclose(rec_curve([2, 4, 6, 8], [3, 4, 4, 7]), [[0, 1, 2], [0.25, 0.75, 1]])
