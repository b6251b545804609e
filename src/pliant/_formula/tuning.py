"""CD-MARS: the size, the degree and the lasso's strength, by cross-validation or a criterion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._formula.clear_cut import is_clear_cut
from pliant._formula.descent import Descent, Judge, Search, Setting, Trial
from pliant._formula.learner import FormulaLearner
from pliant._formula.validation import ByDegree, CrossValidation
from pliant._holdout.cross_fit import cross_fit
from pliant._holdout.splits import Split
from pliant._mars.finishing import finish
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._mars.nested import NestedLearner, NestedModels
from pliant._mars.selection import MarsFit

FOLDS = 10  # as in the paper
# From no shrinkage to a strength that leaves only the main effects, by doubling where it matters.
_ALPHAS = (0.0, 1e-4, 3e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016, 0.032, 0.064)
_SIZE_STEP = 1.25  # the error is flat near its least, so finer steps would only chase noise
_START_DEGREE = 2  # in the middle, like the starting alpha
_USUAL_DEGREES = 3  # a higher one seldom wins, so it is grown only if the one below it has


@dataclass(frozen=True)
class Tuned:
    fit: MarsFit
    search: Search
    fold_models: list[MarsModel]
    """For each split, the model at the setting that the other splits prefer."""


def sizes_up_to(largest: int) -> list[int]:
    sizes = [1]
    while sizes[-1] < largest:
        sizes.append(min(largest, max(sizes[-1] + 1, round(sizes[-1] * _SIZE_STEP))))
    return sizes


def of_usual_degree(plain: FormulaLearner) -> FormulaLearner:
    growth = plain.recipe.growth
    growth = replace(growth, max_degree=min(growth.max_degree, _USUAL_DEGREES))
    return replace(plain, recipe=replace(plain.recipe, growth=growth))


class Tuner:
    """A draft `of_usual_degree` settles how the table is read, and perhaps all the rest."""

    def __init__(
        self,
        samples: Rows,
        plain: FormulaLearner,
        draft: Draft | None,
        alpha: float | None,
        *,
        has_units: bool = False,
    ) -> None:
        self.samples, self.loss, self.alpha = samples, plain.recipe.family, alpha
        self.asked = recipe = plain.recipe
        self.first_draft = draft
        self.settled: Draft | None = None
        if draft:
            recipe, usual = draft.recipe, of_usual_degree(plain).recipe.growth
            if not recipe.growth.classic and not has_units and is_clear_cut(draft):
                self.settled = draft
            elif replace(recipe.growth, linear_trends=()) == usual:  # and not that of a simpler law
                growth = replace(recipe.growth, max_degree=self.asked.growth.max_degree)
                recipe = replace(recipe, growth=growth)
        features = len(recipe.plan.features) if recipe.plan else len(plain.level_counts)
        degrees = tuple(range(1, min(recipe.growth.max_degree, features) + 1))
        # Each fold may grow as many terms as the fit to all the rows will.
        growth = replace(recipe.growth, max_terms=recipe.growth.terms_for(samples.count))
        self.learner = NestedLearner(
            replace(recipe, growth=growth),
            plain.level_counts,
            degrees[-1:] if self.settled else degrees,
        )

    def _stages(self) -> list[NestedLearner]:
        degrees = self.learner.degrees
        stages = [degrees[:_USUAL_DEGREES], *((degree,) for degree in degrees[_USUAL_DEGREES:])]
        return [replace(self.learner, degrees=stage) for stage in stages]

    def _descend(
        self, judge: Judge, measure: str, grown: list[ByDegree]
    ) -> tuple[Search, dict[Setting, Trial]]:
        degrees, max_kept = tuple(grown[0]), self.learner.recipe.max_kept
        largest = max(nested.size for models in grown for nested in models.values())
        largest = min(largest, self.learner.recipe.growth.terms_for(self.samples.count))
        choices: dict[str, Sequence[Any]] = {
            "alpha": _ALPHAS,
            "degree": degrees,
            "terms": sizes_up_to(min(largest, max_kept or largest)),
        }
        if self.asked.growth.knots:  # the lasso would take them out
            choices["alpha"] = [0.0]
        if self.settled:
            choices |= {"alpha": [0.0], "terms": [len(self.settled.choice.kept)]}
        if self.alpha is not None:
            choices["alpha"] = [self.alpha]
        start = Setting(
            alpha=choices["alpha"][len(choices["alpha"]) // 2],
            degree=_START_DEGREE if _START_DEGREE in degrees else degrees[-1],
            terms=choices["terms"][-1],
        )
        descent = Descent(choices, judge)
        return descent.run(start, measure), descent.trials

    def _of_all_rows(self, degree: int) -> ByDegree:
        """The first draft's forward pass serves again, if it was of that degree."""
        first = self.first_draft
        if first and first.recipe.growth.max_degree == degree and not first.family.reweighted:
            return {degree: NestedModels(first.recipe, first.choice.selection, first.family)}
        return replace(self.learner, degrees=(degree,)).fit(self.samples)

    def _draft(self, models: ByDegree, setting: Setting) -> Draft:
        nested = models[setting.degree]
        draft = nested.draft(nested.kept(setting.terms), setting.alpha, self.samples)
        growth = replace(draft.recipe.growth, max_terms=self.asked.growth.max_terms)
        return replace(draft, recipe=replace(draft.recipe, growth=growth))

    def at(self, setting: Setting) -> MarsFit:
        """The fit for a setting that was chosen on other rows."""
        if self.settled:
            return finish(self.settled, self.samples)
        setting = setting._replace(degree=min(setting.degree, self.learner.degrees[-1]))
        return finish(self._draft(self._of_all_rows(setting.degree), setting), self.samples)

    def by_criterion(self) -> Tuned:
        models: ByDegree = {}

        def judge(settings: list[Setting]) -> list[Trial]:
            return [
                Trial(models[degree].criterion(models[degree].kept(terms), alpha))
                for alpha, degree, terms in settings
            ]

        for learner in self._stages():
            models |= learner.fit(self.samples)
            search, _ = self._descend(judge, self.asked.criterion, [models])
            if search.chosen.degree < learner.degrees[-1]:
                break
        return Tuned(finish(self._draft(models, search.chosen), self.samples), search, [])

    def by_splits(self, splits: Sequence[Split[Sample | Rows]]) -> Tuned:
        measure = "root_deviance" if self.loss.reweighted else "rmse"
        grown: list[ByDegree] = [{} for _ in splits]
        for learner in self._stages():
            folds = cross_fit(learner, splits, "Cross-validating terms")
            grown = [lower | higher for lower, higher in zip(grown, folds.models, strict=True)]
            judge = CrossValidation(replace(folds, models=grown), self.loss)
            search, trials = self._descend(judge, measure, grown)
            if search.chosen.degree < learner.degrees[-1]:
                break
        models = self._of_all_rows(search.chosen.degree)
        draft, fold_models = self._draft(models, search.chosen), judge.fold_models(trials)
        error = None if self.settled else judge.error_of(fold_models, draft)
        return Tuned(finish(draft, self.samples, error), search, fold_models)
