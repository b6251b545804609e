"""From a draft to a fit: shrinkage, the mean under a log scale, the bounds and the record."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._holdout.cross_fit import Learner
from pliant._mars.choosing import Recipe
from pliant._mars.constraints import constrained, monotone_everywhere
from pliant._mars.fitting import Draft, lay_out, make_draft
from pliant._mars.layout import Layout, make_block
from pliant._mars.least_squares import improve
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan, apply_plan
from pliant._mars.reach import with_reach
from pliant._mars.reweighting import Objective
from pliant._mars.selection import Alteration, MarsFit
from pliant._mars.shrinking import Estimate, mix_in_lines, spread_by_feature
from pliant._mars.support import supported
from pliant._runtime.limits import MAX_TERMS
from pliant._runtime.records import Array

_MOST_LOG_RATIO = 300.0  # so that the ratios of any number of rows add up to a double


def _ratio_sums(sample: Sample, model: MarsModel, plan: Plan) -> list[Array]:
    planned = apply_plan(sample, replace(plan, weight_power=1.0))
    ratios = np.exp(np.minimum(planned.y - model.scores(sample.x), _MOST_LOG_RATIO))
    return [(ratios * planned.weight).sum(axis=1), planned.weight.sum()]


def _missing_shift(model: MarsModel, samples: Rows, draft: Draft) -> Array:
    """What the scores of a fit to logarithms lack to predict means (Duan 1983).

    A robust loss has no use for the mean, which its outliers would set.
    """
    if draft.family.reweighted:
        return np.zeros(1)
    ratios, weight = samples.total(_ratio_sums, model, draft.layout.plan)
    return np.log(ratios / weight)


def with_log_shift(draft: Draft, samples: Rows) -> Draft:
    """With a plan under which it predicts means."""
    plan = draft.layout.plan
    if not plan.log_target:
        return draft
    shift = plan.log_shift + _missing_shift(draft.model, samples, draft)
    plan = replace(plan, log_shift=tuple(shift.tolist()))
    return replace(
        draft, recipe=replace(draft.recipe, plan=plan), layout=replace(draft.layout, plan=plan)
    )


def drafted(samples: Rows, level_counts: Array, recipe: Recipe) -> Draft:
    """One draft of the table as its recipe reads it, that predicts means."""
    draft = make_draft(samples, lay_out(samples, level_counts, recipe), recipe)
    return with_log_shift(draft, samples)


def _fit_sums(sample: Sample, model: MarsModel, family: Family, layout: Layout) -> list[Array]:
    """In a unit near the target's size, and about a value near its middle."""
    low, high = layout.target_range
    middle, unit = (low + high) / 2, np.where(high > low, high - low, 1.0)
    observed = family.observed(sample.y)
    departures, residuals = (observed - middle) / unit, (observed - model.predict(sample.x)) / unit
    parts = departures, departures**2, residuals**2
    return [sample.weight.sum(), *((part * sample.weight).sum(axis=1) for part in parts)]


def r_squared(model: MarsModel, samples: Rows, draft: Draft) -> float:
    weight, sums, squares, rss = samples.total(_fit_sums, model, draft.family, draft.layout)
    total = (squares - sums**2 / weight).sum()
    return float(1 - rss.sum() / total) if total > 0 else 0.0


def _doubted_rows(sample: Sample, plan: Plan) -> Array:
    values = plan.features.values(sample.x)
    return np.array([np.count_nonzero(doubt.rows(values)) for doubt in plan.doubts])


def _alterations(model: MarsModel, samples: Rows, layout: Layout) -> tuple[Alteration, ...]:
    plan, found = layout.plan, []
    for index in model.read.tolist():
        column, origin = layout.traits[index], plan.features[index].input
        if column and column.gaps and not np.isnan(model.domain.fill[index]):
            found.append(Alteration(origin, "filled", column.gaps))
    if plan.doubts:
        for doubt, rows in zip(
            plan.doubts, samples.total(_doubted_rows, plan).tolist(), strict=True
        ):
            origin = plan.features[doubt.feature].input
            found.append(Alteration(origin, "noisy" if doubt.gaps else "slip", rows))
    return tuple(dict.fromkeys(found))


def _with_full_weights(draft: Draft, samples: Rows) -> Draft:
    """Terms that were chosen under tempered weights, fitted under the user's own."""
    layout = replace(draft.layout, plan=replace(draft.layout.plan, weight_power=1.0))
    coef = improve(samples.view(make_block, layout), draft.design, draft.coef).coef
    return replace(draft, coef=coef)


def _shrunk(draft: Draft, error: float) -> Estimate | None:
    recipe, fixed = draft.recipe, draft.choice.selection.basis.fixed
    is_plain = not recipe.family.reweighted and draft.layout.plan.weight_power == 1
    if recipe.growth.classic or recipe.given or not recipe.shrinks or not is_plain:
        return None
    most = min(recipe.growth.max_terms or MAX_TERMS, recipe.max_kept or MAX_TERMS)
    formula = Estimate(draft.design, draft.coef, error)
    return mix_in_lines(formula, draft.blocks, draft.layout, fixed, most)


def _term_sums(sample: Sample, model: MarsModel) -> Array:
    return model.term_sums(sample.x, sample.weight)


def term_means(model: MarsModel, samples: Rows) -> Array:
    sums = samples.total(_term_sums, model)
    return sums / sums[0]


def _model_of(estimate: Estimate, samples: Rows, draft: Draft) -> MarsModel:
    layout, recipe = draft.layout, draft.recipe
    model = layout.model(*estimate.design, estimate.coef)
    if recipe.growth.monotone:
        model = model.trimmed(draft.choice.selection.basis.fixed)
    if layout.plan.log_target:
        model = model.shifted(_missing_shift(model, samples, draft))
    if recipe.bounded and not recipe.growth.classic:
        model = with_reach(model, layout, draft.unexplained)
    if recipe.bounded and recipe.shrinks and draft.has_priors and draft.family.link.name == "log":
        model = replace(model, response=supported(model.response, draft, estimate))
    if recipe.growth.monotone:
        model = monotone_everywhere(model, layout, recipe.growth)
    return model.with_plain_lines()


def finish(draft: Draft, samples: Rows, error: float | None = None) -> MarsFit:
    """`error` is as `Choice.error`, if something better is known."""
    if draft.layout.plan.weight_power != 1:
        draft = _with_full_weights(draft, samples)
    layout, choice, recipe, plan = draft.layout, draft.choice, draft.recipe, draft.layout.plan
    plain = Estimate(draft.design, draft.coef, choice.error if error is None else error)
    estimate, rss = _shrunk(draft, plain.error) or plain, choice.rss
    if within := constrained(draft, estimate.design, estimate.coef):
        estimate = estimate._replace(design=within.design, coef=within.coef)
        rss = max(rss + within.rise, 0.0)
    model = _model_of(estimate, samples, draft)

    fit = choice.selection.report(model, choice.kept, choice.coef, rss)
    if estimate is not plain:
        spreads = spread_by_feature(estimate, draft.blocks, len(plan.features))
        shares = np.bincount(plan.features.origins, spreads) / (spreads.sum() or 1.0)
        fit = replace(fit, importances=shares, line_share=estimate.line_share)
    if estimate is not plain or plan.changes_rows or recipe.family.reweighted:
        fit = replace(fit, r2=r_squared(model, samples, draft))
    if draft.has_priors:  # the selection's sums of squares only stand for the deviance
        objective = Objective.of(draft.blocks, draft.family, estimate.design, 0.0)
        left = 2 * objective.value(estimate.coef) / (objective.null_deviance() or np.inf)
        fit = replace(fit, grsq=1 - left * draft.optimism if left else 0.0)
    return replace(
        fit,
        alterations=_alterations(model, samples, layout),
        means=term_means(model, samples),
        family=draft.family.name,
        is_refit=bool(recipe.given),
    )


@dataclass(frozen=True)
class MarsLearner(Learner[Sample | Rows, MarsFit]):
    """One fit, to the table as its recipe reads it."""

    recipe: Recipe
    level_counts: Array

    def fit(self, training: Sample | Rows) -> MarsFit:
        samples = as_rows(training)
        layout = lay_out(samples, self.level_counts, self.recipe)
        return finish(make_draft(samples, layout, self.recipe), samples)
