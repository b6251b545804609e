"""A whole fit of the fuzzy local model, and its record."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._families.links import LinkName
from pliant._holdout.cross_fit import Learner
from pliant._local.fuzzy import FuzzyModel
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.fuzzy_search import LOCAL_MEAN, RIDGES, Grids, search_spaces
from pliant._local.space import Scaling, make_spaces
from pliant._runtime.limits import MAX_NEIGHBORS
from pliant._runtime.records import Array, require, require_columns

_USUAL_FUZZINESS = 2.0  # of fuzzy C-means; only its ratio to the shape matters


@dataclass(frozen=True)
class FuzzySettings:
    """What the user fixed. None is left to the search."""

    neighbours: int | None
    degree: int | None
    fuzziness: float | None
    shape: float | None
    softening: float | None
    alpha: float | None
    scaling: Scaling
    cycles: Features | None = None  # and any logarithms of inputs
    link: LinkName = "identity"

    @property
    def learns_distance(self) -> bool:
        return self.scaling == "learned"

    @property
    def has_choice(self) -> bool:
        return self.learns_distance or self.grids().has_choice

    def grids(self) -> Grids:
        grids = Grids()
        if self.neighbours is not None:
            grids = grids._replace(neighbours=[self.neighbours])
        if self.shape == 0:
            grids = grids._replace(power=[0.0])
        elif self.shape and self.fuzziness:
            grids = grids._replace(power=[2 * self.shape / (self.fuzziness - 1)])
        if self.softening is not None:
            grids = grids._replace(softening=[self.softening])
        planes = list(RIDGES) if self.alpha is None else [self.alpha]
        by_degree = {0: [LOCAL_MEAN], 1: planes, None: [*planes, LOCAL_MEAN]}
        return grids._replace(alpha=by_degree[self.degree])

    def fuzziness_and_shape(self, power: float) -> tuple[float, float]:
        """A pair that gives `power`, keeping whichever of them the user fixed."""
        if self.fuzziness is None and self.shape and power:
            return 1 + 2 * self.shape / power, self.shape
        fuzziness = self.fuzziness or _USUAL_FUZZINESS
        return fuzziness, power * (fuzziness - 1) / 2 if self.shape is None else self.shape

    def check(self, level_counts: Array) -> None:
        if self.cycles is not None:
            self.cycles.check(level_counts)
        require(self.neighbours is None or 0 < self.neighbours <= MAX_NEIGHBORS, "settings")
        require(self.fuzziness is None or 1 < self.fuzziness < np.inf, "settings")
        numbers = self.shape, self.softening, self.alpha
        require(all(number is None or 0 <= number < np.inf for number in numbers), "settings")
        require(self.degree in (0, 1, None), "settings")


@dataclass(frozen=True)
class FuzzySearch:
    """Every setting tried, as columns."""

    neighbours: Array
    power: Array
    softening: Array
    alpha: Array
    rmse: Array  # leave-one-out

    @classmethod
    def of(cls, trials: dict[Weighting, float], copies: float) -> "FuzzySearch":
        table = np.array([(*weighting, rmse) for weighting, rmse in trials.items()])
        neighbours, power, softening, alpha, _, rmse = table.reshape(
            len(trials), len(Weighting._fields) + 1
        ).T
        return cls(_with_copies(neighbours, copies), power, softening, alpha, rmse)

    def check(self) -> None:
        require_columns("search", np.float64, self.power, self.softening, self.alpha, self.rmse)
        require(self.neighbours.dtype == np.int64, "search")
        require(self.neighbours.shape == self.rmse.shape, "search")


@dataclass(frozen=True)
class FuzzyFit:
    model: FuzzyModel
    settings: FuzzySettings
    search: FuzzySearch

    @property
    def importances(self) -> Array:
        return self.model.space.importances

    def check(self, level_counts: Array, outputs: int) -> None:
        self.model.check(level_counts, outputs)
        self.settings.check(level_counts)
        self.search.check()


def _with_copies(neighbours: Array, copies: float) -> Array:
    return np.minimum(np.round(neighbours * copies), MAX_NEIGHBORS).astype(np.int64)


@dataclass(frozen=True)
class FuzzyLearner(Learner[Sample, FuzzyFit]):
    settings: FuzzySettings
    level_counts: Array

    def fit(self, training: Sample) -> FuzzyFit:
        settings, grids = self.settings, self.settings.grids()
        options = make_spaces(
            training,
            self.level_counts,
            settings.scaling,
            settings.cycles,
            link=settings.link,
            linear=settings.degree != 0,
            tuned=grids.has_choice,
        )
        # Tuning sees no accidental copies, so its count of neighbours is scaled up for them.
        copies, rows = 1.0, len(options[0].tuning.sample)
        if settings.neighbours is None:
            grids = grids.within(rows)
            copies = np.count_nonzero(training.weight) / rows
        best, weighting, trials = search_spaces([option[1:] for option in options], grids)
        space, tuning, _ = options[best]
        neighbours = int(_with_copies(np.array(weighting.neighbours), copies))
        model = FuzzyModel(space, weighting).for_means(tuning)
        model = replace(model, weighting=weighting._replace(neighbours=neighbours))
        return FuzzyFit(model, settings, FuzzySearch.of(trials, copies))
