"""A target that holds classes."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from pliant._data.sample import Target, describe_target, require_no_gaps
from pliant._runtime.limits import MAX_CLASSES
from pliant._runtime.records import Array


def read_labels(y: Any) -> tuple[Target, Array]:
    """The target, and its cells as a vector of numbers or of text."""
    target, cells = describe_target(y)
    name = target.names[0]
    if len(cells) > 1:
        raise ValueError(f"y must be one column of classes, not {len(cells)}.")
    if not target.flat:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    require_no_gaps(target, cells)
    labels = cells[0]
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) <= 1:
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biufU":
        raise ValueError(f"Unknown label type in {name!r}: use numbers or text.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"The target {name!r} holds infinity.")
    return Target(target.names, flat=True), labels


def check_classes(target: Target, classes: Array) -> None:
    name = target.names[0]
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > 2:
        raise ValueError(f"Unknown label type: {name!r} is continuous, not classes.")
    if not 2 <= len(classes) <= MAX_CLASSES:
        count = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise ValueError(f"The target {name!r} has {count}; it needs 2 to {MAX_CLASSES}.")


def class_codes(classes: Array, labels: Array) -> Array:
    """Each row's position among the sorted `classes`, as a target of shape (1, rows)."""
    return np.searchsorted(classes, labels)[None].astype(np.float64)
