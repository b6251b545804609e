"""The models that predict from nearby rows: the fuzzy one, the mesh and the Gaussian process."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from pliant._data.features import Features
from pliant._data.hashing import thinned
from pliant._data.repeats import merge_copies
from pliant._data.rows import as_rows
from pliant._data.sample import Sample, pooled_rmse
from pliant._data.thinning import evenly
from pliant._dependence.finding import Leads
from pliant._families.links import LinkName
from pliant._families.target_scale import links_to_try
from pliant._formula.learner import FormulaLearner, LinkChoice, Study
from pliant._formula.scales import with_logs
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
_TRIED_ROWS = 3_000  # two fits of so many take under a second
_PLAIN: tuple[LinkName, list[int]] = "identity", []
_SCOUTED_ROWS = 5_000  # a scale that so many rows cannot tell is of little use


def _scales(scout: FormulaLearner, sample: Sample) -> tuple[LinkName, list[int]]:
    """The link, and the inputs to take logarithms of.

    Under the identity link there are none, since a learned distance bends a skewed input anyway.
    """
    links = links_to_try(sample.y, scout.link)
    if "log" not in links or (len(links) == 1 and not scout.may_log):
        return links[0], []
    plan = scout.best_draft(thinned(as_rows(sample), _SCOUTED_ROWS)).layout.plan
    if not (plan.log_target or len(links) == 1):
        return _PLAIN
    logs = (j for j in scout.may_log if plan.features[j].kind == "log")
    return "log", [j for j in logs if not (sample.x[j] <= 0).any()]


@dataclass(frozen=True)
class LocalMethod(LeaningMethod[NearbyFit]):
    learner: Any  # a `FuzzyLearner`, `MeshLearner` or `SmoothLearner`
    scout: FormulaLearner | None = None  # whose formula says on which scales to read the table
    scales: tuple[LinkName, list[int]] | None = None  # what it said of all the rows. Refits keep it

    @classmethod
    def of(
        cls,
        learner: Any,
        leads: Leads,
        link: LinkChoice = "identity",
        may_log: tuple[int, ...] = (),
    ) -> Self:
        """The last two are for a learner that does not choose its own scales."""
        plan = Plan(learner.settings.cycles or Features(len(learner.level_counts)), trusted=())
        leads = replace(leads, is_thorough=True, trends_continue=False)
        recipe, counts = Recipe(_PILOT, plan=plan), learner.level_counts
        scout = (
            FormulaLearner(recipe, counts, link, may_log) if link != "identity" or may_log else None
        )
        return cls(FormulaLearner.settled(recipe, counts, leads), learner, scout)

    def with_scales(self, sample: Sample) -> Self:
        """Among many rows a neighbourhood is small, so a logarithm must prove itself there."""
        if not self.scout:
            return self
        if self.scout.link != "log" and "log" not in links_to_try(
            sample.weighted().y, self.scout.link
        ):
            return replace(self, scales=_PLAIN)
        rows = replace(merge_copies(sample.weighted())[0], units=None)
        methods = [replace(self, scales=_scales(self.scout, rows))]
        if self.scout.link == "auto" and methods[0].scales != _PLAIN and len(rows) > _TRIED_ROWS:
            methods.append(replace(self, scales=_PLAIN))
            rows = rows.take(evenly(len(rows), _TRIED_ROWS))
            models: list[Any] = [method._fit(rows).model for method in methods]
            return methods[np.argmin([pooled_rmse(rows, model.predict_loo()) for model in models])]
        return methods[0]

    @property
    def in_full(self) -> Self:
        return replace(self, scales=None)

    @property
    def _has_fallbacks(self) -> bool:
        """A distance that the user fixed is used for every row."""
        return self.learner.settings.learns_distance and bool(self.plain.leads)

    def _fit(self, sample: Sample, hidden: Collection[int] = ()) -> NearbyFit:
        settings = self.learner.settings
        features = settings.cycles or Features(len(self.learner.level_counts))
        if self.scout:
            scales = self.scales or self.with_scales(sample).scales
            link, logs = scales or _PLAIN
            link = links_to_try(sample.weighted().y, link)[0]
            settings, features = replace(settings, link=link), with_logs(features, logs)
        features = features.hiding(hidden) if hidden else features
        return replace(self.learner, settings=replace(settings, cycles=features)).fit(sample)

    def _study(self, sample: Sample) -> Study:
        return super()._study(replace(sample, units=None))

    def fit(self, sample: Sample) -> Fitted[NearbyFit]:
        if sample.units is None and self.learner.settings.has_choice:
            sample = with_twins(sample, self.learner.level_counts, copies=False)
        fit = self._fit(sample)
        if not self._has_fallbacks:
            return Fitted(fit)
        study = self._study(merge_copies(sample.weighted())[0])
        return Fitted(fit, fallbacks=self._fallbacks(sample, study), ways=study.ways)

    def _main(self, sample: Sample, study: Study) -> Fitted[NearbyFit]:
        return Fitted(self._fit(sample))

    def _far(self, rows: Sample, study: Study, way: Way) -> NearbyFit:
        assert study.separation
        return self._fit(rows, study.separation.hidden_for(way))

    def _refit(self, training: Sample, way: Way | None) -> Model:
        if way and self._has_fallbacks:
            return super()._refit(training, way)
        return self._fit(training).model
