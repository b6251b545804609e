"""The held-out error of CD-MARS's settings."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._formula.descent import Setting, Trial
from pliant._holdout.cross_fit import CrossFit
from pliant._mars.criteria import first_minimum
from pliant._mars.fitting import Draft
from pliant._mars.layout import Layout
from pliant._mars.model import MarsModel
from pliant._mars.nested import NestedModels, Variants
from pliant._mars.plan import apply_plan
from pliant._runtime.records import Array

ByDegree = dict[int, NestedModels]


def _coefficients(models: ByDegree, setting: Setting) -> Array:
    nested = models[setting.degree]
    return nested.coefficients(nested.kept(setting.terms), setting.alpha)


def _error_sums(sample: Sample, variants: Variants, family: Family, layout: Layout) -> list[Array]:
    """The deviance and the absolute error of each variant, and the weight of the rows."""
    weight = layout.plan.weights_of(sample)
    y, means = layout.scaled_target(sample.y), layout.scaled_target(variants.predict(sample.x))
    errors = family.loss(y, means), np.abs(family.observed(y) - means)
    return [*((error * weight).sum(axis=2).mean(axis=1) for error in errors), weight.sum()]


def _fitted_scale_sums(sample: Sample, model: MarsModel, layout: Layout) -> Array:
    planned = apply_plan(sample, layout.plan)
    scores = model.response.clip_scores(model.scores(sample.x)) - np.reshape(
        layout.plan.log_shift, (-1, 1)
    )
    squares = (((planned.y - scores) / layout.target_unit[:, None]) ** 2).sum(axis=0)
    return np.array([squares @ planned.weight, planned.weight.sum()])


class CrossValidation:
    """Judges settings by their held-out deviance under `loss`, on the user's scale."""

    def __init__(self, folds: CrossFit[Sample | Rows, ByDegree], loss: Family) -> None:
        self.folds = folds
        # All folds are judged on one scale. Outputs count by their own spread.
        richest = folds.models[0][max(folds.models[0])]
        self.family = richest.family if loss.adapts else loss
        self.layout = layout = richest.selection.layout
        if layout.plan.log_target:  # its units are those of logarithms
            unit = layout.target_range[1, :, 0] if not loss.adapts else np.exp(layout.target_centre)
            self.layout = replace(layout, target_centre=0 * unit, target_unit=unit)

    def __call__(self, settings: list[Setting]) -> list[Trial]:
        runs = groupby(settings, key=lambda setting: setting.degree)
        return [trial for degree, run in runs for trial in self._judge(degree, list(run))]

    def _judge(self, degree: int, settings: list[Setting]) -> list[Trial]:
        def test(models: ByDegree, rows: Sample | Rows) -> list[Array]:
            variants = models[degree].variants([_coefficients(models, s) for s in settings])
            return as_rows(rows).total(_error_sums, variants, self.family, self.layout)

        deviances, absolutes, weights = map(np.array, zip(*self.folds.test(test), strict=True))
        unit = self.layout.target_unit[0]
        root_unit = unit ** (self.family.deviance_power / 2)
        fold_weights = np.where(weights > 0, weights, np.nan)  # a hash may leave a fold empty
        return [
            Trial(
                score=root_unit * np.sqrt(deviance.sum() / weights.sum()),
                mae=unit * absolute.sum() / weights.sum(),
                fold_scores=root_unit * np.sqrt(deviance / fold_weights),
                fold_deviances=deviance,
            )
            for deviance, absolute in zip(deviances.T, absolutes.T, strict=True)
        ]

    def fold_models(self, trials: dict[Setting, Trial]) -> list[MarsModel]:
        deviances = np.array([trial.fold_deviances for trial in trials.values()])
        chosen = []
        for fold, models in enumerate(self.folds.models):
            others = np.delete(deviances, fold, axis=1) if deviances.shape[1] > 1 else deviances
            setting = list(trials)[first_minimum(others.sum(axis=1))]
            chosen.append(models[setting.degree].model(_coefficients(models, setting)))
        return chosen

    def error_of(self, fold_models: list[MarsModel], draft: Draft) -> float | None:
        """What the folds say of `Choice.error`, for least squares."""
        if draft.family.reweighted:
            return None
        pairs = zip(fold_models, self.folds.splits, strict=True)
        squares, weight = sum(
            as_rows(split.test()).total(_fitted_scale_sums, model, draft.layout)
            for model, split in pairs
        )  # type: ignore[misc]
        return float(squares / weight * draft.choice.selection.basis.weight)
