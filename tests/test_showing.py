"""A model in a terminal, in a notebook and on a page that is written from Python."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import friedman, mixed

import pliant
from pliant import MARSClassifier, MARSRegressor, SmoothRegressor


@pytest.fixture(scope="module")
def towns():
    codes = np.arange(1200) % 60
    X = pd.DataFrame({"town": [f"<b>the town that has the number {code:03}" for code in codes]})
    y = np.exp(codes % 2 + 0.01 * np.random.default_rng(0).normal(size=1200))
    return MARSRegressor(loss="gamma", max_terms=3).fit(X, y)


def test_long_lists_of_levels_are_short_on_screen_and_whole_in_the_data(towns):
    summary = towns.summary()
    assert max(map(len, summary.table["term"])) > 1000
    assert max(map(len, summary.multipliers["value"])) > 1000
    assert max(map(len, str(summary).splitlines())) < 400
    assert ", …})" in str(summary)
    assert "number 030" not in str(summary) + summary._repr_html_()


def test_a_table_of_multipliers_keeps_every_level_on_short_lines(towns):
    text = str(towns.multipliers())
    assert len(set(re.findall(r" (0\d\d)\b", text))) == 60
    assert max(map(len, text.splitlines())) < 400


def test_a_notebook_shows_the_summary_once_there_is_one(towns):
    shown = towns._repr_mimebundle_()["text/html"]
    assert shown == towns._repr_html_() == towns.summary()._repr_html_()
    assert "&lt;b&gt;the town" in shown
    assert "<b>" not in shown
    assert "sk-container" in MARSRegressor()._repr_mimebundle_()["text/html"]
    assert "sk-container" in MARSRegressor()._repr_html_()


def page_of(model, X, y, **options):
    pliant.report(model, X, y, "page.html", **options)
    return html.unescape(Path("page.html").read_text(encoding="utf-8"))


def miss_on(page):
    return float(re.search(r"misses \w+ by ([\d.]+)", page)[1])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_on_the_training_rows_it_is_the_command_lines_page(run):
    X, y = mixed(150)
    X.assign(wear=y).to_parquet("t.parquet")
    run("fit", "t.parquet", "--target", "wear", "--model", "mars", "--report", "cli.html")
    model = MARSRegressor().fit(X, y)
    before = str(model.summary())
    page, expected = page_of(model, X, y), html.unescape(Path("cli.html").read_text("utf-8"))
    verdicts = (re.search('"verdict">.*?</table>', text, re.DOTALL)[0] for text in (page, expected))
    assert len(set(verdicts)) == 1
    assert "Errors all through the table" in page
    assert page.index("misses wear") < page.index("The formula") < page.index("What matters")
    assert str(model.summary()) == before


def test_new_rows_are_scored_as_they_are_and_seen_ones_never_are():
    (X, y), (new_X, new_y) = friedman(60, noise=0.0), friedman(80, seed=1, noise=0.0)
    model = SmoothRegressor().fit(X, y)
    page = page_of(model, new_X, new_y)
    assert "80 new rows" in page
    assert miss_on(page) == pytest.approx(np.abs(model.predict(new_X) - new_y).mean(), rel=1e-3)
    page = page_of(model, X[:40], y[:40])
    assert "fitted again" in page
    assert miss_on(page) > 10 * np.abs(model.predict(X) - y).mean()


def test_a_model_from_a_file_is_told_that_rows_are_new():
    X, y = friedman(400)
    X, labels = X[:, 3:], np.where(y > 15, "high", "low")
    pliant.save(MARSClassifier().fit(X[:300], labels[:300]), "m.pliant")
    model = pliant.load("m.pliant")
    page = page_of(model, X[300:], labels[300:], new_rows=True)
    assert f"right {np.mean(model.predict(X[300:]) == labels[300:]):.1%} of the time" in page
    with pytest.raises(ValueError, match="class 'other'"):
        page_of(model, X[:9], ["other"] * 9)


def test_what_cannot_be_reported_honestly_is_refused():
    X, y = friedman(60)
    with pytest.raises(ValueError, match="fitted with groups"):
        page_of(MARSRegressor().fit(X, y, groups=np.arange(60) // 3), X, y)
    with pytest.raises(ValueError, match="one target"):
        page_of(MARSRegressor().fit(X, np.c_[y, -y]), X, np.c_[y, -y])
    assert not Path("page.html").exists()
