"""The most accurate model that pliant's methods make together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pliant._blend.fitting import fit_blend
from pliant._blend.formula import BestFormula, default_recipe, find_formula
from pliant._blend.model import Blend
from pliant._data.rows import as_rows
from pliant._data.sample import pooled_rmse
from pliant._estimators import settings
from pliant._estimators.base import Regressor, State
from pliant._estimators.local_base import range_in_words
from pliant._estimators.mars import MARSRegressor
from pliant._estimators.reading_settings import formula_learner
from pliant._explain.features import alteration_in_words
from pliant._explain.summary import Summary, show
from pliant._explain.views import PartErrors, SelectionView
from pliant._families.squared_error import SquaredError
from pliant._formula.learner import QUASI_POISSON
from pliant._holdout.splits import ListedSplit, tested_rows
from pliant._holdout.units import merge_into_units
from pliant._intervals.calibration import calibrate
from pliant._mars.selection import Alteration
from pliant._runtime import blas, threads
from pliant._runtime.records import Array, require, require_indices

_DEGREE = 2  # of the plain formula, as in `MARSRegressor`
_MAIN_INPUTS = 5  # as many as fit on a line
_SHOWN_SHARE = 0.005  # less would be printed as 0%
_ROUNDING = 1e-9  # of the mean's error: errors below it cannot be compared


@dataclass(frozen=True)
class AutoFit:
    model: Blend
    rmse: float  # held out
    test_rows: tuple[Array, ...]  # of each split that was scored
    formula: BestFormula | None = None
    alterations: tuple[Alteration, ...] = ()
    by_poisson: bool = False  # whether its formulas reach their log link through Poisson's loss

    @property
    def importances(self) -> Array:
        return self.model.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        require(0 <= self.rmse < np.inf and self.test_rows, "errors")
        for rows in self.test_rows:
            require_indices("folds", rows, len(self.model.sample))
            require(0 < len(rows) < len(self.model.sample), "folds")
        require(all(0 <= change.input < len(level_counts) for change in self.alterations), "notes")
        require(not self.by_poisson or (outputs == 1 and self.model.sample.y.min() >= 0), "link")
        if self.formula:
            self.formula.check(level_counts, outputs)


class AutoRegressor(Regressor[AutoFit]):
    """Bagged MARS and local fits, blended by their out-of-sample error.

    It needs no tuning. A fitted model holds its training rows.

    Parameters
    ----------
    link, log_inputs, cyclic
        How its formulas read the table, as in `MARSRegressor`.
    random_state : int, RandomState or None, default=0
        Deals the folds, and varies the MARS models.
    n_jobs : int, default=-1
        Threads; -1 is every core. The model does not depend on it.

    Attributes
    ----------
    formula_ : MARSRegressor
        The best single readable model. It is fitted when first asked for.
    search_ : dict
        Each part's weight and held-out RMSE, as columns.
    feature_importances_, n_features_in_, feature_names_in_
    """

    fit_type = AutoFit

    def __init__(
        self,
        *,
        link: str = "auto",
        log_inputs: Sequence[str | int] | str = "auto",
        cyclic: Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.link = link
        self.log_inputs = log_inputs
        self.cyclic = cyclic
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table. Rows that share a value of `groups` are held out together."""
        seed = settings.seed(self)
        schema, target, sample = self._read(X, y, sample_weight)
        sample, units = merge_into_units(sample, groups)
        if not units.any():
            raise ValueError("AutoRegressor needs more than 1 sample, or more than 1 group.")
        with threads.using(self.n_jobs), blas.on_one_thread():
            plain = formula_learner(self, default_recipe(_DEGREE), schema, target, as_rows(sample))
            blended = fit_blend(sample, plain, units, seed)
            tested = sample.take(tested_rows(blended.scored_splits))
            calibration = calibrate(tested, blended.predictions, schema.level_counts)
        test_rows = tuple(split.test_rows for split in blended.scored_splits)
        fit = AutoFit(
            blended.blend,
            pooled_rmse(tested, blended.predictions),
            test_rows,
            None,
            blended.alterations,
            blended.by_poisson,
        )
        return self._adopt(State(schema, target, fit, calibration))

    def _finish(self, state: State[AutoFit]) -> State[AutoFit]:
        if state.fit.formula:
            return state
        sample = state.fit.model.sample
        splits = [ListedSplit(sample, rows) for rows in state.fit.test_rows]
        family = QUASI_POISSON if state.fit.by_poisson else SquaredError()
        formula = find_formula(
            sample, state.schema.level_counts, state.fit.model.plan, family, splits
        )
        return replace(state, fit=replace(state.fit, formula=formula))

    @property
    def _best_formula(self) -> BestFormula:
        formula = self.finished_state().fit.formula
        assert formula
        return formula

    @property
    def formula_(self) -> MARSRegressor:
        formula = self._best_formula
        model = MARSRegressor(max_degree=formula.degree, n_jobs=self.n_jobs)
        return model._adopt(State(self.state.schema, self.state.target, formula.fit))

    @property
    def search_(self) -> dict[str, Array]:
        fit, entries = self.state.fit, self.state.fit.model.entries
        return {
            "part": np.array([*(entry.name for entry in entries), "blend"]),
            "weight": np.array([*(entry.weight for entry in entries), 1.0]),
            "rmse": np.array([*(entry.rmse for entry in entries), fit.rmse]),
        }

    def view_selection(self) -> SelectionView:
        fit, entries = self.state.fit, self.state.fit.model.entries
        names, errors = [entry.name for entry in entries], [entry.rmse for entry in entries]
        return SelectionView(self.search_, PartErrors(names, errors, fit.rmse))

    def summary(self) -> Summary:
        """What was blended, its out-of-sample error, and how far behind a single formula is."""
        fit, entries = self.state.fit, self.state.fit.model.entries
        table: dict[str, list[Any]] = {
            "part": [entry.name for entry in entries],
            "weight": [entry.weight for entry in entries],
            "held-out RMSE": [entry.rmse for entry in entries],
        }
        of_mean = entries[0].rmse
        facts = {
            "Distinct rows": len(fit.model.sample),
            "Main inputs": self._main_inputs(),
            "RMSE (held out)": fit.rmse,
            "R² (held out)": float(1 - np.square(fit.rmse / of_mean)) if of_mean else 0.0,
            "Best single formula": self._formula_in_words(of_mean),
        }
        tested = sum(map(len, fit.test_rows))
        notes = [
            f"Errors are on {tested:,} rows that the parts were built without, though they did "
            "choose the weights. For a formula, use formula_ or --model cd-mars.",
            f"Bounds: predictions stay within {range_in_words(fit.model.response)}.",
            *self._units(),
            *(alteration_in_words(change, self.state.schema) for change in fit.alterations),
        ]
        return Summary(self._title(), facts, table, notes)

    def _main_inputs(self) -> str:
        shares, names = self.state.fit.importances, self.state.schema.names
        order = np.argsort(-shares, kind="stable")[:_MAIN_INPUTS]
        main = [f"{names[j]} {shares[j]:.0%}" for j in order if shares[j] >= _SHOWN_SHARE]
        return ", ".join(main) or "none"

    def _formula_in_words(self, of_mean: float) -> str:
        formula, error = self._best_formula, self.state.fit.rmse
        excess = formula.rmse / error - 1 if error > _ROUNDING * of_mean else 0.0
        standing = "as good as the blend"
        if excess >= _SHOWN_SHARE:
            standing = f"{excess:.0%} behind the blend"
        return (
            f"MARS of degree {formula.degree} with {len(formula.fit.model.kept)} terms: "
            f"RMSE {show(formula.rmse)}, {standing}"
        )
