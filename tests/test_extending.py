"""The examples in docs/development.md are run, each with one entry added to one list."""

import dataclasses
import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from generated import friedman, rmse

from pliant import AutoRegressor, CDMARSRegressor, MARSRegressor, load, save
from pliant._blend import parts
from pliant._export import formats
from pliant._families.losses import LOSSES

IMPORTED = "_families.family _blend.part _mars.fitting _mars.model _holdout.cross_fit"
IMPORTED += " _mars.finishing _mars.growth _export.expression _export.printer"


@pytest.fixture
def examples(monkeypatch):
    module = ModuleType("pliant._export.to_sketch")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for name in IMPORTED.split():
        names = vars(import_module(f"pliant.{name}"))
        vars(module).update({key: value for key, value in names.items() if key[0] != "_"})
    module.dataclass = dataclasses.dataclass
    page = (Path(__file__).parents[1] / "docs" / "development.md").read_text(encoding="utf-8")
    for code in re.findall("```python\n(.*?)```", page, re.DOTALL):
        exec(code, vars(module))
    return module


@pytest.mark.parametrize("kind", [MARSRegressor, CDMARSRegressor])
def test_a_loss(examples, monkeypatch, kind):
    monkeypatch.setitem(LOSSES, "log_cosh", examples.LogCosh())
    X, truth = friedman(500, seed=1, noise=0)
    assert rmse(truth, kind(loss="log_cosh").fit(*friedman(500)).predict(X)) < 0.8


def test_a_part_of_the_blend(examples, tmp_path):
    X, y = friedman(300)
    parts.PARTS.append(examples.Additive)
    try:
        model = AutoRegressor().fit(X, y)
        save(model, tmp_path / "model")
        loaded = load(tmp_path / "model")
    finally:
        parts.PARTS.pop()
    table = loaded.summary().table
    assert table["weight"][table["part"].index("additive MARS")] > 0
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_an_export(examples, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, "sketch"))
    x = np.arange(21.0)[:, None]
    model = MARSRegressor().fit(x, 3 * np.maximum(x[:, 0] - 10, 0))
    assert "3 * max(0, x0 - 10)" in model.export("sketch")
