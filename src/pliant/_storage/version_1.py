"""The migration of a document from format version 1 to version 2.

It knows both formats by their names and numbers alone, and imports nothing that may yet change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Record = dict[str, Any]

_CONSTANT = 6  # the kind of node 0, which version 1 left at zero
_MARGIN = 0.1  # of the target's range: the bounds of a blend
_LEAST_STEP = 1e-300  # between two knots at zero, so that the slope is finite
_PARTS = ("mean of the target", "bagged MARS", "local fit", "MARS, then local fit")


def _named(names: str, values: Any) -> Record:
    return dict(zip(names.split(), values, strict=True))


def _mars_model(old: Record) -> Record:
    terms = _named("parent input kind knot reach subset members", old["terms"])
    terms["kind"][0] = _CONSTANT
    limits = old["limits"]
    if old["link"] == "logit":  # the first class had no bounds of its own
        limits = np.vstack([limits[:1], limits])
    lower, upper = np.hsplit(limits, 2)
    return {
        "features": {"inputs": len(old["domain"]["fill"])},
        "domain": old["domain"],
        "terms": terms,
        "kept": old["kept"],
        "coef": old["coef"],
        "response": {"link_name": old["link"], "lower": lower, "upper": upper},
    }


def _mars_fit(old: Record, settings: Record) -> Record:
    return old | {"model": _mars_model(old["model"]), "grsq": float(old["grsq"])}


def _classifier_fit(old: Record, settings: Record) -> Record:
    return old | {"mars": _mars_fit(old["mars"], settings), "search": None}


def _descent_fit(old: Record, settings: Record) -> Record:
    search = old["search"]
    alpha, degree, terms = search["settings"].T
    return {
        "mars": _mars_fit(old["mars"], settings),
        "search": {
            "chosen": _named("alpha degree terms", search["chosen"]),
            "measure": "rmse" if search["fold_rmse"].size else old["mars"]["criterion"],
            "cycle": search["cycle"],
            "coordinate": search["coordinate"],
            "alpha": alpha,
            "degree": degree.astype(np.int64),
            "terms": terms.astype(np.int64),
            "score": search["score"],
            "mae": search["mae"],
            "fold_scores": search["fold_rmse"],
        },
    }


def _sample(old: Record) -> Record:
    return old | {"inputs": len(old["x"]), "columns": np.arange(len(old["x"]))}


def _space(old: Record) -> Record:
    return old | {"sample": _sample(old["sample"])}


def _fixed(setting: Any) -> Any:
    return None if setting == "auto" else setting


def _fuzzy_fit(old: Record, settings: Record) -> Record:
    model = old["model"]
    weighting = {name: model[name] for name in ("neighbours", "power", "softening", "alpha")}
    if model["degree"] == 0:
        weighting["alpha"] = np.inf
    search = _named("neighbours power softening alpha rmse", old["search"].T)
    names = "degree", "fuzziness", "shape", "softening", "alpha", "scaling"
    return {
        "model": {"space": _space(model["space"]), "weighting": weighting},
        "settings": {
            "neighbours": _fixed(settings["n_neighbors"]),
            **{name: _fixed(settings[name]) for name in names},
        },
        "search": search | {"neighbours": search["neighbours"].astype(np.int64)},
    }


def _mesh_fit(old: Record, settings: Record) -> Record:
    model, search = old["model"], _named("complexity full restricted", old["search"].T)
    return {
        "model": model | {"space": _space(model["space"])},
        "settings": {
            "complexity": None if len(old["search"]) else model["complexity"],
            "kernel": model["kernel"],
            "interpolation": model["interpolation"],
            "scaling": settings["scaling"],
        },
        "search": search | {"complexity": search["complexity"].astype(np.int64)},
    }


def _local_part(rules: list[Record]) -> Record | None:
    def rule(old: Record) -> Record:
        weighting = _named("neighbours power softening alpha", old["weighting"].tolist())
        return old | {"weighting": weighting | {"neighbours": int(weighting["neighbours"])}}

    return {"rules": list(map(rule, rules))} if rules else None


def _steps(old: Record) -> Record:
    """Its code jumped just past each edge."""
    knots = np.column_stack([old["edges"], np.nextafter(old["edges"], np.inf)]).ravel()
    knots[1::2] += _LEAST_STEP
    return {
        "input": old["input"],
        "x": knots,
        "z": 1.0 + np.arange(1, len(knots) + 1) // 2,
        "gap": 0.0,
    }


def _auto_fit(old: Record, settings: Record) -> Record:
    blend, formula = old["model"], old["formula"]
    bag = {
        "steps": list(map(_steps, blend["bag"]["steps"])),
        "models": list(map(_mars_model, blend["bag"]["models"])),
    }
    mean: Record = {}
    parts = mean, bag, _local_part(blend["direct"]), _local_part(blend["corrections"])
    *errors, blend_error = old["rmse"].tolist()
    entries = [
        {
            "name": name,
            "weight": weight,
            "rmse": error,
            "part": None if part is None else {"name": name, **part},
        }
        for name, weight, error, part in zip(
            _PARTS, blend["weights"].tolist(), errors, parts, strict=True
        )
    ]
    y = blend["sample"]["y"]
    low, high = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
    margin = _MARGIN * (high - low)
    response = {"link_name": "identity", "lower": low - margin, "upper": high + margin}
    rows, folds = old["held_rows"], old["held_folds"]
    return {
        "model": {"sample": _sample(blend["sample"]), "entries": entries, "response": response},
        "rmse": blend_error,
        "test_rows": [rows[folds == fold] for fold in np.unique(folds)],
        "formula": formula and formula | {"fit": _mars_fit(formula["fit"], settings)},
    }


_FITS: dict[str, Callable[[Record, Record], Record]] = {
    "AutoRegressor": _auto_fit,
    "CDMARSRegressor": _descent_fit,
    "FuzzyLocalRegressor": _fuzzy_fit,
    "MARSClassifier": _classifier_fit,
    "MARSRegressor": _mars_fit,
    "MeshKernelRegressor": _mesh_fit,
}


def upgrade(document: Record) -> Record:
    state, settings = dict(document["state"]), document["settings"]
    state["fit"] = _FITS[document["estimator"]](state["fit"], settings)
    if calibration := state["calibration"]:
        noise = list(map(_mars_model, calibration["noise"]))
        state["calibration"] = {"usual": calibration | {"noise": noise, "is_signed": False}}
    return document | {"version": 2, "state": state}
