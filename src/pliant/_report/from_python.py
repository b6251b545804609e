"""`pliant.report`: the command line's page, for a model and a table in memory."""

import os
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.new_rows import NewRows, are_new
from pliant._analysis.scores import named_cases
from pliant._data.sample import Sample, checked_weights, make_sample
from pliant._data.schema import Column
from pliant._estimators.base import Estimator
from pliant._estimators.holdout_settings import GROUP
from pliant._explain.targets import encoded_target
from pliant._holdout.units import number_groups
from pliant._report.findings import BUILT_AFRESH, Findings
from pliant._report.page import write_report
from pliant._runtime import threads
from pliant._tables.training import Roles, Training
from pliant.plots._probe import was_grouped

_COMPARED_ROWS = 1_000  # two models that agree on so many are one
_OTHER_ROWS = (
    "The model may have seen these rows, but a fresh fit to them gives another model. So the "
    f"errors are those of its settings, fitted again to these rows. {BUILT_AFRESH}"
)


def _series(column: Column, values: np.ndarray) -> pl.Series:
    if column.kind == "text":
        levels = pl.Series(column.name, ["(unseen)", *column.levels], pl.Categorical)
        return levels.gather(values.astype(np.int64))
    series = pl.Series(column.name, values, nan_to_null=True)
    if column.kind == "date":
        return (series * 86_400e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return series


def _as_training(model: Any, table: Sample, sample_weight: Any, groups: Any) -> Training:
    """The table as the model reads it, in the form that the command line has its own."""
    schema, name, y = model.state.schema, model.state.target.names[0], table.y[0]
    if groups is not None:
        label = getattr(groups, "name", None)
        label = label if isinstance(label, str) and label else GROUP
        groups = pl.Series(label, number_groups(groups, len(table)))
    exposure = schema.names[schema.exposure.input] if schema.exposure else None
    return Training(
        source="a table",
        inputs=pl.DataFrame(list(map(_series, schema.columns, table.x))),
        target=pl.Series(name, model.classes_[y.astype(int)] if is_classifier(model) else y),
        groups=groups,
        roles=Roles(name, exposure=exposure),
        weights=None
        if sample_weight is None
        else pl.Series(checked_weights(sample_weight, len(y))),
    )


def _on_new_rows(model: Any, data: Training, table: Sample) -> Findings:
    rows = NewRows(model, data, table)
    scores = [rows.score(type(model).__name__), rows.score_linear()]
    how = "fitted to its training rows" if rows.training else "cross-validated on the new rows"
    remark = f"The model was scored as it is, and the baselines were {how}."
    return Findings(
        model, rows, scores, rows.score_constant(), named_cases(scores[:1], rows.schema), remark
    )


def _by_refitting(model: Any, data: Training, table: Sample) -> Findings:
    """The same rows give the same model, so a fresh fit tells whether these were its rows."""
    if data.groups is None and was_grouped(model):
        raise ValueError(
            "The model was fitted with groups. Without them, its error would look too small."
        )
    evaluation = Evaluation(data, classify=is_classifier(model))
    if evaluation.classify and len(evaluation.classes) < len(model.classes_):
        raise ValueError(
            "y lacks a class of the model's. If these rows are new, add new_rows=True."
        )
    fresh = evaluation.fit_all_rows(clone(model))
    scores = [evaluation.score(type(model).__name__, fresh, alone=True), evaluation.score_linear()]
    some = slice(_COMPARED_ROWS)
    own, other = (
        model._predict_encoded(table.x[:, some]),
        fresh._predict_encoded(evaluation.x[:, some]),
    )
    shown, remark = (
        (fresh, BUILT_AFRESH) if np.allclose(own, other, 1e-6, 0.0) else (model, _OTHER_ROWS)
    )
    cases = named_cases(scores[:1], evaluation.schema)
    return Findings(shown, evaluation, scores, evaluation.score_constant(), cases, remark)


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    groups: Any = None,
    new_rows: bool | None = None,
) -> None:
    """Write the page of ``pliant fit --report``: one HTML file that needs no network.

    Its errors are always out of sample. On the training rows, the model's settings are
    cross-validated, which takes the time of several fits. On new rows, the model is scored as
    it is. The page says which was done, and the model is not changed.

    Parameters
    ----------
    model : estimator
        Any fitted model of pliant's, with one target.
    X : table
        The inputs, of the training rows or of new ones.
    y : array-like of shape (rows,)
        Their targets.
    path : str or path-like
        The file to write. It is replaced only once the page is complete.
    sample_weight, groups : array-like of shape (rows,), optional
        As in `fit`.
    new_rows : bool, optional
        Whether the model has seen none of these rows. By default it compares them with its
        training rows. A model from a file cannot, and takes them as seen.

    Examples
    --------
    >>> pliant.report(model, X, y, "report.html")  # doctest: +SKIP
    """
    if not isinstance(model, Estimator):
        raise TypeError(f"report needs one of pliant's estimators, not a {type(model).__name__}.")
    if (targets := len(model.state.target.names)) > 1:
        raise ValueError(f"A report is about one target, and this model has {targets}.")
    table = make_sample(model._encode(X), encoded_target(model, y), sample_weight)
    data = _as_training(model, table, sample_weight, groups)
    is_new = are_new(model, table) if new_rows is None else new_rows
    with threads.fitting(model.n_jobs):
        write_report(path, (_on_new_rows if is_new else _by_refitting)(model, data, table))
