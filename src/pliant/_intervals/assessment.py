"""What a model's held-out predictions say: its errors, its intervals and any likely leak."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pliant._data.curve import Curve
from pliant._data.domain import profile_of
from pliant._data.exposure import as_totals
from pliant._data.sample import Sample, spread_of, spreads_of
from pliant._data.schema import Schema
from pliant._data.thinning import evenly
from pliant._data.traits import are_counts, is_grid, levels_of
from pliant._dependence.offsets import Offsets
from pliant._families.losses import Loss
from pliant._families.response import Response
from pliant._holdout.ways import LARGER, Way
from pliant._intervals.calibration import Calibration, Range, Widening, possible_values
from pliant._intervals.held_out import Error, HeldOut, Kind
from pliant._intervals.leaks import likely_leak
from pliant._intervals.measured import measured_widening
from pliant._intervals.probing import Probe
from pliant._intervals.spread import Spread, learn_proportional_spread, learn_spread
from pliant._runtime import threads
from pliant._runtime.models import Model
from pliant._runtime.records import Array, require

_PROBE_ROWS = 48  # settings of the other inputs, which give a deviation to about a tenth
_PROBED_INPUTS = 24  # the most important. Each costs some two thousand predictions
_LEAST_LEVELS, _ROWS_PER_LEVEL = 3, 3  # of a design; two levels say nothing of what lies between
_MEAN_SIZE = math.sqrt(2 / math.pi)  # of a normal error, in deviations


@dataclass(frozen=True)
class Assessment:
    calibration: Calibration | None = None
    errors: tuple[Error, ...] = ()  # that for the usual rows first
    leak: int | None = None

    def check(self, level_counts: Array, outputs: int) -> None:
        if self.calibration:
            self.calibration.check(level_counts, outputs)
        for error in self.errors:
            error.check()
        require(self.leak is None or 0 <= self.leak < len(level_counts), "leak")


def _with_deviation(usual: Error, deviations: Array, sample: Sample) -> Error:
    spreads = spreads_of(sample.y)[:, 0]
    share = float(np.sqrt(np.mean((deviations / spreads) ** 2)))
    rmse = math.hypot(usual.rmse, share * spreads[0])
    mae = math.hypot(usual.mae, _MEAN_SIZE * share * spreads[0])
    return Error("between", "", rmse, mae, usual.r2 - share**2, usual.rows)


class _Probed(NamedTuple):
    """What one input adds."""

    widenings: list[Widening]
    ranges: list[Range]
    between: list[Array]  # the deviation between its levels, for each output


@dataclass(frozen=True)
class Subject:
    """A fitted model that is to be judged."""

    model: Model
    importances: Array
    schema: Schema
    loss: Loss
    errs_in_proportion: bool = False  # to its predictions
    least_error: float = 0.0  # that its intervals allow for, as a share of the target's deviation


@dataclass(frozen=True)
class Assessor:
    """The training rows are in a fixed order. Under an exposure they hold rates, as do folds."""

    subject: Subject
    sample: Sample
    periodic: tuple[int, ...] = ()  # the inputs that go round, and so have no ends
    groups: str | None = None  # the name of the user's groups, if the rows' units are those

    def assess(
        self, usual: HeldOut | None, others: list[HeldOut], level: Offsets | None
    ) -> Assessment:
        """`usual` has rows that were held out at random, and `others` those held out in a way."""
        schema, family = self.subject.schema, self.subject.loss.family
        sample, level_counts = as_totals(self.sample, schema), schema.level_counts
        if usual is None:
            return Assessment(Calibration(Spread((), np.empty((len(sample.y), 0)))))
        errors, widenings, measured = [usual.error(*self.usual_rows, schema, family)], [], []
        usual = usual.in_totals(schema)
        for held in (each.carried_on(level) for each in others):
            assert held.way
            error = held.error(held.way.kind, schema.names[held.way.input], schema, family)
            matters = held.way.matters(error.size, errors[0].size)
            errors += [error] if matters else []
            if matters or held.is_forecast:  # even a plain trend grows less sure with distance
                totals = held.in_totals(schema)
                widenings.append(measured_widening(totals, sample, level_counts, level))
                measured.append(held.way)

        residuals = usual.tested.y - usual.predictions
        deviations = np.array([[spread_of(row)] for row in residuals])
        probed, ranges, between = self._probed(deviations, measured)
        if between.any() and not family.measure:  # only squared errors add up so
            error = _with_deviation(errors[0], between, sample)
            errors += [error] if error.rmse > LARGER * errors[0].rmse else []
        learn = learn_proportional_spread if self.subject.errs_in_proportion else learn_spread
        if least := self.subject.least_error:
            sizes = [least * spread_of(output) for output in sample.y]
            widenings.append(
                Widening(tuple(Curve(0, np.zeros(1), np.full(1, s), s) for s in sizes))
            )
        spread = learn(replace(usual.tested, y=usual.predictions), residuals, level_counts)
        # Between the levels of a design, or with more exposure, the target may pass any seen.
        is_open = errors[-1].kind == "between" or schema.exposure
        bounds = Response.floored(sample.y) if is_open else possible_values(sample.y)
        calibration = Calibration(spread, bounds, (*widenings, *probed), tuple(ranges))
        leak = self.likely_leak(tuple(held.way for held in others if held.way))
        return Assessment(calibration, tuple(errors), leak)

    def likely_leak(self, ways: tuple[Way, ...], *, classes: bool = False) -> int | None:
        """What a time or a group gives away is no leak, and has an error of its own."""
        columns = self.subject.schema.columns
        suspects = self.subject.importances * [column.kind != "date" for column in columns]
        suspects[[way.input for way in ways]] = 0.0
        return likely_leak(self.sample, suspects, classes=classes)

    @property
    def usual_rows(self) -> tuple[Kind, str]:
        """What rows held out at random are new in, and the name of that."""
        if self.groups:
            return "group", self.groups
        return "row" if self.sample.units is None else "setting", ""

    def _probed(
        self, usual: Array, measured: list[Way]
    ) -> tuple[list[Widening], list[Range], Array]:
        """Also returns the deviation that settings between all the levels add, for each output."""
        x, importances = self.sample.x, self.subject.importances
        probe = Probe(self.subject.model.predict, x[:, evenly(x.shape[1], _PROBE_ROWS)], usual)
        ways = {way.input: way for way in reversed(measured)}
        main = np.argsort(-importances, kind="stable")[:_PROBED_INPUTS].tolist()
        probe.predict(probe.rows)  # so that threads do not each prepare what the model caches
        found = threads.run_each(
            lambda index: self._along(index, ways.get(index), probe),
            [j for j in main if importances[j]],
        )
        widenings, ranges, between = [], [], np.zeros(len(usual))
        for each in found:
            widenings += each.widenings
            ranges += each.ranges
            for deviation in each.between:
                between = np.hypot(between, deviation)
        return widenings, ranges, between

    def _along(self, index: int, way: Way | None, probe: Probe) -> _Probed:
        """`way` is that which the input marks, if its error was measured."""
        x, kind, found = self.sample.x, self.subject.schema.columns[index].kind, _Probed([], [], [])
        is_trait = way and kind == "number" and way.kind == "group" and not way.is_shared
        if (way and not is_trait) or kind == "date":
            return found
        if kind == "text":
            return _Probed([probe.at_new_level(index, x[index])], [], [])
        ordered = profile_of(x[index]).ordered
        if index not in self.periodic and len(ordered) and ordered[0] < ordered[-1]:
            found.widenings.append(probe.outside(index, ordered))
            found.ranges.append(Range.of(index, ordered))
        levels = levels_of(x[index], _ROWS_PER_LEVEL)
        if not way and levels is not None and len(levels) >= _LEAST_LEVELS:
            widening, deviation = probe.between(index, levels)
            found.widenings.append(widening)
            if not are_counts(levels) or is_grid(x):
                found.between.append(deviation)
        return found
