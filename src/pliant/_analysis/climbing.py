"""The highest point of a model within a region, from several starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from pliant._analysis.region import Region
from pliant._runtime import progress
from pliant._runtime.records import Array

_MIXTURES = 2_000  # of two rows each, that are tried beside the rows themselves
_STARTS = 8
_APART = 0.15  # of some input's range, between starts, so that they may find different peaks
_ROUNDS = 4  # of moving the numbers and then trying each choice; the second seldom gains
_ITERATIONS, _TOLERANCE = 60, 1e-9  # of SLSQP, on heights that span about one
_ROOM = 1.05  # over the least excess, where fixed values leave no setting inside
_ROUNDING = 1e-6  # by which SLSQP may pass a limit
_BACK = np.array([1.0, 0.999, 0.99, 0.9, 0.75, 0.5, 0.25])  # shares of a move that passed one


@dataclass(frozen=True)
class Climb:
    height: Callable[[Array], Array]  # from (inputs, settings) to (settings,)
    slopes: Callable[[Array], Array]  # to (inputs, settings)
    region: Region
    fixed: dict[int, float]

    @cached_property
    def continuous(self) -> list[int]:
        settled = {*self.fixed, *self.region.choices}
        return [index for index in range(len(self.region.rows)) if index not in settled]

    def _with_fixed(self, x: Array) -> Array:
        """The continuous inputs make way for them, as the other parts of a mixture must."""
        region, free, moved = self.region, self.continuous, x.copy()
        for index, value in self.fixed.items():
            moved[index] = value
        pull = region.precision[free] @ (region.shares(moved) - region.shares(x))
        moved[free] -= region.width[free] * np.linalg.solve(region.precision[free][:, free], pull)
        moved[free] = moved[free].clip(region.low[free], region.high[free])
        return moved

    @cached_property
    def _candidates(self) -> tuple[Array, Array]:
        """Settings, and the excess of each."""
        rows, free, random = self.region.rows, self.continuous, np.random.default_rng(0)
        mixed, others = (rows[:, random.integers(rows.shape[1], size=_MIXTURES)] for _ in range(2))
        mixed[free] += random.random(_MIXTURES) * (others[free] - mixed[free])
        candidates = self._with_fixed(np.hstack([rows, mixed]))
        return candidates, self.region.excess(candidates)

    @cached_property
    def limit(self) -> float:
        """Of the excess. It is over one if the fixed values leave nothing inside the region."""
        least = float(self._candidates[1].min())
        return 1.0 if least <= 1 + _ROUNDING else _ROOM * least

    def _best_of(self, settings: Array) -> Array:
        """The first is within the limit, and is kept unless another is higher."""
        is_allowed = self.region.excess(settings) <= self.limit * (1 + _ROUNDING)
        is_allowed[0] = True
        return settings[:, [np.where(is_allowed, self.height(settings), -np.inf).argmax()]]

    def _moved(self, start: Array, unit: float) -> Array:
        """SLSQP works on axes along which the region is round, however thin it is."""
        region, free = self.region, self.continuous
        sizes, axes = np.linalg.eigh(region.precision[free][:, free])
        stretch, first = axes / np.sqrt(sizes), self.height(start)[0]
        shares = region.shares(start)[free, 0]

        def setting(step: Array) -> Array:
            moved = start.copy()
            moved[free] += region.width[free] * (stretch @ step)[:, None]
            moved[free] = moved[free].clip(region.low[free], region.high[free])
            return moved

        def cost(step: Array) -> float:
            return (first - self.height(setting(step))[0]) / unit

        def slopes(step: Array) -> Array:
            return -(self.slopes(setting(step)) * region.width)[free, 0] / unit @ stretch

        pull = (region.precision[free] @ (region.shares(start) - region.centre))[:, 0] @ stretch
        spare = self.limit - region.leverages(start)[0]
        limits = [
            (lambda s: shares + stretch @ s, lambda s: stretch),
            (lambda s: 1 - shares - stretch @ s, lambda s: -stretch),
            (lambda s: spare - s @ (2 * pull + s), lambda s: -2 * (pull + s)),
            (lambda s: self.limit - region.remoteness(setting(s)), None),
        ]
        step = minimize(
            cost,
            np.zeros(len(free)),
            jac=slopes,
            method="SLSQP",
            constraints=[{"type": "ineq", "fun": fun, "jac": jac} for fun, jac in limits],
            options={"maxiter": _ITERATIONS, "ftol": _TOLERANCE},
        ).x
        step = np.nan_to_num(step, posinf=0.0, neginf=0.0)
        return self._best_of(np.hstack([start, *(setting(share * step) for share in _BACK)]))

    def _climbed(self, setting: Array, unit: float) -> Array:
        for _ in range(_ROUNDS):
            moved = setting = self._moved(setting, unit) if self.continuous else setting
            for index in sorted(self.region.choices.keys() - self.fixed.keys()):
                choices = self.region.tried(index)
                tried = np.repeat(setting, 1 + len(choices), axis=1)
                tried[index, 1:] = choices
                setting = self._best_of(tried)
            if np.array_equal(setting, moved):
                break
        return setting

    def highest(self) -> Array:
        """(inputs, 1)"""
        region, (candidates, excess) = self.region, self._candidates
        candidates = candidates[:, excess <= self.limit * (1 + _ROUNDING)]
        heights = self.height(candidates)
        candidates = candidates[:, np.argsort(-heights, kind="stable")]
        peaks: list[Array] = []
        with progress.stage("Searching", _STARTS) as advance:
            while candidates.size and len(peaks) < _STARTS:
                start = candidates[:, :1]
                peaks.append(self._climbed(start, float(np.ptp(heights)) or 1.0))
                scale = np.where(region.is_text[:, None], 1.0, region.width)
                candidates = candidates[
                    :, (np.abs(candidates - start) / scale).max(axis=0) > _APART
                ]
                advance()
        return self._best_of(np.hstack(peaks))
