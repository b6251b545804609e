"""Kernel regression on a local mesh."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pliant._estimators import settings
from pliant._estimators.local_base import LocalRegressor
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.views import ComplexityTrials, SelectionView
from pliant._local.mesh import Interpolation, Kernel
from pliant._local.mesh_fitting import MeshFit, MeshLearner, MeshSettings
from pliant._local.space import Scaling
from pliant._runtime.limits import MAX_COMPLEXITY
from pliant._runtime.records import Array


@with_shared_docs
class MeshKernelRegressor(LocalRegressor[MeshFit]):
    """A continuous surface, interpolated between local means on a mesh.

    Use it when only a few inputs matter and the surface must have no jumps. Each node of the mesh
    holds a mean of the targets, weighted towards nearby rows. A prediction interpolates the nodes
    of its cell. A fitted model holds its training rows, and so does its file.

    Parameters
    ----------
    complexity : int or "auto", default="auto"
        How fine the mesh is: the number of cells along the input whose scaled range is widest. More
        cells follow more detail, and more noise. "auto" minimises the leave-one-out error.
    kernel : {"gaussian", "exponential"}, default="gaussian"
        How a row's weight falls with its distance r from a node: as exp(-(r / h)²) or as
        exp(-r / h), where h is the width of a cell. The Gaussian is quicker on large tables.
    interpolation : {"simplex", "cube"}, default="simplex"
        Which corners of a cell make a prediction. With d axes, "simplex" uses d + 1 of them. "cube"
        uses all 2^d, so it is slower and takes at most 12 axes.
    $scaling
    $link
    $log_inputs
    $cyclic
    $time
    $n_jobs

    Attributes
    ----------
    complexity_ : int
        The complexity in use, whether given or chosen.
    search_ : dict of ndarray
        Each "complexity" tried, with its "full_rmse" on the training rows and its leave-one-out
        "restricted_rmse". A widening gap between the two is overfitting.
    $distance_importances
    $inputs_seen

    Examples
    --------
    The true values at the two new rows are 0.5 and -0.5.

    >>> import numpy as np
    >>> from pliant import MeshKernelRegressor
    >>> X = np.random.default_rng(0).uniform(size=(500, 2))
    >>> y = np.sin(2 * np.pi * X[:, 0]) * X[:, 1]
    >>> model = MeshKernelRegressor().fit(X, y)
    >>> model.predict([[0.25, 0.5], [0.75, 0.5]]).round(1)
    array([ 0.5, -0.5])
    """

    fit_type = MeshFit

    def __init__(
        self,
        *,
        complexity: int | str = "auto",
        kernel: str = "gaussian",
        interpolation: str = "simplex",
        scaling: str = "learned",
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.complexity = complexity
        self.kernel = kernel
        self.interpolation = interpolation
        self.scaling = scaling
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.n_jobs = n_jobs

    def _checked_settings(self) -> MeshSettings:
        return MeshSettings(
            complexity=settings.number(
                self, "complexity", 1, MAX_COMPLEXITY, whole=True, unset="auto"
            ),
            kernel=settings.choice(self, "kernel", get_args(Kernel)),
            interpolation=settings.choice(self, "interpolation", get_args(Interpolation)),
            scaling=settings.choice(self, "scaling", get_args(Scaling)),
        )

    @staticmethod
    def _learner(settings: MeshSettings, level_counts: Array) -> MeshLearner:
        return MeshLearner(settings, level_counts)

    @property
    def complexity_(self) -> int:
        return self.state.fit.model.complexity

    @property
    def search_(self) -> dict[str, Array]:
        search = self.state.fit.search
        return {
            "complexity": search.complexity.copy(),
            "full_rmse": search.full.copy(),
            "restricted_rmse": search.restricted.copy(),
        }

    def view_selection(self) -> SelectionView:
        search = self.state.fit.search
        path = ComplexityTrials(search.complexity, search.full, search.restricted, self.complexity_)
        return SelectionView(self.search_, path)

    def _search_errors(self) -> Array:
        return self.state.fit.search.restricted

    def _setting_facts(self) -> dict[str, Any]:
        model = self.state.fit.model
        return {name: getattr(model, name) for name in ("complexity", "kernel", "interpolation")}

    def _bounds_note(self) -> str:
        ranges = self._range_in_words(margin=False)
        return f"Bounds: the model is level past the training rows, and stays within {ranges}."
