"""A saved model's errors on new rows, in the measures that were reported when it was fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from pliant._analysis.baseline import fit_constant
from pliant._analysis.drift import Drift, drifted
from pliant._analysis.measures import figures_of, of_classes, of_numbers
from pliant._data.exposure import as_rates
from pliant._data.rows import as_rows
from pliant._data.sample import Sample, make_sample
from pliant._data.schema import Column
from pliant._estimators.base import Reported, State
from pliant._explain.errors import named_errors
from pliant._families.classes import Classes
from pliant._holdout.splits import ListedSplit
from pliant._intervals.held_out import HeldOut
from pliant._runtime.records import Array
from pliant._tables.labelled import Labelled


@dataclass(frozen=True)
class Scored:
    rows: int
    measures: dict[str, float]
    baseline: dict[str, float]  # of the constant that suits these rows best
    coverage: float | None  # None if the model has no intervals
    at_fit: Reported | None
    drift: list[Drift]


def target_columns(model: Any, name: str | None) -> tuple[Column, ...]:
    """How its targets are written. `name` stands in for that of the only one."""
    names, reading = model.state.target.names, model.state.schema.target_reading
    if name and names[1:]:
        raise ValueError(f"--target names one column, but the model predicts {len(names)}.")
    if is_classifier(model):
        return (Column(name or names[0], "text", model._output_names, reading=reading),)
    return tuple(Column(name or own, "number", reading=reading) for own in names)


def _at_fit(state: State[Any]) -> Reported | None:
    """A model that was saved from Python has only the errors of its summary."""
    if state.reported or not state.assessment:
        return state.reported
    for rows, error in named_errors(state.assessment, state.schema).items():
        return Reported.of(rows, figures_of(error, state.loss.family))
    return None


def _coverage(model: Any, data: Labelled, sample: Sample, interval: float) -> float | None:
    state = model.state
    if not (state.calibration or (state.assessment and state.assessment.calibration)):
        return None
    bounds = model.predict_interval(data.inputs, interval).reshape(len(sample), -1, 2)
    is_inside = (sample.y >= bounds[..., 0].T) & (sample.y <= bounds[..., 1].T)
    has_exposure = state.schema.amounts(sample.x) > 0
    return float(np.average(is_inside.mean(axis=0), weights=sample.weight * has_exposure))


def score(model: Any, data: Labelled, interval: float) -> Scored:
    state = model.state
    schema, family = state.schema, state.loss.family
    sample = make_sample(schema.encode(data.inputs), data.y, data.weights)
    rates = as_rates(sample, schema).weighted()
    if not len(rates):
        raise ValueError("No row has both a weight and an exposure above zero.")
    if is_classifier(model):
        family = Classes.of(as_rows(rates), len(model.classes_))
    for name, profile in zip(state.target.names, as_rows(rates).target_profiles(), strict=True):
        family.check_target(name, profile)

    def measures(predictions: Array) -> dict[str, float]:
        held = HeldOut.of(None, [ListedSplit(rates, np.arange(len(rates)))], predictions)
        return of_classes(held) if is_classifier(model) else of_numbers(held, schema, family)

    return Scored(
        rows=len(rates),
        measures=measures(model._predict_encoded(rates.x) / schema.amounts(rates.x)),
        baseline=measures(fit_constant(rates, family).predict(rates.x)),
        coverage=_coverage(model, data, sample, interval),
        at_fit=_at_fit(state),
        drift=drifted(state, rates.x),
    )
