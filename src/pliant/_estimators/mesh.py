"""Kernel regression on a local mesh."""

from dataclasses import replace
from typing import Any

import numpy as np

from pliant._data.sample import Sample
from pliant._estimators import settings
from pliant._estimators.local_base import LocalFit, LocalRegressor
from pliant._explain.summary import show
from pliant._local.mesh import MeshModel, search_complexity
from pliant._local.space import make_spaces
from pliant._runtime.limits import MAX_COMPLEXITY, MAX_CUBE_INPUTS
from pliant._runtime.records import Array


def _refuse_large_cube(dimensions: int) -> None:
    if dimensions > MAX_CUBE_INPUTS:
        raise ValueError(
            f"interpolation='cube' needs 2^{dimensions} nodes for each query, and takes at most "
            f"{MAX_CUBE_INPUTS} inputs (each level of text counts). Use interpolation='simplex'."
        )


class MeshKernelRegressor(LocalRegressor[MeshModel]):
    """Kernel-weighted means at the nodes of a mesh, interpolated within its cells.

    A fitted model holds its training rows, and computes the nodes that a query needs.

    Parameters
    ----------
    complexity : int or "auto", default="auto"
        Cells along the input whose scaled range is widest. The kernel is one cell wide. "auto"
        minimises the restricted (leave-one-out) error.
    kernel : {"gaussian", "exponential"}, default="gaussian"
        exp(-(r / h)²) or exp(-r / h).
    interpolation : {"simplex", "cube"}, default="simplex"
        From d + 1 corners of the cell, or from all 2^d.
    scaling : {"learned", "standard", "minmax", "none"}, default="learned"
        How the inputs make up the distance.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    complexity_ : int
    search_ : dict
        Full and restricted RMSE by complexity, as columns. A widening gap is overfitting.
    scales_, feature_importances_, n_features_in_, feature_names_in_
    """

    fit_type = LocalFit[MeshModel]

    def __init__(
        self,
        *,
        complexity: int | str = "auto",
        kernel: str = "gaussian",
        interpolation: str = "simplex",
        scaling: str = "learned",
        n_jobs: int | None = -1,
    ) -> None:
        self.complexity = complexity
        self.kernel = kernel
        self.interpolation = interpolation
        self.scaling = scaling
        self.n_jobs = n_jobs

    def _fit_sample(self, sample: Sample, level_counts: Array) -> LocalFit[MeshModel]:
        complexity = settings.number(
            self, "complexity", 1, MAX_COMPLEXITY, whole=True, unset="auto"
        )
        kernel = settings.choice(self, "kernel", ("gaussian", "exponential"))
        interpolation = settings.choice(self, "interpolation", ("simplex", "cube"))
        if interpolation == "cube":
            _refuse_large_cube(len(level_counts))
        tuned = complexity is None
        space, tuning = make_spaces(sample, level_counts, self.scaling, linear=False, tuned=tuned)
        if interpolation == "cube":
            _refuse_large_cube(len(space.embedding.axes))
        model, search = MeshModel(space, complexity or 1, kernel, interpolation), np.empty((0, 3))
        if tuned and len(tuning.sample) > 1:
            complexity, search = search_complexity(replace(model, space=tuning))
            model = replace(model, complexity=complexity)
        return LocalFit(model, search)

    @property
    def complexity_(self) -> int:
        return self.state.fit.model.complexity

    @property
    def search_(self) -> dict[str, Array]:
        complexity, full, restricted = self.state.fit.search.T
        return {
            "complexity": complexity.astype(int),
            "full_rmse": full,
            "restricted_rmse": restricted,
        }

    def _setting_facts(self) -> dict[str, Any]:
        model = self.state.fit.model
        return {name: getattr(model, name) for name in ("complexity", "kernel", "interpolation")}

    def _bounds_note(self, y: Array) -> str:
        ranges = "; ".join(f"{show(output.min())} to {show(output.max())}" for output in y)
        return f"Bounds: the model is level past the training rows, and stays within {ranges}."
