"""A Gaussian process in words and figures."""

import numpy as np

from pliant._data.schema import Schema
from pliant._explain.summary import show
from pliant._runtime.records import Array
from pliant._smooth import covariance as c
from pliant._smooth.axes import MAX_AXES
from pliant._smooth.learner import FULL, SmoothFit
from pliant._smooth.process import Process

_BENT = np.log(2.0)  # a scale is named once its slope differs twofold between the ends
_NEAR_LOG = 0.3  # of the bend of a true logarithm
_SHOWN_SHARE = 0.005  # less would be printed as 0%
_TERM_ROWS = 64  # of the centres, at which each term's variation is measured


def _own_axes(process: Process) -> list[tuple[int, int]]:
    """Each axis that reads an input itself, with that input."""
    axes = process.axes
    pairs = enumerate(axes.read.tolist())
    return [(at, j) for at, j in pairs if j < axes.features.inputs and not axes.is_gap[at]]


def lengths_of(process: Process) -> Array:
    """(outputs, inputs). An input that it does not read has an infinite one."""
    lengths = np.full((len(process.coef), process.axes.features.inputs), np.inf)
    with np.errstate(divide="ignore", over="ignore"):
        of_axes = process.axes.steps / np.sqrt(process.covariance.by_axis[c.REACH])
    for axis, index in _own_axes(process):
        lengths[:, index] = of_axes[axis]
    return lengths


def noise_of(process: Process) -> Array:
    return process.unit[:, 0] * np.sqrt(process.covariance.overall[[c.NOISE, c.SHARED]].sum())


def scales_of(process: Process, schema: Schema) -> list[str]:
    """A word for each input."""
    axes, words = process.axes, ["levels" if count else "plain" for count in schema.level_counts]
    for axis, index in _own_axes(process):
        kind, bend, low = axes.features[index].kind, axes.bend[axis, 0], axes.low[axis, 0]
        of_log = np.log(low + axes.width[axis, 0]) - np.log(low) if low > 0 else np.inf
        if kind != "value":
            words[index] = "log" if kind == "log" else "cyclic"
        elif abs(bend) > _BENT:
            is_log = abs(bend - of_log) < _NEAR_LOG * bend
            words[index] = "near log" if is_log else "concave" if bend > 0 else "convex"
    return words


def kernel_in_words(process: Process) -> str:
    """Its terms, by their shares of the variance between rows that it expects."""
    by_axis, overall = process.covariance
    points = process.centres[:, :: -(-process.centres.shape[1] // _TERM_ROWS)]
    count, places = points.shape[1], c.with_padding(points)

    def variation(of_axes: list[int], kept: list[int]) -> float:
        own_axes, own = by_axis.copy(), np.zeros_like(overall)
        own_axes[[kind for kind in (c.LINE, c.CURVE) if kind not in of_axes]] = 0.0
        own[[*kept, c.ROUGHNESS]] = overall[[*kept, c.ROUGHNESS]]
        matrix = c.between(c.Covariance(own_axes, own), points.T.copy(), places, count)
        return max(float(matrix.diagonal().mean() - matrix.mean()), 0.0)

    singles = variation([c.LINE, c.CURVE], [])
    terms = {
        "single effects": singles,
        "their pairs": variation([c.LINE, c.CURVE], [c.PAIRS]) - singles,
        "Gaussian": variation([], [c.GAUSSIAN]),
        "Matérn 3/2": variation([], [c.MATERN]),
        "exponential": variation([], [c.EXPONENTIAL]),
    }
    total = sum(terms.values()) or 1.0
    ordered = sorted(terms.items(), key=lambda term: -term[1])
    shown = (f"{name} {size / total:.0%}" for name, size in ordered if size > _SHOWN_SHARE * total)
    return ", ".join(shown) or "constant"


def noise_in_words(process: Process, noise: float) -> str:
    return f"{show(100 * noise)}% of the prediction" if process.scale.is_log else show(noise)


def notes_on(fit: SmoothFit, schema: Schema, outputs: tuple[str, ...]) -> list[str]:
    first, rows, notes = fit.model.processes[0], fit.distinct_rows, []
    if outputs[1:]:
        notes.append(f"The lengths, scales, link, kernel and noise are those for {outputs[0]}.")
    if len(rows) > FULL.exact_rows:
        notes.append(
            f"The process is approximate: it rests on {first.centres.shape[1]:,} of the rows, and "
            f"is fitted to {min(len(rows), FULL.rows):,}."
        )
    if len(first.axes.read) == MAX_AXES:
        notes.append(f"It reads at most {MAX_AXES} inputs: those that say most, each alone.")
    held = first.axes.is_held(rows.x).sum(axis=1)
    for count, index in zip(held.tolist(), first.axes.origins.tolist(), strict=True):
        if count:
            notes.append(
                f"{count:,} training row{'s' * (count > 1)} with a far value of "
                f"{schema.names[index]} {'were' if count > 1 else 'was'} held at its bound."
            )
    return notes
