"""MARS for regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pliant._data.rows import Rows
from pliant._data.sample import Sample, Target
from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.mars_base import MarsRegressorBase, pending_for, with_units
from pliant._mars.criteria import CRITERIA
from pliant._mars.selection import MarsFit
from pliant._methods.formula import FormulaMethod
from pliant._runtime import threads


class MARSRegressor(MarsRegressorBase[MarsFit]):
    """Multivariate adaptive regression splines (Friedman 1991).

    The model is a sum of products of hinges, grown forwards and then pruned.

    Parameters
    ----------
    max_degree : int, default=2
        Most inputs in one term. 1 gives an additive model.
    max_terms : int or "auto", default="auto"
        Most terms that the forward pass builds, the intercept included. "auto" is three times
        the square root of the number of rows, within 21 and 151.
    max_kept : int or None, default=None
        Most terms left after pruning.
    tol : float, default=1e-4
        The forward pass stops after several steps in a row that each remove less than this share
        of the remaining error, or no more than noise would. 0 turns both tests off.
    criterion : {"gcv", "aic", "bic", "icomp"}, default="gcv"
        Chooses the number of terms kept.
    penalty : float or "auto", default="auto"
        The parameters charged for a knot, by GCV and in comparing steps. "auto" is 2 for an
        additive model and 3 otherwise, rising with the logarithm of the number of inputs, and
        charges each term for the noise where it lies.
    loss : {"squared_error", "huber", "poisson", "gamma", "tweedie", "quantile"}
        Least squares by default. "huber" resists outliers in the target. The next three model
        counts, positive amounts, and amounts that are often zero, through a log link.
    power : float, default=1.5
        For "tweedie": the variance is this power of the mean, between 1 and 2.
    quantile : float, default=0.5
        For "quantile": the share of the rows that are to lie below the prediction.
    exposure : name, position or None, default=None
        A column, such as years at risk, that multiplies the prediction and is not an input.
    min_span, end_span : int or "auto", default="auto"
        Fewest rows between two knots of one parent and input, and between a knot and either end.
        The automatic spans give way to overwhelming evidence.
    min_span_alpha : float, default=0.05
        The chance that a run of noise attracts a knot, from which the automatic `min_span` follows.
    linear_inputs, additive_inputs : sequence of names or positions, default=()
        Inputs that get no knots, and inputs that take part in no interaction.
    new_input_penalty : float, default=0
        An input not yet in the model has its gain divided by one plus this.
    monotonic_cst : dict or None, default=None
        1 for each input that the prediction must never fall with, and -1 for the reverse.
    knots : dict or None, default=None
        Hinges that are always in the model, such as ``{"age": [25, 60]}``.
    shrinkage : bool, default=True
        False gives the chosen terms their maximum-likelihood coefficients.
    smooth : bool, default=False
        Round each hinge with a cubic, so that the slope is continuous.
    link : {"auto", "identity", "log"}, default="auto"
        Whether the terms add up to the prediction or to its logarithm. Either way it is the mean.
    log_inputs : "auto" or sequence of names or positions, default="auto"
        The inputs to take logarithms of.
    cyclic : dict or None, default=None
        The period of each input that goes round, such as ``{"direction": 360}``.
    time : "auto", name, position or None, default="auto"
        The column that orders the rows in time. "auto" looks among the dates.
    classic : bool, default=False
        Friedman's algorithm alone: no automatic scales, calendars, jumps, powers or shrinkage.
    extrapolation : {"bounded", "linear"}, default="bounded"
        "bounded" continues a trend about as far as the rows that show it reach; then it is level.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    term_coef_, feature_importances_, pruning_path_, n_features_in_, feature_names_in_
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table, in memory or as Dask collections.

        Weights are relative. Rows that share a value of `groups` are held out together.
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
