"""Fuzzy k-nearest-neighbour locally weighted regression."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from scipy import sparse

from pliant._dependence.fallback import WithFallbacks
from pliant._estimators import settings
from pliant._estimators.local_base import LocalRegressor
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.views import NeighbourTrials, SelectionView
from pliant._local.fuzzy_fitting import FuzzyFit, FuzzyLearner, FuzzySettings
from pliant._local.space import Scaling
from pliant._runtime import threads
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array

_LARGE = 1e12  # a setting has had all the effect that it can have long before this


@with_shared_docs
class FuzzyLocalRegressor(LocalRegressor[FuzzyFit]):
    """Predicts from a weighted mean or plane through the nearest training rows.

    Use it when many inputs interact, or when you need to trace a prediction to the rows behind it.
    The method is fuzzy nearest-neighbour regression (Roh, Kim and Ahn 2020). Settings left at
    "auto" are chosen by leave-one-out error. A fitted model holds its training rows, and so does
    its file.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        The number of rows behind each prediction. More give a smoother surface with less detail.
        Rows that tie for the last place share it.
    degree : {"auto", 0, 1}, default="auto"
        0 takes a weighted mean of the neighbours. 1 fits a plane through them, which follows trends
        better.
    fuzziness : float or "auto", default="auto"
        How evenly the neighbours count. It must be above 1, and a higher value is more even. A
        row's weight falls as its distance to the power `2 * shape / (fuzziness - 1)`.
    shape : float or "auto", default="auto"
        The other part of that power. A higher value favours the nearest rows, and 0 weighs all the
        neighbours alike.
    softening : float or "auto", default="auto"
        Keeps one very near row from deciding a prediction. This share of the last neighbour's
        squared distance is added to every squared distance. With 0, as in the paper, the model
        passes through every training row, noise included.
    alpha : float or "auto", default="auto"
        Steadies a plane by shrinking its slopes. It is a ridge penalty, as a share of the last
        neighbour's squared distance.
    $scaling
    $link
    $log_inputs
    $cyclic
    $time
    $n_jobs

    Attributes
    ----------
    n_neighbors_ : int
        The number of neighbours in use, whether given or chosen.
    degree_ : int
        The degree in use.
    fuzziness_ : float
        The fuzziness in use.
    shape_ : float
        The shape in use.
    softening_ : float
        The softening in use.
    alpha_ : float
        The ridge penalty in use. It has no effect if `degree_` is 0.
    search_ : dict of ndarray
        Every setting tried and its leave-one-out "rmse", as columns.
    $distance_importances
    $inputs_seen

    Examples
    --------
    A prediction is a weighted sum of training targets, and the weights can be read.

    >>> import numpy as np
    >>> from pliant import FuzzyLocalRegressor
    >>> X = np.random.default_rng(0).uniform(size=(200, 2))
    >>> y = np.sin(6 * X[:, 0]) * X[:, 1]
    >>> model = FuzzyLocalRegressor().fit(X, y)
    >>> model.predict([[0.25, 0.5]]).round(1)
    array([0.5])
    >>> weights = model.neighbor_weights([[0.25, 0.5]])
    >>> (weights @ y).round(1)
    array([0.5])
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

    @with_shared_docs
    def neighbor_weights(self, X: Any) -> sparse.csr_array:
        """Find which training rows make each prediction, and by how much.

        The weights times the training target give the prediction, before its bounds are applied.
        Under a log link they apply to the target's logarithm. At a time far from those in
        training, they apply to the target less its level in time.

        Parameters
        ----------
        $X

        Returns
        -------
        scipy.sparse.csr_array of shape (rows, training rows)
            Each row sums to one. A plane may give some neighbours a negative weight.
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
