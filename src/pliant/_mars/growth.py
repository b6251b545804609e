"""The settings of a forward pass, and the rules for those left open."""

import math
from dataclasses import dataclass

_END_SPAN_ALPHA = 0.05


@dataclass(frozen=True)
class Growth:
    """The settings of a forward pass. A penalty or span of None follows its rule below."""

    max_degree: int
    max_terms: int
    penalty: float | None = None
    tol: float = 0.0
    min_span: int | None = None
    end_span: int | None = None
    min_span_alpha: float = 0.05
    new_input_penalty: float = 0.0
    linear: tuple[int, ...] = ()  # inputs that get no knots
    solitary: tuple[int, ...] = ()  # inputs that do not interact
    choice: float = 1.0  # the random share of (parent, input) pairs that each step may use
    seed: int = 0
    refine: bool = True

    def penalty_for(self, inputs: int) -> float:
        """Friedman's 2 or 3, or more: the best of p useless inputs gains about 2 ln p."""
        if self.penalty is not None:
            return self.penalty
        luck = 2 * math.log(inputs)
        return max(2.0, luck - 2) if self.max_degree == 1 else max(3.0, luck + 1)

    def end_span_for(self, inputs: int, rows: int, *, interaction: bool) -> int:
        """Friedman 1991, eq. 45. A knot near the edge of an interaction is riskier still."""
        if self.end_span is not None:
            return max(1, self.end_span)
        span = round(3 - math.log2(_END_SPAN_ALPHA / inputs))
        return 2 * span if interaction else max(1, min(span, rows // 5))

    def min_span_for(self, inputs: int, rows: float) -> int:
        """Friedman 1991, eq. 43."""
        if self.min_span is not None:
            return self.min_span
        chance = -math.log1p(-self.min_span_alpha) / (inputs * rows)
        return max(1, int(-math.log2(chance) / 2.5))


def default_terms(rows: int) -> int:
    return min(max(21, int(3 * rows**0.5)), 151)
