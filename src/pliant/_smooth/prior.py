"""The parameters of a process as one vector, and what is believed of them before any rows are seen.

Variances are shares of the target's, and axes have about unit variance. The vector has the
logarithms of all but the bends, in the order of `covariance.derivatives`, and then of the noises.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pliant._runtime.records import Array
from pliant._smooth import covariance as c
from pliant._smooth.axes import MAX_BEND, Axes, with_bends
from pliant._smooth.covariance import Covariance

KernelName = Literal["auto", "gaussian", "matern", "exponential"]
_AMPLITUDES = {"gaussian": c.GAUSSIAN, "matern": c.MATERN, "exponential": c.EXPONENTIAL}
_TEXTBOOK_ROUGHNESS = {"gaussian": 1.0, "matern": 3.0, "exponential": 1.0}
_LEVEL_RATE = 1e12  # two levels then share nothing
_RANGE = 40.0  # of a logarithm, either way: past it a term is all there is, or is lost in rounding

# Each belief is a typical size, and the deviation of its logarithm. Errors on real tables and on
# simulators change little within a factor of 1.5 of the deviations.
_OVERALL = {
    c.GAUSSIAN: (0.3, 3.0),
    c.MATERN: (0.1, 3.0),
    c.EXPONENTIAL: (0.02, 3.0),
    c.ROUGHNESS: (3.0, 1.0),
    c.PAIRS: (0.05, 3.0),
    c.NOISE: (0.05, 4.0),  # wide, as a simulator has none
    c.SHARED: (0.03, 4.0),
}
# The axes also have a deviation in common, so that among many each is drawn towards the others.
# The first three sizes are those of all the axes together.
_BY_AXIS = {
    c.REACH: (0.5, 1.5, 2.0),
    c.LINE: (0.3, 1.5, 2.5),
    c.CURVE: (0.3, 1.5, 2.5),
    c.RATE: (0.5, 1.0, 1.5),
    c.BEND: (1.0, 1.0, 1.0),
}
_FEW_PAIRS = 6.0  # over their number, is added to their size: in a few inputs a quadratic is usual
# From the usual start, a search may never see that the pairs alone make a quadratic surface.
_TOWARDS_QUADRATIC = {c.PAIRS: 3.0, c.GAUSSIAN: -2.0, c.MATERN: -2.0, c.EXPONENTIAL: -2.0}


@dataclass(frozen=True)
class Fixed:
    """What the user fixed, in the units of the inputs and of the target. None is learned."""

    kernel: KernelName = "auto"
    additive: bool = True
    lengths: tuple[float, ...] = ()  # for each input, or zero
    signal: float | None = None
    noise: float | None = None


class Prior(NamedTuple):
    mean: Array  # of every parameter; minus infinity for a term that is left out
    free: Array  # the positions of those that are learned
    precision: Array  # (free, free)
    limit: Array  # (free,): of their sizes

    def cost(self, vector: Array) -> float:
        away = vector[self.free] - self.mean[self.free]
        return float(away @ self.precision @ away / 2)

    def start(self, is_quadratic: bool) -> Array:
        vector, moves = self.mean.copy(), np.zeros_like(self.mean)
        _split(moves)[1][list(_TOWARDS_QUADRATIC)] = list(_TOWARDS_QUADRATIC.values())
        vector[self.free] += is_quadratic * moves[self.free]
        return vector


def _split(vector: Array) -> tuple[Array, Array]:
    """Views of the parameters of the axes, and of the others."""
    by_axis = vector[: -c.CONSTANT]
    return by_axis.reshape(c.PER_AXIS, len(by_axis) // c.PER_AXIS), vector[-c.CONSTANT :]


def unpacked(vector: Array, axes: Axes) -> tuple[Covariance, Axes]:
    by_axis, overall = _split(vector)
    sizes = np.vstack([np.exp(by_axis), np.where(axes.is_text.T, 1.0, np.inf)])
    sizes[c.BEND] = 0.0
    # An additive process learns its own mean. The textbook's has that of the target.
    constant = float(sizes[c.CURVE].any())
    return Covariance(sizes, np.append(np.exp(overall), constant)), with_bends(
        axes, by_axis[c.BEND]
    )


def _variance(deviation: float, unit: float) -> float:
    return float(np.clip(deviation / unit, np.exp(-_RANGE / 2), np.exp(_RANGE / 2))) ** 2


def _set_sizes(axes: Axes, fixed: Fixed, unit: float, has_units: bool) -> Array:
    """Of the parameters that are not learned, and NaN for the others."""
    sizes = np.full(c.PER_AXIS * len(axes.read) + c.CONSTANT, np.nan)
    (by_axis, overall), is_text = _split(sizes), axes.is_text[:, 0]
    by_axis[c.LINE, is_text], by_axis[c.RATE, is_text] = 0.0, _LEVEL_RATE
    if not fixed.additive:
        by_axis[[c.LINE, c.CURVE, c.RATE]] = overall[c.PAIRS] = 0.0
    if fixed.kernel != "auto":
        overall[list(_AMPLITUDES.values())] = 0.0
        signal = np.nan if fixed.signal is None else _variance(fixed.signal, unit)
        overall[[_AMPLITUDES[fixed.kernel], c.ROUGHNESS]] = (
            signal,
            _TEXTBOOK_ROUGHNESS[fixed.kernel],
        )
    if fixed.noise is not None:
        overall[c.NOISE] = _variance(fixed.noise, unit)
    if fixed.noise is not None or not has_units:
        overall[c.SHARED] = 0.0
    for index, origin in enumerate(axes.origins.tolist() if fixed.lengths else ()):
        if fixed.lengths[origin]:
            step = 1.0 if axes.is_gap[index] else axes.steps[index]
            by_axis[c.REACH, index] = _variance(step, fixed.lengths[origin])
    return sizes


def make_prior(axes: Axes, may_bend: Array, fixed: Fixed, unit: float, has_units: bool) -> Prior:
    """`may_bend` has a flag for each axis, and `unit` is the deviation of the target."""
    count, sizes = len(axes.read), _set_sizes(axes, fixed, unit, has_units)
    of_axes = np.repeat([_BY_AXIS[kind] for kind in range(c.PER_AXIS)], count, axis=0)
    overall = [(*_OVERALL[kind], 0.0) for kind in range(c.CONSTANT)]
    typical, own, common = np.vstack([of_axes, overall]).T.copy()
    kinds = np.append(np.repeat(np.arange(c.PER_AXIS), count), np.full(c.CONSTANT, -1))
    typical[np.isin(kinds, (c.REACH, c.LINE, c.CURVE))] /= max(count, 1)
    _split(typical)[1][c.PAIRS] += _FEW_PAIRS / max(count, 1) ** 2

    is_free = np.isnan(sizes)
    with np.errstate(divide="ignore"):
        mean = np.log(np.where(is_free, typical, sizes))
    mean[kinds == c.BEND], is_free[kinds == c.BEND] = axes.bend[:, 0], may_bend
    free = np.flatnonzero(is_free)
    kinds = kinds[free]
    spread = np.diag(own[free] ** 2) + (kinds[:, None] == kinds) * common[free] ** 2
    return Prior(mean, free, np.linalg.inv(spread), np.where(kinds == c.BEND, MAX_BEND, _RANGE))
