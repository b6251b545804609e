"""Very uneven weights.

Under them a few heavy rows are nearly the whole table, and a search finds terms that fit their
noise. That is right only if those rows really are that much more precise.
"""

import numpy as np

from pliant._data.rows import Rows, effective_count
from pliant._data.sample import Sample
from pliant._mars.model import MarsModel
from pliant._runtime.records import Array

TEMPERED = 0.25  # a power that leaves even weights spread over four orders of magnitude usable
_UNEVEN = 0.4  # the effective number of rows, as a share of all
_PRECISION_SLOPE = -0.5  # of log error² on log weight: half-way from no relation to the inverse
_TINY = 1e-300


def are_uneven(samples: Rows) -> bool:
    return effective_count(samples) < _UNEVEN * samples.count


def _log_sums(sample: Sample, model: MarsModel) -> Array:
    sizes = np.abs(sample.y - model.predict(sample.x)).sum(axis=0)
    table = np.array([np.ones(len(sample)), np.log(sample.weight), 2 * np.log(sizes + _TINY)])
    return table @ table.T


def are_precisions(samples: Rows, tempered: MarsModel) -> bool:
    """Whether heavy rows have smaller errors, under a model that did not favour them."""
    sums = samples.total(_log_sums, tempered)
    (of_weights, joint), _ = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
    return bool(joint < _PRECISION_SLOPE * of_weights)
