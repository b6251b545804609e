"""The error that a model reports, beside its error on rows unlike those that it was fitted to.

Name the models to run: mars, cd-mars, local, mesh, auto.
"""

import sys
from functools import partial
from pathlib import Path

from accuracy import MODELS
from common import THREADS, Table, data_folder, rmse, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import unlike

FOLDER = data_folder()
CASES = {
    "power_demand, missing weeks": partial(unlike.power_demand, FOLDER, "weeks"),
    "power_demand, last two months": partial(unlike.power_demand, FOLDER, "later"),
    "daily_births, last year": partial(unlike.daily_births, FOLDER),
    "hotel_rates, last fifth": partial(unlike.hotel_rates, FOLDER),
    "Sales with a drifting level": unlike.sales,
    "A random walk": unlike.random_walk,
    "wage_panel, new people": partial(unlike.wage_panel, FOLDER, "new"),
    "wage_panel, known people": partial(unlike.wage_panel, FOLDER, "known"),
    "New machines, by name": unlike.machines,
    "New machines, unnamed": partial(unlike.machines, "none"),
    "Settings read three times": unlike.replicates,
    "Ishigami, between levels": unlike.ishigami_grid,
    "A plane, half a range out": unlike.plane,
    "Claim sizes": partial(unlike.claim_sizes, FOLDER),
    "Log-normal noise": unlike.skewed,
}


def run(name):
    results = Table(
        name, "reported", "true", "coverage", "below", "above", "width", "fit s", "then s"
    )
    for case, make in CASES.items():
        X, y, X_new, y_new = make()
        model = MODELS[name][0](n_jobs=THREADS)
        fitting = timed(partial(model.fit, X, y))[0]
        measuring, (below, above, width) = timed(
            partial(unlike.interval_scores, model, X_new, y_new)
        )
        facts = model.summary().facts
        reported = facts["RMSE for a known person" if "known" in case else "RMSE (held out)"]
        shares = (f"{share:.0%}" for share in (1 - below - above, below, above))
        true = rmse(y_new, model.predict(X_new))
        results.add(
            case, reported, true, *shares, f"{width:.2f}", f"{fitting:.1f}", f"{measuring:.1f}"
        )


if __name__ == "__main__":
    for name in [name for name in sys.argv if name in MODELS] or MODELS:
        run(name)
