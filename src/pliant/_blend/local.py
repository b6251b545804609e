"""The fuzzy local model as a part: of the target itself, or of what the bag leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, cast

from pliant._blend.bagging import Bag
from pliant._blend.part import Member, Part, Task
from pliant._data.cycles import waves_only
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._families.losses import Loss
from pliant._formula.learner import FormulaLearner
from pliant._holdout.cross_fit import Learner, cross_fit
from pliant._local.embedding import Embedding
from pliant._local.fuzzy import FuzzyModel
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.fuzzy_search import Grids, search_settings
from pliant._local.scaling import Descent
from pliant._local.space import Space, learn_embeddings, numeric_inputs
from pliant._runtime.records import Array, require

# How the distance is learned, and the rows that choose the settings. The flaws of several rough
# models average out, whereas a model that stands alone gets nearly the estimator's own effort.
_ROUGH = Descent(rounds=2, queries=128), 256
_CAREFUL = Descent(rounds=7), 1_500
# A kernel that tapers has no use for its last neighbour, and needs a few more to be continuous.
# With very many it is slow, and does what the other parts do.
_GRIDS = Grids(neighbours=[k for k in Grids().neighbours if 5 <= k <= 135], tapers=(True,))
_MOST_RARITY = 2.5  # an event in every fifth row
_MAX_RULES = 10  # in a file; each costs a tree of all the rows


def may_fit_locally(learner: FormulaLearner, loss: Loss, rarity: float) -> bool:
    """A local fit gives a mean, needs events among its neighbours, and keeps no constraint."""
    is_free = not learner.recipe.growth.monotone
    return is_free and loss.family.predicts_means and rarity <= _MOST_RARITY


@dataclass(frozen=True)
class Rule:
    """A local model, less its rows."""

    embedding: Embedding
    weighting: Weighting
    interpolated: tuple[int, ...] = ()

    def on(self, sample: Sample) -> FuzzyModel:
        return FuzzyModel(Space(sample, self.embedding, None, self.interpolated), self.weighting)


def _residuals(sample: Sample, bag: Bag | None) -> Sample:
    return replace(sample, y=sample.y - bag.predict(sample.x)) if bag else sample


@dataclass(frozen=True)
class _Fitted:
    local: FuzzyModel
    bag: Bag | None

    def predict(self, test: Sample) -> Array:
        return self.local.predict(test.x) + (self.bag.predict(test.x) if self.bag else 0.0)


@dataclass(frozen=True)
class _LocalLearner(Learner[Sample, _Fitted]):
    level_counts: Array
    features: Features
    descent: Descent
    queries: int
    bag: Bag | None

    def for_fold(self, fold: int) -> Self:
        return replace(self, bag=self.bag.of_fold(fold)) if self.bag else self

    def fit(self, training: Sample) -> _Fitted:
        training = _residuals(training, self.bag)
        embedding = learn_embeddings(
            training, self.level_counts, self.features, linear=True, descent=self.descent
        )[0].embedding
        space = Space(training, embedding, None, numeric_inputs(embedding, self.level_counts))
        weighting, _ = search_settings(space, _GRIDS.within(len(training)), self.queries)
        return _Fitted(FuzzyModel(space, weighting), self.bag)


@dataclass(frozen=True)
class LocalPart(Part):
    """A rule from each scored split. The final models apply them to all the rows."""

    name = "local fit"
    prior = 0.3
    is_costly = True

    rules: tuple[Rule, ...]

    @classmethod
    def suits(cls, task: Task) -> bool:
        # Left to itself, a local fit would explain everything by the rows just before and after.
        if task.nearby and not cls.builds_on:
            return False
        return may_fit_locally(task.learner, task.loss, task.rarity)

    @classmethod
    def _bag(cls, bases: Mapping[str, Part]) -> Bag | None:
        return cast(Bag, bases[Bag.name]) if cls.builds_on else None

    @classmethod
    def learn(cls, task: Task, bases: Mapping[str, Part]) -> tuple[Self, Array]:
        descent, queries = _ROUGH if task.scored > 1 else _CAREFUL
        learner = _LocalLearner(
            task.level_counts,
            waves_only(task.nearby or task.plan.features),
            descent,
            queries,
            cls._bag(bases),
        )
        folds = cross_fit(learner, task.scored_splits, cls.name)
        models = (fit.local for fit in folds.models)
        rules = (Rule(m.space.embedding, m.weighting, m.space.interpolated) for m in models)
        return cls(tuple(rules)), folds.predict(_Fitted.predict)

    def members(self, sample: Sample, bases: Mapping[str, Part]) -> list[Member]:
        bag = self._bag(bases)
        residuals = _residuals(sample, bag)
        members = [Member(1 / len(self.rules), rule.on(residuals)) for rule in self.rules]
        return [Member(1.0, bag), *members] if bag else members

    def check(self, sample: Sample, level_counts: Array) -> None:
        require(0 < len(self.rules) <= _MAX_RULES, "parts")
        for rule in self.rules:
            rule.on(sample).check(level_counts, len(sample.y))


@dataclass(frozen=True)
class CorrectedBag(LocalPart):
    name = "MARS, then local fit"
    builds_on = (Bag.name,)
