"""A formula for rows that err alike.

Left to itself, a search takes what such rows share for effects of the inputs. So that is taken off
the target, the formula is fitted to what is left, and what they share is added back as offsets.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pliant._data.cycles import DAYS_A_YEAR, is_seasonal
from pliant._data.features import Feature
from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._dependence.finding import err_alike, without
from pliant._dependence.level import Pace
from pliant._dependence.offset_terms import with_offsets
from pliant._dependence.offsets import Offsets, estimate_offsets
from pliant._dependence.tally import Residuals, Scale, Tally
from pliant._families.response import Response
from pliant._holdout.anywhere import last_stretch
from pliant._holdout.ways import Way
from pliant._mars.choosing import Recipe
from pliant._mars.finishing import drafted, r_squared, term_means
from pliant._mars.fitting import Draft
from pliant._mars.model import MarsModel
from pliant._mars.selection import MarsFit
from pliant._runtime.limits import MAX_TERMS
from pliant._runtime.records import Array

_LEAST_ROWS = 60  # however alike they are, rows count as so many, so that main effects are found
_CLEAR_GAIN = 0.1  # of the squared error of one forecast, which varies by nearly as much
_BRIEF_TERMS = 61  # enough for a rough trend beside the main effects
_OFFSET_SHARE = 1 / 3  # of a limit on the terms


def hiding(recipe: Recipe, inputs: list[int]) -> Recipe:
    plan = recipe.plan
    assert plan
    doubts = tuple(doubt for doubt in plan.doubts if doubt.feature not in inputs)
    return replace(recipe, plan=replace(plan, features=plan.features.hiding(inputs), doubts=doubts))


def _inputs(ways: tuple[Way | None, ...], kind: str) -> list[int]:
    return [way.input for way in ways if way and way.kind == kind]


def _removed(sample: Sample, offsets: tuple[Offsets, ...], is_ratio: bool) -> Sample:
    for each in offsets:
        sample = each.removed_from(sample, is_ratio=is_ratio)
    return sample


def _design_effect(tally: Tally) -> float:
    """How many such rows say as much about a group's trait as one independent row (Kish 1965)."""
    return 1 + (tally.rows.mean() - 1) * max(tally.correlation, 0.0)


def _wary_recipe(draft: Draft, ways: tuple[Way | None, ...], design_effect: float) -> Recipe:
    """For a first look at the inputs' effects, in which nothing can stand in for the offsets.

    Time loses its seasons, which over a few years can trace any level. Among groups a term costs
    more, or it would single them out by their traits.
    """
    recipe, times = hiding(draft.recipe, _inputs(ways, "group")), _inputs(ways, "time")
    assert recipe.plan
    features, growth = recipe.plan.features, recipe.growth
    added = (
        Feature(f.input, "hidden") if is_seasonal(f) and f.input in times else f
        for f in features.added
    )
    if design_effect > 1:
        usual = draft.choice.selection.basis.penalty
        growth = replace(growth, penalty=design_effect * (2 + usual) - 2)
    plan = replace(recipe.plan, features=replace(features, added=tuple(added)))
    return replace(recipe, growth=growth, plan=plan)


def _brief(recipe: Recipe, samples: Rows) -> Recipe:
    terms = min(recipe.growth.terms_for(samples.count), _BRIEF_TERMS)
    return replace(recipe, growth=replace(recipe.growth, max_terms=terms))


def _squared_error(sample: Sample, model: MarsModel, scale: Scale) -> Array:
    residuals, weight = scale.residuals(sample, model)
    return (residuals**2 * weight).sum()


def _score_sums(sample: Sample, model: MarsModel, unit: Array) -> list[Array]:
    scores = (model.scores(sample.x) - model.coef[0, :, None]) / unit
    return [sample.weight.sum(), scores @ sample.weight, scores**2 @ sample.weight]


@dataclass(frozen=True)
class Separation:
    draft: Draft  # that was left to itself
    level_counts: Array
    ways: tuple[Way | None, ...]  # None stands for the rows' units
    offsets: tuple[Offsets, ...] = ()  # a first estimate for each
    effects_grow: bool = False  # whether the time stays, as a line for other effects to follow

    @classmethod
    def of(
        cls, samples: Rows, draft: Draft, level_counts: Array, ways: tuple[Way | None, ...]
    ) -> "Separation | None":
        """None if the rows err alike in none of the `ways`."""
        scale, design_effect = Scale.of(draft), 1.0
        shared: list[Way | None] = []
        for way in ways:
            if way and way.kind == "time":
                shared += [way] if way.is_shared else []
            elif not way or way.is_shared:
                model = without(draft, way.input) if way else draft.model
                tally = Residuals(samples, model, scale, way.input if way else None).by_value()
                if way or err_alike(tally):
                    shared.append(way)
                    design_effect = max(design_effect, _design_effect(tally))
        if not shared:
            return None

        found = cls(draft, level_counts, tuple(shared))
        recipe = _wary_recipe(draft, found.ways, min(design_effect, samples.count / _LEAST_ROWS))
        trends = tuple(_inputs(found.ways, "time"))
        if not trends:
            return found._looked_at(samples, samples, recipe, "any")
        # First a trend of its own keeps slow inputs from taking the level's place. It also takes
        # their place in every spell, so the second look is without it, and without what lasts.
        first = replace(recipe, growth=replace(recipe.growth, solitary_trends=trends))
        found = found._looked_at(samples, samples, _brief(first, samples), "lasting")
        rest = samples.view(_removed, found.offsets[:1], scale.is_ratio)
        found = found._looked_at(samples, rest, hiding(recipe, list(trends)), "slow")
        return replace(found, effects_grow=found._do_effects_grow(samples))

    def _do_effects_grow(self, samples: Rows) -> bool:
        """Whether terms that grow along time forecast the last rows clearly better."""
        time, scale = self.ways[0], Scale.of(self.draft)
        assert time
        if self.draft.recipe.growth.monotone:
            return False  # an effect that shrinks along time would turn round in the end
        traits = self.draft.layout.traits[time.input]
        if not scale.plan.features[time.input].is_plain or (traits and traits.gaps):
            return False  # the line and the offsets would read the time differently
        split = last_stretch(samples.view(self.independent), time)
        training, errors = split.training(), []
        for effects_grow in False, True:
            recipe = replace(self, effects_grow=effects_grow).recipe(self.draft.recipe)
            model = drafted(training, self.level_counts, _brief(recipe, samples)).model
            errors.append(split.test().total(_squared_error, model, scale))
        return bool(errors[1] < (1 - _CLEAR_GAIN) * errors[0])

    def _looked_at(self, samples: Rows, fitted: Rows, recipe: Recipe, pace: Pace) -> "Separation":
        """With the offsets that a draft for the `fitted` rows leaves in `samples`."""
        draft, times = drafted(fitted, self.level_counts, recipe), _inputs(self.ways, "time")
        added = self.draft.layout.plan.features.added
        year = DAYS_A_YEAR if any(is_seasonal(f) and f.input in times for f in added) else np.inf
        model = without(draft, times[0]) if times else draft.model
        return replace(self, offsets=self._estimated(samples, model, year, pace))

    def _estimated(
        self, samples: Rows, model: MarsModel, year: float, pace: Pace
    ) -> tuple[Offsets, ...]:
        """Each way's offsets in turn, with the latest of the others taken off."""
        scale, offsets = Scale.of(self.draft), dict(enumerate(self.offsets))
        for place, way in enumerate(self.ways):
            others = tuple(each for other, each in offsets.items() if other != place)
            rest = samples.view(_removed, others, scale.is_ratio)
            residuals = Residuals(rest, model, scale, way.input if way else None)
            offsets[place] = estimate_offsets(residuals, way, year, pace)
        return tuple(offsets.values())

    @property
    def level(self) -> Offsets | None:
        """The offsets along time."""
        return self.offsets[0] if _inputs(self.ways, "time") else None

    @property
    def independent(self) -> Callable[[Sample], Sample]:
        """Takes the offsets off some rows. It holds nothing else, as it may travel to workers."""
        return partial(_removed, offsets=self.offsets, is_ratio=Scale.of(self.draft).is_ratio)

    def hidden_for(self, way: Way) -> list[int]:
        """The inputs that a model for rows that are new in `way` must not read."""
        times = [] if self.effects_grow else _inputs(self.ways, "time")
        return times + _inputs((way,), "group")

    def with_lines(self, recipe: Recipe) -> Recipe:
        """A time that is not hidden gets no knots."""
        growth = replace(recipe.growth, linear_trends=tuple(_inputs(self.ways, "time")))
        return replace(recipe, growth=growth)

    def recipe(self, asked: Recipe) -> Recipe:
        """For the `independent` rows, with room left for the offsets' terms."""
        if any(self.ways) and self._limit < MAX_TERMS:
            asked = replace(asked, max_kept=self._limit - int(_OFFSET_SHARE * self._limit))
        hidden = {index for way in self.ways if way for index in self.hidden_for(way)}
        return hiding(self.with_lines(asked), sorted(hidden))

    @property
    def _limit(self) -> int:
        recipe = self.draft.recipe
        return min(recipe.growth.max_terms or MAX_TERMS, recipe.max_kept or MAX_TERMS)

    def completed(self, fit: MarsFit, samples: Rows) -> MarsFit:
        """A fit to the `independent` rows, with terms for the offsets that it leaves."""
        model = fit.model
        variances = fit.importances * self._variance(samples, model)
        for offsets in reversed(self._estimated(samples, model, np.inf, "any")):
            if offsets.input is not None:
                size = len(model.kept)
                model = with_offsets(model, offsets, self.level_counts, self._limit - size)
                coef = model.coef * (np.arange(len(model.kept)) >= size)[:, None]
                variances[offsets.input] += self._variance(samples, replace(model, coef=coef))
        model = replace(model, response=self._response(fit.model.response))
        return replace(
            fit,
            model=model,
            importances=variances / (variances.sum() or 1.0),
            r2=r_squared(model, samples, self.draft),
            means=term_means(model, samples),
            offset_terms=len(model.kept) - len(fit.model.kept),
        )

    def _response(self, of_formula: Response) -> Response:
        """The usual bounds, with room for a formula's trends and for the level's forecast."""
        usual, link = self.draft.layout.response, of_formula.link
        lower, upper = of_formula.lower, of_formula.upper
        if self.level:
            fall, rise = self.level.beyond_the_seen()
            lower = link.moved(np.minimum(lower, usual.lower), fall)
            upper = link.moved(np.maximum(upper, usual.upper), rise)
        low, high = self.draft.layout.target_range
        return usual.widened(lower, upper, low, high, trust=1.0)

    def _variance(self, samples: Rows, model: MarsModel) -> float:
        unit = Scale.of(self.draft).unit if model.response.link_name == "identity" else 1.0
        weight, sums, squares = samples.total(_score_sums, model, unit)
        return float(np.maximum(squares / weight - (sums / weight) ** 2, 0.0).sum())
