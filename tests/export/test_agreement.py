"""Every export is run for real. It equals `predict` on the same cells, or refuses them."""

import re
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import duckdb
import engines
import numpy as np
import pandas as pd
import pytest
from engines import predicted
from invented import ADDED, COLUMNS, OUTCOMES, echo, invented, table

from pliant import MARSRegressor, load
from pliant._data.reading import Reading
from pliant._data.schema import Column
from pliant._export.sql_dialects import BY_NAME
from pliant._mars.terms import FactorKind

SEEDS = range(12)
SQL = "sqlite", "duckdb", "default in duckdb", "postgresql"
SHEETS = {
    "workbook": (engines.write_calculator_for, engines.calculator_results),
    "cell": (engines.write_cell_formulas, engines.cell_results),
}
TARGETS = "python", *SQL, "c", "onnx", *SHEETS


def text(*levels, **reading):
    return Column("a", "text", levels, reading=Reading(**reading))


def number(**reading):
    return Column("a", "number", reading=Reading(**reading))


def cells(*values, dtype=object):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


# Each is a column and cells for it. Python, SQL and C read them all; the others may refuse some.
LEVELS = {
    "case and padding": (
        text("Aa", "AA", "No", "Yes", " kept ", None, spellings=(("yes", "Yes"),), gaps=("ND",)),
        cells(
            *("Yes", "yes", "YES", "yEs", " no\t", "\u00a0No\u3000", "Aa", " AA", "aa", "Y es"),
            *(" kept ", "kept", "", " ", "NA", "n/a", "nd", "#N/A", "new", "Y*", "true", "0", None),
        ),
    ),
    "accents": (
        text("Genève", "Straße", "Zürich", "Жилищи", "ΟΔΟΣ", "서울", "Bruxelles", "Strasse 2"),
        cells(
            *("ZÜRICH", "zürich", "Zu\u0308rich", "ZU\u0308RICH", "Zurich", "München", "GENÈVE"),
            *("STRASSE", "straße", "Straße 2", "ЖИЛИЩИ", "жилищи", "Щи", "οδος", "Οδος"),
            *("서울", "\u1109\u1165\u110b\u116e\u11af", "부산", "x" * 300),
        ),
    ),
    "numerals": (
        text("-3", "0", "007", "10", "2.5", "1000", "0.123456789", None, gaps=("-999",)),
        cells(
            *("7", "07", "7.0", "7.", "70", "10.00", "010", "1", "100", "2.50", "02.5", "-03"),
            *("--3", "3", "00", "0.0", ".0", "1e3", "-999.0", "0.1234567890", " 7 ", "7.000000000"),
        ),
    ),
    "floats": (
        text("0.3", "0.30000000000000004", "1", "1e-05", "2.5", None),
        cells(0.1 + 0.2, 1.0, 1e-5, 2.5, 2.0, np.nan, dtype=float),
    ),
    "integers": (text("007", "12"), cells(7, 12, 13, dtype="int64")),
    "booleans": (text("False", "True", None), cells(True, False, None, dtype="boolean")),
    "yes and no as booleans": (text("no", "yes"), cells(True, False, dtype=bool)),
}
# Python and SQL read the first cells of each, and refuse each of the second.
VALUES = {
    "numbers": (
        number(gaps=("-999", "ND")),
        cells(" 5 ", "-1.5e-3", "+.5", "0.5", "", "NA", "-", "nd", "-999.0", "NaN", None),
        ["12 kg", "1,234", "$12", "(12)", "abc", "1.2.3", "inf", "1e200", "0x10", "yes"],
    ),
    "percentages": (number(sign="%"), cells("13.99%", "-2%", "0.5"), ["%"]),
    "truths": (number(), cells("true", "FALSE"), []),
    "decimal commas": (number(decimal="comma"), cells("5", "-12"), ["5.250", "5,25"]),
    "durations": (
        number(duration=True),
        cells(
            *("1 days 02:00:00", "-1 days +22:30:00", "1 day, 2:00:00.25", "08:30", "-01:15:00"),
            *("126:00:07", "3 days", "NaT"),
        ),
        ["1:30 pm", "2 weeks", "8:3", "1 mon 2 days"],
    ),
    "dates": (
        Column("a", "date"),
        cells(
            *("2024-02-29", "1931-02-28 23:59:59", "2024-03-01T08:30", "2024-03-01T08:30:00Z"),
            *(
                "2024-03-01 00:30:00+05:30",
                "2024-12-31 23:00:00.125-0800",
                "2024-03-01 08:30:00+01",
            ),
            *("2100-03-01", "", "NaT", None),
        ),
        ["01/02/2024", "2024-13-01", "2024-04-31", "20240301", "2024-03-01 1:30 pm", "soon"],
    ),
}


@cache
def cases():
    made = {seed: (invented(seed), table(25, 100 + seed)) for seed in SEEDS}
    made["constant"] = invented(0, count=1), table(3, 0)
    made |= {name: (echo(column), rows) for name, (column, rows) in LEVELS.items()}
    exposures = table(3, 0).assign(years=[1.5, -1, np.nan])
    return made | {
        "words": (echo(number()), cells("13.99%", "x")),
        "exposure": (invented(1), exposures),
    }


@pytest.fixture(scope="module")
def postgresql():
    with engines.postgresql_server() as connection:
        yield connection


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    """Of all the cases, in one run of LibreOffice."""
    folder = tmp_path_factory.mktemp("workbooks")
    for name, (model, rows) in cases().items():
        engines.write_calculator_for(folder / f"workbook {name}.xlsx", model, rows)
        if fits_a_cell(model):
            engines.write_cell_formulas(folder / f"cell {name}.xlsx", model, rows)
    return engines.recalculated(folder)


def fits_a_cell(model):
    try:
        return bool(model.export("excel"))
    except ValueError as error:
        if "8,192 characters" not in str(error):
            raise
        return False


@pytest.fixture
def runner(target, request):
    if target == "postgresql":
        return partial(engines.run_postgresql, request.getfixturevalue("postgresql"))
    if target == "default in duckdb":
        return partial(engines.run_duckdb, dialect="sqlite")
    return getattr(engines, f"run_{target}", None)


@pytest.fixture
def answers(target, runner, request):
    """The target's results for one of the cases."""
    if runner:
        return lambda name: runner(*cases()[name])
    sheets = request.getfixturevalue("sheets")
    return lambda name: SHEETS[target][1](sheets[f"{target} {name}"])


def assert_same(found, expected):
    spread = expected.std() if np.ptp(expected) else 1.0
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 * spread)


@pytest.mark.parametrize("target", TARGETS)
def test_every_export_of_every_kind_of_model_equals_predict(target, answers):
    names = [*SEEDS, "constant"]
    if target == "cell":
        names = [name for name in names if fits_a_cell(cases()[name][0])]
        assert {cases()[name][0]._formula.response.link_name for name in names} == {
            link for link, _ in OUTCOMES
        }
    for name in names:
        model, rows = cases()[name]
        expected = predicted(model, rows)
        is_brief = target in ("c", "cell")
        assert_same(answers(name), engines.needed(expected, model) if is_brief else expected)


def test_those_models_have_every_kind_of_factor_column_and_link():
    formulas = [cases()[seed][0]._formula for seed in SEEDS]
    factors = [factor for formula in formulas for term in formula.terms for factor in term]
    assert {factor.kind for factor in factors} == set(FactorKind) - {FactorKind.CONSTANT}
    assert {factor.input.feature for factor in factors} >= set(ADDED)
    assert {factor.input.source for factor in factors} == set(COLUMNS[:-1])
    assert {(factor.rounded, factor.input.has_gaps) for factor in factors} == {
        (rounded, gaps) for rounded in (False, True) for gaps in (False, True)
    }
    assert {(f.response.link_name, len(f.outputs)) for f in formulas} == set(OUTCOMES)
    assert {bool(formula.exposure) for formula in formulas} == {False, True}


@pytest.mark.parametrize("target", TARGETS)
def test_levels_match_however_they_are_spelled(target, answers):
    for name in LEVELS:
        found, expected = answers(name), predicted(*cases()[name])
        if target in ("onnx", *SHEETS):
            assert not np.isnan(found).all()
            found = np.where(np.isnan(found), expected, found)
        np.testing.assert_array_equal(found, expected, err_msg=name)


@pytest.mark.parametrize("target", ["python", *SQL])
def test_values_that_are_text_are_read_or_refused(target, runner):
    for column, rows, refused in VALUES.values():
        model = echo(column)
        np.testing.assert_allclose(runner(model, rows), predicted(model, rows), rtol=1e-14)
        for cell in refused:
            with pytest.raises(engines.REFUSALS, match=r"(?i)column '?a|convert|must be in|day"):
                runner(model, cells(cell))


@pytest.mark.parametrize("target", SHEETS)
def test_a_sheet_takes_no_text_for_a_number(target, answers):
    assert np.isnan(answers("words")).all()


@pytest.mark.parametrize("target", TARGETS)
def test_an_exposure_that_is_a_gap_or_negative_is_refused(target, runner, answers):
    model, rows = cases()["exposure"]
    if target in ("python", *SQL):
        for row in 1, 2:
            with pytest.raises(engines.REFUSALS, match="exposure"):
                runner(model, rows.iloc[[0, row]])
    else:
        assert np.isnan(answers("exposure")).ravel().tolist() == [False, True, True]


@pytest.mark.parametrize("target", ["c", "onnx"])
def test_infinity_gives_no_number(target, runner):
    assert np.isnan(runner(echo(number()), cells(np.inf, -np.inf, dtype=float))).all()


def test_onnxruntime_keeps_a_coefficient_that_is_nearly_one():
    x = np.arange(30.0)[:, None]
    model = MARSRegressor().fit(pd.DataFrame(x, columns=["a"]), x[:, 0] * (1 + 3e-8))
    rows = cells(*x[:, 0], dtype=float)
    assert_same(engines.run_onnx(model, rows), predicted(model, rows))


def test_a_query_too_wide_for_its_engine_is_refused(monkeypatch):
    monkeypatch.setitem(BY_NAME, "sqlite", replace(BY_NAME["sqlite"], most_columns=10))
    assert echo(number()).export("sql")
    with pytest.raises(ValueError, match="wider than the 10 columns that SQLite allows"):
        invented(0, 40).export("sql")


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql"])
def test_nan_is_a_gap_and_a_doubtful_boolean_is_refused(dialect, request):
    engine = request.getfixturevalue(dialect) if dialect == "postgresql" else duckdb.connect()

    def answer(column, cell):
        engine.execute(f"DROP TABLE IF EXISTS data; CREATE TABLE data AS SELECT {cell} AS a")
        return engine.execute(echo(column).export("sql", dialect=dialect)).fetchall()[0][0]

    assert answer(number(), "'NaN'::float8") == -77
    assert answer(text("1", None), "'NaN'::float8") == 2
    assert answer(number(decimal="comma"), "5.250::decimal(9, 3)") == 5.25
    assert answer(number(duration=True), "'06:00'::time") == 0.25
    assert answer(Column("a", "date"), "'1970-01-11'::date") == 10
    with pytest.raises(engines.REFUSALS, match="either of two levels"):
        answer(text("No", "Yes", "yes"), "true")
    with pytest.raises(engines.REFUSALS, match="too large"):
        answer(number(), "'Infinity'::float8")


def test_percentages_and_cases_in_a_file_that_duckdb_reads(run):
    random = np.random.default_rng(0)
    rate, owns = random.uniform(5, 25, 300).round(2), random.choice(["Yes", "yes", "No"], 300)
    is_late = random.random(300) < 1 / (1 + np.exp(8 - rate / 2 + 3 * (owns != "No")))
    rows = pd.DataFrame({"rate": [f"{r}%" for r in rate], "owns": owns, "late": is_late})
    rows.to_csv("rows.csv", index=False)
    run("fit", "rows.csv", "--target", "late", "--out", "m")
    model, query = load("m"), run("show", "m", "--format", "sql").stdout
    assert model.feature_importances_.all()
    for options in {}, {"all_varchar": True}:
        engine = duckdb.connect()
        engine.read_csv("rows.csv", **options).create_view("data")
        assert_same(np.array(engine.sql(query).fetchall()), predicted(model, rows))


def test_a_yes_no_column_that_duckdb_reads_from_a_file(tmp_path):
    rows = pd.DataFrame({"x": np.arange(60.0), "default": ["Yes", "No", "No"] * 20})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = MARSRegressor().fit(rows, rows.x + 30 * (rows.default == "Yes"))
    engine = duckdb.connect()
    engine.read_csv(tmp_path / "rows.csv").create_view("data")
    assert engine.sql("FROM data").types[1] == "BOOLEAN"
    assert_same(np.array(engine.sql(model.export("sql")).fetchall()), predicted(model, rows))
    assert_same(model.predict(engine.sql("FROM data").df()), model.predict(rows))


def test_a_column_that_sqlite_compares_without_case():
    model, rows = echo(text("Aa", "AA", "steel")), cells("AA", "Aa", "STEEL")
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("data", connection, dtype={"a": "TEXT COLLATE NOCASE"})
        assert connection.execute(model.export("sql")).fetchall() == [(2,), (1,), (3,)]


def test_long_durations_and_those_without_a_unit():
    model = echo(number(duration=True))
    rows = cells(*pd.to_timedelta([45.25, 400], unit="D"), dtype="timedelta64[us]")
    assert engines.run_duckdb(model, rows).ravel().tolist() == [45.25, 400]
    with pytest.raises(engines.REFUSALS, match="has no unit"):
        engines.run_sqlite(model, rows.astype("int64"))


@pytest.mark.filterwarnings("ignore:the 'timedelta' type")
@pytest.mark.parametrize(("unit", "other"), [("s", "ms"), ("us", "ms"), ("ns", "us")])
def test_durations_as_pandas_stores_them_in_sqlite(unit, other):
    hours = pd.Series([*range(-3, 40), None])
    rows = pd.DataFrame({"a": pd.to_timedelta(hours, unit="h").dt.as_unit(unit)})
    model = MARSRegressor().fit(rows, (hours - 9).abs().fillna(5))
    assert_same(engines.run_duckdb(model, rows, "sqlite"), predicted(model, rows))
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("data", connection)
        found = connection.execute(model.export("sql")).fetchall()
        assert_same(np.array(found), predicted(model, rows))
        rows.a.dt.as_unit(other).to_sql("data", connection, if_exists="replace")
        with pytest.raises(sqlite3.Error, match="has no unit"):
            connection.execute(model.export("sql")).fetchall()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql"])
def test_kept_columns_stay_with_their_predictions(dialect, request):
    model, rows = cases()[0]
    rows, keep = rows.assign(**{'my "id"': np.arange(len(rows))}), ['my "id"', "x0"]
    if dialect == "postgresql":
        engines.load_postgresql(engine := request.getfixturevalue(dialect), rows)
    else:
        engine = engines.sqlite_with(rows) if dialect == "sqlite" else duckdb.connect()
        engine = engine if dialect == "sqlite" else engine.register("data", rows)
    query = model.export("sql", dialect=dialect, keep=keep)
    cursor = engine.execute(f"SELECT * FROM ({query}) AS scored ORDER BY 1 DESC")
    assert [column[0] for column in cursor.description] == [*keep, "prediction"]
    ids, levels, found = zip(*cursor.fetchall()[::-1], strict=True)
    assert [list(pair) for pair in zip(ids, levels, strict=True)] == engines.cells_of(rows[keep])
    assert_same(np.array(found), model.predict(rows))


def test_names_that_an_engine_cannot_tell_apart(postgresql):
    rows = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["T", "t"])
    model = MARSRegressor().fit(rows, rows["T"] - 2 * rows["t"])
    for dialect in "sqlite", "duckdb":
        with pytest.raises(ValueError, match="cannot tell the columns 'T' and 't' apart"):
            model.export("sql", dialect=dialect)
    assert_same(engines.run_postgresql(postgresql, model, rows), predicted(model, rows))
    with pytest.raises(ValueError, match="cannot tell"):
        model.export("sql", dialect="postgresql", keep=["k" * 63 + "1", "k" * 63 + "2"])
    with pytest.raises(ValueError, match="a result has its name"):
        model.export("sql", keep="Prediction")


def test_forty_classes_are_quick_in_sqlite():
    model, rows = invented(0, 40, ("logit", 40)), table(400, 0)
    query = model.export("sql")
    with closing(engines.sqlite_with(rows)) as connection:
        start = time.process_time()
        found = connection.execute(query).fetchall()
        assert time.process_time() - start < 0.5
    assert_same(np.array(found), predicted(model, rows))


def test_a_cell_formula_is_within_the_limits_of_excel():
    for model, _ in cases().values():
        for formula in model.export("excel").split("\t") if fits_a_cell(model) else ():
            code = re.sub(r'"([^"]|"")*"', "", formula)
            assert len(formula) <= 8192
            assert np.cumsum([(mark == "(") - (mark == ")") for mark in code]).max() <= 64
    with pytest.raises(ValueError, match=r"calculator\.xlsx"):
        invented(0, 150).export("excel")
    with pytest.raises(ValueError, match="cannot spell the level"):
        echo(text("a", "b" * 256)).export("excel")
