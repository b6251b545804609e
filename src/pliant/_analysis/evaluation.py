"""Out-of-sample error: every choice that a model makes is made again inside each fold."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pliant._analysis.baseline import fit_boosting, fit_constant, fit_linear
from pliant._analysis.measures import figures_of, of_classes, of_numbers
from pliant._analysis.scores import Case, Score
from pliant._data.counts import counted_rows
from pliant._data.events import rarity
from pliant._data.exposure import rates_of
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample, make_sample, numeric_target
from pliant._data.schema import describe
from pliant._dependence.finding import Leads
from pliant._dependence.offsets import Offsets
from pliant._estimators.holdout_settings import with_groups
from pliant._estimators.loss_settings import with_exposure
from pliant._families.family import Family
from pliant._families.squared_error import SquaredError
from pliant._holdout.splits import ListedSplit
from pliant._holdout.ways import FOLDS, Way, at_random
from pliant._intervals.assessment import Assessor
from pliant._intervals.held_out import HeldOut, Kind, Refit, few_splits, hold_out
from pliant._methods.method import LEAST_OWN_ROWS, Pending
from pliant._runtime import threads
from pliant._tables.training import Training

LARGE_TABLE = 50_000  # past this many rows, one held-out fold measures the error well enough
_ENOUGH_OWN_ROWS = 2_000  # held out: they measure an RMSE to about 2%
_MIN_ROWS = FOLDS
_MIN_FOLDS = 3  # so that each model has two units to choose its own settings on


@dataclass(frozen=True)
class _Trial:
    """One way of holding rows out."""

    way: Way | None
    kind: Kind
    column: str
    splits: list[ListedSplit[Sample]]

    @property
    def method(self) -> str:
        if self.kind == "time":
            return f"{len(self.splits)} forecast{'s' * (len(self.splits) > 1)} from earlier rows"
        how = f"{len(self.splits)}-fold cross-validation"
        if len(self.splits) == 1:
            how = f"{len(self.splits[0].test_rows):,} held-out rows"
        return f"{how}, grouped by {self.column}" if self.kind == "group" else how


def _label(name: str) -> str:
    return f"Measuring the error of {name}"


class Evaluation:
    """The rows of a table, held out alike for any number of models."""

    def __init__(self, data: Training, *, classify: bool) -> None:
        self.data, self.classify = data, classify
        if classify:
            self.classes, y = np.unique(data.target.to_numpy(), return_inverse=True)
        else:
            y = numeric_target(data.target)[1][0]
        self.schema, self.x = describe(data.inputs)
        sample = make_sample(self.x, y[None].astype(np.float64), data.weights)
        sample, self.schema = rates_of(sample, with_exposure(data.roles, self.schema))
        sample, _, self._groups = with_groups(sample, Leads(), data.groups)
        origins = np.arange(len(sample))
        if classify and data.weights is not None and data.groups is None:
            sample, origins = counted_rows(sample, data.weights.to_numpy())
        self._sample, rows = merge_copies(sample.weighted())
        self.rows = origins[sample.weight > 0][rows]
        """The table's row for each distinct one."""
        self.family: Family = SquaredError()
        """That of the models which were scored."""
        self._n_jobs: int | None = None  # theirs too
        self._trials: list[_Trial] = []
        self._level: Offsets | None = None
        self._require_folds()

    def _require_folds(self) -> None:
        if self.x.shape[1] < _MIN_ROWS or self._sample.numbered_units().max() + 1 < _MIN_FOLDS:
            raise ValueError(
                f"Measuring an error takes at least {_MIN_ROWS} rows, in {_MIN_FOLDS} or more "
                f"different groups or values; {self.data.source} has too few."
            )

    def fit_all_rows(self, estimator: Any) -> Any:
        data = self.data
        return estimator.fit(data.inputs, data.target, data.weights, groups=data.groups)

    def _plan_trials(self, assessor: Assessor, pending: Pending, own: HeldOut | None) -> None:
        """The first model to be scored says in which ways a row can be new."""
        sample = assessor.sample
        is_large = len(sample) > LARGE_TABLE * rarity(sample)
        splits = own.splits_of(sample) if own else at_random(sample)[: 1 if is_large else None]
        self._trials = [_Trial(None, *assessor.usual_rows, splits)]
        ways = pending.find_ways(sample)
        self._level = pending.method.level(sample, ways)
        for way in ways:
            splits = few_splits(sample, way) if is_large else way.splits(sample)
            if len(splits) > (way.kind == "group"):
                self._trials.append(_Trial(way, way.kind, self.schema.names[way.input], splits))

    def _own_held_out(self, pending: Pending) -> HeldOut | None:
        """What a fit held out by itself, if that says as much as new folds would."""
        own, rows = pending.held_out, len(self._sample)
        if own is None or not pending.method.holds_out_honestly or rows < LEAST_OWN_ROWS:
            return None
        return own if len(own.rows) >= min(rows, _ENOUGH_OWN_ROWS * rarity(self._sample)) else None

    def _hold_out(self, name: str, pending: Pending, own: HeldOut | None) -> list[HeldOut]:
        label, method, (usual, *others) = _label(name), pending.method, self._trials
        first = own or method.in_full.hold_out(usual.splits, None, label)
        return [first, *(method.hold_out(trial.splits, trial.way, label) for trial in others)]

    def _measures(self, held: HeldOut) -> dict[str, float]:
        return of_classes(held) if self.classify else of_numbers(held, self.schema, self.family)

    def _cases(self, held_out: list[HeldOut]) -> list[Case]:
        return [
            Case(
                trial.kind,
                trial.column,
                trial.method,
                self._measures(held.carried_on(self._level)),
                held,
            )
            for trial, held in zip(self._trials, held_out, strict=True)
        ]

    def score(self, name: str, model: Any, *, alone: bool = False) -> Score:
        """`model` was fitted to all the rows. From now on it reports these errors as its own.

        If it is scored `alone`, but for baselines, the rows that its own fit held out may serve.
        """
        self._n_jobs = model.n_jobs
        with threads.fitting(self._n_jobs):
            return self._score(name, model, alone)

    def _score(self, name: str, model: Any, alone: bool) -> Score:
        pending = replace(model._pending, sample=self._sample, groups=self._groups)
        assessor = pending.assessor(model.state.subject)
        self.family = pending.method.plain.recipe.family
        own = self._own_held_out(pending) if alone else None
        if not self._trials:
            self._plan_trials(assessor, pending, own)
        usual, *others = held_out = self._hold_out(name, pending, own)
        cases = self._cases(held_out)
        if self.classify:
            pairs = zip(self._trials, cases, strict=True)
            notable = [
                case for t, case in pairs if not t.way or t.way.matters(case.loss, cases[0].loss)
            ]
            return Score(name, cases, notable)
        assessment = assessor.assess(usual, others, self._level)
        model._amended(assessment=assessment)
        for error in assessment.errors:
            if error.kind == "between":
                figures = figures_of(error, self.family)
                method = f"{cases[0].method}, and the curvature between levels"
                cases.append(Case("between", "", method, figures | {"mape": math.nan}, usual))
        named = {(error.kind, error.column) for error in assessment.errors}
        return Score(name, cases, [case for case in cases if case.key in named])

    def score_constant(self) -> Score:
        """The baseline that knows no input. It ranks no rows, so it has no AUC and no lift."""
        score = self._score_baseline("constant", lambda rows, _: fit_constant(rows, self.family))
        for case in score.cases:
            for key in "auc", "lift":
                case.measures.pop(key, None)
        return score

    def score_linear(self) -> Score:
        return self._score_baseline(
            "linear", lambda rows, _: fit_linear(rows, self.schema, self.family)
        )

    def score_boosting(self, like: Any) -> Score:
        """Under the constraints of the fitted model `like`."""
        monotone = like._pending.method.plain.recipe.growth.monotone
        return self._score_baseline(
            "boosting", lambda rows, _: fit_boosting(rows, self.schema, self.family, monotone)
        )

    def _score_baseline(self, name: str, refit: Refit) -> Score:
        with threads.fitting(self._n_jobs):
            cases = self._cases(
                [hold_out(refit, t.way, t.splits, _label(name)) for t in self._trials]
            )
        return Score(name, cases, cases[:1])
