"""MARS with its size, degree and lasso penalty chosen by coordinate descent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from pliant._combine.intervals import Calibration, calibrate
from pliant._data.folds import deal, resampling_units
from pliant._data.lazy import is_lazy
from pliant._data.rows import LocalRows, Rows
from pliant._data.sample import Sample
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.mars_base import ExtendedFit, MarsRegressorBase
from pliant._mars.descent import ALPHAS, COORDINATES, Descent, Fold, Search
from pliant._mars.prune import CRITERIA
from pliant._runtime import threads
from pliant._runtime.records import Array

_DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class DescentFit(ExtendedFit):
    search: Search

    def check(self, level_counts: Array, outputs: int) -> None:
        self.mars.check(level_counts, outputs)
        self.search.check()


def _split(sample: Sample, training: Array, test: Array) -> tuple[Rows, Rows]:
    return LocalRows.of(sample.take(training).weighted()), LocalRows([sample.take(test).weighted()])


def _calibration(descent: Descent, level_counts: Array) -> Calibration:
    parts = [
        (test.x, test.y, test.weight, model.predict(test.x))
        for model, rows in descent.held_out()
        for test in rows.gather(lambda block: block)
    ]
    x, y, weight, predictions = (np.concatenate(p, axis=-1) for p in zip(*parts, strict=True))
    return calibrate(Sample(x, y, weight), predictions, level_counts)


class CDMARSRegressor(MarsRegressorBase[DescentFit]):
    """MARS with lasso coefficients, and settings chosen by coordinate descent.

    The number of terms, the degree and the lasso's strength are improved one at a time until no
    single change helps. Knots are chosen inside each fold. Settings not listed here are those of
    `MARSRegressor`.

    Parameters
    ----------
    max_degree : int, default=3
        The search tries every degree up to this.
    alpha : float or "auto", default="auto"
        The lasso minimises RSS / (2 TSS) + alpha Σ|β|, with the terms and the target standardised.
        0 gives least squares; "auto" searches.
    criterion : {"cv", "gcv", "aic", "bic", "icomp"}, default="cv"
        What scores a setting.
    cv : int, splitter or iterable of splits, default=10
        The folds, if `criterion` is "cv".
    random_state : int, RandomState or None, default=0
        Deals the rows into folds when `cv` is a number.

    Attributes
    ----------
    alpha_, degree_, n_terms_
        The chosen setting. The lasso may keep fewer than `n_terms_` terms.
    search_ : dict
        Every setting tried, as columns.
    """

    fit_type = DescentFit

    def __init__(
        self,
        *,
        max_degree: int = 3,
        max_terms: int | str = "auto",
        max_kept: int | None = None,
        alpha: float | str = "auto",
        tol: float = 1e-4,
        criterion: str = "cv",
        cv: Any = _DEFAULT_FOLDS,
        penalty: float | str = "auto",
        min_span: int | str = "auto",
        end_span: int | str = "auto",
        min_span_alpha: float = 0.05,
        linear_inputs: Sequence[str | int] = (),
        additive_inputs: Sequence[str | int] = (),
        new_input_penalty: float = 0.0,
        extrapolation: str = "bounded",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.max_kept = max_kept
        self.alpha = alpha
        self.tol = tol
        self.criterion = criterion
        self.cv = cv
        self.penalty = penalty
        self.min_span = min_span
        self.end_span = end_span
        self.min_span_alpha = min_span_alpha
        self.linear_inputs = linear_inputs
        self.additive_inputs = additive_inputs
        self.new_input_penalty = new_input_penalty
        self.extrapolation = extrapolation
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table, in memory or as Dask collections. `groups` share a fold."""
        criterion = settings.choice(self, "criterion", ("cv", *CRITERIA))
        alpha = settings.number(self, "alpha", 0, unset="auto")
        default_cv = isinstance(self.cv, Integral) and self.cv == _DEFAULT_FOLDS
        if criterion != "cv" and (groups is not None or not default_cv):
            raise ValueError(f"cv and groups apply only to criterion='cv', not {criterion!r}.")
        with threads.using(self.n_jobs):
            if criterion != "cv" or is_lazy(X):
                count = self._lazy_fold_count(groups) if criterion == "cv" else 0
                schema, target, rows = self._read_rows(X, y, sample_weight)
                folds = self._lazy_folds(rows, count) if count else []
            else:
                schema, target, sample = self._read(X, y, sample_weight)
                rows, folds = self._folds(sample, groups)
            recipe = self._recipe(schema, rows.count, "gcv" if criterion == "cv" else criterion)
            descent = Descent(rows, folds, schema.level_counts, recipe)
            fit = DescentFit(*descent.run(ALPHAS if alpha is None else [alpha]))
            in_memory = folds and rows.exact
            calibration = _calibration(descent, schema.level_counts) if in_memory else None
        return self._adopt(State(schema, target, fit, calibration))

    def _folds(self, sample: Sample, groups: Any) -> tuple[Rows, list[Fold]]:
        if isinstance(self.cv, Integral):
            count, seed = settings.number(self, "cv", 2, whole=True), settings.seed(self)
            sample, units = resampling_units(sample, groups)
            ids = deal(units.max() + 1, count, seed)[units]
            if not ids.any():
                raise ValueError("Cross-validation needs more than 1 sample, or more than 1 group.")
            splits = [(ids != fold, ids == fold) for fold in range(ids.max() + 1)]
        else:
            splits = self._given_splits(sample, groups)
        return LocalRows.of(sample.weighted()), [partial(_split, sample, *s) for s in splits]

    def _given_splits(self, sample: Sample, groups: Any) -> list[tuple[Array, Array]]:
        from sklearn.model_selection import check_cv

        y = sample.y[0] if len(sample.y) == 1 else sample.y.T
        splits = list(check_cv(self.cv).split(sample.x.T, y, groups))
        if not splits or not all(sample.weight[part].any() for split in splits for part in split):
            raise ValueError("Each split of cv needs training and test rows with weight.")
        return splits

    def _lazy_fold_count(self, groups: Any) -> int:
        if groups is not None or not isinstance(self.cv, Integral):
            raise ValueError("On a Dask collection, cv must be a number and groups cannot be used.")
        return settings.number(self, "cv", 2, whole=True)

    def _lazy_folds(self, rows: Rows, count: int) -> list[Fold]:
        from pliant._data.cluster import split_lazily

        seed = settings.seed(self)
        return [partial(split_lazily, rows, fold, count, seed) for fold in range(count)]

    @property
    def alpha_(self) -> float:
        return self.state.fit.search.chosen.alpha

    @property
    def degree_(self) -> int:
        return self.state.fit.search.chosen.degree

    @property
    def n_terms_(self) -> int:
        return self.state.fit.search.chosen.terms

    @property
    def search_(self) -> dict[str, Array]:
        search = self.state.fit.search
        alpha, degree, terms = search.settings.T
        table = {
            "cycle": search.cycle,
            "varied": np.array(COORDINATES)[search.coordinate],
            "terms": terms.astype(int),
            "degree": degree.astype(int),
            "alpha": alpha,
        }
        if not search.fold_rmse.size:
            return {**table, self._mars.criterion: search.score}
        folds = {f"fold_{i}": column for i, column in enumerate(search.fold_rmse.T, 1)}
        return {**table, "rmse": search.score, "mae": search.mae, **folds}

    def _fit_facts(self) -> dict[str, Any]:
        search = self.state.fit.search
        by = f"{search.fold_rmse.shape[1]} folds" if search.fold_rmse.size else self._mars.criterion
        chosen = f"degree {self.degree_}, up to {self.n_terms_} terms, alpha {self.alpha_:g}"
        return {**super()._fit_facts(), f"Chosen by {by}": chosen}
