"""A model reads new rows as it read its table, and `predict` writes what the name says."""

import datetime as dt
import io
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import pliant
from pliant import plots
from pliant._tables import table, workbook_writer

FIT = "--target", "y", "--model", "mars", "--out", "m"
STEPS = range(1, 41)


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")


def predictions(run, name, *options):
    return pd.read_csv(io.StringIO(run("predict", "m", name, *options).stdout)).prediction.tolist()


@pytest.fixture
def line(run):
    """A model of y = 2 x, saved as "m"."""
    write("t.csv", "x,y", [f"{i},{2 * i}" for i in STEPS])
    run("fit", "t.csv", *FIT)


CASES = {
    "a said mark": ([f"{i}.250" for i in STEPS], ["--decimal", "comma"], {"5.250": 5}),
    "a shown mark": ([f"{i}.250,0" for i in STEPS], [], {"5.250": 5}),
    "another mark": (
        [f"{i},125" for i in STEPS],
        ["--decimal", "comma"],
        {"5.125": 5, "6.1250": 6},
    ),
    "percentages": ([f"{i}.99%" for i in STEPS], [], {"13.99%": 13, "0.0299": 2}),
    "money": ([f"${i},000.00" for i in STEPS], [], {"$7,000": 7}),
    "dates": (
        [f"{dt.date(2024, 1, 1) + dt.timedelta(i - 1):%d/%m/%Y}" for i in STEPS],
        [],
        {"01/02/2024": 32},
    ),
    "times": ([f"8:{i:02}" for i in STEPS], [], {"08:30:00": 30}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_command_and_the_library_read_cells_as_in_training(run, case):
    cells, options, expected = CASES[case]
    write("t.csv", "x\ty", [f"{cell}\t{i}" for i, cell in zip(STEPS, cells, strict=True)])
    run("fit", "t.csv", *FIT, *options)
    write("new.csv", "X ", expected)
    found = predictions(run, "new.csv")
    assert found == pytest.approx(list(expected.values()), abs=1e-6)
    for frame in pd.DataFrame, pl.DataFrame:
        assert pliant.load("m").predict(frame({"X ": list(expected)})) == pytest.approx(found)


def test_a_gap_code_holds_for_arrays_too_and_leaves_them_untouched(run):
    write("t.csv", "x,y", [f"{-999 if i % 8 == 0 else i},{70 if i % 8 == 0 else i}" for i in STEPS])
    run("fit", "t.csv", *FIT, "--missing", "-999")
    X = np.array([[-999.0], [np.nan], [5]])
    assert pliant.load("m").predict(X) == pytest.approx([70, 70, 5])
    assert X[0, 0] == -999
    exec(pliant.load("m").export("python"), exported := {})
    assert exported["predict"]({"x": -999}) == pytest.approx(70)
    write("new.csv", "x", ["5", "ND", "-999.0"])
    assert predictions(run, "new.csv", "--missing", "ND") == pytest.approx([5, 70, 70])


def test_spellings_of_a_level(run):
    cells = ["Yes", "yes", "Yes", "No", "NA", "", "007"] * 8
    y = {"Yes": 1, "yes": 1, "No": 5, "NA": 9, "": 13, "007": 17}
    write("t.csv", "a,b,y", [f"{cell},1,{y[cell]}" for cell in cells])
    run("fit", "t.csv", *FIT)
    new = {"yes": 1, " YES ": 1, "no": 5, "NA": 9, "n/a": 13, "7": 17}
    write("new.csv", "a,b", [f"{cell},1" for cell in new])
    assert predictions(run, "new.csv") == pytest.approx(list(new.values()))
    model = pliant.load("m")
    assert model.predict({"a": list(new), "b": 1}) == pytest.approx(list(new.values()))
    assert model.state.schema.columns[0].reading.spellings == (("yes", "Yes"),)
    exec(model.export("python"), exported := {})
    assert exported["predict"]({"a": "yes"}) == pytest.approx(1)


def test_doubt_that_training_did_not_settle_is_refused_by_both(run, line):
    write("new.csv", "x", ['"1,234"'])
    run("predict", "m", "new.csv", fails="--decimal")
    with pytest.raises(ValueError, match="'1,234' can be read in two ways"):
        pliant.load("m").predict({"x": ["1,234"]})


def test_a_slip_at_the_top_does_not_shift_the_rows(run, line):
    write("new.csv", "x", ["oops", "1", "2"])
    run("predict", "m", "new.csv", fails="'oops'")


def test_saving_training_rows_is_announced(run, line):
    assert "training rows" not in run("fit", "t.csv", *FIT).stderr
    said = run("fit", "t.csv", *FIT, "--model", "local").stderr
    assert "contains training rows. To save only a formula" in said


def test_a_late_batch_cannot_contradict_an_early_one(run, line, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_CELLS", 1_000)
    write("new.csv", "x", [*["1.234"] * 2_500, '"2,5"'])
    run("predict", "m", "new.csv", "--out", "p.csv", fails="'1.234' can be read in two ways")


def test_units_are_shown_and_checked(run):
    write("t.csv", "x,y", ["kN,mm", *(f"{i},{2 * i}" for i in STEPS)])
    assert "Units: y in mm, x in kN." in run("fit", "t.csv", *FIT, "--report", "r.html").stdout
    assert "x (kN)" in Path("r.html").read_text(encoding="utf-8")
    axes = plots.plot_effect(pliant.load("m"), pl.DataFrame({"x": STEPS}), "x")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x (kN)", "y (mm)")
    assert predictions(run, "t.csv") == pytest.approx([2 * i for i in STEPS])
    write("new.csv", "x", ["N", "5000"])
    run("predict", "m", "new.csv", fails="is in 'N', but the model was fitted to 'kN'")


def test_names_are_not_patterns(run):
    write(
        "t.csv", "*,^x.*$,xa,^y$", [f"{i},{'ab'[i % 2]},{i % 3},{i + 9 * (i % 2)}" for i in STEPS]
    )
    run("fit", "t.csv", *FIT, "--target", "^y$", "--report", "r.html")
    run("predict", "m", "t.csv", "--out", "p.parquet")
    found = pd.read_parquet("p.parquet")
    assert found.prediction.tolist() == pytest.approx(found["^y$"].tolist())
    assert pliant.load("m").predict(pl.from_pandas(found)) == pytest.approx(found.prediction)


@pytest.mark.parametrize("name", ["new.parquet", "new.json"])
def test_a_stored_row_of_gaps_is_kept(run, line, name):
    new = pl.DataFrame({"x": [3, None, 1]})
    (new.write_json if name.endswith("json") else new.write_parquet)(name)
    assert predictions(run, name)[::2] == pytest.approx([6, 2])


NOTES = ["=1+1", "00123", "http://example.com", "<r><t>x</t></r>", "1e5"]


def test_each_output_format(run, line):
    write("new.csv", "id,note,x", [f"{1001 + i},{note},{i + 1}" for i, note in enumerate(NOTES)])
    for name in "p.tsv", "p.XLSX", "p.parquet":
        run("predict", "m", "new.csv", "--out", name)
    expected = [[1001 + i, note, i + 1, pytest.approx(2 * i + 2)] for i, note in enumerate(NOTES)]
    header, *rows = (
        CalamineWorkbook.from_object(io.BytesIO(Path("p.XLSX").read_bytes()))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert (header, rows) == (["id", "note", "x", "prediction"], expected)
    assert list(map(list, pl.read_parquet("p.parquet").rows())) == expected
    assert pl.read_csv("p.tsv", separator="\t")["note"].to_list() == ["'=1+1", *NOTES[1:]]
    run("predict", "m", "new.csv", "--out", "p.xls", fails=".xlsx or .parquet")


def test_a_workbook_keeps_its_cells(run, line):
    rows = [[1001, "1002", dt.date(2024, 1, 5), 3], [1002, 7.5, dt.date(2024, 1, 6), "-"]]
    with xlsxwriter.Workbook("new.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["id", "code", "day", "x"], *rows]):
            sheet.write_row(row, 0, cells)
    assert "\n1001,1002,2024-01-05,3," in run("predict", "m", "new.xlsx").stdout
    run("predict", "m", "new.xlsx", "--out", "p.xlsx")
    sheet = CalamineWorkbook.from_path("p.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert [row[:4] for row in sheet.to_python()[1:]] == rows


def test_batches_stay_in_order_and_may_change_a_columns_type(run, line, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_CELLS", 1_000)
    write("new.csv", "id,x", [*(f"{i},{i % 40 + 1}" for i in range(3_500)), "last,1"])
    run("predict", "m", "new.csv", "--out", "p.parquet")
    assert pl.read_parquet("p.parquet")["id"].to_list() == [*map(str, range(3_500)), "last"]
    monkeypatch.setattr(workbook_writer, "MOST_ROWS", 2_000)
    run("predict", "m", "new.csv", "--out", "p.xlsx", fails="at most 2,000 rows")
    assert not Path("p.xlsx").exists()


HANG_UP = """
import os, signal, sys
from pliant._cli.main import run
signal.signal(signal.SIGHUP, signal.SIG_DFL)
os.fsync = lambda _: signal.raise_signal(signal.SIGHUP)
run()
"""


def test_a_hang_up_while_writing_leaves_no_file(run, line):
    command = [sys.executable, "-c", HANG_UP, "predict", "m", "t.csv", "--out", "p.csv"]
    assert subprocess.run(command, timeout=120).returncode == 128 + signal.SIGHUP
    assert sorted(path.name for path in Path().iterdir()) == ["m", "t.csv"]
