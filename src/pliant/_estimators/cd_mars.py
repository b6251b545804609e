"""MARS with its size, degree and lasso penalty chosen by coordinate descent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

from pliant._data.lazy import is_lazy
from pliant._data.rows import Rows
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.descent_base import (
    merged,
    search_facts,
    search_table,
    search_view,
)
from pliant._estimators.formula_rows import pending_for, with_units
from pliant._estimators.mars_base import ExtendedFit
from pliant._estimators.mars_regressor_base import MarsRegressorBase
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.views import SelectionView
from pliant._formula.descent import Search
from pliant._formula.tuning import FOLDS
from pliant._holdout.splits import ListedSplit
from pliant._holdout.ways import Way
from pliant._mars.criteria import CRITERIA
from pliant._methods.formula import DescentMethod, SplitsOf, dealt_folds
from pliant._runtime import threads
from pliant._runtime.records import Array


@with_shared_docs
class CDMARSRegressor(MarsRegressorBase[ExtendedFit]):
    """A MARS formula whose size, degree and shrinkage are chosen by cross-validation.

    Use it when a more accurate formula is worth a longer fit than that of `MARSRegressor`. The
    coefficients come from a lasso. The number of terms, the degree and the lasso's strength are
    improved one at a time, which is called coordinate descent, until no single change helps. Knots
    are chosen inside each fold. If the table has at most 40 rows, or a plain MARS fit leaves no
    term in doubt, that fit may settle the terms, and the folds then only measure the error.

    Parameters
    ----------
    max_degree : int, default=4
        The most inputs in one term. The search tries degrees up to 3, and each higher one only if
        the one below it wins.
    $max_terms
    $max_kept
    alpha : float or "auto", default="auto"
        The lasso's strength. A higher value gives smaller coefficients and fewer terms, 0 is no
        lasso, and "auto" searches. The lasso minimises RSS / (2 TSS) + alpha Σ|β|, with the terms
        and the target standardised. Under another `loss`, deviances replace the sums of squares.
        With `knots`, "auto" is 0, so that those hinges stay.
    $tol
    criterion : {"cv", "gcv", "aic", "bic", "icomp"}, default="cv"
        How the search scores a setting. "cv" is cross-validation. The others are the criteria of
        `MARSRegressor`, which are quicker because they need no folds.
    cv : int, splitter or iterable of splits, default=10
        For `criterion="cv"`: the number of folds, which keep times, groups and replicates together.
        From 50,000 rows on, only as many are fitted as hold out 10,000 rows.
        A scikit-learn splitter, or pairs of training and test positions, are used as they are.
    $penalty
    $loss
    $power
    $quantile
    $exposure
    $min_span
    $end_span
    $min_span_alpha
    $linear_inputs
    $additive_inputs
    $new_input_penalty
    $monotonic_cst
    $knots
    $shrinkage
    $link
    $log_inputs
    $cyclic
    $time
    $classic
    $extrapolation
    random_state : int, RandomState or None, default=0
        The seed that deals the rows into folds, when `cv` is a number.
    $n_jobs

    Attributes
    ----------
    alpha_ : float
        The chosen strength of the lasso.
    degree_ : int
        The chosen limit on the inputs in one term.
    n_terms_ : int
        The chosen number of terms. The lasso may keep fewer.
    search_ : dict of ndarray
        Every setting tried and its score, as columns. The best score is optimistic, because it
        chose the setting. A model from `refit` lacks this and the three attributes above.
    $term_coef_
    $pruning_path_
    $formula_importances
    $inputs_seen

    Examples
    --------
    The third input has no effect, and the formula leaves it out.

    >>> import numpy as np
    >>> from pliant import CDMARSRegressor
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(size=(200, 3))
    >>> y = 10 * np.maximum(0, X[:, 0] - 0.5) + X[:, 1] + random.normal(0, 0.1, 200)
    >>> model = CDMARSRegressor(cv=5).fit(X, y)
    >>> model.feature_importances_.round(2)
    array([0.98, 0.02, 0.  ])
    >>> model.predict([[0.8, 0.5, 0.5]]).round(1)
    array([3.5])
    """

    fit_type = ExtendedFit

    def __init__(
        self,
        *,
        max_degree: int = 4,
        max_terms: int | str = "auto",
        max_kept: int | None = None,
        alpha: float | str = "auto",
        tol: float = 1e-4,
        criterion: str = "cv",
        cv: Any = FOLDS,
        penalty: float | str = "auto",
        loss: str = "squared_error",
        power: float = 1.5,
        quantile: float = 0.5,
        exposure: str | int | None = None,
        min_span: int | str = "auto",
        end_span: int | str = "auto",
        min_span_alpha: float = 0.05,
        linear_inputs: Sequence[str | int] = (),
        additive_inputs: Sequence[str | int] = (),
        new_input_penalty: float = 0.0,
        monotonic_cst: Mapping[Any, int] | None = None,
        knots: Mapping[Any, Sequence[Any]] | None = None,
        shrinkage: bool = True,
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        classic: bool = False,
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
        self.loss = loss
        self.power = power
        self.quantile = quantile
        self.exposure = exposure
        self.min_span = min_span
        self.end_span = end_span
        self.min_span_alpha = min_span_alpha
        self.linear_inputs = linear_inputs
        self.additive_inputs = additive_inputs
        self.new_input_penalty = new_input_penalty
        self.monotonic_cst = monotonic_cst
        self.knots = knots
        self.shrinkage = shrinkage
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.classic = classic
        self.extrapolation = extrapolation
        self.random_state = random_state
        self.n_jobs = n_jobs

    @with_shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the best settings, and fit the formula with them.

        `groups` needs `criterion="cv"`. The rows may also be Dask collections, partitioned alike.
        They then take no `groups`, and `cv` must be a number.

        Parameters
        ----------
        $training_X
        $y
        $sample_weight
        $groups

        Returns
        -------
        $self
        """
        self._check_folds(groups, lazy=is_lazy(X))
        return self.fit_encoded(*self._read_anywhere(X, y, sample_weight), groups)

    def fit_encoded(
        self, schema: Schema, target: Target, table: Sample | Rows, groups: Any = None
    ) -> Self:
        criterion = self.criterion
        alpha = settings.number(self, "alpha", 0, unset="auto")
        with threads.fitting(self.n_jobs):
            schema, table, loss, plain = self._prepared(schema, target, table, criterion)
            if alpha is not None and loss.family.has_priors:  # the user's lasso is all there is
                plain = replace(plain, recipe=replace(plain.recipe, shrinks=False))
            table, plain, name = with_units(table, plain, groups, merges=True)
            splits_of: SplitsOf | None = None
            if criterion == "cv" and (isinstance(table, Rows) or isinstance(self.cv, Integral)):
                folds = settings.number(self, "cv", 2, whole=True)
                table, splits_of = merged(table), partial(dealt_folds, folds, settings.seed(self))
            elif criterion == "cv":
                splits_of = partial(self._own_folds, groups)
            method = DescentMethod(plain, alpha)
            found = method.descend(table, splits_of)
            method = replace(method, setting=found.search.chosen)
            pending = pending_for(method, table, name, found.fit, found.held_out)
        fit = ExtendedFit(found.fit, found.search)
        return self._adopt(State(schema, target, fit, loss=loss), pending)

    def _check_folds(self, groups: Any, *, lazy: bool) -> None:
        criterion = settings.choice(self, "criterion", ("cv", *CRITERIA))
        by_count = isinstance(self.cv, Integral) and groups is None
        if criterion != "cv" and not (by_count and self.cv == FOLDS):
            raise ValueError(f"cv and groups apply only to criterion='cv', not {criterion!r}.")
        if lazy and not by_count:
            raise ValueError("On a Dask collection, cv must be a number and groups cannot be used.")

    def _own_folds(self, groups: Any, table: Any, _: Way | None) -> list[ListedSplit[Sample]]:
        from sklearn.model_selection import check_cv  # slow to import

        y = table.y[0] if len(table.y) == 1 else table.y.T
        pairs = list(check_cv(self.cv).split(table.x.T, y, groups))
        if not pairs or not all(table.weight[side].any() for pair in pairs for side in pair):
            raise ValueError("Each split of cv needs training and test rows with weight.")
        return [ListedSplit(table, test, training) for training, test in pairs]

    @property
    def _search(self) -> Search:
        if not self.state.fit.search:
            raise AttributeError("A model from refit has made no search.")
        return self.state.fit.search

    @property
    def alpha_(self) -> float:
        return self._search.chosen.alpha

    @property
    def degree_(self) -> int:
        return self._search.chosen.degree

    @property
    def n_terms_(self) -> int:
        return self._search.chosen.terms

    @property
    def search_(self) -> dict[str, Array]:
        return search_table(self._search)

    def view_selection(self) -> SelectionView:
        search = self.state.fit.search
        return search_view(search) if search else super().view_selection()

    def _fit_facts(self) -> dict[str, Any]:
        search = self.state.fit.search
        return super()._fit_facts() | (search_facts(search) if search else {})
