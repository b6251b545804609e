"""Regression when nobody knows the formula."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pliant._estimators.auto import AutoRegressor
    from pliant._estimators.cd_mars import CDMARSRegressor
    from pliant._estimators.classifier import MARSClassifier
    from pliant._estimators.fuzzy import FuzzyLocalRegressor
    from pliant._estimators.mars import MARSRegressor
    from pliant._estimators.mesh import MeshKernelRegressor
    from pliant._storage.model_file import load, save

__all__ = [
    "AutoRegressor",
    "CDMARSRegressor",
    "FuzzyLocalRegressor",
    "MARSClassifier",
    "MARSRegressor",
    "MeshKernelRegressor",
    "load",
    "save",
]

# Imported on first use, so that `pliant --help` does not wait for Numba and scikit-learn.
_HOMES = {
    "AutoRegressor": "_estimators.auto",
    "CDMARSRegressor": "_estimators.cd_mars",
    "FuzzyLocalRegressor": "_estimators.fuzzy",
    "MARSClassifier": "_estimators.classifier",
    "MARSRegressor": "_estimators.mars",
    "MeshKernelRegressor": "_estimators.mesh",
    "load": "_storage.model_file",
    "save": "_storage.model_file",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"pliant.{_HOMES[name]}"), name)
    if name in ("metrics", "plots"):
        return import_module(f"pliant.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("pliant")
    raise AttributeError(f"module 'pliant' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
