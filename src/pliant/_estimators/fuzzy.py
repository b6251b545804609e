"""Fuzzy k-nearest-neighbour locally weighted regression."""

from typing import Any

import numpy as np
from scipy import sparse

from pliant._data.sample import Sample
from pliant._estimators import settings
from pliant._estimators.local_base import LocalFit, LocalRegressor, bounds_of_trends
from pliant._local.fuzzy import FuzzyModel
from pliant._local.fuzzy_search import Grids, fit_fuzzy
from pliant._runtime import threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array

_LARGE = 1e12


class FuzzyLocalRegressor(LocalRegressor[FuzzyModel]):
    """A weighted mean or plane through the nearest rows (Roh, Kim and Ahn 2020).

    Settings left at "auto" are chosen by leave-one-out error, and the value used is kept under
    the same name with a trailing underscore. A fitted model holds its training rows.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        Rows tied at the last place share it.
    degree : 0, 1 or "auto", default="auto"
        A local mean, or a local plane.
    fuzziness : float above 1 or "auto", default="auto"
    shape : float or "auto", default="auto"
        A row's weight falls as its distance to the power 2 shape / (fuzziness - 1).
    softening : float or "auto", default="auto"
        This share of the last neighbour's squared distance is added to every squared distance.
        0 is the paper's kernel, which passes through every training row.
    alpha : float or "auto", default="auto"
        The ridge on a plane's slopes, as a share of the last neighbour's squared distance.
    scaling : {"learned", "standard", "minmax", "none"}, default="learned"
        How the inputs make up the distance.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    search_ : dict
        Every setting tried and its error, as columns.
    scales_, feature_importances_, n_features_in_, feature_names_in_
    """

    fit_type = LocalFit[FuzzyModel]

    def __init__(
        self,
        *,
        n_neighbors: int | str = "auto",
        degree: int | str = "auto",
        fuzziness: float | str = "auto",
        shape: float | str = "auto",
        softening: float | str = "auto",
        alpha: float | str = "auto",
        scaling: str = "learned",
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.degree = degree
        self.fuzziness = fuzziness
        self.shape = shape
        self.softening = softening
        self.alpha = alpha
        self.scaling = scaling
        self.n_jobs = n_jobs

    def _kernel_settings(self) -> tuple[float | None, float | None]:
        return (
            settings.number(self, "fuzziness", 1, strict=True, unset="auto"),
            settings.number(self, "shape", 0, _LARGE, unset="auto"),
        )

    def _fit_sample(self, sample: Sample, level_counts: Array) -> LocalFit[FuzzyModel]:
        neighbours = settings.number(
            self, "n_neighbors", 1, MAX_NEIGHBORS, whole=True, unset="auto"
        )
        degree = settings.number(self, "degree", 0, 1, whole=True, unset="auto")
        softening = settings.number(self, "softening", 0, _LARGE, unset="auto")
        alpha = settings.number(self, "alpha", 0, _LARGE, unset="auto")
        fuzziness, shape = self._kernel_settings()
        power = 2 * shape / (fuzziness - 1) if shape and fuzziness else 0.0 if shape == 0 else None

        ridges = Grids().alpha[:-1] if alpha is None else (alpha,)
        fixed = {"neighbours": neighbours, "power": power, "softening": softening}
        grids = Grids(
            **{name: (value,) for name, value in fixed.items() if value is not None},
            alpha=(*ridges * (degree != 0), *(np.inf,) * (degree != 1)),
        )
        return LocalFit(*fit_fuzzy(sample, level_counts, self.scaling, grids))

    def neighbor_weights(self, X: Any) -> sparse.csr_array:
        """Which training rows make each prediction: a sparse array (rows of X, training rows).

        Each row sums to one, and its product with the training target is the prediction before
        the bounds. A plane may give some neighbours a negative weight.
        """
        with threads.using(self.n_jobs):
            return self.state.fit.model.row_weights(self._encode(X))

    @property
    def n_neighbors_(self) -> int:
        return self.state.fit.model.neighbours

    @property
    def degree_(self) -> int:
        return self.state.fit.model.degree

    @property
    def softening_(self) -> float:
        return self.state.fit.model.softening

    @property
    def alpha_(self) -> float:
        alpha = self.state.fit.model.alpha
        return alpha if self.degree_ or isinstance(self.alpha, str) else float(self.alpha)

    @property
    def fuzziness_(self) -> float:
        return float(self._kernel_for(self.state.fit.model.power)[0])

    @property
    def shape_(self) -> float:
        return float(self._kernel_for(self.state.fit.model.power)[1])

    def _kernel_for(self, power: Any) -> tuple[Any, Any]:
        """A fuzziness and shape that give `power`, keeping whichever the user fixed."""
        fuzziness, shape = self._kernel_settings()
        if fuzziness is None and shape:
            return 1 + 2 * shape / power, shape + 0 * power
        fuzziness = fuzziness or 2.0
        return fuzziness + 0 * power, power * (
            fuzziness - 1
        ) / 2 if shape is None else shape + 0 * power

    @property
    def search_(self) -> dict[str, Array]:
        neighbours, power, softening, alpha, rmse = self.state.fit.search.T
        fuzziness, shape = self._kernel_for(power)
        return {
            "n_neighbors": neighbours.astype(int),
            "degree": np.isfinite(alpha).astype(int),
            "fuzziness": fuzziness,
            "shape": shape,
            "softening": softening,
            "alpha": np.where(np.isfinite(alpha), alpha, np.nan),
            "rmse": rmse,
        }

    def _setting_facts(self) -> dict[str, Any]:
        names = "n_neighbors", "degree", "fuzziness", "shape", "softening", "alpha"
        return {name: getattr(self, f"{name}_") for name in names}

    def _bounds_note(self, y: Array) -> str:
        return bounds_of_trends(y)
