"""The automatic model: a blend, and another for each way in which a row can be new."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pliant._blend.fitting import Blended, Blender
from pliant._blend.formula import BestFormula, default_recipe, find_formula
from pliant._blend.local import may_fit_locally
from pliant._blend.model import Blend
from pliant._data.exposure import exposed
from pliant._data.features import Feature, Features
from pliant._data.sample import Sample, pooled_rmse, spread_of
from pliant._data.schema import Schema
from pliant._data.traits import MOST_LEVELS
from pliant._dependence.finding import Leads
from pliant._dependence.separation import hiding
from pliant._families.losses import Loss, mean_loss, rarity_under
from pliant._formula.learner import QUASI_POISSON, FormulaLearner, Study
from pliant._holdout.splits import ListedSplit, tested_rows
from pliant._holdout.ways import Way
from pliant._intervals.assessment import Assessment, Subject
from pliant._intervals.held_out import HeldOut
from pliant._mars.selection import Alteration
from pliant._methods.formula import FormulaMethod
from pliant._methods.leaning import LeaningMethod, level_of
from pliant._methods.method import LEAST_OWN_ROWS, Fitted, Pending
from pliant._runtime.limits import MAX_DEGREE
from pliant._runtime.records import Array, require, require_indices

_SLOW = 0.7  # of an input's spread, that it moves from row to row: half of what chance would


@dataclass(frozen=True)
class Shape:
    """What the user asked of the best single formula."""

    max_degree: int = 3  # terms of more inputs are no longer readable
    max_terms: int | None = None
    monotone: tuple[tuple[int, int], ...] = ()  # which the blend keeps too

    def check(self, inputs: int) -> None:
        require(0 < self.max_degree <= MAX_DEGREE and (self.max_terms or 1) > 0, "formula")
        require(all(0 <= j < inputs and abs(sign) == 1 for j, sign in self.monotone), "formula")


@dataclass(frozen=True)
class AutoFit:
    model: Blend
    rmse: float  # held out
    test_rows: tuple[Array, ...]  # of each split that was scored
    formula: BestFormula | None = None
    alterations: tuple[Alteration, ...] = ()
    by_poisson: bool = False  # whether its formulas reach their log link through Poisson's loss
    formula_assessment: Assessment | None = None
    loss: float | None = None  # as in `Entry`
    shape: Shape = field(default_factory=Shape)

    @classmethod
    def of(cls, blended: Blended, loss: Loss) -> "AutoFit":
        splits = blended.scored_splits
        tested = blended.blend.sample.take(tested_rows(splits))
        return cls(
            model=blended.blend,
            rmse=pooled_rmse(tested, blended.predictions),
            test_rows=tuple(split.test_rows for split in splits),
            alterations=blended.alterations,
            by_poisson=blended.by_poisson,
            loss=mean_loss(loss.family, tested, blended.predictions),
        )

    @property
    def importances(self) -> Array:
        return self.model.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        self.shape.check(len(level_counts))
        require(0 <= self.rmse < np.inf and self.test_rows, "errors")
        for rows in self.test_rows:
            require_indices("folds", rows, len(self.model.sample))
            require(0 < len(rows) < len(self.model.sample), "folds")
        require(all(0 <= change.input < len(level_counts) for change in self.alterations), "notes")
        require(not self.by_poisson or (outputs == 1 and self.model.sample.y.min() >= 0), "link")
        for record in self.formula, self.formula_assessment:
            if record:
                record.check(level_counts, outputs)


def _group_leads(study: Study) -> Leads:
    return replace(Leads.of(study.ways), times=()) if study.separation else Leads()


def _moving_with(time: int, sample: Sample, level_counts: Array) -> list[int]:
    """The measurements that follow the time as the weather does.

    They do not say which rows are near, and a local fit in them would bend their effects.
    """
    order, moving = np.argsort(sample.x[time], kind="stable"), []
    for index in np.flatnonzero(level_counts == 0).tolist():
        column = sample.x[index, order]
        column = column[~np.isnan(column)]
        is_measured = index != time and len(np.unique(column)) > MOST_LEVELS
        if is_measured and spread_of(np.diff(column)) < _SLOW * spread_of(column):
            moving.append(index)
    return moving


@dataclass(frozen=True)
class AutoMethod(LeaningMethod[AutoFit]):
    """Its rows are in a fixed order, and have no accidental copies."""

    seed: int
    weights: Mapping[Way | None, Mapping[str, float]] = field(default_factory=dict)
    """Of the parts, once they are chosen: in the main blend, and in that for each way."""

    holds_out_honestly = True

    def knowing(self, fitted: Fitted[AutoFit]) -> "AutoMethod":
        fits = {None: fitted.fit} | {fallback.way: fallback.fit for fallback in fitted.fallbacks}
        return replace(self, weights={way: fit.model.weights for way, fit in fits.items()})

    @property
    def _loss(self) -> Loss:
        return Loss.of(self.plain.recipe.family)

    def fit(self, sample: Sample) -> Fitted[AutoFit]:
        study = self._study(sample)
        main = self._main(sample, study)
        return replace(main, fallbacks=self._fallbacks(sample, study), ways=study.ways)

    def _main(self, sample: Sample, study: Study) -> Fitted[AutoFit]:
        """Where measurements follow the time, only a model without the time keeps their effects."""
        level = level_of(study, sample)
        moving = _moving_with(level.input, sample, study.level_counts) if level else []
        rarity = rarity_under(self._loss.family, sample)
        if level and (moving or not may_fit_locally(self.plain, self._loss, rarity)):
            nearby = study.draft.layout.plan.features.hiding(moving)
            rows = level.offsets.removed_from(sample)
            blended = self._apart(rows, study, study.ways[0], nearby).fit()
        else:
            if level:  # the rows just before and after know it best
                level, study = None, replace(study, separation=None)
            blended = self._blender(sample, study).fit()
        splits = [ListedSplit(sample, split.test_rows) for split in blended.scored_splits]
        predictions = blended.predictions
        if level:
            predictions = level.put_back(predictions, sample.x[:, tested_rows(splits)])
        fit = AutoFit.of(blended, self._loss)
        return Fitted(fit, level, held_out=HeldOut.of(None, splits, predictions))

    def _far(self, rows: Sample, study: Study, way: Way) -> AutoFit:
        return AutoFit.of(self._apart(rows, study, way, None).fit(), self._loss)

    def hold_out(self, splits: list[ListedSplit[Sample]], way: Way | None, label: str) -> HeldOut:
        """For new groups, the parts alone are built again, unless the table has a level in time."""
        sample = splits[0].table
        if way and way.kind == "group" and self.weights and len(sample) >= LEAST_OWN_ROWS:
            study = self._study(sample)
            if not level_of(study, sample):
                return self._for_new_groups(splits, way, study)
        return super().hold_out(splits, way, label)

    def _for_new_groups(self, splits: list[ListedSplit[Sample]], way: Way, study: Study) -> HeldOut:
        sample = splits[0].table
        if way.is_shared:
            blender = self._apart(way.with_units(sample), study, way, None)
            weights = self.weights[way]
        else:
            blender = self._blender(sample, study)
            weights = self.weights[None]
        return HeldOut.of(way, splits, blender.hold_out(splits, weights))

    def _blender(self, rows: Sample, study: Study) -> Blender:
        return Blender(rows, study, _group_leads(study), self.seed, self.plain)

    def _apart(self, rows: Sample, study: Study, way: Way, nearby: Features | None) -> Blender:
        """A blend whose formulas cannot tell rows apart by the `way`, nor by their time."""
        assert study.separation
        recipe = study.separation.with_lines(study.draft.recipe)
        recipe = hiding(recipe, study.separation.hidden_for(way))
        leads = _group_leads(study) if way.kind == "time" else Leads()
        learner = FormulaLearner.settled(recipe, study.level_counts, leads)
        study = replace(self, plain=learner)._study(rows)
        return Blender(rows, study, leads, self.seed, self.plain, nearby)


def with_best_formula(fit: AutoFit, pending: Pending | None, schema: Schema, loss: Loss) -> AutoFit:
    """With the best single formula for the blend's rows, and that formula's own errors."""
    ways: tuple[Way, ...] = ()
    sample, groups = fit.model.sample, None  # all that a file of version 1 holds
    if pending:
        sample, ways, groups = pending.sample, pending.ways or (), pending.groups
    if plan := fit.model.plan:  # the blend's own formulas may not have read the time
        times = (Feature(way.input) for way in ways if way.kind == "time")
        plan = replace(plan, features=plan.features.changing(*times))
    splits = [ListedSplit(sample, rows) for rows in fit.test_rows]
    family, shape = QUASI_POISSON if fit.by_poisson else loss.family, fit.shape
    recipe = default_recipe(shape.max_degree, family, shape.monotone)
    recipe = replace(recipe, plan=plan, max_kept=shape.max_terms)
    widest = FormulaLearner.settled(recipe, schema.level_counts, Leads.of(ways))
    formula, learner = find_formula(sample, widest, loss, splits)
    own = Pending(FormulaMethod(learner), sample, ways, groups=groups).with_own_rows()
    model = exposed(formula.fit.model, schema)
    assessment = own.assess(Subject(model, formula.fit.importances, schema, loss))
    return replace(fit, formula=formula, formula_assessment=assessment)
