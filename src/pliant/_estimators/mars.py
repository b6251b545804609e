"""MARS for regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pliant._data.rows import Rows
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.formula_rows import pending_for, with_units
from pliant._estimators.mars_regressor_base import MarsRegressorBase
from pliant._estimators.shared_docs import with_shared_docs
from pliant._mars.criteria import CRITERIA
from pliant._mars.selection import MarsFit
from pliant._methods.formula import FormulaMethod
from pliant._runtime import threads


@with_shared_docs
class MARSRegressor(MarsRegressorBase[MarsFit]):
    """A regression formula that finds its own bends and interactions.

    Use it for a model that you can read and export, fitted quickly to any number of rows. The
    method is multivariate adaptive regression splines (Friedman 1991). The formula is a sum of
    terms, and each term is a product of factors such as the hinge `h(x - 7)`, which is
    `max(0, x - 7)`. The 7 is called a knot. The fit adds terms step by step, and then prunes those
    that do not pay for themselves.

    Parameters
    ----------
    max_degree : int, default=2
        The most inputs in one term. 1 gives a model with no interactions, and 2 allows pairs.
    $max_terms
    $max_kept
    $tol
    criterion : {"gcv", "aic", "bic", "icomp"}, default="gcv"
        How pruning weighs the fit against the number of terms: by generalised cross-validation, or
        by Akaike's, the Bayesian or Bozdogan's information criterion.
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
    $smooth
    $link
    $log_inputs
    $cyclic
    $time
    $classic
    $extrapolation
    $n_jobs

    Attributes
    ----------
    $term_coef_
    $pruning_path_
    $formula_importances
    $inputs_seen

    Examples
    --------
    Wear starts at a load of 7, and is 5 higher for brass. The fit recovers that rule.

    >>> import numpy as np
    >>> from pliant import MARSRegressor
    >>> load, alloy = np.arange(200) % 20, np.repeat(["brass", "steel"], [60, 140])
    >>> wear = 1 + 2 * np.maximum(0, load - 7) + 5 * (alloy == "brass")
    >>> model = MARSRegressor().fit({"load": load, "alloy": alloy}, wear)
    >>> model.get_feature_names_out().tolist()
    ['(intercept)', 'h(load - 7)', '(alloy in {brass})']
    >>> model.term_coef_.round(2)
    array([1., 2., 5.])
    >>> model.predict({"load": [10], "alloy": ["brass"]}).round(2)
    array([12.])
    """

    fit_type = MarsFit

    def __init__(
        self,
        *,
        max_degree: int = 2,
        max_terms: int | str = "auto",
        max_kept: int | None = None,
        tol: float = 1e-4,
        criterion: str = "gcv",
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
        smooth: bool = False,
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        classic: bool = False,
        extrapolation: str = "bounded",
        n_jobs: int | None = -1,
    ) -> None:
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.max_kept = max_kept
        self.tol = tol
        self.criterion = criterion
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
        self.smooth = smooth
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.classic = classic
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs

    @with_shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the formula's terms and coefficients.

        The rows may also be Dask collections, partitioned alike. They then take no `groups`.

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
        return self.fit_encoded(*self._read_anywhere(X, y, sample_weight), groups)

    def fit_encoded(
        self, schema: Schema, target: Target, table: Sample | Rows, groups: Any = None
    ) -> Self:
        criterion = settings.choice(self, "criterion", CRITERIA)
        smooth = settings.choice(self, "smooth", (False, True))
        with threads.fitting(self.n_jobs):
            schema, table, loss, plain = self._prepared(
                schema, target, table, criterion, smooth=smooth
            )
            table, plain, name = with_units(
                table, plain, groups, twins=not plain.recipe.growth.classic
            )
            fit = plain.fit(table)
            pending = pending_for(FormulaMethod(plain), table, name, fit)
        return self._adopt(State(schema, target, fit, loss=loss), pending)
