"""What people put in a sheet beside its data: totals, units, quotation marks and odd cells."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from saving import FORMS, assert_holds, read, separated, workbook

RANDOM = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "site": ["Lyon"] * 12 + ["Total"] * 8 + ["Average"] * 10,
        "x": RANDOM.uniform(5, 50, 30).round(2),
        "y": RANDOM.uniform(20, 90, 30).round(2),
    }
)
PLAIN = CLEAN.with_columns(site=pl.Series(["Lyon"] * 12 + ["Oslo"] * 18))
X, Y = PLAIN["x"], PLAIN["y"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


def lines(rows):
    return "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in rows)


def column(path, cells, **options):
    rows = [["a", "y"], *([f'"{cell}"', row % 7] for row, cell in enumerate(cells))]
    return read(path, lines(rows), **options)


SUMMARIES = {
    "total": {30: [["Total", X.sum(), Y.sum()]]},
    "rounded": {30: [["GESAMT:", round(X.sum()), round(Y.sum())]]},
    "only the target": {30: [["Both places", None, Y.sum()]]},
    "no label": {30: [[None, X.sum(), Y.sum()]]},
    "first": {0: [["Europe", X.sum(), Y.sum()]]},
    "a label among numbers": {30: [[None, "Sum", Y.sum()], ["Source: us", "in May", None]]},
    "statistics": {
        30: [
            ["Total", X.sum(), Y.sum()],
            ["Mean", round(X.mean(), 1), round(Y.mean(), 1)],
            ["Max", X.max(), Y.max()],
        ]
    },
    "subtotals": {
        30: [["Oslo Total", None, Y[12:].sum()], ["Grand Total", None, Y.sum()]],
        12: [["Lyon Total", None, Y[:12].sum()]],
    },
}


@pytest.mark.parametrize("save", [lines, workbook])
@pytest.mark.parametrize("kind", SUMMARIES)
def test_summary_rows_are_left_out(path, kind, save):
    rows = PLAIN.rows()
    for position, summaries in SUMMARIES[kind].items():
        rows[position:position] = summaries
    data = read(path, save([PLAIN.columns, *rows]))
    assert_holds(data, PLAIN)
    assert "total" in data.notes[0]


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        CLEAN[:13],
        CLEAN[:21],
        pl.concat([PLAIN, pl.DataFrame({"site": "Max", "x": X.max(), "y": 50.0})]),
        PLAIN.with_columns(y=2.0 ** np.arange(30)),
        PLAIN.with_columns(y=pl.Series([1, *[0] * 28, 1])),
        PLAIN.with_columns(y=pl.Series([1, -1] * 14 + [1, 1])),
    ],
)
def test_rows_that_only_look_like_summaries_are_kept(path, table):
    assert_holds(read(path, separated(table)), table)


def test_a_real_total_under_a_company_named_total(path):
    assert_holds(read(path, separated(CLEAN) + f"Total,,{CLEAN['y'].sum()}"), CLEAN)


def test_dates_that_lost_their_format_get_a_note(path):
    notes = read(path, "start date,pay,y\n45296,45296,1\n45305,45305,2\n").notes
    assert notes == ["Read 'start date' as numbers. If they are dates, format them as dates."]


@pytest.mark.parametrize("save", [lines, workbook])
def test_a_row_of_units(path, save):
    data = read(path, save([PLAIN.columns, [None, "[kN]", "m/s"], *PLAIN.rows()]))
    assert_holds(data, PLAIN)
    assert [reading.unit for reading in data.readings.values()] == [None, "kN", "m/s"]


def test_a_slip_in_the_first_row_is_not_a_unit(path):
    with pytest.raises(ValueError, match="'oops'"):
        read(path, lines([PLAIN.columns, ["Lyon", "oops", "-9"], *PLAIN.rows()]))


def test_a_table_with_no_header(path):
    content = lines([["Lyon", 7.5, 3], *PLAIN.rows()])
    for target in "y", "3":
        with pytest.raises(ValueError, match=r"no header row.*position.*column_3"):
            read(path, content, target=target)
    assert read(path, target="column_3").target.to_list() == [3, *Y]
    assert (
        read(path, lines([["site", 2023, 2024], *PLAIN.rows()]), target="2024").target.len() == 30
    )


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "notes",
    [
        ["wet", '"', '"', "dry", '"'],
        ['5" pipe', "wet", '6" pipe', "wet", "dry"],
        ['"big pipe', "wet", '6"', "wet", "dry"],
        [*["wet"] * 15_000, '5" pipe', "dry"],
    ],
    ids=["ditto", "inches", "unclosed", "far down"],
)
def test_stray_quotation_marks_lose_no_row(path, notes, place):
    rows = [["x", "y"], *([row % 50, row % 7] for row in range(len(notes) + 1))]
    for row, note in zip(rows, ["note", *notes, '"a, b"'], strict=True):
        row.insert(place, note)
    assert read(path, lines(rows)).inputs["note"].to_list() == [*notes, "a, b"]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_cells_of_several_lines_with_commas(path, separator):
    notes = ['one, two, three\n"four"\nfive, six', "\nseven\n\n8, 9", '"ten"\n\\"', "x"] * 1_000
    table = pl.DataFrame({"x": range(4_000), "y": 1.5, "note, long": notes})
    found = read(path, separated(table, separator)).inputs
    assert found["note, long"].to_list() == [note.strip() for note in notes]


@pytest.mark.parametrize("form", ["csv", "workbook", "records", "parquet", "feather"])
def test_names_are_not_patterns(path, form):
    table = pl.DataFrame({"x^2": X, "*": X + 1, "^x.*$": PLAIN["site"], "y": Y})
    found = read(path, FORMS[form](table)).inputs
    assert found.to_dict(as_series=False) == table[:, :3].to_dict(as_series=False)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["NA", "EU", ""], ["NA", "EU", None]),
        (["NA", "EU", "n/a"], [None, "EU", None]),
        (["Na", "K", "NA"], ["Na", "K", None]),
        (["e\u0301te\u0301", "été", "ÉTÉ"], ["été"] * 3),
        (["2010-11", "2011-12", "2012-13"], ["2010-11", "2011-12", "2012-13"]),
    ],
)
def test_levels(path, cells, levels):
    assert column(path, cells).inputs["a"].to_list() == levels


@pytest.mark.parametrize("form", ["%Y-%m", "%b-%y", "%B %Y", "%m/%Y", "%YM%m"])
def test_months(path, form):
    months = [dt.datetime(2010 + index // 12, index % 12 + 1, 1) for index in range(30)]
    assert column(path, [m.strftime(form) for m in months]).inputs["a"].to_list() == months


def test_quarters_and_a_rare_format_among_many_dates(path):
    found = column(path, [*["2024-03-01"] * 200, *["2010Q2"] * 200, "Q4 2011"]).inputs["a"]
    assert [str(day.date()) for day in found[199::101]] == ["2024-03-01", "2010-04-01"]
    assert found[-1] == dt.datetime(2011, 10, 1)


def test_times_and_durations_are_days(path):
    hours = {"08:30": 8.5, "1 days 02:00:00": 26, "12:15 AM": 0.25, "1:30 pm": 13.5, "2 days": 48}
    hours |= {"-1 days +23:00:00": -1, "-0:30": -0.5, "36:00:36": 36.01}
    data = column(path, hours)
    assert (24 * data.inputs["a"]).to_list() == pytest.approx(list(hours.values()))
    assert data.readings["a"].unit == "days"


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["$5", "€6"], r"both '\$' and '€'"),
        (["5%", "14"], "'14' lacks the percent sign"),
        ([*(f"1:0{m}:10" for m in range(10)), "59:30"], "'59:30'"),
    ],
)
def test_cells_in_different_units_are_refused(path, cells, words):
    with pytest.raises(ValueError, match=words):
        column(path, cells)


@pytest.mark.parametrize("form", ["csv", "Excel's CSV", "workbook", "records", "parquet"])
def test_a_code_for_a_gap_holds_in_every_format(path, form):
    table = pl.DataFrame({"x": [-999.0, 1.5, 2], "n": [1, -999, 2], "y": [1.0, 2, -999]})
    assert read(path, FORMS[form](table), missing=["-999"]).inputs.rows() == [
        (None, 1),
        (1.5, None),
    ]


def test_a_code_stored_in_single_precision(path):
    table = pl.DataFrame({"x": pl.Series([-99.9, 1], dtype=pl.Float32), "y": [1, 2]})
    assert read(path, FORMS["parquet"](table), missing=["-99.9"]).inputs["x"][0] is None
