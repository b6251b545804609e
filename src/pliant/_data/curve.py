"""A piecewise-linear function of one input."""

from dataclasses import dataclass

import numpy as np

from pliant._runtime.records import Array, require, require_numbers

_MAX_SLOPE = 1e306  # a saved curve is refused beyond it, short of overflow


@dataclass(frozen=True)
class Curve:
    """It is constant past its end knots. A text input's values are the codes of its levels."""

    input: int
    x: Array  # the knots: ascending values of the input
    z: Array  # the curve there
    gap: float  # the curve at a gap

    def at(self, x: Array) -> Array:
        z = np.interp(x, self.x, self.z)
        z[np.isnan(x)] = self.gap
        return z

    def slope(self, x: Array) -> Array:
        """The derivative of `at`. At a knot, it is the mean of those on either side."""
        slopes = np.concatenate([[0.0], np.diff(self.z) / np.diff(self.x), [0.0]])
        from_left = slopes[np.searchsorted(self.x, x, "left")]
        from_right = slopes[np.searchsorted(self.x, x, "right")]
        return (from_left + from_right) / 2

    def check(self, inputs: int, least: float, greatest: float) -> None:
        """The curve must stay between `least` and `greatest`."""
        require_numbers("curves", (self.x.size,), self.x, self.z)
        require(0 <= self.input < inputs and self.x.size and (np.diff(self.x) > 0).all(), "curves")
        require((np.abs(np.diff(self.z)) / _MAX_SLOPE <= np.diff(self.x)).all(), "curves")
        values = np.append(self.z, self.gap)
        require(least <= values.min() and values.max() <= greatest, "curves")
