"""Models that lean on nearby rows, with a fallback for each way in which a row can have none."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic

from pliant._data.sample import Sample, spreads_of
from pliant._dependence.fallback import Fallback, Level, levelled
from pliant._dependence.newness import newness
from pliant._families.links import LINKS
from pliant._families.response import Response
from pliant._formula.learner import Study
from pliant._holdout.ways import Way
from pliant._methods.method import Fitted, Method
from pliant._runtime.models import Fit, Model

_MOST_SHARE = 0.99  # of the importance, that a level may take: the other inputs keep their order


def level_of(study: Study, sample: Sample) -> Level | None:
    offsets = study.separation.level if study.separation else None
    if not offsets:
        return None
    scores = offsets.scores(sample.x[offsets.input])
    means = sample.y.mean(axis=1, keepdims=True)
    swings = LINKS[offsets.link_name].moved(means, scores - scores.mean(axis=1, keepdims=True))
    share = ((swings - means) / spreads_of(sample.y)).var(axis=1).mean()
    return Level(offsets, Response.floored(sample.y), min(float(share), _MOST_SHARE))


@dataclass(frozen=True)
class LeaningMethod(Method, Generic[Fit]):
    @abstractmethod
    def _main(self, sample: Sample, study: Study) -> Fitted[Fit]: ...

    @abstractmethod
    def _far(self, rows: Sample, study: Study, way: Way) -> Fit:
        """A fit to rows that have lost their level in time, and have the way's units."""

    def _fallback(self, sample: Sample, study: Study, way: Way) -> Fallback[Fit]:
        level, known = level_of(study, sample.weighted()), sample.weighted().x[way.input]
        rows = way.with_units(level.offsets.removed_from(sample) if level else sample)
        return Fallback(way, newness(way, known), self._far(rows, study, way), level)

    def _fallbacks(self, sample: Sample, study: Study) -> tuple[Fallback[Fit], ...]:
        return tuple(self._fallback(sample, study, way) for way in study.ways if way.is_shared)

    def _refit(self, training: Sample, way: Way | None) -> Model:
        study = self._study(training)
        for found in study.ways:
            if way and found.is_shared and found.input == way.input:
                return self._fallback(training, study, found).model
        main = self._main(training, study)
        return levelled(main.fit.model, main.level)
