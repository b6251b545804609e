"""Save a model of every kind, with its answers. Run it with the release that is to be recorded.

PYTHONPATH=tests:tests/storage python tests/storage/released/make.py FOLDER

A model that the folder already has is left alone.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from answers import answers, query_rows
from generated import mixed

import pliant

X, y = mixed(90)
HELD_OUT = mixed(60, seed=2)
OUTPUTS = pd.DataFrame({"wear": y, "cost": 1e3 * X["size"] ** 2})
DOSES = X.assign(dose=np.resize([1.0, 2.0, 3.0, 5.0, 8.0], len(X)))
DOSE_EFFECT = DOSES["dose"].map({1: 0, 2: 9, 3: 1, 5: 12, 8: 2})
SEASON = 5 * np.abs((X["when"] - pd.Timestamp("2024-01-01")).dt.days / 100)


def from_the_command_line(*options):
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model")
        X.assign(wear=y).to_csv(table, index=False)
        command = ["-m", "pliant", "fit", table, "--target", "wear", "--out", model, *options]
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        return pliant.load(model)


MODELS = {
    "MARSRegressor": lambda: pliant.MARSRegressor().fit(X, y).calibrate(*HELD_OUT),
    "CDMARSRegressor": lambda: pliant.CDMARSRegressor().fit(X, y),
    "MARSClassifier": lambda: pliant.MARSClassifier().fit(X, np.digitize(y, [6, 10])),
    "FuzzyLocalRegressor": lambda: pliant.FuzzyLocalRegressor().fit(X, y),
    "MeshKernelRegressor": lambda: pliant.MeshKernelRegressor().fit(X, y),
    "AutoRegressor": lambda: pliant.AutoRegressor().fit(X, y),
    "log_link": lambda: (
        pliant.MARSRegressor(loss="poisson").fit(X, y.abs().round()).calibrate(*HELD_OUT)
    ),
    "huber": lambda: pliant.MARSRegressor(loss="huber").fit(X, y),
    "smoothing": lambda: pliant.MARSRegressor(smooth=True).fit(X, y),
    "linear_extrapolation": lambda: pliant.MARSRegressor(extrapolation="linear").fit(X, y),
    "dates": lambda: pliant.MARSRegressor().fit(X[["when", "size"]], SEASON + X["size"]),
    "unnamed_inputs": lambda: pliant.MARSRegressor().fit(X[["size", "load"]].to_numpy(), y),
    "two_classes": lambda: pliant.MARSClassifier().fit(X, np.where(y > 8, "worn", "sound")),
    "descent_by_criterion": lambda: pliant.CDMARSRegressor(criterion="bic").fit(X, y),
    "outputs_mars": lambda: pliant.MARSRegressor().fit(X, OUTPUTS),
    "outputs_local": lambda: pliant.FuzzyLocalRegressor().fit(X, OUTPUTS),
    "outputs_auto": lambda: pliant.AutoRegressor().fit(X, OUTPUTS),
    "fixed_local": lambda: pliant.FuzzyLocalRegressor(
        n_neighbors=7, degree=0, shape=1.5, alpha=0.25, scaling="standard"
    ).fit(X, y),
    "fixed_mesh": lambda: pliant.MeshKernelRegressor(
        complexity=6, kernel="exponential", interpolation="cube", scaling="minmax"
    ).fit(X[["size", "when"]], y),
    "blend_with_steps": lambda: pliant.AutoRegressor().fit(DOSES, y + DOSE_EFFECT),
    "command_line_auto": from_the_command_line,
    "command_line_mars": lambda: from_the_command_line("--model", "mars"),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    query_rows().to_csv(folder / "queries.csv", index=False)
    for name, make in MODELS.items():
        path = folder / f"{name}.pliant"
        if not path.exists():
            pliant.save(make(), path)
        queries = pd.read_csv(folder / "queries.csv", parse_dates=["when"])
        found = answers(pliant.load(path), queries)
        recorded = {key: values.tolist() for key, values in found.items()}
        path.with_suffix(".json").write_text(json.dumps(recorded) + "\n")
