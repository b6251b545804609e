"""Observed targets, in the terms of a fitted model."""

from typing import Any

import numpy as np

from pliant._data.labels import read_labels
from pliant._data.sample import numeric_target
from pliant._data.sources import label_of
from pliant._runtime.records import Array


def encoded_target(model: Any, y: Any) -> Array:
    """(outputs, rows). A class becomes its position in the model's `classes_`."""
    if not hasattr(model, "classes_"):
        values = numeric_target(y)[1]
        if len(values) != len(model.state.target.names):
            raise ValueError("y must have the shape of the model's output.")
        return values
    codes = {label_of(label): code for code, label in enumerate(model.classes_.tolist())}
    distinct, places = np.unique(read_labels(y)[1], return_inverse=True)
    labels = list(map(label_of, distinct.tolist()))
    if unknown := [label for label in labels if label not in codes]:
        raise ValueError(f"y has the class {unknown[0]!r}, which the model was not fitted to.")
    return np.array([codes[label] for label in labels], dtype=np.float64)[places][None]
