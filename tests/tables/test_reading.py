"""Files as people save them give the same table as a clean one, or a message that says why not."""

import datetime as dt

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from pliant._cli.inputs import training_table
from pliant._cli.request import Request

DAYS = [dt.datetime(2024, 1, 5) + dt.timedelta(days=9 * i) for i in range(30)]
CLEAN = pl.DataFrame(
    {
        "mass": [None if i == 3 else 980.5 + 7.25 * i for i in range(30)],
        "día": DAYS,
        "kind": ["soft", "hard", "very hard"] * 10,
        "y": [i * 0.5 - 3.25 for i in range(30)],
    }
)


def text(separator=",", number=str, date="%Y-%m-%d", gap="", cell="{}", frame=CLEAN):
    def spell(value):
        if isinstance(value, float):
            return number(value)
        return (
            value.strftime(date)
            if isinstance(value, dt.datetime)
            else gap
            if value is None
            else value
        )

    rows = [frame.columns, *frame.rows()]
    return "".join(
        separator.join(cell.format(spell(value)) for value in row) + "\n" for row in rows
    )


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def read(tmp_path, content, name="t.csv", **options):
    if content is not None:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return training_table(Request(tmp_path / name, **{"target": "y"} | options))


def assert_clean(data, expected=CLEAN):
    assert_frame_equal(data.inputs.with_columns(data.target), expected, check_dtypes=False)


VARIANTS = {
    "clean": text(),
    "tabs": text("\t"),
    "bars": text("|"),
    "decimal commas": text(";", german),
    "thousands": text(number="{:,}".format, cell='"{}"'),
    "spaced thousands": text(";", lambda v: german(v).replace(".", "\u00a0")),
    "money": text(number=lambda v: f"${v}" if v > 0 else f"(${-v})"),
    "byte-order mark and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "mixed line ends": text().replace("\n", "\r\n", 9),
    "title": "Wear test, May\n\n" + text(),
    "inches in the title": 'The 5" rig\n' + text(),
    "padded title": "y,,,\nBy,Ann,,\n,,,\n" + text(),
    "separator line": "sep=;\n" + text(";", german),
    "empty rows": text().replace("\n", "\n\n,,,\n  \n", 4) + "\n\n",
    "trailing separator": text().replace("\n", ",\n"),
    "spaces": text(cell="  {} "),
    "repeated header": text(frame=CLEAN[:9]) + text(frame=CLEAN[9:]),
    "letter case": text().replace("soft", "SOFT", 2).replace(",hard", ",Hard", 1),
    **{
        f"gap {gap}": text(gap=gap)
        for gap in ("NA", "n/a", "NaN", "null", "#N/A", "-", "?", "#DIV/0!")
    },
    **{
        f"date {d}": text(";", date=d)
        for d in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%Y %I:%M %p",
        )
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_files(tmp_path, variant):
    assert_clean(read(tmp_path, VARIANTS[variant]))


def test_nothing_but_decimal_commas(tmp_path):
    numbers = CLEAN.select("mass", "y").drop_nulls()
    assert_clean(read(tmp_path, text(";", german, frame=numbers)), numbers)


def test_quotation_marks_as_inches_and_around_line_breaks(tmp_path):
    assert read(tmp_path, 'a,y\n5" pipe,1\n6" pipe,2\n').inputs["a"].to_list() == [
        '5" pipe',
        '6" pipe',
    ]
    assert read(tmp_path, 'a,y\n"one,\n""two""",1\nb,2\n').inputs["a"][0] == 'one,\n"two"'


def test_a_later_column_settles_an_earlier_one(tmp_path):
    assert read(tmp_path, "a\ty\n1.234\t0,5\n2.500\t1,5\n").inputs["a"][0] == 1234
    assert read(tmp_path, "a\ty\n1,234\t0.5\n2,500\t1.5\n").inputs["a"][0] == 1234


def test_a_stray_word_far_down_is_still_found(tmp_path):
    with pytest.raises(ValueError, match="'oops'"):
        read(tmp_path, "a,y\n" + "1.5,2\n" * 50_000 + "oops,3\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_excels_encodings_need_no_option(tmp_path, encoding):
    assert_clean(read(tmp_path, text().encode(encoding)))
    assert_clean(read(tmp_path, None, encoding=encoding))


def test_parquet_and_a_name_that_looks_like_a_pattern(tmp_path):
    CLEAN.write_parquet(tmp_path / "t[1].parquet")
    assert_clean(read(tmp_path, None, "t[1].parquet", target="Y"))
    assert_clean(read(tmp_path, text(), "t[1].csv"))


def test_workbooks(tmp_path):
    precise = CLEAN.with_columns(pl.col("y") / 3e12)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "See the other sheets")
        for name, frame in (
            ("First", CLEAN.rename({"y": "z"})),
            ("Second", precise),
            ("Third", CLEAN.rename({"y": "z"})),
        ):
            sheet = book.add_worksheet(name)
            sheet.write(1, 0, "A title")
            for row, cells in enumerate([frame.columns, *frame.rows()], 3):
                sheet.write_row(row, 1, cells)
    data = read(tmp_path, None, "t.xlsx")
    assert_clean(data, precise)
    assert data.target.to_list() == pytest.approx(precise["y"].to_list(), rel=1e-14, abs=0)
    with pytest.raises(ValueError, match="--sheet"):
        read(tmp_path, None, "t.xlsx", target="z")
    assert_clean(
        read(tmp_path, None, "t.xlsx", target="z", sheet="third"), CLEAN.rename({"y": "z"})
    )


@pytest.mark.parametrize(
    ("cells", "words", "options", "first"),
    [
        (['"1,234"', '"2,500"'], "--decimal", {"decimal": "point"}, 1234),
        (['"1,234"', '"2,500"'], "--decimal", {"decimal": "comma"}, 1.234),
        (
            ["01/02/2024", "03/04/2024"],
            "--date-order",
            {"date_order": "dmy"},
            dt.datetime(2024, 2, 1),
        ),
        (["7", *map(str, range(40)), "broken"], "'broken'", {"missing": ["Broken"]}, 7),
        (["7", *map(str, range(40)), *["ND"] * 90], "'ND'", {"missing": ["ND"]}, 7),
        (["-999", *map(str, range(40)), "x"], "'x'", {"missing": ["x", "-999"]}, None),
        ([f"{i % 50} kg" for i in range(99)], "units", {"text": ["a"]}, "0 kg"),
    ],
)
def test_doubt_gets_a_message_and_an_option_settles_it(tmp_path, cells, words, options, first):
    with pytest.raises(ValueError, match=words):
        read(tmp_path, "a,y\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells)))
    assert read(tmp_path, None, **options).inputs["a"][0] == first


def test_categories_that_look_like_other_things_stay_categories(tmp_path):
    rows = zip(
        ["1", "2", "3+"] * 10, ["AA", "Aa", "aa"] * 10, ["None", "NA", "Some"] * 10, strict=True
    )
    inputs = read(tmp_path, "a,b,c,y\n" + "".join(f"{','.join(row)},1\n" for row in rows)).inputs
    assert inputs.head(3).rows() == [("1", "AA", "None"), ("2", "Aa", None), ("3+", "aa", "Some")]


@pytest.mark.parametrize("copies", [1, 2])
def test_identifiers_are_left_out_but_a_trial_number_is_not(tmp_path, copies):
    body = "".join(f"{i},{i},{i + 5},s{i}x,{i},{i * i},{i % 3}\n" for i in range(20))
    data = read(tmp_path, ",ID,sampleId,name,trial,humid,y\n" + body * copies)
    assert data.inputs.columns == ["trial", "humid"]
    assert "--keep" in data.notes[0]
    assert read(tmp_path, None, keep=["id"]).inputs.columns == ["ID", "trial", "humid"]


def test_rows_with_no_target_are_counted(tmp_path):
    data = read(tmp_path, "a,y\n1,2\n2,\n3,NA\n4,5\n")
    assert data.row_numbers.to_list() == [1, 4]
    assert "2 of 4 rows" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,y\n", "no rows"),
        ("a,a,y\n1,2,3\n", "more than one column named 'a'"),
        (bytes(range(256)) * 9, "no known format"),
        ("a,y\n1\0,2\n", "no known format"),
        ("a,why\n1,2\n", "no column 'y'"),
        ("a,y\n1,2\n1,2,3\n", "no name"),
        ("a,y\n" + "1,2\n" * 99_999 + "1,2,3\n", "more cells than the header"),
        ("a,y\n1,0\n2,1\n3,oops\n", "'oops'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_files_that_cannot_be_used(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        read(tmp_path, content)
