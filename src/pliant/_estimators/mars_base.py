"""What the three MARS estimators share: their settings, and ways to read the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from pliant._data.lazy import is_lazy
from pliant._data.rows import LocalRows, Rows
from pliant._data.sample import Target
from pliant._data.schema import Schema
from pliant._estimators import settings
from pliant._estimators.base import Estimator, Fit, Regressor
from pliant._explain.formula import Formula, describe_model
from pliant._explain.summary import Summary
from pliant._explain.to_latex import to_latex
from pliant._explain.to_python import to_python
from pliant._explain.to_sql import to_sql
from pliant._mars.fitting import Recipe
from pliant._mars.growth import Growth, default_terms
from pliant._mars.model import MarsModel
from pliant._mars.selection import MarsFit
from pliant._runtime import threads
from pliant._runtime.limits import MAX_DEGREE, MAX_TERMS
from pliant._runtime.records import Array

_SPAN_ALPHA = 0.05
_LINK_NOTES = {
    "identity": "",
    "log": "The terms add up to the logarithm of the prediction.",
    "logit": "The terms add up to each class's log odds against {}.",
}


@dataclass(frozen=True)
class ExtendedFit:
    """A MARS fit, to which an estimator adds facts of its own."""

    mars: MarsFit

    @property
    def model(self) -> MarsModel:
        return self.mars.model

    @property
    def importances(self) -> Array:
        return self.mars.importances


class MarsEstimator(TransformerMixin, Estimator[Fit]):
    def _recipe(self, schema: Schema, rows: int, criterion: str, smooth: bool = False) -> Recipe:
        degree = settings.number(self, "max_degree", 1, MAX_DEGREE, whole=True)
        terms = settings.number(self, "max_terms", 1, MAX_TERMS, whole=True, unset="auto")
        growth = Growth(
            max_degree=degree,
            max_terms=terms or default_terms(rows),
            penalty=settings.number(self, "penalty", 0, unset="auto"),
            tol=settings.number(self, "tol", 0, 1),
            min_span=settings.number(self, "min_span", 0, whole=True, unset="auto"),
            end_span=settings.number(self, "end_span", 0, whole=True, unset="auto"),
            min_span_alpha=settings.number(self, "min_span_alpha", 0, 1, strict=True),
            new_input_penalty=settings.number(self, "new_input_penalty", 0),
            linear=settings.inputs(self, "linear_inputs", schema.names),
            solitary=settings.inputs(self, "additive_inputs", schema.names),
        )
        if growth.min_span is not None and growth.min_span_alpha != _SPAN_ALPHA:
            raise ValueError("min_span_alpha applies only when min_span is 'auto'.")
        if text := [schema.names[j] for j in growth.linear if schema.level_counts[j]]:
            raise ValueError(f"linear_inputs lists {text[0]!r}, which is text.")
        return Recipe(
            growth=growth,
            criterion=criterion,
            max_kept=settings.number(self, "max_kept", 1, whole=True, unset=None),
            smooth=smooth,
            bounded=settings.choice(self, "extrapolation", ("bounded", "linear")) == "bounded",
        )

    @property
    def _mars(self) -> MarsFit:
        fit = self.state.fit
        return fit.mars if isinstance(fit, ExtendedFit) else fit

    @property
    def _output_names(self) -> tuple[str, ...]:
        return self.state.target.names

    @property
    def _formula(self) -> Formula:
        return describe_model(self._mars.model, self.state.schema, self._output_names)

    @property
    def coef_(self) -> Array:
        """A coefficient per column of `transform`, the intercept first; a row per output."""
        coef = self._mars.model.coef.T.copy()
        return coef[0] if self.state.target.flat and len(coef) == 1 else coef

    @property
    def pruning_path_(self) -> dict[str, Array]:
        """The criterion of the best model of each size. GCV is relative to the constant's."""
        fit = self._mars
        return {"terms": np.arange(1, fit.grown + 1), fit.criterion: fit.path.copy()}

    def transform(self, X: Any) -> Array:
        """The values of the model's terms, with shape (rows, terms). The first is the constant."""
        with threads.using(self.n_jobs):
            return self._mars.model.basis(self._encode(X)).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The terms, written in the inputs' names."""
        schema = self.state.schema
        if input_features is not None:
            schema = schema.renamed(list(map(str, input_features)))
        names = describe_model(self._mars.model, schema, self._output_names).term_names
        return np.array(names, dtype=object)

    def predict_contributions(self, X: Any) -> dict[str, Array]:
        """Parts that add up to the prediction: one per input or interaction.

        "(intercept)" is the constant, and "(bounds)" is what the prediction bounds took off. For
        counts the parts add up to the logarithm, and for classes to the log odds.
        """
        model, names = self._mars.model, self.state.schema.names
        with threads.using(self.n_jobs):
            parts = model.contributions(self._encode(X))
        named = {" * ".join(names[j] for j in key) or "(intercept)": v for key, v in parts.items()}
        if model.link != "logit":
            total = np.sum(list(parts.values()), axis=0)
            limits = model.limits
            if model.link == "log":
                limits = np.log(limits, where=limits > 0, out=np.full_like(limits, -np.inf))
            named["(bounds)"] = total.clip(limits[:, :1], limits[:, 1:]) - total
        flat = self.state.target.flat and model.coef.shape[1] == 1
        return {name: part[0] if flat else part.T for name, part in named.items()}

    def export(self, format: str = "python", *, table: str = "data") -> str:
        """The model as source text, bounds included.

        "python" defines ``predict(row)`` with the standard library alone, "sql" is a SELECT from
        `table`, and "latex" is an ``align*`` environment.
        """
        if format == "sql":
            return to_sql(self._formula, table)
        if format not in ("python", "latex"):
            raise ValueError(f"format must be 'python', 'sql' or 'latex', not {format!r}.")
        return to_python(self._formula) if format == "python" else to_latex(self._formula)

    def summary(self) -> Summary:
        """The terms and their coefficients, the fit on the training rows, and the bounds."""
        fit, formula = self._mars, self._formula
        scored = formula.outputs[-len(formula.coef) :]
        headings = [f"coefficient ({name})" for name in scored] if scored[1:] else ["coefficient"]
        table: dict[str, list[Any]] = dict(zip(headings, formula.coef, strict=True))
        table["term"] = formula.term_names
        facts = {
            "Rows": fit.rows,
            "Inputs used": f"{len(formula.inputs)} of {self.n_features_in_}",
            "Terms": f"{len(formula.terms)} kept of {fit.grown} grown",
            "Stopped because": fit.stop_reason,
            **self._fit_facts(),
        }
        factors = [factor for term in formula.terms for factor in term]
        hinge = (
            "c(u) is max(0, u) with its corner rounded."
            if any(f.rounded for f in factors)
            else "h(u) is max(0, u)."
        )
        notes = [f"{hinge} {_LINK_NOTES[formula.link].format(formula.outputs[0])}".strip()]
        title = f"{type(self).__name__} for {', '.join(self.state.target.names)}"
        return Summary(title, facts, table, notes + formula.bounds_in_words())

    def _fit_facts(self) -> dict[str, Any]:
        return {"R² (training)": self._mars.r2, "GRSq": float(self._mars.grsq)}


class MarsRegressorBase(MarsEstimator[Fit], Regressor[Fit]):
    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Target, Rows]:
        """Blocks of rows, in memory or on a cluster."""
        if is_lazy(X):
            from pliant._data.cluster import read_lazily

            return read_lazily(X, y, sample_weight)
        schema, target, sample = self._read(X, y, sample_weight)
        return schema, target, LocalRows.of(sample.weighted())
