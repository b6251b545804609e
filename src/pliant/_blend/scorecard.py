"""The parts' held-out predictions, and the weights that follow from them."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from pliant._blend.mean import Mean
from pliant._blend.part import WORTH_ITS_COST, Part, Task
from pliant._blend.parts import PARTS
from pliant._blend.single import SingleFormula
from pliant._blend.smooth import SmoothPart
from pliant._blend.stacking import weigh, weigh_by_loss
from pliant._data.sample import Sample, pooled_rmse, spread_of
from pliant._data.traits import levels_of
from pliant._families.losses import mean_loss
from pliant._formula.clear_cut import is_clear_cut
from pliant._holdout.splits import by_fold, deal, tested_rows
from pliant._holdout.ways import FOLDS
from pliant._runtime.records import Array

_FAR_BETTER = 0.6  # of the held-out RMSE: more than a formula's own estimate flatters it
_WELL_AHEAD = 0.8  # of the held-out RMSE: on real tables, blending then gains nothing
_DESIGN_ROWS = 32  # of a composite design in up to four inputs
_FEW_ROWS = 80  # with so few, a smooth fit can be far better for the fifth that a fold lacks

Weights = dict[type[Part], float]


def _is_small_design(task: Task) -> bool:
    """It cannot show a corner, and yet most parts would put one at each level, and a peak on it."""
    if len(task.sample) > _DESIGN_ROWS:
        return False
    numbers = task.sample.x[task.level_counts == 0]
    if len(numbers) < 2:
        return False
    counts = [
        0 if (found := levels_of(x, rows_per_level=2)) is None else len(found) for x in numbers
    ]
    return min(counts) > 0 and max(counts) > 2


@dataclass(frozen=True)
class Scorecard:
    task: Task
    test: Sample  # the rows that were held out
    parts: dict[str, Part]
    predictions: dict[type[Part], Array]

    @classmethod
    def blank(cls, task: Task) -> Self:
        return cls(task, task.sample.take(tested_rows(task.scored_splits)), {}, {})

    @property
    def kinds(self) -> list[type[Part]]:
        return [kind for kind in PARTS if kind in self.predictions]

    def rmse(self, kind: type[Part]) -> float:
        return pooled_rmse(self.test, self.predictions[kind])

    def blended(self, weights: Weights) -> Array:
        return np.sum([share * self.predictions[kind] for kind, share in weights.items()], axis=0)

    def take(self, rows: Array) -> Self:
        predictions = {kind: each[:, rows] for kind, each in self.predictions.items()}
        return replace(self, test=self.test.take(rows), predictions=predictions)

    def __len__(self) -> int:
        return len(self.test)

    def without(self, unwanted: type[Part]) -> Self:
        kept = {kind: each for kind, each in self.predictions.items() if kind is not unwanted}
        return replace(self, predictions=kept)

    def _stacked(self) -> Weights:
        kinds, family = self.kinds, self.task.loss.family
        predictions = np.array([self.predictions[kind] for kind in kinds])
        priors = np.array([kind.prior for kind in kinds])
        if family.reweighted:
            weights = weigh_by_loss(self.test, predictions, priors, family, self.task.response())
        else:
            weights = weigh(self.test, predictions, priors)
        return dict(zip(kinds, weights.tolist(), strict=True))

    def _stacked_error(self) -> float:
        predictions = self.task.response().predict(self.blended(self._stacked()))
        own = mean_loss(self.task.loss.family, self.test, predictions)
        return pooled_rmse(self.test, predictions) ** 2 if own is None else own

    def earns_its_cost(self, kind: type[Part]) -> bool:
        return self._stacked_error() < (1 - WORTH_ITS_COST) * self.without(kind)._stacked_error()

    def without_idle_parts(self) -> Self:
        """Parts that are slow to predict stay only if the blend would miss them."""
        card = self
        for kind in sorted((k for k in self.kinds if k.is_costly), key=self.rmse, reverse=True):
            card = card if card.earns_its_cost(kind) else card.without(kind)
        return card

    @property
    def _process_estimate(self) -> float:
        """Of its RMSE, by the process itself."""
        return cast(SmoothPart, self.parts[SmoothPart.name]).own_error * spread_of(self.test.y[0])

    @property
    def process_stands_alone(self) -> bool:
        """Well ahead, it errs on a few rows at the edges, and those alone would set the weights."""
        if SmoothPart not in self.predictions:
            return False
        error = self.rmse(SmoothPart)
        if len(self.task.sample) <= _FEW_ROWS and self.test.units is None:
            error = min(error, self._process_estimate)
        rivals = [Mean] if _is_small_design(self.task) else self.without(SmoothPart).kinds
        return error < _WELL_AHEAD * min(map(self.rmse, rivals))

    def _formula_stands_alone(self, weights: Weights) -> bool:
        """A design has no rows to spare, so the folds say little of a formula that needs all."""
        draft, test = self.task.draft, self.test
        if draft.family.reweighted or not is_clear_cut(draft):
            return False
        held_out = pooled_rmse(test, self.blended(weights))
        # It need only be ahead of the process, which rounds a corner off where no row shows it.
        bars = [
            self.rmse(kind) * (1.0 if kind is SmoothPart else _FAR_BETTER)
            for kind in self.without(SingleFormula).kinds
        ]
        if self.process_stands_alone and _is_small_design(self.task):
            held_out = min(held_out, self._process_estimate)  # the folds cannot tell the two apart
        elif self.rmse(SingleFormula) < min(bars):
            return True
        own = pooled_rmse(test, draft.model.predict(test.x)) * np.sqrt(draft.optimism)
        return own < _FAR_BETTER * held_out and test.units is None  # or it leans on rows' twins

    def weights(self) -> Weights:
        weights: Weights = {SmoothPart: 1.0} if self.process_stands_alone else self._stacked()
        return {SingleFormula: 1.0} if self._formula_stands_alone(weights) else weights

    def cross_fitted(self) -> Array:
        """The blend's predictions, each under weights that were chosen on the other rows."""
        units = self.test.numbered_units()
        if units.max() < _FEW_ROWS:  # the weights then rest on their priors
            return self.blended(self.weights())
        predictions = np.empty_like(self.test.y)
        for split in by_fold(self, deal(units, FOLDS)):
            predictions[:, split.test_rows] = split.test().blended(split.training().weights())
        return predictions
