"""MARS for classification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from pliant._data.counts import counted_rows
from pliant._data.labels import check_classes, class_codes, read_labels
from pliant._data.lazy import is_lazy, map_lazily
from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample, Target, checked_weights, make_sample
from pliant._data.schema import Schema, describe
from pliant._data.sources import label_of
from pliant._estimators import settings
from pliant._estimators.base import State
from pliant._estimators.descent_base import merged, search_facts, search_view
from pliant._estimators.formula_rows import pending_for, with_units
from pliant._estimators.mars_base import ExtendedFit, MarsEstimator
from pliant._estimators.mars_settings import recipe_of
from pliant._estimators.reading_settings import formula_learner
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.views import SelectionView, Surface
from pliant._families.classes import Classes
from pliant._formula.learner import FormulaLearner
from pliant._formula.tuning import FOLDS
from pliant._intervals.assessment import Assessment
from pliant._mars.criteria import CRITERIA
from pliant._methods.formula import DescentMethod, FormulaMethod, dealt_folds
from pliant._methods.method import Pending
from pliant._runtime import threads
from pliant._runtime.records import Array, require


@dataclass(frozen=True)
class ClassifierFit(ExtendedFit):
    classes: tuple[bool | int | float | str, ...]

    def check(self, level_counts: Array, outputs: int) -> None:
        require(outputs == 1 and len(set(self.classes)) == len(self.classes) > 1, "classes")
        require(self.model.response.link == Classes.link, "classes")
        super().check(level_counts, len(self.classes))


def _with_classes(
    x: Array, target: Target, labels: Array, sample_weight: Any
) -> tuple[Sample, Array]:
    sample = make_sample(x, np.zeros((1, len(labels))), sample_weight)
    classes = np.unique(labels[sample.weight > 0])
    check_classes(target, classes)
    return replace(sample, y=class_codes(classes, labels)), classes


def _with_counts(sample: Sample, sample_weight: Any) -> Sample:
    return counted_rows(sample, checked_weights(sample_weight, len(sample)))[0]


@with_shared_docs
class MARSClassifier(ClassifierMixin, MarsEstimator[ClassifierFit]):
    """A logistic regression that finds its own bends and interactions.

    Use it for the probabilities of two or more classes, from a formula that you can read and
    export. The formula gives the log odds of each class against the first, with terms like those of
    `MARSRegressor`. Terms are chosen by the log loss, and the coefficients of weak ones are shrunk.

    With two classes, `monotonic_cst` applies to the probability of the second. With more, it cannot
    be used.

    Parameters
    ----------
    max_degree : int, default=3
        The most inputs in one term. 1 gives a model with no interactions, such as a scorecard.
    $max_terms
    $max_kept
    $tol
    criterion : {"gcv", "aic", "bic", "icomp", "cv"}, default="gcv"
        How terms are chosen. The default keeps those that lower the log loss by more than luck
        would. "aic", "bic" and "icomp" choose by least squares on indicators of the classes. "cv"
        chooses the size, the degree and a lasso as `CDMARSRegressor` does, by the log loss of ten
        folds; it cannot be used with `smooth`.
    $penalty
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
    $log_inputs
    $cyclic
    time : str, int or None, default="auto"
        The name or position of the column that orders the rows in time. It does not add terms, but
        folds keep blocks of time together if rows close in time err alike. "auto" looks among the
        date columns, and None treats no column as time.
    $classic
    $extrapolation
    $n_jobs

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The class labels, sorted.
    term_coef_ : ndarray of shape (terms,) or (classes - 1, terms)
        The coefficient of each term in `get_feature_names_out`, as log odds against the first
        class. It is a vector for two classes.
    $pruning_path_
    $formula_importances
    $inputs_seen

    Examples
    --------
    Parts tend to fail above a load of 6.

    >>> import numpy as np
    >>> from pliant import MARSClassifier
    >>> random = np.random.default_rng(0)
    >>> load = random.uniform(0, 10, 500)
    >>> outcome = np.where(load + random.logistic(size=500) > 6, "failed", "held")
    >>> model = MARSClassifier().fit({"load": load}, outcome)
    >>> model.predict({"load": [1, 9]}).tolist()
    ['held', 'failed']
    >>> model.classes_.tolist()
    ['failed', 'held']
    >>> model.predict_proba({"load": [9]}).round(2)
    array([[0.96, 0.04]])
    """

    fit_type = ClassifierFit

    def __init__(
        self,
        *,
        max_degree: int = 3,
        max_terms: int | str = "auto",
        max_kept: int | None = None,
        tol: float = 1e-4,
        criterion: str = "gcv",
        penalty: float | str = "auto",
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
        y : array-like of shape (rows,)
            The class of each row, as numbers, booleans or text. There may be 2 to 100 classes.
        sample_weight : array-like of shape (rows,) or None, default=None
            How much each row counts; zero deletes it. Only the ratios matter, except in a table of
            counts, which lists each combination of inputs and class once, with a whole number as
            its weight. In memory and without `groups`, that gives the model that its rows would.
        groups : array-like of shape (rows,) or None, default=None
            A label for rows that belong together, such as a patient. Each group stays in one fold.

        Returns
        -------
        $self
        """
        criterion = settings.choice(self, "criterion", (*CRITERIA, "cv"))
        smooth = settings.choice(self, "smooth", (False, True))
        if smooth and criterion == "cv":
            raise ValueError("smooth does not apply to criterion='cv'.")
        with threads.fitting(self.n_jobs):
            schema, target, table, classes = self._read_anywhere(X, y, sample_weight)
            if isinstance(table, Sample) and groups is None:
                table = _with_counts(table, sample_weight)
            plain = self._learner(
                schema, target, as_rows(table), len(classes), criterion, smooth=smooth
            )
            table, plain, name = with_units(
                table, plain, groups, twins=criterion == "cv", merges=True
            )
            method, labels = FormulaMethod(plain), tuple(classes.tolist())
            if criterion == "cv":
                found = DescentMethod(plain).descend(merged(table), partial(dealt_folds, FOLDS, 0))
                fit = ClassifierFit(found.fit, found.search, labels)
            else:
                fit = ClassifierFit(plain.fit(table), None, labels)
            pending = pending_for(method, table, name, fit.mars)
        return self._adopt(State(schema, target, fit), pending)

    def _learner(
        self,
        schema: Schema,
        target: Target,
        rows: Rows,
        classes: int,
        criterion: str,
        *,
        smooth: bool = False,
    ) -> FormulaLearner:
        recipe = recipe_of(self, schema, Classes.of(rows, classes), criterion, smooth=smooth)
        if recipe.growth.monotone and classes > 2:
            raise ValueError(f"monotonic_cst needs two classes, not {classes}.")
        return formula_learner(self, recipe, schema, target, rows)

    def _for_refit(
        self, schema: Schema, x: Array, y: Any, sample_weight: Any
    ) -> tuple[State[ClassifierFit], Sample, FormulaLearner]:
        target, labels = read_labels(y)
        sample, classes = _with_classes(x, target, labels, sample_weight)
        if classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"y must have the model's classes, {self.classes_.tolist()}, and no others."
            )
        sample = _with_counts(sample, sample_weight)
        plain = self._learner(schema, target, as_rows(sample), len(classes), "gcv")
        return State(schema, target, self.state.fit), sample, plain

    def _assess(self, pending: Pending) -> Assessment:
        """Classes have no intervals."""
        assessor = pending.assessor(self.state.subject)
        return Assessment(leak=assessor.likely_leak(self._mars.ways, classes=True))

    def _read_anywhere(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Schema, Target, Sample | Rows, Array]:
        if is_lazy(X):
            from pliant._data.cluster_reading import read_classes_lazily

            return read_classes_lazily(X, y, sample_weight)
        self._refuse_lazy(y, sample_weight)
        target, labels = read_labels(y)
        schema, x = describe(X)
        return schema, target, *_with_classes(x, target, labels, sample_weight)

    @property
    def classes_(self) -> Array:
        return np.array(self.state.fit.classes)

    @with_shared_docs
    def predict_proba(self, X: Any) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`. A Dask collection gives a lazy result.
        """
        return map_lazily(self, "predict_proba", X) if is_lazy(X) else self._predict(X)

    @with_shared_docs
    def predict(self, X: Any) -> Any:
        """Predict the most probable class of each row.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`. A Dask collection gives a lazy result.
        """
        if is_lazy(X):
            return map_lazily(self, "predict", X)
        return self.classes_[self._predict(X).argmax(axis=1)]

    @property
    def _output_names(self) -> tuple[str, ...]:
        return tuple(str(label_of(label)) for label in self.state.fit.classes)

    def view_surface(self) -> Surface:
        name = self.state.target.names[0]
        labels = tuple(f"P({name} = {label})" for label in self.state.fit.classes)
        return replace(super().view_surface(), labels=labels)

    def view_selection(self) -> SelectionView:
        search = self.state.fit.search
        return search_view(search) if search else super().view_selection()

    def _shaped(self, values: Array) -> Array:
        return np.ascontiguousarray(values.swapaxes(0, 1))

    def _fit_facts(self) -> dict[str, Any]:
        search = self.state.fit.search
        facts = {} if self._mars.ways else {"GRSq": self._mars.grsq}
        return facts | (search_facts(search) if search else {})
