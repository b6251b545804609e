"""Kernel regression on a local mesh."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pliant._estimators import settings
from pliant._estimators.local_base import LocalRegressor
from pliant._explain.views import ComplexityTrials, SelectionView
from pliant._local.mesh import Interpolation, Kernel
from pliant._local.mesh_fitting import MeshFit, MeshLearner, MeshSettings
from pliant._local.space import Scaling
from pliant._runtime.limits import MAX_COMPLEXITY
from pliant._runtime.records import Array


class MeshKernelRegressor(LocalRegressor[MeshFit]):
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
    link : {"auto", "identity", "log"}, default="auto"
        The scale of the target. Predictions are means on the target's own scale either way.
    log_inputs : "auto" or list of columns, default="auto"
        Those to take logarithms of. With a fixed `scaling`, "auto" takes none, here or in `link`.
    cyclic : dict or None, default=None
        The period of each input that goes round, such as ``{"direction": 360}``.
    time : "auto", name, position or None, default="auto"
        The column that orders the rows in time. "auto" looks among the dates.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    complexity_ : int
    search_ : dict
        Full and restricted RMSE by complexity, as columns. A widening gap is overfitting.
    scales_, feature_importances_, n_features_in_, feature_names_in_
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
