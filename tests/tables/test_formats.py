"""Any table, in any form that pliant reads, comes back as it was."""

import datetime as dt
import gzip
import os
import threading
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from saving import FORMS, assert_holds, read, separated, workbook, zipped

from pliant._tables import unpacking

SMALL = pl.DataFrame(
    {"site": ["Genève", "Malmö"] * 4, "x": [0.5 * i for i in range(8)]}
).with_columns(y=pl.col("x") * 3 + 1)
WORDS = ["Zürich", "São Paulo", "wet", '5" pipe', "a, b", "x;z", "l'eau", "µ", "=A1", "very hard"]
CELLS = {
    "x": st.floats(-1e6, 1e6, allow_subnormal=False).map(lambda value: float(f"{value:.12g}")),
    "tiny": st.integers(1, 999).map(lambda value: float(f"{value}e-13")),
    "n": st.integers(-(10**9), 10**9),
    "día": st.integers(0, 10**9).map(lambda s: dt.datetime(1990, 1, 1) + dt.timedelta(seconds=s)),
    "kind": st.sampled_from(WORDS),
    "ok": st.booleans(),
}


@st.composite
def tables(draw):
    height = draw(st.integers(3, 9))  # in more rows, text that never repeats is an identifier
    columns = {}
    for name in draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, unique=True)):
        others = st.lists(CELLS[name] | st.none(), min_size=height - 1, max_size=height - 1)
        columns[name] = draw(st.permutations([draw(CELLS[name]), *draw(others)]))
    y = draw(st.lists(st.integers(100, 199), min_size=height, max_size=height))
    return pl.DataFrame(columns | {"y": [value + 0.5 for value in y]})


@pytest.mark.parametrize("form", FORMS)
@given(table=tables())
def test_a_table_reads_back_equal(tmp_path, form, table):
    assert_holds(read(tmp_path / "table", FORMS[form](table)), table)


def test_an_accent_far_down_still_tells_the_encoding(tmp_path):
    content = "a,y\n" + "plain,1\n" * 50_000 + "café,2\n"
    assert read(tmp_path / "t", content.encode("cp1252")).inputs["a"][-1] == "café"
    assert (
        read(tmp_path / "t", "a,y\nЩит,1".encode("cp1251"), encoding="cp1251").inputs.item()
        == "Щит"
    )


@pytest.mark.parametrize("word", ["plain", "東京", "é"])
@pytest.mark.parametrize("shift", range(3))
def test_long_unicode_text_is_never_taken_for_western(tmp_path, word, shift):
    data = read(tmp_path / "t", f"a{'_' * shift},y\n" + f"{word * 9},1\n" * 15_000)
    assert (data.inputs.item(-1, 0), data.notes) == (word * 9, [])


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = gzip.compress(separated(SMALL).encode())
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert_holds(read(pipe), SMALL)


@pytest.mark.parametrize("pack", [gzip.compress, zipped, lambda data: zipped(zipped(data))])
def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read(tmp_path / "t", pack(b"a,y\n" + b"1,2\n" * 2**20))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "no known format"),
        (b"<html><table><tr><td>y", "no known format"),
        (gzip.compress(separated(SMALL).encode())[:-12], "damaged or incomplete"),
        (workbook([["y"]])[:-99], "damaged or incomplete"),
        (zipped("a,y\n1,2", "other.csv"), "holds 2 files"),
        (FORMS["parquet"](SMALL)[:-9], "Cannot read t"),
        ('[{"y": 1},]', "not valid JSON"),
        ('{"x": [1, 2], "y": [3]}', "not a table"),
        ("[" * 100_000, "not valid JSON"),
        (",".join(f"c{i}" for i in range(200_000)) + "\n", "200,000 columns; the limit is 20,000"),
        ("y," * 2**21 + "\n", "the limit"),
        ("a b y\n1 2 3\n10 30\n100 2 300\n", "'10 30' has 2 cells"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_the_cause_of_a_refusal_is_named(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        read(tmp_path / "t", content)


@pytest.mark.parametrize("form", ["workbook", "records"])
@pytest.mark.parametrize(("odd", "value"), [("-", None), ("1,5", 1.5), ("#NAME?", None)])
def test_a_number_is_never_read_through_text(tmp_path, form, odd, value):
    cells = [1.234, 1e-11, 2.5e20, odd]
    rows = [{"x": cell, "y": y} for y, cell in enumerate(cells)]
    sheet = [["x", "y"], *(row.values() for row in rows)]
    content = workbook(sheet) if form == "workbook" else str(rows).replace("'", '"')
    data = read(tmp_path / "t", content)
    assert data.inputs["x"].to_list() == [*cells[:3], value]
    assert data.readings["x"].decimal is None


def test_errors_merged_cells_times_and_hidden_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_row("B2", ["site", "x", "took", "y"])
        sheet.merge_range("B3:B4", "Oslo")
        sheet.write_row("C3", [2, 0.25, 1])
        sheet.write_formula("C4", "=NOSUCH()", value="#NAME?")
        sheet.write_row("D4", [1.5, 2])
        sheet.set_column("D:D", None, clock)
        hidden = book.add_worksheet()
        hidden.write_column("A1", ["y", 1])
        hidden.hide()
    assert read(tmp_path / "t.xlsx").inputs.rows() == [("Oslo", 2, 0.25), ("Oslo", None, 1.5)]


def test_a_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match="XFD1048576; the limit"):
        read(tmp_path / "t.xlsx")


def test_an_opendocument_workbook(tmp_path):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        attribute = "string-value" if kind == "string" else "value"
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    lines = ("".join(map(cell, row)) for row in [SMALL.columns, *SMALL.rows()])
    rows = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert_holds(read(tmp_path / "t.ods"), SMALL)


def test_records_within_records_become_columns(tmp_path):
    data = read(tmp_path / "t", '{"y": 1, "car": {"kw": NaN}}\n{"car": {"kw": 70}, "y": 2}')
    assert data.inputs.to_dict(as_series=False) == {"car.kw": [None, 70]}


def test_a_partitioned_folder(tmp_path):
    folder = tmp_path / "batch=7" / "run[1]"
    sites = ["S%C3%A3o%20Paulo", "__HIVE_DEFAULT_PARTITION__"]
    for year, site in zip((9, 10), sites, strict=True):
        (part := folder / f"year={year}" / f"site={site}").mkdir(parents=True)
        for number in range(12):
            x = number if year == 9 else number + 0.5  # whole numbers, then floats
            pl.DataFrame({"x": [x], "y": [1.0]}).write_parquet(part / f"part.{number}.parquet")
    for skipped in "_temporary/a.parquet", ".a.parquet", "_metadata":
        (folder / skipped).parent.mkdir(exist_ok=True)
        SMALL.write_parquet(folder / skipped)
    assert read(folder).inputs.to_dict(as_series=False) == {
        "x": [*range(12), *(number + 0.5 for number in range(12))],
        "year": [9] * 12 + [10] * 12,
        "site": ["São Paulo"] * 12 + [None] * 12,
    }
    SMALL.write_parquet(folder / "other.parquet")
    with pytest.raises(ValueError, match="not one table"):
        read(folder)
