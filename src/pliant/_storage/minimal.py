"""A model that keeps its training rows is saved without the columns that it does not use."""

from dataclasses import replace
from typing import Any

import numpy as np

from pliant._data.sample import Sample
from pliant._data.schema import Schema
from pliant._estimators.base import State
from pliant._intervals.assessment import Assessment
from pliant._local.fuzzy_fitting import FuzzyFit
from pliant._local.mesh_fitting import MeshFit
from pliant._methods.auto import AutoFit


def _blanked(sample: Sample, used: set[int]) -> Sample:
    is_used = np.isin(np.arange(len(sample.x)), list(used))
    return replace(sample, x=np.where(is_used[:, None], sample.x, 0.0))


def _without_levels(schema: Schema, used: set[int]) -> Schema:
    """A column's levels may be people's names. Those of an unused one become a lone gap."""
    columns = (
        replace(column, levels=(None,), reading=replace(column.reading, spellings=()))
        if column.levels and index not in used
        else column
        for index, column in enumerate(schema.columns)
    )
    return replace(schema, columns=tuple(columns))


def _minimal_fit(fit: Any) -> tuple[Any, set[int]]:
    """Also returns the inputs whose levels it needs."""
    used = fit.model.used
    if isinstance(fit, AutoFit):
        model: Any = replace(fit.model, sample=_blanked(fit.model.sample, used))
        used = used.union(fit.formula.fit.model.used.tolist() if fit.formula else ())
        used |= _read_by_intervals(fit.formula_assessment)
    else:
        space = fit.model.space
        model = replace(fit.model, space=replace(space, sample=_blanked(space.sample, used)))
    return replace(fit, model=model), used


def _read_by_intervals(assessment: Assessment | None) -> set[int]:
    return assessment.calibration.used if assessment and assessment.calibration else set()


def minimal(state: State[Any]) -> State[Any]:
    """For a finished state, which will not be fitted to those rows again."""
    if not isinstance(state.fit, FuzzyFit | MeshFit | AutoFit):
        return state
    (fit, named), fallbacks = _minimal_fit(state.fit), []
    for fallback in state.fallbacks:
        own, used = _minimal_fit(fallback.fit)
        fallbacks.append(replace(fallback, fit=own))
        named |= {*used, fallback.way.input}
    named |= _read_by_intervals(state.assessment)
    named |= state.calibration.used if state.calibration else set()
    schema = _without_levels(state.schema, named)
    return replace(state, schema=schema, fit=fit, fallbacks=tuple(fallbacks))
