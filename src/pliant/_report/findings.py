"""All that was measured of a model, which the parts of the page are made from."""

from dataclasses import dataclass
from functools import cached_property

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.new_rows import NewRows
from pliant._analysis.scores import Case, Score
from pliant._estimators.base import Estimator
from pliant._intervals.held_out import HeldOut
from pliant._runtime.records import Array
from pliant.plots._probe import Observed, Probe

BUILT_AFRESH = "Each model was built afresh without the rows that it was tested on."


@dataclass(frozen=True)
class Findings:
    model: Estimator
    evaluation: Evaluation | NewRows
    scores: list[Score]  # the model's is the first, and the linear baseline's is the last
    constant: Score
    cases: dict[str, Case]  # by their rows in words, the cautious one first
    remark: str = BUILT_AFRESH  # on how the errors were measured

    @property
    def headline(self) -> Case:
        return next(iter(self.cases.values()))

    def held_out(self, case: Case | None = None, score: Score | None = None) -> HeldOut:
        """The predictions for such a case, in totals. By default the model's, for usual rows."""
        score = score or self.scores[0]
        held = (score.like(case) if case else score.cases[0]).held_out
        assert held
        return held.in_totals(self.evaluation.schema)

    def table_rows(self, held: HeldOut) -> Array:
        return self.evaluation.rows[held.rows]

    @cached_property
    def probe(self) -> Probe:
        data = self.evaluation.data
        return Probe(self.model, data.inputs, Observed(data.target, data.weights, data.groups))

    @cached_property
    def is_skewed(self) -> bool:
        """Whether errors are best shown as ratios."""
        return self.probe.is_skewed(0)
