"""Write the fixtures of the present format. Run once, when a format is first released.

PYTHONPATH=tests:tests/files python tests/files/released/make.py
"""

import json
from pathlib import Path

import numpy as np
from generated import REGRESSORS, mixed
from test_model_file import exercise

from pliant import MARSClassifier, MARSRegressor, save
from pliant._files.model_file import FORMAT_VERSION

folder = Path(__file__).parent / str(FORMAT_VERSION)
folder.mkdir()
(X, y), rows = mixed(90), mixed(8, seed=1)[0]
rows.to_csv(folder / "rows.csv", index=False)
for kind in (*REGRESSORS, MARSClassifier):
    model = kind().fit(X, np.digitize(y, [6, 10]) if kind is MARSClassifier else y)
    if kind is MARSRegressor:
        model.calibrate(*mixed(60, seed=2))
    results = {k: v.tolist() for k, v in exercise(model, rows).items() if not isinstance(v, str)}
    save(model, folder / f"{kind.__name__}.pliant")
    (folder / f"{kind.__name__}.json").write_text(json.dumps(results) + "\n")
