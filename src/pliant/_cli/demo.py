"""`pliant demo`"""

from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from pliant._cli.fitting import run_fit
from pliant._cli.request import Request
from pliant._cli.terminal import say
from pliant._tables.training import Training

_ROWS = 1_000  # enough to find the function, and quick to fit


def run_demo(report: Path | None) -> None:
    names = (Path(f"pliant-demo-{n}.html" if n > 1 else "pliant-demo.html") for n in count(1))
    report = report or next(path for path in names if not path.exists())
    request = Request(Path("generated"), target="y", model="mars", report=report)
    say(f"Fitting {_ROWS:,} rows of Friedman's function, with noise of standard deviation 1:")
    say("    y = 10 sin(pi x1 x2) + 20 (x3 - 0.5)^2 + 10 x4 + 5 x5")
    say("The inputs x6 to x10 play no part.")
    random = np.random.default_rng(0)
    x = random.random((10, _ROWS)).round(3)
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    inputs = pl.DataFrame({f"x{index}": column for index, column in enumerate(x, 1)})
    target = pl.Series("y", y + random.normal(size=_ROWS))
    run_fit(request, Training("Friedman's function", inputs, target))
