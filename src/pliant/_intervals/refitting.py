"""Held-out errors for a model that keeps its rows, from refits without some of them."""

import math
from typing import Any

import numpy as np

from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample
from pliant._data.thinning import evenly
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._holdout.splits import ListedSplit, deal, tested_rows
from pliant._intervals.calibration import Calibration, calibrate
from pliant._runtime.records import Array

_HELD_SHARE = 0.1  # of the rows in each refit, so that it is nearly as good as the model
_MAX_HELD_ROWS = 4_000  # in all: they fix a coverage of 90% to half a point


def calibrate_by_refitting(
    learner: Learner[Sample, Any], sample: Sample, level_counts: Array
) -> Calibration:
    """The learner's fits have a `model`. It makes every choice anew, scales included."""
    sample, _ = merge_copies(sample.weighted())
    if len(sample) < 2:
        return Calibration((), np.empty((len(sample.y), 0)))
    held = evenly(len(sample), _MAX_HELD_ROWS)
    count = min(len(held), math.ceil(len(held) / len(sample) / _HELD_SHARE))
    folds = deal(np.arange(len(held)), count)
    splits = [ListedSplit(sample, held[folds == fold]) for fold in range(count)]
    refits = cross_fit(learner, splits, "Calibrating intervals")
    predictions = refits.predict(lambda fit, test: fit.model.predict(test.x))
    return calibrate(sample.take(tested_rows(splits)), predictions, level_counts)
