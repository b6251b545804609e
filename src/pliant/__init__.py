"""Regression when nobody knows the formula."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pliant import _estimators

if TYPE_CHECKING:
    from pliant._analysis.optimum import optimize
    from pliant._estimators.auto import AutoRegressor
    from pliant._estimators.cd_mars import CDMARSRegressor
    from pliant._estimators.classifier import MARSClassifier
    from pliant._estimators.fuzzy import FuzzyLocalRegressor
    from pliant._estimators.mars import MARSRegressor
    from pliant._estimators.mesh import MeshKernelRegressor
    from pliant._estimators.smooth import SmoothRegressor
    from pliant._report.from_python import report
    from pliant._storage.model_file import load, save

__all__ = [
    "AutoRegressor",
    "CDMARSRegressor",
    "FuzzyLocalRegressor",
    "MARSClassifier",
    "MARSRegressor",
    "MeshKernelRegressor",
    "SmoothRegressor",
    "load",
    "optimize",
    "report",
    "save",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `pliant --help` does not wait for Numba and scikit-learn."""
    if name in _estimators.MODULES:
        return _estimators.estimator_class(name)
    if name in ("load", "save"):
        return getattr(import_module("pliant._storage.model_file"), name)
    if name == "optimize":
        return import_module("pliant._analysis.optimum").optimize
    if name == "report":
        return import_module("pliant._report.from_python").report
    if name in ("metrics", "plots"):
        return import_module(f"pliant.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("pliant")
    raise AttributeError(f"module 'pliant' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
