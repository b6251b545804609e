"""The worked examples and the quick start run as written, and what they show and say is true."""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from export.engines import recalculated
from sklearn.metrics import d2_tweedie_score

from pliant import load, optimize

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = r"-?\d+(?:\.\d+)?"
# A page shows one run, and a small change to a fit moves its figures by less than this share.
# Each test holds the figures that matter more tightly, to the truth behind the generated table.
SLACK = 0.15


def is_shown_by(shown, printed):
    """Whether two lines agree, but for spacing, rounding, and anything after three dots."""
    start, dots, _ = " ".join(shown.split()).partition("...")
    words = map(re.escape, re.split(NUMBER, start))
    found = re.fullmatch(f"({NUMBER})".join(words) + ".*" * bool(dots), " ".join(printed.split()))
    numbers = [float(number) for number in re.findall(NUMBER, start)]
    return bool(found) and list(map(float, found.groups())) == pytest.approx(numbers, rel=SLACK)


def assert_shown(shown, printed):
    for line in filter(None, shown):
        assert any(is_shown_by(line, each) for each in printed), "\n".join([line, "in", *printed])


def follow(name, run):
    """Run the blocks in order, and return their variables. A text block shows the last output."""
    variables, printed = {}, ""
    for language, block in BLOCK.findall((EXAMPLES / name).read_text(encoding="utf-8")):
        if language == "python":
            with redirect_stdout(io.StringIO()) as stream:
                exec(block, variables)
            printed = stream.getvalue()
        elif language == "sh":
            program, *arguments = shlex.split(block.replace("\\\n", ""))
            assert program == "pliant"
            printed = run(*arguments).output
        else:
            assert language == "text"
            assert_shown(block.splitlines(), printed.splitlines())
    return SimpleNamespace(**variables, last_output=printed)


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("  12.12   h(15.4 - outside)", True),
        ("-12.12 h(15.4 - outside)", False),
        ("12.12 h(20 - outside)", False),
        ("12.12 h(15.4 - inside)", False),
        ("12.12 h(15.4 - outside) * date", False),
    ],
)
def test_output_may_differ_from_a_page_only_by_a_little(printed, agrees):
    assert is_shown_by("12 h(15 - outside)", printed) == agrees


def test_the_quick_start_prints_the_formula_above_it(capsys):
    blocks = dict(BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8")))
    exec(blocks["python"], {})
    assert_shown(blocks["text"].splitlines(), capsys.readouterr().out.splitlines())


def test_the_experiment_leads_to_its_true_peak(run):
    page = follow("experiment.md", run)
    model = load("runs.pliant")
    best, cool = optimize(model, page.runs), optimize(model, page.runs, fixed={"temperature": 160})
    assert best.settings == {
        "temperature": pytest.approx(180, abs=2),
        "minutes": pytest.approx(36, abs=1),
        "catalyst": pytest.approx(2.3, abs=0.1),
    }
    assert best.prediction == pytest.approx(90, abs=0.5)
    assert best.prediction - cool.prediction == pytest.approx(4, abs=0.7)
    assert best.settings["minutes"] - cool.settings["minutes"] == pytest.approx(3, abs=1)
    assert page.last_output.count(") * (") == 1


def test_the_meter_shows_its_heating_its_weekends_and_its_drift(run):
    page = follow("meter.md", run)
    model = load("meter.pliant")
    friday, saturday = np.datetime64("2023-03-03"), np.datetime64("2023-03-04")
    days = {"date": np.array([friday] * 4 + [saturday]), "outside": [5, 10, 16, 20, 20]}
    cold, cool, mild, warm, weekend = model.predict(pl.DataFrame(days))
    assert (cold - cool) / 5 == pytest.approx(12, abs=0.5)
    assert mild == pytest.approx(warm, abs=5)
    assert warm - weekend == pytest.approx(90, abs=3)

    drift = list(model.get_feature_names_out()[3:])
    assert 0 < len(drift) <= 60
    assert all(term.startswith("h(date - ") for term in drift)

    forecast = pl.read_csv("forecast.csv")
    width = (forecast["upper"] - forecast["lower"]).to_numpy()
    assert width[:7].mean() == pytest.approx(40, rel=SLACK)
    assert width[-7:].mean() > 2 * width[:7].mean()
    assert forecast.columns == [*page.readings.columns, "prediction", "lower", "upper"]
    assert forecast.select(pl.col("kwh").is_between("lower", "upper").mean()).item() > 0.9
    assert np.abs(page.base[-90:] - page.base[-91]).mean() < 20  # little, beside an error of 56


def test_the_tariff_has_the_true_rates_and_never_rises_with_the_bonus(run):
    page = follow("claims.md", run)
    model, yearly = load("tariff.pliant"), page.policies.with_columns(years=1.0)
    rates = model.predict(yearly)
    assert np.abs(rates / page.rate - 1).mean() < 0.1
    assert page.in_python == pytest.approx(rates * page.years)
    assert page.in_sql.sum() == pytest.approx(page.claims.sum(), rel=0.01)
    by_bonus = [model.predict(yearly.with_columns(bonus=bonus)) for bonus in range(-5, 20)]
    assert (np.diff(by_bonus, axis=0) <= 0).all()

    young_in_a_city = yearly.head(1).with_columns(age=18, bonus=0, area=pl.lit("city"))
    assert model.predict(young_in_a_city)[0] == pytest.approx(0.77, abs=0.05)
    by_the_truth = d2_tweedie_score(
        page.claims / page.years, page.rate, sample_weight=page.years, power=1
    )
    explained = model.summary().facts["Deviance explained (held out)"]
    assert explained == pytest.approx(by_the_truth, abs=0.005)


def test_the_calculator_opens_as_shown_and_quotes_the_true_cost(run, tmp_path):
    page = follow("spreadsheet.md", run)
    quotes = pl.read_csv(run("predict", "cost.pliant", "enquiries.xlsx").stdout_bytes)
    assert quotes["prediction"].to_list() == pytest.approx([204, 205], abs=2)

    sheet, _ = recalculated(tmp_path)["calculator"]
    text = (EXAMPLES / "spreadsheet.md").read_text(encoding="utf-8")
    _, *shown = re.findall(r"^\| (.*)", text, re.MULTILINE)
    assert len(shown) == 4
    assert_shown([row.replace("|", " ") for row in shown], [" ".join(map(str, r)) for r in sheet])

    cells = {row[0]: row[1] for row in sheet}
    true_cost = 40 + 6 * cells["holes"] + 3 * cells["mass (kg)"]
    assert cells["prediction"] == pytest.approx(true_cost, abs=2)
    assert not set(page.cost) & {cell for row in sheet for cell in row}
