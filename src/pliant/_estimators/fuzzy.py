"""Fuzzy k-nearest-neighbour locally weighted regression."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from scipy import sparse

from pliant._dependence.fallback import WithFallbacks
from pliant._estimators import settings
from pliant._estimators.local_base import LocalRegressor
from pliant._explain.views import NeighbourTrials, SelectionView
from pliant._local.fuzzy_fitting import FuzzyFit, FuzzyLearner, FuzzySettings
from pliant._local.space import Scaling
from pliant._runtime import threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array

_LARGE = 1e12  # a setting has had all the effect that it can have long before this


class FuzzyLocalRegressor(LocalRegressor[FuzzyFit]):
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
    search_ : dict
        Every setting tried and its error, as columns.
    scales_, feature_importances_, n_features_in_, feature_names_in_
    """

    fit_type = FuzzyFit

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
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.degree = degree
        self.fuzziness = fuzziness
        self.shape = shape
        self.softening = softening
        self.alpha = alpha
        self.scaling = scaling
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.n_jobs = n_jobs

    def _checked_settings(self) -> FuzzySettings:
        return FuzzySettings(
            neighbours=settings.number(
                self, "n_neighbors", 1, MAX_NEIGHBORS, whole=True, unset="auto"
            ),
            degree=settings.number(self, "degree", 0, 1, whole=True, unset="auto"),
            fuzziness=settings.number(self, "fuzziness", 1, strict=True, unset="auto"),
            shape=settings.number(self, "shape", 0, _LARGE, unset="auto"),
            softening=settings.number(self, "softening", 0, _LARGE, unset="auto"),
            alpha=settings.number(self, "alpha", 0, _LARGE, unset="auto"),
            scaling=settings.choice(self, "scaling", get_args(Scaling)),
        )

    @staticmethod
    def _learner(settings: FuzzySettings, level_counts: Array) -> FuzzyLearner:
        return FuzzyLearner(settings, level_counts)

    def neighbor_weights(self, X: Any) -> sparse.csr_array:
        """Which training rows make each prediction: a sparse array (rows of X, training rows).

        Each row sums to one, and its product with the training target is the prediction before
        the bounds. A plane may give some neighbours a negative weight. Under a log link they apply
        to the target's logarithm, and at a time far from those in training, to the target less its
        level in time.
        """
        with threads.using(self.n_jobs):
            state, x = self.state, self._encode(X)
            fits = state.fit, *(fallback.fit for fallback in state.fallbacks)
            shares = WithFallbacks(state.fit.model, state.fallbacks).shares(x)
            pairs = zip(fits, shares, strict=True)
            return sum(sparse.diags_array(share) @ fit.model.row_weights(x) for fit, share in pairs)

    @property
    def n_neighbors_(self) -> int:
        return self.state.fit.model.weighting.neighbours

    @property
    def degree_(self) -> int:
        return self.state.fit.model.degree

    @property
    def softening_(self) -> float:
        return self.state.fit.model.weighting.softening

    @property
    def alpha_(self) -> float:
        fit = self.state.fit
        return fit.model.weighting.alpha if self.degree_ else fit.settings.alpha or 0.0

    @property
    def fuzziness_(self) -> float:
        fit = self.state.fit
        return fit.settings.fuzziness_and_shape(fit.model.weighting.power)[0]

    @property
    def shape_(self) -> float:
        fit = self.state.fit
        return fit.settings.fuzziness_and_shape(fit.model.weighting.power)[1]

    @property
    def search_(self) -> dict[str, Array]:
        fit = self.state.fit
        search, is_plane = fit.search, np.isfinite(fit.search.alpha)
        pairs = list(map(fit.settings.fuzziness_and_shape, search.power.tolist()))
        fuzziness, shape = np.reshape(pairs, (-1, 2)).T
        return {
            "n_neighbors": search.neighbours.copy(),
            "degree": is_plane.astype(int),
            "fuzziness": fuzziness,
            "shape": shape,
            "softening": search.softening.copy(),
            "alpha": np.where(is_plane, search.alpha, np.nan),
            "rmse": search.rmse.copy(),
        }

    def view_selection(self) -> SelectionView:
        search = self.state.fit.search
        path = NeighbourTrials(search.neighbours, search.rmse, self.n_neighbors_)
        return SelectionView(self.search_, path)

    def _search_errors(self) -> Array:
        return self.state.fit.search.rmse

    def _setting_facts(self) -> dict[str, Any]:
        names = "n_neighbors", "degree", "fuzziness", "shape", "softening", "alpha"
        return {name: getattr(self, f"{name}_") for name in names}

    def _bounds_note(self) -> str:
        return (
            "Bounds: a trend continues for a tenth of each input's range past the training rows, "
            f"and predictions stay within {self._range_in_words(margin=True)}."
        )
