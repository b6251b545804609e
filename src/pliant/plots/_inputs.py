"""Plots of how a model depends on its inputs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from pliant._data.domain import profile_of
from pliant._data.schema import Column
from pliant._data.traits import traits_of
from pliant._explain.formula import GAP
from pliant._explain.views import Viewable
from pliant.plots._canvas import ACCENT, FAINT, INK, Table, canvas, literal, literals, tick

# Points along an axis, and rows averaged at each: some thousands of predictions for a plot.
_CURVE_POINTS, _CURVE_ROWS = 25, 48
_SURFACE_POINTS, _SURFACE_ROWS = 13, 16
_QUICK_FACTOR = 10  # a formula can afford this many more rows
_MOST_LEVELS = 14  # as many labels as fit along an axis
_SAMPLE_ROWS = 20_000  # enough to place the trimmed ends
_TRIM = 0.005  # of the rows at each end, so that a stray value does not squeeze the plot
_DOTTED_ROWS = 300  # show where the rows lie without hiding the surface
_FEW_DAYS = 4  # a shorter axis shows times too
_SHORT_CYCLES = (7.0, 1.0)  # days: a week and a day
_MOST_TURNS = 4  # of a cycle along an axis; the curve's points could not follow more


class _Probe:
    """Partial dependence: the mean prediction with some inputs set and the rest as seen."""

    def __init__(self, model: Viewable, X: object, output: int) -> None:
        self.surface, self.output = model.view_surface(), output
        self.schema = self.surface.schema
        self.label = self.schema.target_reading.with_unit(self.surface.labels[output])
        x = self.schema.encode(X)
        rows = x.shape[1]
        if not rows:
            raise ValueError("X has no rows.")
        self.x = x[:, np.random.default_rng(0).choice(rows, min(rows, _SAMPLE_ROWS), replace=False)]

    def find(self, name: str | int) -> tuple[int, Column]:
        if name not in (*self.schema.names, *range(len(self.schema.names))):
            raise ValueError(f"The model has no input {name!r}.")
        index = self.schema.names.index(name) if isinstance(name, str) else name
        return index, self.schema.columns[index]

    def grid(self, index: int, points: int) -> np.ndarray:
        values = self.x[index][~np.isnan(self.x[index])]
        distinct, counts = np.unique(values if len(values) else [0.0], return_counts=True)
        if self.schema.level_counts[index]:
            return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        if len(distinct) <= points:
            return distinct
        least, greatest = traits_of(profile_of(values)).uncoded
        uncoded = values[(values >= least) & (values <= greatest)]
        low, high = np.quantile(uncoded, [_TRIM, 1 - _TRIM])
        return np.linspace(low, high, points) if low < high else distinct[[0, -1]]

    def knots(self, index: int) -> np.ndarray:
        return self.surface.knots.get(index, np.empty(0))

    def average(self, settings: dict[int, np.ndarray], rows: int) -> np.ndarray:
        """The mean prediction at each point. `settings` gives some inputs' values at the points."""
        background = self.x[:, : rows * _QUICK_FACTOR if self.surface.is_quick else rows]
        points = max(map(len, settings.values()))
        x = np.tile(background, points)
        for index, values in settings.items():
            wanted = np.repeat(values, background.shape[1])
            if self.schema.columns[index].kind == "date":
                wanted = _keeping_short_cycles(wanted, x[index])
            x[index] = wanted
        return self.surface.predict(x)[self.output].reshape(points, -1).mean(axis=1)


def _keeping_short_cycles(wanted: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Near the `wanted` dates, each row keeps its weekday or its time of day.

    A cycle that is too short to draw is then averaged out, and not sampled at random.
    """
    for period in _SHORT_CYCLES:
        if np.ptp(wanted) > _MOST_TURNS * period:
            return wanted + np.nan_to_num((seen - wanted + period / 2) % period - period / 2)
    return wanted


def _decoded(column: Column, values: np.ndarray) -> np.ndarray:
    if column.kind == "text":
        levels = ["(unseen)", *(GAP if level is None else level for level in column.levels)]
        return np.array(levels, dtype=object)[values.astype(int)]
    return (values * 86400).round().astype("datetime64[s]") if column.kind == "date" else values


def _place(axis: Axis, values: np.ndarray) -> np.ndarray:
    """Positions along `axis` for decoded values, with ticks to suit."""
    if values.dtype == object:
        axis.set_ticks(range(len(values)), literals(values))
        return np.arange(len(values))
    if values.dtype.kind != "M":
        if len(values) < 4:
            axis.set_ticks(values)
        return values
    days = values.astype(np.int64) / 86400
    if np.ptp(days) > _FEW_DAYS:
        axis.set_major_locator(MaxNLocator(3, integer=True))
        unit = "D"
    else:
        axis.set_major_locator(MaxNLocator(2))
        unit = "m"
    axis.set_major_formatter(
        lambda day, _: str(np.datetime64(round(day * 86400), "s").astype(f"datetime64[{unit}]"))
    )
    return days


def _effect(probe: _Probe, name: str | int) -> Table:
    index, column = probe.find(name)
    grid, knots = probe.grid(index, _CURVE_POINTS), probe.knots(index)
    grid = np.union1d(grid, knots[(knots > grid[0]) & (knots < grid[-1])])
    prediction = probe.average({index: grid}, _CURVE_ROWS)
    return {"value": _decoded(column, grid), "prediction": prediction, "knot": np.isin(grid, knots)}


def effect_table(model: Viewable, X: object, name: str | int, *, output: int = -1) -> Table:
    """The mean prediction over a sample of `X`, by the value of one input; and which are knots.

    `output` picks an output or a class.
    """
    return _effect(_Probe(model, X, output), name)


def plot_effect(
    model: Viewable, X: object, name: str | int, *, output: int = -1, ax: Axes | None = None
) -> Axes:
    """One input's effect, with a MARS model's knots as dots and the data's deciles as ticks."""
    probe = _Probe(model, X, output)
    (index, column), table = probe.find(name), _effect(probe, name)
    prediction = table["prediction"]
    if column.kind == "text":
        ax, order = canvas(ax, probe.label, column.name), np.argsort(prediction)
        ax.plot(prediction[order], _place(ax.yaxis, table["value"][order]), "o", color=INK)
        ax.margins(0.1, 0.6 / len(order))
        ax.grid(axis="y", alpha=0.3)
        return ax
    ax = canvas(ax, column.label, probe.label)
    x, knot = _place(ax.xaxis, table["value"]), table["knot"]
    ax.plot(x, prediction, color=INK, marker="." if len(x) < 8 else "")
    ax.plot(x[knot], prediction[knot], "o", color=ACCENT, markersize=5)
    deciles = np.nanquantile(np.append(probe.x[index], x[0]), np.arange(1, 10) / 10)
    ax.plot(deciles, np.full(9, 0.015), "|", color=FAINT, transform=ax.get_xaxis_transform())
    return ax


def _surface(probe: _Probe, first: str | int, second: str | int) -> tuple[np.ndarray, ...]:
    (i, across), (j, up) = probe.find(first), probe.find(second)
    if i == j:
        raise ValueError("An interaction needs two different inputs.")
    xs, ys = probe.grid(i, _SURFACE_POINTS), probe.grid(j, _SURFACE_POINTS)
    means = probe.average({i: np.tile(xs, len(ys)), j: np.repeat(ys, len(xs))}, _SURFACE_ROWS)
    return _decoded(across, xs), _decoded(up, ys), means.reshape(len(ys), len(xs))


def interaction_table(
    model: Viewable, X: object, first: str | int, second: str | int, *, output: int = -1
) -> Table:
    """The mean prediction on a grid of two inputs."""
    xs, ys, means = _surface(_Probe(model, X, output), first, second)
    return {
        "first": np.tile(xs, len(ys)),
        "second": np.repeat(ys, len(xs)),
        "prediction": means.ravel(),
    }


def plot_interaction(
    model: Viewable,
    X: object,
    first: str | int,
    second: str | int,
    *,
    output: int = -1,
    ax: Axes | None = None,
) -> Axes:
    """The joint effect of two inputs. Dots show where there are rows to support it."""
    probe = _Probe(model, X, output)
    xs, ys, means = _surface(probe, first, second)
    (i, across), (j, up) = probe.find(first), probe.find(second)
    ax = canvas(ax, across.label, up.label)
    x, y = _place(ax.xaxis, xs), _place(ax.yaxis, ys)
    if "text" in (across.kind, up.kind) or min(means.shape) < 3 or not np.ptp(means):
        surface: ScalarMappable = ax.pcolormesh(x, y, means, shading="nearest")
    else:
        surface = ax.contourf(x, y, means, levels=12)
        ax.plot(
            *probe.x[[i, j], :_DOTTED_ROWS],
            ".",
            color="white",
            markersize=3,
            markeredgewidth=0,
        )
        ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    if across.kind == "text" and len(xs) > 3:
        ax.tick_params(axis="x", labelrotation=90)
    ax.figure.colorbar(surface, ax=ax, label=literal(probe.label), format=FuncFormatter(tick))
    return ax


def importance_table(model: Viewable) -> Table:
    """The inputs that the model uses, the most important first."""
    surface = model.view_surface()
    shares = surface.importances
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {
        "input": np.array(surface.schema.names, dtype=object)[order],
        "importance": shares[order],
    }


def plot_importance(model: Viewable, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Bars for the `most` important inputs."""
    names, shares = (column[:most][::-1] for column in importance_table(model).values())
    ax = canvas(ax, "Importance", "")
    ax.barh(_place(ax.yaxis, names), shares, color=INK)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return ax
