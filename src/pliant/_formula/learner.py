"""From the first draft of a formula to the last. A table that needs nothing costs one fit."""

from dataclasses import dataclass, field, replace
from typing import Literal

from pliant._data.codes import with_codes
from pliant._data.cycles import waves_only
from pliant._data.features import Features
from pliant._data.rows import Rows, as_rows
from pliant._data.sample import Sample
from pliant._dependence.finding import Leads, find_ways
from pliant._dependence.separation import Separation
from pliant._families.tweedie import Poisson
from pliant._formula import contest, doubts, weights
from pliant._formula.jumps import is_borne_out, likely_jump
from pliant._formula.scales import inputs_to_log, skewed_inputs, suggests_log, with_logs
from pliant._holdout.cross_fit import Learner
from pliant._holdout.ways import Way
from pliant._mars.choosing import Recipe
from pliant._mars.finishing import drafted, finish, with_log_shift
from pliant._mars.fitting import Draft, lay_out, make_draft, with_at_most
from pliant._mars.layout import Layout
from pliant._mars.selection import MarsFit
from pliant._runtime.records import Array

LinkChoice = Literal["auto", "identity", "log"]

_MAX_REVISIONS = 4  # each squares the weight of rows that should have none
_MAX_JUMPS = 8  # each costs a fit
# Against a variance that follows the mean, a second choice of terms gains most of what four would.
QUASI_POISSON = Poisson(rounds=2, has_priors=False)


@dataclass(frozen=True)
class Study:
    """A draft, and what its residuals say of the rows."""

    samples: Rows
    level_counts: Array
    draft: Draft
    ways: tuple[Way, ...] = ()
    separation: Separation | None = None

    def fit(self) -> MarsFit:
        if not self.separation:
            return self.completed(finish(self.draft, self.samples))
        independent = self.samples.view(self.separation.independent)
        draft = drafted(independent, self.level_counts, self.separation.recipe(self.draft.recipe))
        return self.completed(finish(draft, independent))

    def limited(self, terms: int | None) -> "Study":
        return replace(self, draft=with_at_most(terms, self.draft, self.samples)) if terms else self

    def completed(self, fit: MarsFit) -> MarsFit:
        """From a fit to the rows as the separation, if any, leaves them."""
        fit = self.separation.completed(fit, self.samples) if self.separation else fit
        return replace(fit, ways=self.ways)


@dataclass(frozen=True)
class FormulaLearner(Learner[Sample | Rows, MarsFit]):
    recipe: Recipe  # its plan has the features that were asked for
    level_counts: Array
    link: LinkChoice
    may_log: tuple[int, ...]  # the inputs whose scale is left to the data
    leads: Leads = field(default_factory=Leads)
    is_settled: bool = False  # whether the recipe's plan is to be taken as it is

    @classmethod
    def settled(
        cls, recipe: Recipe, level_counts: Array, leads: Leads | None = None
    ) -> "FormulaLearner":
        return cls(recipe, level_counts, "identity", (), leads or Leads(), is_settled=True)

    @property
    def periodic(self) -> tuple[int, ...]:
        return self.recipe.plan.features.periodic if self.recipe.plan else ()

    @property
    def hidden(self) -> list[int]:
        changed = self.recipe.plan.features.changed if self.recipe.plan else ()
        return [feature.input for feature in changed if feature.kind == "hidden"]

    def fit(self, training: Sample | Rows) -> MarsFit:
        return self.study(training).fit()

    def study(self, training: Sample | Rows) -> Study:
        samples = as_rows(training)
        draft = self.best_draft(samples)
        if draft.recipe.growth.classic or contest.is_exact(draft):
            return Study(samples, self.level_counts, draft)
        ways = find_ways(samples, draft, self.leads)
        steered = draft.recipe.growth.steered  # offsets would take such an input's place
        ways = tuple(replace(w, is_shared=False) if w.input in steered else w for w in ways)
        # Offsets are new terms, which have corners and know no classes.
        if draft.recipe.given or draft.recipe.smooth or draft.family.link.references:
            return Study(samples, self.level_counts, draft, ways)
        units = [None] if isinstance(training, Sample) and training.units is not None else []
        separation = Separation.of(samples, draft, self.level_counts, (*ways, *units))
        return Study(samples, self.level_counts, draft, ways, separation)

    def best_draft(self, samples: Rows) -> Draft:
        if self.is_settled:
            return drafted(samples, self.level_counts, self.recipe)
        recipe, layout = self._first_recipe(samples)
        if recipe.growth.classic:
            return with_log_shift(make_draft(samples, layout, recipe), samples)
        draft = self._first_draft(samples, recipe, layout)
        draft = self._on_best_scale(samples, self._with_smooth_cycles(samples, draft))
        return self._with_jumps(samples, draft)

    def _first_recipe(self, samples: Rows) -> tuple[Recipe, Layout]:
        recipe = self.recipe
        layout = lay_out(samples, self.level_counts, recipe)
        plan = layout.plan
        if not recipe.growth.classic:
            plan = replace(
                plan, features=with_codes(plan.features, layout.traits, recipe.growth.steered)
            )
        if self.link == "log" and recipe.family.link.name != "log":
            if layout.target_range.min() > 0:
                plan = replace(plan, log_target=True)
            else:
                recipe = replace(recipe, family=QUASI_POISSON)
        if plan is layout.plan or (plan == layout.plan and recipe is self.recipe):
            return recipe, layout
        recipe = replace(recipe, plan=plan)
        return recipe, lay_out(samples, self.level_counts, recipe)

    def _first_draft(self, samples: Rows, recipe: Recipe, layout: Layout) -> Draft:
        if not recipe.family.reweighted and weights.are_uneven(samples):
            plan = replace(layout.plan, weight_power=weights.TEMPERED)
            draft = self._weighed(samples, replace(recipe, plan=plan), replace(layout, plan=plan))
            if not weights.are_precisions(samples, draft.model):
                return draft
        return self._weighed(samples, recipe, layout)

    def _drafted(self, samples: Rows, recipe: Recipe) -> Draft:
        return make_draft(samples, lay_out(samples, self.level_counts, recipe), recipe)

    def _weighed(self, samples: Rows, recipe: Recipe, layout: Layout | None = None) -> Draft:
        """A draft in which doubtful rows have the weight that their errors call for."""
        layout = layout or lay_out(samples, self.level_counts, recipe)
        if recipe.family.reweighted:
            return with_log_shift(make_draft(samples, layout, recipe), samples)
        if doubted := doubts.first_doubts(layout, samples.count):
            layout = replace(layout, plan=replace(layout.plan, doubts=doubted))
            recipe = replace(recipe, plan=layout.plan)
        draft = make_draft(samples, layout, recipe)
        for _ in range(_MAX_REVISIONS):
            if (plan := doubts.revised(samples, draft)) is None:
                break
            draft = self._drafted(samples, replace(recipe, plan=plan))
        return with_log_shift(draft, samples)

    def _variant(self, samples: Rows, draft: Draft, features: Features, **changes: object) -> Draft:
        """The draft made afresh on other features."""
        plan = replace(draft.layout.plan, features=features, doubts=(), log_shift=(0.0,), **changes)  # type: ignore[arg-type]
        return self._weighed(samples, replace(draft.recipe, plan=plan))

    def _with_smooth_cycles(self, samples: Rows, draft: Draft) -> Draft:
        """Waves alone join up where a cycle starts again, so hinges within it must earn a place."""
        features = draft.layout.plan.features
        if not any(
            features[index].kind in ("hour", "phase") for index in draft.model.read.tolist()
        ):
            return draft
        smooth = self._variant(samples, draft, waves_only(features))
        return draft if contest.errs_less(draft, smooth, contest.LARGE_GAIN) else smooth

    def _on_best_scale(self, samples: Rows, first: Draft) -> Draft:
        if self.link == "auto" and suggests_log(first):
            best = self._with_log_link(samples, first)
            if best is not first:
                return best
        features = first.layout.plan.features
        if first.family.reweighted or len(first.layout.target_traits) > 1:
            logs = skewed_inputs(first, self.may_log)
        else:
            logs = inputs_to_log(
                samples, first, self.may_log, log_target=first.layout.plan.log_target
            )
        if not logs or contest.is_exact(first):
            return first
        logged = self._variant(samples, first, with_logs(features, logs))
        if len(logged.choice.kept) < len(first.choice.kept):
            return first if contest.errs_less(first, logged, gain=0.0) else logged
        return logged if contest.errs_less(logged, first) else first

    def _with_log_link(self, samples: Rows, plain: Draft) -> Draft:
        """Least squares on logarithms suits noise in proportion; Poisson's loss suits less."""
        best, features = plain, plain.layout.plan.features
        if plain.layout.target_range.min() > 0:
            features = with_logs(
                features, inputs_to_log(samples, plain, self.may_log, log_target=True)
            )
            logged = self._variant(samples, plain, features, log_target=True)
            verdict = contest.judge_logarithms(samples, logged, plain)
            if verdict.wins:
                best = logged if logged.family.reweighted else self._simplest_law(samples, logged)
            if verdict.is_final:
                return best
        if plain.layout.plan.weight_power != 1 or not contest.noise_follows_mean(samples, plain):
            return best
        plan = replace(plain.layout.plan, features=features)
        counted = self._drafted(samples, replace(plain.recipe, plan=plan, family=QUASI_POISSON))
        return counted if contest.is_clearly_better(samples, counted, best) else best

    def _simplest_law(self, samples: Rows, logged: Draft) -> Draft:
        """A power law, or else a product of single effects, if it does about as well.

        The exponential magnifies a term that is wrong.
        """
        recipe, features = logged.recipe, logged.layout.plan.features
        additive = replace(recipe.growth, max_degree=1)
        simpler = [additive] if logged.model.terms.parent.any() else []
        if all(features[index].kind == "log" for index in logged.model.read.tolist()):
            simpler.insert(0, replace(additive, linear=tuple(range(features.inputs))))
        for growth in simpler:
            law = make_draft(samples, logged.layout, replace(recipe, growth=growth))
            law = with_log_shift(law, samples)
            if contest.is_about_as_good(samples, law, logged):
                return law
        return logged

    def _with_jumps(self, samples: Rows, draft: Draft) -> Draft:
        for _ in range(_MAX_JUMPS):
            features = draft.layout.plan.features
            if (jump := likely_jump(draft)) is None or jump.feature in features.added:
                break
            stepped = self._variant(samples, draft, features.adding(jump.feature))
            if not is_borne_out(jump, stepped) or contest.errs_more(stepped, draft):
                break
            draft = stepped
        return draft
