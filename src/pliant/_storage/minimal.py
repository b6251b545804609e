"""A model that keeps its training rows is saved without the columns that it does not use."""

from dataclasses import replace
from typing import Any

import numpy as np

from pliant._data.sample import Sample
from pliant._data.schema import Schema
from pliant._estimators.auto import AutoFit
from pliant._estimators.base import State
from pliant._local.fuzzy_fitting import FuzzyFit
from pliant._local.mesh_fitting import MeshFit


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


def minimal(state: State[Any]) -> State[Any]:
    """For a finished state, which will not be fitted to those rows again."""
    fit, formulas = state.fit, list(state.calibration.noise if state.calibration else ())
    if isinstance(fit, FuzzyFit | MeshFit):
        space, used = fit.model.space, fit.model.used
        model: Any = replace(fit.model, space=replace(space, sample=_blanked(space.sample, used)))
    elif isinstance(fit, AutoFit):
        used = fit.model.used
        model = replace(fit.model, sample=_blanked(fit.model.sample, used))
        formulas += [fit.formula.fit.model] if fit.formula else []
    else:
        return state
    named = used.union(*(formula.used.tolist() for formula in formulas))
    return replace(
        state, schema=_without_levels(state.schema, named), fit=replace(fit, model=model)
    )
