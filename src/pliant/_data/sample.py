"""Training rows: inputs, targets and weights, checked once."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from pliant._data.schema import require_bounded
from pliant._data.sources import as_array, is_gap
from pliant._runtime.limits import MAX_OUTPUTS
from pliant._runtime.records import Array, require, require_arrays, require_numbers


@dataclass(frozen=True)
class Sample:
    x: Array  # (inputs, rows), as a Schema encodes them
    y: Array  # (outputs, rows)
    weight: Array  # (rows,)
    units: Array | None = None  # (rows,): those that share a number are held out together

    def __len__(self) -> int:
        return len(self.weight)

    @classmethod
    def joined(cls, samples: list["Sample"]) -> "Sample":
        fields = zip(*((sample.x, sample.y, sample.weight) for sample in samples), strict=True)
        x, y, weight = (np.concatenate(parts, axis=-1) for parts in fields)
        units = [sample.units for sample in samples if sample.units is not None]
        return cls(x, y, weight, np.concatenate(units) if units else None)

    def take(self, rows: Array | slice) -> "Sample":
        units = None if self.units is None else self.units[rows]
        return Sample(self.x[:, rows], self.y[:, rows], self.weight[rows], units)

    def numbered_units(self) -> Array:
        """From 0 up, with none skipped. Rows that have no units are each their own."""
        if self.units is None:
            return np.arange(len(self))
        return np.unique(self.units, return_inverse=True)[1]

    def weighted(self) -> "Sample":
        """Without the rows of weight zero, which count as deleted."""
        return self if self.weight.all() else self.take(np.flatnonzero(self.weight))

    def check(self, level_counts: Array, outputs: int) -> None:
        rows = self.weight.size
        require_arrays("inputs", np.float64, (len(level_counts), rows), self.x)
        require_numbers("targets", (outputs, rows), self.y)
        require_numbers("weights", (rows,), self.weight)
        require(rows and self.weight.min() >= 0 and 0 < self.weight.max() <= 1, "weights")
        require_bounded(self.x, ["inputs"] * len(self.x))
        require_bounded(self.y, ["targets"] * outputs)
        text = level_counts > 0
        require(((self.x[text] >= 0) & (self.x[text] <= level_counts[text, None])).all(), "levels")


@dataclass(frozen=True)
class Target:
    """What is predicted."""

    names: tuple[str, ...]
    flat: bool  # one output, given as a vector

    def shaped(self, values: Array) -> Array:
        """Values of shape (outputs, rows, ...) in the shape that the user gave the target."""
        return values[0] if self.flat else np.ascontiguousarray(values.swapaxes(0, 1))


def spread_of(values: Array) -> float:
    """The standard deviation, safe from overflow and underflow."""
    width = np.ptp(values)
    return width * np.std((values - values[0]) / width) if width else 0.0


def spreads_of(y: Array) -> Array:
    """A column of positive units, one for each output."""
    return np.array([[spread_of(output) or 1.0] for output in y])


def sizes_of(y: Array) -> Array:
    """As `spreads_of`, about zero: the root mean square."""
    return spreads_of(np.hstack([y, -y]))


def pooled_rmse(sample: Sample, predictions: Array) -> float:
    """Outputs count by their own spread, in the units of the first."""
    spreads = spreads_of(sample.y)
    squares = (((predictions - sample.y) / spreads) ** 2).mean(axis=0)
    return float(spreads[0, 0] * np.sqrt(np.average(squares, weights=sample.weight)))


def standardised(y: Array) -> Array:
    return (y - np.median(y, axis=1, keepdims=True)) / spreads_of(y)


def describe_target(y: Any) -> tuple[Target, Array]:
    """The target's names, and its cells with shape (outputs, rows)."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels: list[Any] = [getattr(y, "name", None)]
    if nw.dependencies.is_into_dataframe(y):
        frame = nw.from_native(y, eager_only=True)
        labels, y = list(frame.columns), frame.to_numpy()
    cells = as_array(y)
    if cells.ndim not in (1, 2) or not 0 < np.prod(cells.shape[1:]) <= MAX_OUTPUTS:
        raise ValueError(
            f"y must be a vector or have 1 to {MAX_OUTPUTS:,} columns, not shape {cells.shape}."
        )
    flat = cells.ndim == 1
    cells = cells[None] if flat else cells.T
    if not all(isinstance(label, str) for label in labels):
        labels = ["y"] if flat else [f"y{index}" for index in range(len(cells))]
    return Target(tuple(labels), flat), cells


def require_no_gaps(target: Target, cells: Array) -> None:
    for name, values in zip(target.names, cells, strict=True):
        gaps = sum(map(is_gap, values)) if values.dtype == object else (values != values).sum()
        if gaps:
            raise ValueError(f"The target {name!r} has {gaps:,} gaps (NaN); drop those rows.")


def numeric_target(y: Any) -> tuple[Target, Array]:
    target, cells = describe_target(y)
    require_no_gaps(target, cells)
    if cells.size and isinstance(cells.flat[0], dt.timedelta | np.timedelta64):
        durations = cells.astype("timedelta64[us]") if cells.dtype == object else cells
        cells = durations / np.timedelta64(1, "D")  # in days, as inputs are
    try:
        values = np.ascontiguousarray(cells, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The target {target.names[0]!r} must hold numbers: {error}.") from None
    require_bounded(values, target.names)
    return target, values


def checked_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weight = np.array(as_array(sample_weight), dtype=np.float64)
    if weight.ndim == 0:
        weight = np.full(rows, weight)
    if weight.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {rows:,} rows.")
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    return weight


def make_sample(x: Array, y: Array, sample_weight: Any) -> Sample:
    """Join the parts, with the weights scaled to a largest value of one."""
    rows = x.shape[1]
    if y.shape[1] != rows:
        raise ValueError(f"X has {rows:,} rows, but y has {y.shape[1]:,}.")
    if rows == 0:
        raise ValueError("The table has no rows.")
    weight = checked_weights(sample_weight, rows)
    if not weight.any():
        raise ValueError("Every sample_weight is zero.")
    weight /= weight.max()
    return Sample(x, y, weight)
