"""Which of two drafts to keep. The plainer one stays unless the evidence is clear."""

from typing import NamedTuple

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._families.squared_error import SquaredError
from pliant._mars.basis import EXACT_FIT
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan
from pliant._mars.reweighting import Objective
from pliant._runtime.records import Array

# Errors on the user's scale are compared row by row, in standard errors. On a heavy tail a few
# rows decide them, and then the likelihood (Box and Cox 1964) is the better guide.
_NOTICEABLE, _CLEAR, _VERY_CLEAR = 1.0, 2.0, 3.0
_CONTRADICTS = 2.2  # a worse error that overrules the likelihood; one row alone gives about 1
_LIKELIER = 0.9  # of the plain model's deviation, in the same units
_FAR_LIKELIER = 0.4  # with so much, no other scale is worth a fit
_LITTLE_MORE = 1.2  # of the deviation of logarithms, which a simpler law may give up
_RISING_NOISE = 4.0  # standard errors of the correlation of squared errors with the prediction
LARGE_GAIN = 0.04  # of the squared error: more than a few lucky terms remove
_LEAST_GAIN = 0.01  # of the squared error, that another scale of an input must remove


def is_exact(draft: Draft) -> bool:
    return draft.choice.rss <= 10 * EXACT_FIT * draft.choice.selection.basis.total


def _mean_error(draft: Draft) -> float:
    if draft.family.reweighted:
        return (
            Objective.of(draft.blocks, draft.family, draft.design).value(draft.coef)
            * draft.optimism
        )
    return float(np.mean((draft.deviations / draft.layout.target_unit) ** 2))


def errs_less(challenger: Draft, holder: Draft, gain: float = _LEAST_GAIN) -> bool:
    """For drafts of the same target on the same scale."""
    return _mean_error(challenger) < (1 - gain) * _mean_error(holder)


def errs_more(challenger: Draft, holder: Draft) -> bool:
    return not is_exact(challenger) and errs_less(holder, challenger)


class _Entry(NamedTuple):
    model: MarsModel
    plan: Plan
    optimism: float

    @classmethod
    def of(cls, draft: Draft) -> "_Entry":
        return cls(draft.model, draft.layout.plan, draft.optimism)


def _paired_sums(
    sample: Sample, challenger: _Entry, holder: _Entry, unit: float, family: Family
) -> Array:
    first, second = (
        entry.optimism * family.loss(sample.y / unit, entry.model.predict(sample.x) / unit)[0]
        for entry in (challenger, holder)
    )
    weights = [entry.plan.weights_of(sample) for entry in (challenger, holder)]
    excess = (first - second) * np.maximum(*weights)
    return np.array([excess.sum(), excess @ excess])


def _excess_error(samples: Rows, challenger: Draft, holder: Draft) -> float:
    """How much more the challenger errs on the user's scale, in standard errors."""
    unit = np.abs(holder.layout.target_range).max()
    if not np.isfinite(challenger.optimism + holder.optimism):
        return np.inf
    family = holder.family if holder.family.survives_logs else SquaredError()
    total, squares = samples.total(
        _paired_sums, _Entry.of(challenger), _Entry.of(holder), unit, family
    )
    variance = squares - total**2 / samples.count
    return float(total / np.sqrt(variance)) if variance > 0 else 0.0


def is_clearly_better(samples: Rows, challenger: Draft, holder: Draft) -> bool:
    return _excess_error(samples, challenger, holder) < -_VERY_CLEAR


def is_about_as_good(samples: Rows, simpler: Draft, holder: Draft) -> bool:
    """Its deviation on their common scale is little more, and on the user's hardly so."""
    if simpler.deviations[0] > _LITTLE_MORE * holder.deviations[0]:
        return False
    return _excess_error(samples, simpler, holder) < _NOTICEABLE


class Verdict(NamedTuple):
    wins: bool
    is_final: bool


def judge_logarithms(samples: Rows, logged: Draft, plain: Draft) -> Verdict:
    if plain.family.reweighted:
        allowed = _NOTICEABLE if len(logged.coef) < len(plain.coef) else -_NOTICEABLE
        return Verdict(_excess_error(samples, logged, plain) < allowed, is_final=True)
    basis, layout = logged.choice.selection.basis, logged.layout
    mean_log = layout.target_centre + layout.target_unit * basis.mean
    ratio = (logged.deviations * np.exp(mean_log) / plain.deviations)[0]
    excess = _excess_error(samples, logged, plain)
    wins = excess < -_CLEAR or (ratio < _LIKELIER and excess < _CONTRADICTS)
    return Verdict(wins, is_final=wins and ratio < _FAR_LIKELIER)


def _noise_sums(sample: Sample, model: MarsModel, unit: float) -> Array:
    predictions = model.predict(sample.x)[0]
    table = np.array(
        [np.ones(len(sample)), predictions / unit, np.abs(sample.y[0] - predictions) / unit]
    )
    return (table * sample.weight) @ table.T


def noise_follows_mean(samples: Rows, draft: Draft) -> bool:
    sums = samples.total(_noise_sums, draft.model, np.abs(draft.layout.target_range).max())
    (of_means, joint), (_, of_sizes) = (
        sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
    )
    return bool(joint > 0 and joint**2 * samples.count > _RISING_NOISE**2 * of_means * of_sizes)
