"""What the three MARS estimators share: the ways to read a formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
from sklearn.base import TransformerMixin, clone

from pliant._data.rows import as_rows
from pliant._data.sample import Sample
from pliant._data.schema import Schema
from pliant._estimators.base import Estimator, State
from pliant._estimators.formula_rows import pending_for, with_units
from pliant._estimators.shape_settings import without_terms
from pliant._estimators.shared_docs import with_shared_docs
from pliant._explain.features import alteration_in_words
from pliant._explain.formula import Formula, describe_model
from pliant._explain.multipliers import multiplier_table, multipliers_in_words
from pliant._explain.power_law import as_power_law
from pliant._explain.reasons import reasons_in_words
from pliant._explain.summary import Summary
from pliant._explain.views import PruningPath, SelectionView, Surface
from pliant._export import formats
from pliant._export.expression import Program
from pliant._export.lowering import lower
from pliant._export.printer import Options
from pliant._formula.descent import Search
from pliant._formula.learner import FormulaLearner
from pliant._mars.model import MarsModel
from pliant._mars.selection import MarsFit
from pliant._methods.formula import FormulaMethod
from pliant._methods.refitting import refitter
from pliant._runtime import threads
from pliant._runtime.limits import MAX_MULTIPLIERS, MAX_REASONS
from pliant._runtime.models import Fit
from pliant._runtime.records import Array

_SHOWN_MULTIPLIERS = 60  # rows: a page of them


@dataclass(frozen=True)
class ExtendedFit:
    """A MARS fit, with the search that chose its settings if there was one."""

    mars: MarsFit
    search: Search | None

    @property
    def model(self) -> MarsModel:
        return self.mars.model

    @property
    def importances(self) -> Array:
        return self.mars.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.mars.check(level_counts, outputs)
        if self.search:
            self.search.check()


class MarsEstimator(TransformerMixin, Estimator[Fit]):
    def __getstate__(self) -> dict[str, Any]:
        """A pickled formula holds no training rows, so the errors are measured first."""
        attributes = dict(super().__getstate__())
        if attributes.get("_pending"):
            attributes |= {"_state": self.finished_state(), "_pending": None}
        return attributes

    @property
    def _mars(self) -> MarsFit:
        fit = self.state.fit
        return fit.mars if isinstance(fit, ExtendedFit) else cast(MarsFit, fit)

    @property
    def _output_names(self) -> tuple[str, ...]:
        return self.state.target.names

    @property
    def _formula(self) -> Formula:
        return describe_model(self._mars.model, self.state.schema, self._output_names)

    @property
    def term_coef_(self) -> Array:
        coef = self._mars.model.coef.T.copy()
        return coef[0] if self.state.target.flat and len(coef) == 1 else coef

    @property
    def pruning_path_(self) -> dict[str, Array]:
        fit = self._mars
        return {"terms": np.arange(1, fit.grown + 1), fit.criterion: fit.path.copy()}

    @with_shared_docs
    def transform(self, X: Any) -> Array:
        """Compute the formula's terms, for example as the inputs of another model.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (rows, terms)
            A column for each term in `get_feature_names_out`. The first is all ones.
        """
        with threads.using(self.n_jobs):
            return self._mars.model.term_values(self._encode(X)).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the formula's terms.

        Parameters
        ----------
        input_features : sequence of str or None, default=None
            Names for the inputs, if they had none in `fit`. If they had, these must be the same.

        Returns
        -------
        ndarray of str
            Names such as "h(load - 7)", in the order of `term_coef_`. The first is "(intercept)".
        """
        schema = self.state.schema
        if input_features is not None:
            schema = schema.renamed(list(map(str, input_features)))
        names = describe_model(self._mars.model, schema, self._output_names).term_names
        return np.array(names, dtype=object)

    @with_shared_docs
    def predict_contributions(self, X: Any) -> dict[str, Array]:
        """Split each prediction into a part for each input or interaction.

        The parts add up to the prediction. Under a log link they add up to its logarithm, and for
        a classifier to the log odds against the first class. With an exposure they are for one
        unit of it.

        Parameters
        ----------
        $X

        Returns
        -------
        dict of ndarray of shape (rows,) or (rows, outputs)
            The parts, under names such as "load" and "load * speed". "(intercept)" is the value for
            the average training row, and the others are differences from it. A regressor also has
            "(bounds)", the change that keeps a prediction within its bounds.
        """
        model, names = self._mars.model, self.state.schema.names
        with threads.using(self.n_jobs):
            parts = model.contributions(self._encode(X), self._mars.means)
        named = {" * ".join(names[j] for j in key) or "(intercept)": v for key, v in parts.items()}
        if not model.response.link.references:  # probabilities have no bounds
            total = np.sum(list(parts.values()), axis=0)
            named["(bounds)"] = model.response.clip_scores(total) - total
        flat = self.state.target.flat and model.coef.shape[1] == 1
        return {name: part[0] if flat else part.T for name, part in named.items()}

    @with_shared_docs
    def predict_reasons(self, X: Any, count: int = 3) -> Array:
        """Say in words why each row's prediction differs from that of the average training row.

        The reasons are the largest parts of `predict_contributions`. The model must have one
        target.

        Parameters
        ----------
        $X
        count : int, default=3
            The number of reasons for each row, at most 100.

        Returns
        -------
        ndarray of str, of shape (rows, count)
            Sentences such as "alloy = brass raises wear by 2.5", the largest effect first. Where a
            row has fewer reasons, the rest are empty.
        """
        fit, state = self._mars, self.state
        if not isinstance(count, Integral) or not 0 < count <= MAX_REASONS:
            raise ValueError(
                f"count must be a whole number from 1 to {MAX_REASONS}, not {count!r}."
            )
        if len(state.target.names) > 1:
            raise ValueError("Reasons are for a model of one target.")
        if fit.means is None:
            raise ValueError("This model does not hold its average training row; fit it again.")
        with threads.using(self.n_jobs):
            x = self._encode(X)
            return reasons_in_words(fit.model, fit.means, self._formula, state.schema, x, count)

    def multipliers(self) -> Summary:
        """Write the model as a rating table: a base value, and the factors that multiply it.

        For a classifier, the product is the odds against the first class.

        Returns
        -------
        Summary
            Its `table` has a multiplier for each input or interaction, at each level and knot.
            Between two knots, interpolate the multiplier's logarithm.

        Raises
        ------
        ValueError
            If the model is a regressor without a log link, since its effects then add.
        """
        fit, formula = self._mars, self._formula
        if formula.response.link_name == "identity":
            raise ValueError("Only a model under a log link, or of classes, has multipliers.")
        if not (table := multiplier_table(fit.model, formula, fit.means, MAX_MULTIPLIERS)):
            raise ValueError(f"The table of multipliers would have over {MAX_MULTIPLIERS:,} rows.")
        notes = [multipliers_in_words(formula), *formula.bounds_in_words()]
        return Summary(self._title(), {}, table, notes)

    @with_shared_docs
    def refit(self, X: Any, y: Any, drop: Sequence[str] = (), *, sample_weight: Any = None) -> Self:
        """Fit new coefficients to the same terms, or to some of them.

        Use it to bring an approved formula up to date, or to take out terms that make no sense.
        The new model's held-out error does not count the search for the terms, so it is too low
        if the same rows chose them.

        Parameters
        ----------
        $X
        y : array-like of shape (rows,) or (rows, outputs)
            The target, with the same outputs or classes as in `fit`.
        drop : sequence of str, default=()
            Terms to leave out, named as by `get_feature_names_out`. The name of an input drops all
            of its terms.
        $sample_weight

        Returns
        -------
        estimator
            A new fitted model of the same class. This one is unchanged.
        """
        fit, new = self._mars, clone(self)
        model = without_terms(fit.model, self._formula, self.state.schema, drop)
        self._refuse_lazy(X, y, sample_weight)
        x = self._encode(X)
        with threads.fitting(self.n_jobs):
            state, sample, plain = self._for_refit(
                self.state.schema.with_extents(x), x, y, sample_weight
            )
            plain = refitter(plain, model, fit.family, as_rows(sample))
            table, plain, _ = with_units(sample, plain, None)
            fit = plain.fit(table)
            pending = pending_for(FormulaMethod(plain), table, None, fit)
        record: Any = fit
        if isinstance(state.fit, ExtendedFit):
            record = replace(state.fit, mars=fit, search=None)
        return new._adopt(replace(state, fit=record), pending)

    def _for_refit(
        self, schema: Schema, x: Array, y: Any, sample_weight: Any
    ) -> tuple[State[Fit], Sample, FormulaLearner]:
        """A state that still has the old fit, the new rows, and the settings as they apply."""
        raise NotImplementedError

    @property
    def _program(self) -> Program:
        return lower(self._formula, self.state.schema.columns)

    def export(
        self,
        format: str = "python",
        *,
        table: str = "data",
        dialect: str = "sqlite",
        keep: Sequence[str] | str = (),
    ) -> Any:
        """Write the formula in another language, to use it without pliant.

        The code gives the same result as `predict`, or as `predict_proba` for a classifier. It
        refuses a cell that it cannot read in the same way.

        Parameters
        ----------
        format : {"python", "sql", "latex", "excel", "c", "onnx"}, default="python"
            "python" and "c" give a function `predict`, and "sql" one SELECT. "excel" gives a cell's
            formula, for inputs in row 2 from column A on. "latex" gives an equation to print.
            "onnx" gives a model for an ONNX runtime, and needs the `onnx` extra.
        table : str, default="data"
            For SQL: the table or view to read.
        dialect : {"sqlite", "duckdb", "postgresql"}, default="sqlite"
            For SQL: the database that will run the query.
        keep : str or sequence of str, default=()
            For SQL: columns to return beside the prediction, such as a key to join on.

        Returns
        -------
        str or bytes
            Bytes for ONNX, and otherwise text.
        """
        kept = (keep,) if isinstance(keep, str) else tuple(map(str, keep))
        return formats.write(format, self._program, Options(table, dialect, kept))

    def view_surface(self) -> Surface:
        model = self._mars.model
        knots = {index: model.knots_of(index) for index in model.used.tolist()}
        return replace(super().view_surface(), knots=knots, is_quick=True)

    def view_selection(self) -> SelectionView:
        fit = self._mars
        size = min(len(fit.model.kept) - fit.offset_terms, fit.grown)
        size = int(fit.path.argmin()) + 1 if fit.line_share else size
        path = PruningPath(fit.criterion, fit.path, size)
        return SelectionView(self.pruning_path_, path)

    def summary(self) -> Summary:
        """Describe the fitted formula, and how well it fits.

        The first call on a regressor may refit it a few times, to measure its held-out error.

        Returns
        -------
        Summary
            Its `table` has the terms and their coefficients. Its `facts` and `notes` give the fit,
            why the search stopped, and the bounds on predictions.
        """
        fit, formula = self._mars, self._formula
        table: dict[str, list[Any]] = dict(
            zip(formula.headings("coefficient"), formula.coef, strict=True)
        )
        table["term"] = formula.term_names
        law, kept = as_power_law(formula), len(formula.terms) - fit.offset_terms
        lines = "shrunken lines and of " if fit.line_share else ""
        terms = f"{kept} kept of {lines}{fit.grown} grown"
        if fit.offset_terms:
            marks = " and ".join(self.state.schema.names[w.input] for w in fit.ways if w.is_shared)
            terms = f"{fit.offset_terms} for the offsets of {marks}, after {terms}"
        facts = {
            **({"Formula": law} if law else {}),
            **self._loss_facts(),
            "Rows": fit.rows,
            "Inputs used": f"{len(fit.model.used)} of {self.n_features_in_}",
            "Terms": terms,
            "Stopped because": fit.stop_reason,
            **self._fit_facts(),
        }
        notes = [formula.notation_in_words(), *formula.bounds_in_words(), *self._common_notes()]
        notes += [alteration_in_words(change, self.state.schema) for change in fit.alterations]
        if fit.is_refit:
            notes.append("Held-out errors are too low if these terms were chosen on the same rows.")
        multipliers, note = self._multipliers_to_show()
        return Summary(self._title(), facts, table, list(filter(None, [*notes, note])), multipliers)

    def _multipliers_to_show(self) -> tuple[dict[str, list[Any]], str]:
        """With a sentence about them. A power law, or a table of many classes, reads better."""
        fit, formula = self._mars, self._formula
        if formula.response.link_name == "identity" or len(formula.coef) > 1:
            return {}, ""
        if as_power_law(formula) and not self.state.loss.family.measure:
            return {}, ""
        if table := multiplier_table(fit.model, formula, fit.means, _SHOWN_MULTIPLIERS):
            return table, multipliers_in_words(formula)
        return {}, "For a table of multipliers, use multipliers() or show --format multipliers."

    def _fit_facts(self) -> dict[str, Any]:
        """GRSq foretells the error on new rows only if rows are independent."""
        if self.state.loss.family.measure:
            return self._error_facts()
        facts = {"R² (training)": self._mars.r2}
        if [error.kind for error in self._assessment.errors] in (
            [],
            ["row"],
        ) and not self._mars.offset_terms:
            facts["GRSq"] = self._mars.grsq
        return facts | self._error_facts()
