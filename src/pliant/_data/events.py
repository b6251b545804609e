"""Where most rows share one target, as most policies have no claim, the others are the evidence."""

import numpy as np

from pliant._data.sample import Sample


def rarity(sample: Sample) -> float:
    """How many of its rows tell as much as one row of an ordinary table: 1 or more."""
    usual = np.median(sample.y, axis=1, keepdims=True)
    events = np.count_nonzero((sample.y != usual).any(axis=0))
    return max(1.0, len(sample) / (2 * events)) if events else 1.0
