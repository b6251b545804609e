"""The most accurate model that pliant's methods make together."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pliant._combine.blend import FOLDS, PARTS, Blend, fit_blend, training_rows
from pliant._combine.intervals import calibrate
from pliant._data.folds import deal, resampling_units
from pliant._data.rows import LocalRows
from pliant._data.sample import pooled_rmse
from pliant._estimators import settings
from pliant._estimators.base import Regressor, State
from pliant._estimators.local_base import bounds_of_trends
from pliant._estimators.mars import MARSRegressor
from pliant._explain.summary import Summary, show
from pliant._mars.fitting import fit_squares
from pliant._mars.selection import MarsFit, first_minimum
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, require, require_indices, require_numbers

_FORMULA_ROWS = 100_000
_FORMULA_DEGREES = (1, 2, 3)


@dataclass(frozen=True)
class Formula:
    """The best single MARS model, scored on the blend's folds."""

    fit: MarsFit
    degree: int
    rmse: float


@dataclass(frozen=True)
class AutoFit:
    model: Blend
    rmse: Array  # held out, of each part and then of the blend
    held_rows: Array
    held_folds: Array
    formula: Formula | None = None

    @property
    def importances(self) -> Array:
        return self.model.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        require_numbers("errors", (len(PARTS) + 1,), self.rmse)
        require_indices("folds", self.held_rows, len(self.model.sample))
        require_indices("folds", self.held_folds, FOLDS)
        require(len(self.held_rows) == len(self.held_folds) and self.held_folds.size, "folds")
        if self.formula:
            self.formula.fit.check(level_counts, outputs)


class AutoRegressor(Regressor[AutoFit]):
    """Bagged MARS and local fits, blended by their out-of-sample error.

    It needs no tuning. A fitted model holds its training rows.

    Parameters
    ----------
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

    def __init__(self, *, random_state: Any = 0, n_jobs: int | None = -1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table. Rows that share a value of `groups` are held out together."""
        seed = settings.seed(self)
        schema, target, sample = self._read(X, y, sample_weight)
        sample, units = resampling_units(sample, groups)
        if not units.any():
            raise ValueError("AutoRegressor needs more than 1 sample, or more than 1 group.")
        with threads.using(self.n_jobs):
            folds = deal(units.max() + 1, FOLDS, seed)[units]
            blend, held = fit_blend(sample, schema.level_counts, folds, units, seed)
            tested, blended = (
                sample.take(held.rows),
                np.einsum("p,por->or", blend.weights, held.parts),
            )
            rmse = np.array([pooled_rmse(tested, part) for part in (*held.parts, blended)])
            calibration = calibrate(tested, blended, schema.level_counts)
        return self._adopt(
            State(schema, target, AutoFit(blend, rmse, held.rows, held.folds), calibration)
        )

    @property
    def search_(self) -> dict[str, Array]:
        fit = self.state.fit
        weights = np.append(fit.model.weights, 1.0)
        return {"part": np.array([*PARTS, "blend"]), "weight": weights, "rmse": fit.rmse.copy()}

    @property
    def formula_(self) -> MARSRegressor:
        formula = self._formula()
        model = MARSRegressor(max_degree=formula.degree, n_jobs=self.n_jobs)
        return model._adopt(State(self.state.schema, self.state.target, formula.fit))

    def _formula(self) -> Formula:
        state = self.state
        if state.fit.formula is None:
            with threads.using(self.n_jobs), progress.stage("Finding the best single formula"):
                self._adopt(replace(state, fit=replace(state.fit, formula=self._fit_formula())))
        assert self.state.fit.formula
        return self.state.fit.formula

    def _fit_formula(self) -> Formula:
        schema, fit = self.state.schema, self.state.fit
        sample = fit.model.sample

        def fit_without(test: Array, degree: int) -> MarsFit:
            rows = LocalRows.of(sample.take(training_rows(len(sample), test, _FORMULA_ROWS)))
            recipe = MARSRegressor(max_degree=degree)._recipe(schema, rows.count, "gcv")
            return fit_squares(rows, schema.level_counts, recipe)

        def error(degree: int) -> float:
            predictions = np.empty((len(sample.y), len(fit.held_rows)))
            for fold in np.unique(fit.held_folds):
                test = fit.held_rows[fit.held_folds == fold]
                model = fit_without(test, degree).model
                predictions[:, fit.held_folds == fold] = model.predict(sample.x[:, test])
            return pooled_rmse(sample.take(fit.held_rows), predictions)

        errors = np.array(threads.run_each(error, _FORMULA_DEGREES[::-1]))[::-1]
        best = first_minimum(errors)
        degree = _FORMULA_DEGREES[best]
        return Formula(fit_without(fit.held_rows[:0], degree), degree, float(errors[best]))

    def summary(self) -> Summary:
        """What was blended, its out-of-sample error, and how far behind a single formula is."""
        formula, fit = self._formula(), self.state.fit
        null, error = fit.rmse[0], fit.rmse[-1]
        table = {
            "part": list(PARTS),
            "weight": fit.model.weights.tolist(),
            "held-out RMSE": fit.rmse[:-1].tolist(),
        }
        excess = formula.rmse / error - 1 if error > 1e-9 * null else 0.0
        standing = f"{excess:.0%} behind the blend" if excess >= 0.005 else "as good as the blend"
        order = np.argsort(-fit.importances, kind="stable")[:5]
        main = [
            f"{self.state.schema.names[j]} {fit.importances[j]:.0%}"
            for j in order
            if fit.importances[j] >= 0.005
        ]
        facts = {
            "Distinct rows": len(fit.model.sample),
            "Main inputs": ", ".join(main) or "none",
            "RMSE (held out)": float(error),
            "R² (held out)": float(1 - (error / null) ** 2) if null else 0.0,
            "Best single formula": (
                f"MARS of degree {formula.degree} with {len(formula.fit.model.kept)} terms: "
                f"RMSE {show(formula.rmse)}, {standing}"
            ),
        }
        notes = [
            f"Errors are on {len(fit.held_rows):,} rows that the parts were built without, though "
            "they did choose the weights. For a formula, use formula_ or --model cd-mars.",
            bounds_of_trends(fit.model.sample.y),
        ]
        return Summary(
            f"AutoRegressor for {', '.join(self.state.target.names)}", facts, table, notes
        )
