"""Whether the target, and which inputs, are better taken on a log scale."""

from dataclasses import replace

import numpy as np

from pliant._data.features import Features
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._data.traits import Traits
from pliant._formula.contest import is_exact
from pliant._mars.fitting import Draft
from pliant._mars.least_squares import solve_gram
from pliant._mars.plan import Plan
from pliant._runtime.records import Array

# Upper tails over lower tails. A product of inputs that vary by half has about the first.
_SKEWED_TARGET, _SKEWED_INPUT = 1.25, 2.0
_CLEAR_GAIN = 4.0  # in variances of the noise: what an input needs to go against its skew
_FEW_ROWS = 100  # with fewer, a skew of that size is within chance
# A greatest value over a least, within which a logarithm is as good as a line. A target's log costs
# several fits, and an input's none.
_NARROW_TARGET, _NARROW_INPUT = 1.25, 1.05
_MAX_SWEEPS = 3  # each input's scale hardly depends on the others'


def suggests_log(draft: Draft) -> bool:
    """Whether a log link is worth a fit. On a small table skew may not show, and a fit is cheap."""
    target, *others = draft.layout.target_traits
    if others or not 0 <= _NARROW_TARGET * target.least < target.greatest:
        return False
    if draft.family.reweighted and not (draft.family.survives_logs and target.least):
        return False
    return not is_exact(draft) and (target.skew > _SKEWED_TARGET or draft.blocks.count <= _FEW_ROWS)


def skewed_inputs(draft: Draft, allowed: tuple[int, ...]) -> list[int]:
    """Those that it uses, and that are positive."""
    used = [(j, draft.layout.traits[j]) for j in draft.model.read.tolist() if j in allowed]
    return [j for j, column in used if column and column.least > 0 and column.skew > _SKEWED_INPUT]


def _screening_sums(
    sample: Sample,
    plan: Plan,
    ranges: dict[int, tuple[float, float]],
    logged: list[int],
    log_target: bool,
    unit: float,
) -> Array:
    """The products among a constant, some features, the logarithms of some, and the target."""
    values = plan.features.values(sample.x)
    columns = [np.ones(len(sample))]
    for index, (low, high) in ranges.items():
        columns.append((values[index] - low) / (high - low))
    columns += [np.log(values[index] / ranges[index][0]) for index in logged]
    columns.append(np.log(sample.y[0] / unit) if log_target else sample.y[0] / unit)
    table = np.array(columns)
    weight = plan.weights_of(sample) * ~np.isnan(table).any(axis=0)
    table = np.nan_to_num(table)
    return (table * weight) @ table.T


def _rss(sums: Array, columns: list[int]) -> float:
    moments = sums[columns, -1:]
    explained = moments * solve_gram(sums[np.ix_(columns, columns)], moments)
    return max(float(sums[-1, -1] - explained.sum()), 0.0)


def inputs_to_log(
    samples: Rows, draft: Draft, allowed: tuple[int, ...], *, log_target: bool
) -> list[int]:
    """Those `allowed` inputs whose logarithm suits a linear model of the inputs in use."""
    layout = draft.layout
    if not log_target and not skewed_inputs(draft, allowed):
        return []
    traits: dict[int, Traits] = {j: column for j, column in enumerate(layout.traits) if column}
    positive = [j for j in allowed if 0 < _NARROW_INPUT * traits[j].least < traits[j].greatest]
    skewed = [j for j in positive if traits[j].skew > _SKEWED_INPUT]
    in_use = [j for j in draft.model.read.tolist() if j in traits]
    ranges = {j: (traits[j].least, traits[j].greatest) for j in in_use}
    ranges = {j: (low, high) for j, (low, high) in ranges.items() if low < high}
    undecided = [j for j in (positive if log_target else skewed) if j in ranges]
    unused = [j for j in skewed if j not in ranges] if log_target else []
    if not undecided:
        return unused

    unit = np.abs(layout.target_range).max()
    sums = samples.total(_screening_sums, layout.plan, ranges, undecided, log_target, unit)

    def rss(logs: set[int]) -> float:
        raw = [1 + place for place, j in enumerate(ranges) if j not in logs]
        return _rss(sums, [0, *raw, *(1 + len(ranges) + undecided.index(j) for j in logs)])

    logs = set(undecided) if log_target else set()
    for _ in range(_MAX_SWEEPS):
        before = set(logs)
        for index in undecided:
            with_log, without = rss(logs | {index}), rss(logs - {index})
            clear = _CLEAR_GAIN * min(with_log, without) / max(samples.count - len(ranges) - 1, 1)
            # Under a log link a power is the usual law, and under none a line is.
            if with_log < without + (clear if log_target else -clear):
                logs.add(index)
            else:
                logs.discard(index)
        if logs == before:
            break
    return sorted([*logs, *unused])


def with_logs(features: Features, inputs: list[int]) -> Features:
    return features.changing(*(replace(features[index], kind="log") for index in inputs))
