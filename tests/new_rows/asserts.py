import numpy as np
from unlike import interval_scores


def assert_covers(model, X, y):
    """At least 80% for a 90% interval, and under twice as wide as a constant one need be."""
    below, above, width = interval_scores(model, X, y)
    assert below + above <= 0.2
    assert width < 2


def widths(model, X):
    return np.diff(model.predict_interval(X))[:, 0]
