"""Everything that a fitted model tells its user, as plain data to compare."""

import numpy as np
import pandas as pd
from generated import mixed


def query_rows():
    """Rows inside the training range, far outside it, with gaps and with an unseen level."""
    rows = mixed(12, seed=1)[0]
    rows["dose"] = np.resize([1.0, 2.0, 3.0, 5.0, 8.0, 4.4], len(rows))
    rows.loc[8, ["size", "load"]] = 40.0, -25.0
    rows.loc[9, "colour"] = "mauve"
    rows.loc[10, ["size", "when"]] = np.nan, pd.NaT
    rows.loc[11, "when"] = pd.Timestamp("2031-05-06 07:08:09")
    return rows


def _intervals(model, X):
    try:
        return model.predict_interval(X)
    except ValueError as error:
        if "no out-of-sample errors" not in str(error):
            raise
        return np.empty(0)


def answers(model, X):
    """Arrays by name. The names depend on what kind of model it is."""
    if not hasattr(model, "feature_names_in_"):
        X = X[["size", "load"]].to_numpy()
    found = {
        "predictions": getattr(model, "predict_proba", model.predict)(X),
        "gradient": model.predict_gradient(X),
        "importances": model.feature_importances_,
    }
    if hasattr(model, "predict_interval"):
        found["intervals"] = _intervals(model, X)
    if hasattr(model, "transform"):
        found["terms"] = model.transform(X)
        found["pruning"] = list(model.pruning_path_.values())[1]
    if hasattr(model, "formula_"):
        found["formula"] = model.formula_.predict(X)
    for name in "alpha_", "degree_", "n_terms_", "fuzziness_", "shape_", "complexity_":
        if hasattr(model, name):
            found[name] = getattr(model, name)
    for name, column in getattr(model, "search_", {}).items():
        found[f"search {name}"] = column
    return {name: np.asarray(values) for name, values in found.items()}
