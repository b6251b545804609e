"""The settings for which a model predicts the most, or the least."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from pliant._analysis.climbing import Climb
from pliant._analysis.region import Region
from pliant._data.schema import Column, Schema
from pliant._data.sources import label_of
from pliant._estimators import settings
from pliant._estimators.base import Estimator, require_coverage
from pliant._explain.summary import Summary, show
from pliant._runtime import threads
from pliant._runtime.limits import MAX_OPTIMIZED_INPUTS
from pliant._runtime.records import Array

_AT_END = 1e-6  # of a range
_AT_EDGE = 0.99  # of the excess that is allowed


@dataclass(frozen=True, repr=False)
class Optimum:
    """The best settings that `optimize` found. It prints in a terminal and displays in a notebook.

    Attributes
    ----------
    settings : dict
        A value for every input, by name, or by position if the inputs have no names. It is None for
        an unused input of which the table has no value.
    prediction : float
        The model's prediction at those settings. For a classifier, the probability of the class.
    interval : tuple of two floats, or None
        The ends of `predict_interval` at those settings. It is None for a classifier, and for a
        model with too few held-out errors.
    notes : list of str
        Cautions, such as that the settings lie at the edge of what the table covers.
    """

    settings: dict[Any, Any]
    prediction: float
    interval: tuple[float, float] | None
    notes: list[str]
    _summary: Summary

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary._repr_html_()


def _output_of(model: Any, output: Any) -> tuple[int, str]:
    """Its position, and its name in words. Of two classes the second is the usual one."""
    labels = model.view_surface().labels
    names = list(map(label_of, model.classes_.tolist())) if is_classifier(model) else list(labels)
    if output is None and len(names) == 1 + is_classifier(model):
        return len(names) - 1, labels[-1]
    if label_of(output) in names:
        return (index := names.index(label_of(output))), labels[index]
    if not is_classifier(model) and type(output) is int and 0 <= output < len(names):
        return output, labels[output]
    raise ValueError(f"output must say which to optimize: one of {', '.join(map(str, names))}.")


def _fixed_values(schema: Schema, fixed: Mapping[Any, Any] | None) -> dict[int, float]:
    """An exposure is one, unless it is among them."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f"fixed must map columns to their values, not be {fixed!r}.")
    values = {schema.exposure.input: 1.0} if schema.exposure else {}
    for name, value in (fixed or {}).items():
        index = settings.position("fixed", name, schema.names)
        column = schema.columns[index]
        if np.ndim(value):
            raise ValueError(f"{column.name!r} can be fixed at one value, not at {value!r}.")
        alone = Schema((column,), named=True)
        values[index] = float(alone.encode({column.name: [value]})[0, 0])
        if column.kind == "text" and not values[index] and any(column.levels):
            levels = ", ".join(map(str, column.levels[:10])) + ", ..." * (len(column.levels) > 10)
            raise ValueError(f"{column.name!r} cannot be fixed at {value!r}; it has {levels}.")
        if np.isnan(values[index]):
            raise ValueError(f"{column.name!r} cannot be fixed at a gap.")
    return values


def _decoded(column: Column, value: float) -> Any:
    if column.kind == "text":
        return column.levels[int(value) - 1] if value else None
    if column.kind == "date":
        return np.datetime64(round(value * 86_400e6), "us").item()
    return value


def _remarks(climb: Climb, best: Array) -> list[str]:
    region, remarks = climb.region, []
    for index, share in enumerate(((best - region.low) / region.width)[:, 0].tolist()):
        is_varied = region.low[index, 0] < region.high[index, 0] and not region.is_text[index]
        if index in climb.fixed:
            remarks.append("fixed")
        elif is_varied and min(share, 1 - share) < _AT_END:
            remarks.append("its least" if share < _AT_END else "its greatest")
        else:
            remarks.append("")
    return remarks


def _notes(climb: Climb, best: Array, schema: Schema) -> list[str]:
    region = climb.region
    is_outside = ((best < region.low) | (best > region.high))[:, 0] & ~region.is_text
    if schema.exposure:
        is_outside[schema.exposure.input] = False
    notes = [
        f"{schema.names[index]} is fixed outside the range of the table."
        for index in np.flatnonzero(is_outside)
    ]
    if climb.limit > 1:
        notes.append("No rows are near the fixed values; the search kept as near as it could.")
    elif climb.continuous and region.excess(best)[0] > _AT_EDGE:
        notes.append("It is at the edge of what the table covers. Runs beyond may do better.")
    return notes


def optimize(
    model: Any,
    X: Any,
    maximize: bool = True,
    fixed: Mapping[Any, Any] | None = None,
    *,
    output: Any = None,
    coverage: float = 0.9,
) -> Optimum:
    """Find the inputs for which a model predicts the most, or the least.

    The search stays in the region that the rows of `X` cover, because the model is not to be
    trusted far from them. It favours places where the model errs on the good side, and the interval
    does not allow for that, so confirm the result with a run.

    Parameters
    ----------
    model : estimator
        Any fitted pliant estimator with at most 200 inputs.
    X : table of shape (rows, inputs)
        Rows that outline the region to search, usually the training rows. Give fewer to search a
        smaller region.
    maximize : bool, default=True
        True seeks the greatest prediction, and False the least.
    fixed : dict or None, default=None
        Inputs to hold still, with their values, such as `{"alloy": "brass"}`. An exposure is held
        at 1 unless it is among them.
    output : str, int, class label or None, default=None
        The name or position of the output to optimize, if there are several. For a classifier, the
        class whose probability to optimize; of two classes, None means the second.
    coverage : float, default=0.9
        The coverage of the interval, between 0 and 1.

    Returns
    -------
    Optimum
        The settings, with the prediction there and its interval.

    Examples
    --------
    The peak lies between the levels that were run.

    >>> import numpy as np
    >>> import pliant
    >>> heat, minutes = np.mgrid[150:201:10, 10:51:10].reshape(2, -1)
    >>> strength = 90 - (heat - 174) ** 2 / 50 - (minutes - 33) ** 2 / 40
    >>> runs = {"heat": heat, "minutes": minutes}
    >>> best = pliant.optimize(pliant.SmoothRegressor().fit(runs, strength), runs)
    >>> {name: round(value) for name, value in best.settings.items()}
    {'heat': 174, 'minutes': 33}
    >>> round(best.prediction)
    90
    """
    if not isinstance(model, Estimator):
        raise TypeError(f"optimize takes one of pliant's estimators, not a {type(model).__name__}.")
    if not isinstance(maximize, bool | np.bool_):
        raise ValueError(f"maximize must be True or False, not {maximize!r}.")
    require_coverage(coverage)
    schema, surface, sign = model.state.schema, model.state.model, 1 if maximize else -1
    if len(schema.names) > MAX_OPTIMIZED_INPUTS:
        raise ValueError(f"optimize takes a model of at most {MAX_OPTIMIZED_INPUTS} inputs.")
    (index, label), held, x = (
        _output_of(model, output),
        _fixed_values(schema, fixed),
        model._encode(X),
    )
    if not x.shape[1]:
        raise ValueError("X has no rows, so it covers no region.")
    if schema.exposure:  # it is no part of the region
        x = np.where(np.arange(len(x))[:, None] == schema.exposure.input, 1.0, x)

    with threads.fitting(model.n_jobs):
        region = Region.of(schema.columns, x)
        blanks = [j for j in np.flatnonzero(region.is_blank).tolist() if j not in held]
        if missed := [schema.names[j] for j in blanks if model.feature_importances_[j]]:
            raise ValueError(f"X has no value of {missed[0]!r} that the model knows; fix one.")
        climb = Climb(
            lambda x: sign * surface.predict(x)[index],
            lambda x: sign * surface.gradient(x)[index],
            region,
            held,
        )
        best = climb.highest()
        prediction, notes = float(surface.predict(best)[index, 0]), _notes(climb, best, schema)

    interval, facts = None, {"Prediction": show(prediction)}
    if hasattr(model, "_intervals_at"):
        try:
            lower, upper = model._intervals_at(best, coverage)[index, 0].tolist()
            interval = lower, upper
            facts[f"{100 * coverage:g}% interval"] = f"{show(lower)} to {show(upper)}"
        except ValueError as error:  # the settings are worth having without one
            notes.append(f"There is no interval. {error}")

    pairs = list(zip(schema.columns, best[:, 0].tolist(), strict=True))
    table = {
        "input": [column.label for column in schema.columns],
        "setting": ["any" if j in blanks else c.show(value) for j, (c, value) in enumerate(pairs)],
        "": _remarks(climb, best),
    }
    found = {
        column.name if schema.named else j: None if j in blanks else _decoded(column, value)
        for j, (column, value) in enumerate(pairs)
    }
    title = f"Settings for the {'greatest' if maximize else 'least'} {label}"
    return Optimum(found, prediction, interval, notes, Summary(title, facts, table, notes))
