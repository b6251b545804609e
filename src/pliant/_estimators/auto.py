"""The most accurate model that pliant's methods make together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pliant._blend.formula import default_recipe
from pliant._data.exposure import rates_of
from pliant._data.repeats import merge_copies
from pliant._data.rows import as_rows
from pliant._estimators import settings
from pliant._estimators.base import Regressor, State
from pliant._estimators.holdout_settings import with_groups
from pliant._estimators.local_base import range_in_words
from pliant._estimators.loss_settings import loss_of, with_exposure
from pliant._estimators.mars import MARSRegressor
from pliant._estimators.reading_settings import formula_learner
from pliant._estimators.shape_settings import signs_of
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.errors import named_errors
from pliant._explain.features import alteration_in_words
from pliant._explain.summary import Summary, show
from pliant._explain.views import PartErrors, SelectionView
from pliant._holdout.units import with_twins
from pliant._methods.auto import AutoFit, AutoMethod, Shape, with_best_formula
from pliant._methods.method import Pending
from pliant._runtime import threads
from pliant._runtime.limits import MAX_DEGREE, MAX_TERMS
from pliant._runtime.records import Array

_DEGREE = 2  # of the plain formula, as in `MARSRegressor`
_MAIN_INPUTS = 5  # as many as fit on a line
_SHOWN_SHARE = 0.005  # less would be printed as 0%
_ROUNDING = 1e-9  # of the mean's error: errors below it cannot be compared


def _error_of(record: Any) -> float:
    return record.rmse if record.loss is None else record.loss


@with_shared_docs
class AutoRegressor(Regressor[AutoFit]):
    """A blend of pliant's models, for the lowest error with nothing to tune.

    It fits MARS formulas, local models, a Gaussian process, random trees and straight lines, and
    weighs them by their errors on held-out rows. Parts that do not suit the loss, a constraint or
    the size of the table are left out. The blend cannot be read or exported as a formula; use
    `formula_` for that. A fitted model holds its training rows, and so does its file.

    Parameters
    ----------
    $loss
    $power
    $quantile
    $exposure
    $monotonic_cst
    max_degree : int, default=3
        The most inputs in one term of `formula_`. It does not affect the blend.
    max_terms : int or "auto", default="auto"
        The most terms in `formula_`. It does not affect the blend. "auto" takes the fewest whose
        held-out error is within a standard error of the best formula's.
    $link
    $log_inputs
    $cyclic
    $time
    random_state : int, RandomState or None, default=0
        The seed that deals the rows into folds, and makes the random choices within the parts.
    $n_jobs

    Attributes
    ----------
    formula_ : MARSRegressor
        The best single formula, to read, export or share without the training rows. Its predictions
        differ from the blend's. It is fitted when it is first needed.
    search_ : dict of ndarray
        The columns "part", "weight" and held-out "rmse", with a last row for the blend. Under a
        loss that is not reported by RMSE, there is also a column "loss".
    $shuffled_importances
    $inputs_seen

    Examples
    --------
    The true value at the new row is 3.5, and the noise has a standard deviation of 0.1.

    >>> import numpy as np
    >>> from pliant import AutoRegressor
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(size=(200, 3))
    >>> y = 10 * np.maximum(0, X[:, 0] - 0.5) + X[:, 1] + random.normal(0, 0.1, 200)
    >>> model = AutoRegressor().fit(X, y)
    >>> model.predict([[0.8, 0.5, 0.5]]).round(1)
    array([3.5])
    >>> model.predict_interval([[0.8, 0.5, 0.5]], coverage=0.9).round(1)
    array([[3.3, 3.7]])
    """

    fit_type = AutoFit

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        power: float = 1.5,
        quantile: float = 0.5,
        exposure: str | int | None = None,
        monotonic_cst: Mapping[Any, int] | None = None,
        max_degree: int = 3,
        max_terms: int | str = "auto",
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        time: str | int | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.loss = loss
        self.power = power
        self.quantile = quantile
        self.exposure = exposure
        self.monotonic_cst = monotonic_cst
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.time = time
        self.random_state = random_state
        self.n_jobs = n_jobs

    @with_shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the parts, and weigh them by their held-out errors.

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
        seed = settings.seed(self)
        schema, target, sample = self._read(X, y, sample_weight)
        sample, schema = rates_of(sample, with_exposure(self, schema))
        shape = Shape(
            settings.number(self, "max_degree", 1, MAX_DEGREE, whole=True),
            settings.number(self, "max_terms", 1, MAX_TERMS, whole=True, unset="auto"),
            signs_of(self, schema),
        )
        with threads.fitting(self.n_jobs):
            rows = as_rows(sample)
            loss = loss_of(self, target, rows)
            recipe = default_recipe(_DEGREE, loss.family, shape.monotone)
            plain = formula_learner(self, recipe, schema, target, rows)
            sample, leads, name = with_groups(sample, plain.leads, groups)
            sample = merge_copies(sample.weighted())[0]
            sample = sample if name else with_twins(sample, schema.level_counts)
            method = AutoMethod(replace(plain, leads=replace(leads, is_thorough=True)), seed)
            fitted = method.fit(sample)
        pending = Pending(method.knowing(fitted), sample, fitted.ways, fitted.held_out, name)
        state = State.of(schema, target, fitted)
        return self._adopt(replace(state, fit=replace(state.fit, shape=shape), loss=loss), pending)

    def _finish(self, state: State[AutoFit]) -> State[AutoFit]:
        if state.fit.formula:
            return state
        fit = with_best_formula(state.fit, self._pending, state.schema, state.loss)
        return replace(state, fit=fit)

    @property
    def formula_(self) -> MARSRegressor:
        state = self.finished_state()
        schema, fit = state.schema, state.fit
        assert fit.formula
        keys = schema.names if schema.named else range(len(schema.names))
        model = MARSRegressor(
            max_degree=fit.formula.degree,
            max_kept=fit.formula.most_terms,
            exposure=keys[schema.exposure.input] if schema.exposure else None,
            monotonic_cst={keys[index]: sign for index, sign in fit.shape.monotone} or None,
            n_jobs=self.n_jobs,
            **state.loss.settings,
        )
        own = State(schema, state.target, fit.formula.fit, None, fit.formula_assessment)
        used = fit.formula.fit.model.used
        census = tuple(each for each in state.census if each.input in used)
        return model._adopt(replace(own, loss=state.loss, census=census))

    @property
    def search_(self) -> dict[str, Array]:
        fit, entries = self.state.fit, self.state.fit.model.entries
        return {
            "part": np.array([*(entry.name for entry in entries), "blend"]),
            "weight": np.array([*(entry.weight for entry in entries), 1.0]),
            "rmse": np.array([*(entry.rmse for entry in entries), fit.rmse]),
            **({"loss": np.array(self._part_errors.errors)} if fit.loss is not None else {}),
        }

    @property
    def _part_errors(self) -> PartErrors:
        """By the loss's own measure, if it has one."""
        fit, entries = self.state.fit, self.state.fit.model.entries
        names = [*(entry.name for entry in entries), "blend"]
        errors = list(map(_error_of, (*entries, fit)))
        return PartErrors(names, errors, self.state.loss.family.measure or "RMSE")

    def view_selection(self) -> SelectionView:
        return SelectionView(self.search_, self._part_errors)

    def summary(self) -> Summary:
        """Describe the blend, and how well it predicts.

        The first call fits `formula_`, and may refit the blend to measure its errors.

        Returns
        -------
        Summary
            Its `table` has each part's weight and held-out error. Its `facts` give the main inputs,
            the blend's error, and how far behind the best single formula is.
        """
        state = self.state
        entries, parts = state.fit.model.entries, self._part_errors
        table: dict[str, list[Any]] = {
            "part": [entry.name for entry in entries],
            "weight": [entry.weight for entry in entries],
            f"held-out {parts.measure}": parts.errors[:-1],
        }
        facts = {
            **self._loss_facts(),
            "Distinct rows": len(state.fit.model.sample),
            "Main inputs": self._main_inputs(),
            **(self._error_facts() or self._own_error_facts()),
            "Best single formula": self._formula_in_words(),
        }
        notes = [
            *self._notes_on_parts(),
            *self._common_notes(),
            *(alteration_in_words(change, state.schema) for change in state.fit.alterations),
        ]
        return Summary(self._title(), facts, table, notes)

    def _own_error_facts(self) -> dict[str, Any]:
        """A file of version 1 holds no others."""
        fit = self.state.fit
        of_mean = fit.model.entries[0].rmse
        r2 = float(1 - np.square(fit.rmse / of_mean)) if of_mean else 0.0
        return {"RMSE (held out)": fit.rmse, "R² (held out)": r2}

    def _notes_on_parts(self) -> list[str]:
        state = self.state
        named, errors = named_errors(self._assessment, state.schema), self._assessment.errors
        usual = "".join(f"{rows}, " for rows in named if errors[1:] and named[rows] is errors[0])
        notes = [
            f"The parts' errors are {usual}on {sum(map(len, state.fit.test_rows)):,} rows that "
            "they were built without. For a formula, use formula_ or show --formula."
        ]
        for fallback in state.fallbacks:
            name = state.schema.names[fallback.way.input]
            unlike = "far from those" if fallback.way.kind == "time" else "not seen"
            notes.append(
                f"A second blend, not shown, answers where {name} is {unlike} in training."
            )
        if not state.level:
            what = "rates" if state.schema.exposure else "predictions"
            notes.append(f"Bounds: {what} stay within {range_in_words(state.fit.model.response)}.")
        return notes

    def _main_inputs(self) -> str:
        shares, names = self.state.importances, self.state.schema.names
        order = np.argsort(-shares, kind="stable")[:_MAIN_INPUTS]
        main = [f"{names[j]} {shares[j]:.0%}" for j in order if shares[j] >= _SHOWN_SHARE]
        return ", ".join(main) or "none"

    def _formula_in_words(self) -> str:
        """Where the blend has a cautious error, so has the formula."""
        fit, parts = self.finished_state().fit, self._part_errors
        assert fit.formula
        error, of_blend = _error_of(fit.formula), _error_of(fit)  # on the same rows
        if len(self._assessment.errors) > 1 and fit.formula_assessment:
            error = max(map(_error_of, fit.formula_assessment.errors), default=error)
            of_blend = max(map(_error_of, self._assessment.errors))
        excess = error / of_blend - 1 if of_blend > _ROUNDING * parts.errors[0] else 0.0
        standing = "as good as the blend"
        if excess >= _SHOWN_SHARE:
            standing = f"{excess:.0%} behind the blend"
        return (
            f"MARS of degree {fit.formula.degree} with {len(fit.formula.fit.model.kept)} terms: "
            f"{parts.measure} {show(error)}, {standing}"
        )

    def _both_errors_in_words(self) -> str:
        """The headline of each, for someone who takes the formula in place of the blend."""
        fit = self.finished_state().fit
        own = fit.formula_assessment.errors if fit.formula_assessment else ()
        error = max(map(_error_of, own or [fit.formula]))
        of_blend = max(map(_error_of, self._assessment.errors or [fit]))
        return (
            "This is the blend's formula, which predicts differently. Its held-out "
            f"{self._part_errors.measure} is {show(error)}, and the blend's is {show(of_blend)}."
        )
