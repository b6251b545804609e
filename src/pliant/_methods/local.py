"""The models that predict from nearby rows: the fuzzy one, the mesh and the Gaussian process."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from pliant._data.features import Features
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample
from pliant._dependence.finding import Leads
from pliant._formula.learner import FormulaLearner, Study
from pliant._holdout.units import with_twins
from pliant._holdout.ways import Way
from pliant._local.fuzzy_fitting import FuzzyFit
from pliant._local.mesh_fitting import MeshFit
from pliant._mars.choosing import Recipe
from pliant._mars.growth import Growth
from pliant._mars.plan import Plan
from pliant._methods.leaning import LeaningMethod
from pliant._methods.method import Fitted
from pliant._runtime.models import Model
from pliant._smooth.learner import SmoothFit

NearbyFit = TypeVar("NearbyFit", bound=FuzzyFit | MeshFit | SmoothFit)
# The pilot only has to leave residuals in which a time or a group would show.
_PILOT = Growth(max_degree=2, max_terms=31, tol=1e-3, refine=False, classic=False)


@dataclass(frozen=True)
class LocalMethod(LeaningMethod[NearbyFit]):
    learner: Any  # a `FuzzyLearner`, `MeshLearner` or `SmoothLearner`

    @classmethod
    def of(cls, learner: Any, leads: Leads) -> Self:
        plan = Plan(learner.settings.cycles or Features(len(learner.level_counts)), trusted=())
        leads = replace(leads, is_thorough=True, trends_continue=False)
        return cls(
            FormulaLearner.settled(Recipe(_PILOT, plan=plan), learner.level_counts, leads), learner
        )

    @property
    def _has_fallbacks(self) -> bool:
        """A distance that the user fixed is used for every row."""
        return self.learner.settings.learns_distance and bool(self.plain.leads)

    @property
    def _features(self) -> Features:
        return self.learner.settings.cycles or Features(len(self.learner.level_counts))

    def _reading(self, features: Features) -> Any:
        return replace(self.learner, settings=replace(self.learner.settings, cycles=features))

    def _study(self, sample: Sample) -> Study:
        return super()._study(replace(sample, units=None))

    def fit(self, sample: Sample) -> Fitted[NearbyFit]:
        if sample.units is None and self.learner.settings.has_choice:
            sample = with_twins(sample, self.learner.level_counts, copies=False)
        fit = self.learner.fit(sample)
        if not self._has_fallbacks:
            return Fitted(fit)
        study = self._study(merge_copies(sample.weighted())[0])
        return Fitted(fit, fallbacks=self._fallbacks(sample, study), ways=study.ways)

    def _main(self, sample: Sample, study: Study) -> Fitted[NearbyFit]:
        return Fitted(self.learner.fit(sample))

    def _far(self, rows: Sample, study: Study, way: Way) -> NearbyFit:
        assert study.separation
        return self._reading(self._features.hiding(study.separation.hidden_for(way))).fit(rows)

    def _refit(self, training: Sample, way: Way | None) -> Model:
        if way and self._has_fallbacks:
            return super()._refit(training, way)
        return self.learner.fit(training).model
