"""Plots of models and of their errors.

Each ``plot_*`` function computes a table, draws it on a Matplotlib `ax` and returns that `ax`.
The matching ``*_table`` function gives the table alone, as a dictionary of columns.
"""

from pliant.plots._effect_tables import effect_table, knot_table, partial_residual_table
from pliant.plots._effects import plot_effect
from pliant.plots._errors import (
    observed_table,
    over_time_table,
    plot_observed,
    plot_over_time,
    plot_qq,
    plot_rec,
    plot_residuals,
    qq_table,
    rec_table,
)
from pliant.plots._importance import importance_table, plot_importance
from pliant.plots._interactions import interaction_table, plot_interaction
from pliant.plots._ranking import calibration_table, lift_table, plot_calibration, plot_lift
from pliant.plots._selection import plot_folds, plot_selection, selection_table

__all__ = [
    "calibration_table",
    "effect_table",
    "importance_table",
    "interaction_table",
    "knot_table",
    "lift_table",
    "observed_table",
    "over_time_table",
    "partial_residual_table",
    "plot_calibration",
    "plot_effect",
    "plot_folds",
    "plot_importance",
    "plot_interaction",
    "plot_lift",
    "plot_observed",
    "plot_over_time",
    "plot_qq",
    "plot_rec",
    "plot_residuals",
    "plot_selection",
    "qq_table",
    "rec_table",
    "selection_table",
]
