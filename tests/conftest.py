import os
from pathlib import Path

os.environ["SCIPY_ARRAY_API"] = "1"  # or one of scikit-learn's checks is skipped

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from pliant._cli.main import main

settings.register_profile(
    "quick",
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    if "PLIANT_DATA" not in os.environ:
        pytest.skip("real tables are needed: set PLIANT_DATA to their folder")
    return Path(os.environ["PLIANT_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_table(data_folder):
    def read(name):
        frame = pd.read_csv(data_folder / f"{name}.csv").drop(columns="Id", errors="ignore")
        return frame.iloc[:, :-1], frame.iloc[:, -1]

    return read


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in an empty folder. It must succeed, or fail with the given words."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, fails=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code != 0) == bool(fails), result.output
        assert (fails or "") in result.stderr
        return result

    return invoke
