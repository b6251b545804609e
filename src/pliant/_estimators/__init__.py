"""The public estimators. Each is imported on first use, so that `pliant --help` need not wait."""

from importlib import import_module
from typing import Any

MODULES = {
    "AutoRegressor": "auto",
    "CDMARSRegressor": "cd_mars",
    "FuzzyLocalRegressor": "fuzzy",
    "MARSClassifier": "classifier",
    "MARSRegressor": "mars",
    "MeshKernelRegressor": "mesh",
    "SmoothRegressor": "smooth",
}


def estimator_class(name: str) -> Any:
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
