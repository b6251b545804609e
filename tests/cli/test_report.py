import base64
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from generated import mixed

MARKUP = '<img src=x onerror="document.title=1">'
NAMES = {"size": MARKUP, "load": "$a^$ 重さ {{ 1 }}", "colour": "col\x1b[31mour"}

# The page forbids scripts, so a frame of the wanted width holds it and is measured from outside.
FRAME = """<iframe src="report.html" width="{width}" height="900" onload="
  const page = this.contentDocument, images = [...page.images];
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: images.length, drawn: images.filter(image => image.naturalWidth).length,
    text: page.body.innerText}})"></iframe>"""


@pytest.fixture
def page(run):
    X, y = mixed(400)
    X["colour"] = X["colour"].replace({"red": "</td><script>1</script>", "blue": "$\\frac$"})
    X.rename(columns=NAMES).assign(**{"<b>$y$": y}).to_csv("t.csv", index=False)
    result = run("fit", "t.csv", "--target", "<b>$y$", "--model", "mars", "--report", "report.html")
    assert "\x1b" not in result.stdout
    assert MARKUP in result.stdout
    return Path("report.html").read_text(encoding="utf-8")


def test_users_text_stays_text_and_nothing_is_fetched(page):
    assert not re.search("<script|<b>|<img src=x|https?:", page)
    drawn = [
        ElementTree.fromstring(base64.b64decode(code))
        for code in re.findall('base64,([^"]+)', page)
    ]
    labels = {text for image in drawn for text in image.itertext()}
    assert {MARKUP, NAMES["load"], "<b>$y$", "$\\frac$"} <= labels


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_real_browser(page, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed")
    Path("frame.html").write_text(FRAME.format(width=width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, (tmp_path / "frame.html").as_uri()]
    dom = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["overflow"] == 0
    assert seen["drawn"] == seen["images"] >= 10
    assert MARKUP in seen["text"]
    assert seen["text"].index("On rows it had not seen") < seen["text"].index("The formula")


@pytest.mark.parametrize(
    ("command", "target", "words"),
    [
        (["fit"], "wear", "best single formula"),
        (["fit", "--model", "mesh"], "wear", "complexity"),
        (["fit", "--model", "local"], "noise", "next to none"),
        (["fit", "--model", "cd-mars"], "wear", "fold by fold"),
        (["fit", "--model", "mars"], "constant", "by 0 on average"),
        (["fit"], "colour", "commonest class"),
    ],
)
def test_every_kind_of_report(run, command, target, words):
    X, y = mixed(120)
    X.assign(wear=y, noise=np.random.default_rng(5).normal(size=120), constant=1).to_csv(
        "t.csv", index=False
    )
    run(*command, "t.csv", "--target", target, "--report", "report.html")
    assert words in Path("report.html").read_text(encoding="utf-8")
