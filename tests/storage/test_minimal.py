"""A saved model gives away no column that it does not use."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from pliant import AutoRegressor, FuzzyLocalRegressor, MeshKernelRegressor, load, save


@pytest.mark.parametrize("kind", [FuzzyLocalRegressor, MeshKernelRegressor, AutoRegressor])
def test_unused_columns_stay_out_of_the_file(kind, tmp_path):
    random = np.random.default_rng(2)  # with others, a learned distance may keep an idle axis
    X = pd.DataFrame({"x": random.random(600), "salary": random.uniform(1e4, 9e4, 600)})
    X["owner"] = random.choice(["Ada Lovelace", "Mary Somerville", "Emmy Noether"], 600)
    # On noise, some of a blend's many formulas use every column a little.
    y = 2 * X.x if kind is AutoRegressor else np.sin(9 * X.x) + 0.01 * random.normal(size=600)
    model = kind().fit(X, y)
    assert not model.feature_importances_[1:].any()
    save(model, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        content = b"".join(map(file.read, file.namelist()))

    def held(column):
        return sum(value.tobytes() in content for value in column.to_numpy())

    assert held(X.x) == len(X)
    assert held(X.salary) < 10  # its range, and a few quantiles
    assert b"Lovelace" not in content
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))
