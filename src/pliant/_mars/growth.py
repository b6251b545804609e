"""The settings of a forward pass, and the rules for those left open."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pliant._data.cycles import is_seasonal
from pliant._data.features import Features
from pliant._mars.grid import Grid
from pliant._runtime.limits import MAX_TERMS
from pliant._runtime.records import Array

SPAN_ALPHA = 0.05  # Friedman's: the chance that a run of noise attracts a knot
_LEAST_SPAN = 3  # one row is an outlier, and two may be luck
TOL = 1e-4  # a step that gains less is far below any table's sampling error
_LEAST_DEFAULT_TERMS = 21  # ten pairs of hinges and the constant, as is usual
_MOST_DEFAULT_TERMS = 151  # the cost grows with the square of the terms, and more are unreadable


@dataclass(frozen=True)
class Growth:
    """A setting of None follows its rule below."""

    max_degree: int
    max_terms: int | None
    penalty: float | None = None
    tol: float = 0.0
    min_span: int | None = None
    end_span: int | None = None
    min_span_alpha: float = SPAN_ALPHA
    new_input_penalty: float = 0.0
    linear: tuple[int, ...] = ()  # inputs that get no knots
    solitary: tuple[int, ...] = ()  # inputs that do not interact
    # As the last two, but they leave an input's calendar free.
    linear_trends: tuple[int, ...] = ()
    solitary_trends: tuple[int, ...] = ()
    apart: tuple[tuple[int, int], ...] = ()  # pairs that do not interact
    monotone: tuple[tuple[int, int], ...] = ()  # inputs that move the score one way, 1 or -1
    knots: tuple[tuple[int, float], ...] = ()  # the user's, by input and in ascending order
    choice: float = 1.0  # the random share of (parent, input) pairs that each step may use
    seed: int = 0
    refine: bool = True
    least_gain: float = 0.0  # in the RSS: the pass ends before a step that would gain no more
    classic: bool = True  # Friedman's rules alone, whatever the evidence

    @property
    def by_evidence(self) -> bool:
        """Whether each term pays for the noise where it lies."""
        return not self.classic and self.penalty is None

    @property
    def may_sample(self) -> bool:
        """Friedman's own pass sees every row, and spans that the user gave count every row."""
        is_friedmans = self.classic and self.choice == 1
        return not is_friedmans and self.min_span is None and self.end_span is None

    @property
    def steered(self) -> tuple[int, ...]:
        """The inputs whose effect the user has a say in, and which must be read as they are."""
        return tuple(sorted({index for index, _ in (*self.monotone, *self.knots)}))

    def on(self, features: Features) -> "Growth":
        """With what it says of inputs applied to their features. Waves get no knots."""
        if features.are_inputs and not self.linear_trends + self.solitary_trends:
            return self
        linear = [
            j for j, f in enumerate(features) if f.input in self.linear or f.kind in ("sin", "cos")
        ]
        solitary = [j for j, feature in enumerate(features) if feature.input in self.solitary]
        # A trend in one season of one year is a fluke, which would then recur every year.
        seasons = [(j, f.input) for j, f in enumerate(features) if is_seasonal(f) and j != f.input]
        apart = (*seasons, *(pair[::-1] for pair in seasons))
        signs = dict(self.monotone)
        return replace(
            self,
            linear=(*linear, *self.linear_trends),
            solitary=(*solitary, *self.solitary_trends),
            apart=apart,
            monotone=tuple((j, signs[f.input]) for j, f in enumerate(features) if f.input in signs),
        )

    def terms_for(self, rows: int) -> int:
        return self.max_terms or min(default_terms(rows) + 2 * len(self.knots), MAX_TERMS)


class Rules:
    """The settings as they apply to one table."""

    def __init__(self, growth: Growth, grid: Grid, distinct: Array, rows: int) -> None:
        self.growth, self.rows = growth, rows
        self.distinct = distinct  # per input, whether it differs from the others
        self.inputs = max(1, int(distinct.sum()))
        self.levels = np.diff(grid.start) * grid.is_text
        self.has_text = bool(grid.is_text.any())

    @property
    def penalty(self) -> float:
        """Friedman's 2 or 3, or more: the best of p useless inputs gains about 2 ln p."""
        if self.growth.penalty is not None:
            return self.growth.penalty
        luck = 2 * math.log(self.inputs)
        return max(2.0, luck - 2) if self.growth.max_degree == 1 else max(3.0, luck + 1)

    def end_span(self, *, interaction: bool) -> int:
        """Friedman 1991, eq. 45. A knot near the edge of an interaction is riskier still."""
        if self.growth.end_span is not None:
            return max(1, self.growth.end_span)
        span = round(3 - math.log2(SPAN_ALPHA / self.inputs))
        if interaction:
            return 2 * span
        return max(1, min(span, self.rows // 5))  # a small table keeps its middle three fifths

    def least_end_span(self, end_span: int) -> int:
        """What the end span gives way to, under overwhelming evidence."""
        is_hard = self.growth.classic or self.growth.end_span is not None
        return end_span if is_hard else min(end_span, _LEAST_SPAN)

    def least_min_span(self, min_span: int) -> int:
        return (
            min_span
            if self.growth.classic or self.growth.min_span is not None
            else min(min_span, _LEAST_SPAN)
        )

    def min_span(self, rows: float) -> int:
        """Friedman 1991, eq. 43, for a parent that is not zero on `rows` rows."""
        if self.growth.min_span is not None:
            return self.growth.min_span
        chance = -math.log1p(-self.growth.min_span_alpha) / (self.inputs * rows)
        return max(1, int(-math.log2(chance) / 2.5))


def default_terms(rows: int) -> int:
    """The terms that a table can support grow about as the root of its rows."""
    return min(max(_LEAST_DEFAULT_TERMS, int(3 * rows**0.5)), _MOST_DEFAULT_TERMS)
