"""What the two local models share: training rows in a space, and the way queries are run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from pliant._data.codes import with_codes_of
from pliant._data.features import Features
from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample, spreads_of
from pliant._data.thinning import evenly
from pliant._families.links import LinkName
from pliant._families.response import Response
from pliant._families.target_scale import SHIFT_ROWS, TargetScale
from pliant._holdout.units import tuning_folds
from pliant._local.cloud import Cloud
from pliant._local.embedding import Embedding, fixed_embedding
from pliant._local.lattice import Lattice
from pliant._local.scaling import FULL_DESCENT, Descent, Proposal, learn_scaling
from pliant._runtime.records import Array, Caching, require

Scaling = Literal["learned", "standard", "minmax", "none"]
ROUNDING_ERROR = 1e-9  # of the target's spread: an RMSE below it cannot be improved on


@dataclass(frozen=True)
class Space(Caching):
    """The training rows, in the order given, and where they lie."""

    sample: Sample
    embedding: Embedding
    floor: Response | None = None  # on top of any bounds of the model's own
    interpolated: tuple[int, ...] = ()  # the inputs that form a `Lattice`, if they have few levels
    scale: TargetScale | None = None  # on which the targets are read, if not their own

    @cached_property
    def scores(self) -> Array:
        """Those of deleted rows may be anything."""
        if not self.scale:
            return self.sample.y
        return self.scale.scores(np.where(self.sample.weight > 0, self.sample.y, 1.0))

    @cached_property
    def _counted_scores(self) -> Array:
        return self.scores[:, self.sample.weight > 0]

    def means(self, centred: Array) -> Array:
        scores = centred + self.centre
        means = self.scale.means(scores) if self.scale else scores
        return self.floor.predict(means) if self.floor else means

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of(self.sample.weighted().x, self.interpolated)

    @cached_property
    def centre(self) -> Array:
        """Per output. Sums run on the targets less this, so an offset costs no digits."""
        return np.median(self._counted_scores, axis=1, keepdims=True)

    @cached_property
    def cloud(self) -> Cloud:
        sample = self.sample
        return Cloud(self.embedding.place(sample.x), self.scores - self.centre, sample.weight)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        places = self.cloud.points.place[:, : self.cloud.axes]
        return places.min(axis=0), places.max(axis=0)

    @cached_property
    def target_range(self) -> tuple[Array, Array]:
        """Of the centred targets."""
        y = self.cloud.y[:, self.sample.weight > 0]
        return y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)

    @cached_property
    def target_spread(self) -> Array:
        return spreads_of(self._counted_scores)[:, 0]

    @cached_property
    def scales(self) -> Array:
        return self.embedding.spreads(self.sample.weighted().x)

    @cached_property
    def importances(self) -> Array:
        spreads = self.embedding.spreads(self.sample.weighted().x, slopes=True)
        return spreads / (spreads.sum() or 1.0)

    def without_folds(self, rows: Array) -> list[tuple["Space", Array]] | None:
        """If the rows have units: the space without each fold of them, and its share of `rows`."""
        folds = tuning_folds(self.sample)
        if folds is None:
            return None
        return [
            (
                replace(self, sample=self.sample.take(np.flatnonzero(folds != fold))),
                rows[folds[rows] == fold],
            )
            for fold in np.unique(folds[rows])
        ]

    def check(self, level_counts: Array, outputs: int) -> None:
        self.sample.check(level_counts, outputs)
        self.embedding.check(level_counts)
        require(
            all(0 <= j < len(level_counts) and not level_counts[j] for j in self.interpolated),
            "lattice",
        )
        if self.scale:
            self.scale.check(outputs)
            require((self.sample.weighted().y + self.scale.raised > 0).all(), "link")
        if self.floor:
            self.floor.check(outputs)
            require(self.floor.link_name == "identity", "bounds")


def learn_embeddings(
    sample: Sample, level_counts: Array, features: Features, *, linear: bool, descent: Descent
) -> list[Proposal]:
    """As `learn_scaling`, on the features."""
    featured = replace(sample, x=features.values(sample.x))
    found = learn_scaling(
        featured, features.level_counts(level_counts), linear=linear, descent=descent
    )
    return [Proposal(Embedding(each.embedding.axes, features), each.optimism) for each in found]


def numeric_inputs(embedding: Embedding, level_counts: Array) -> tuple[int, ...]:
    return tuple(j for j in np.unique(embedding.origins).tolist() if not level_counts[j])


class Spaces(NamedTuple):
    own: Space  # the model's
    tuning: Space  # on the link's scale, and with no accidental copy for a row to lean on
    optimism: float


def make_spaces(
    sample: Sample,
    level_counts: Array,
    scaling: Scaling,
    cycles: Features | None,
    *,
    link: LinkName,
    linear: bool,
    tuned: bool,
) -> list[Spaces]:
    """For each embedding that is proposed."""
    sample = replace(sample, x=np.array(sample.x, order="C"), y=sample.y.copy())
    weighted, features = sample.weighted(), cycles or Features(len(level_counts))
    scale = TargetScale.of(weighted.y, link) if link == "log" else None
    merged = merge_copies(weighted)[0] if tuned or scale or scaling == "learned" else weighted
    merged = replace(merged, y=scale.scores(merged.y)) if scale else merged
    if scaling == "learned":
        features = with_codes_of(features, merged.x, level_counts)
        proposals = learn_embeddings(
            merged, level_counts, features, linear=linear, descent=FULL_DESCENT
        )
    else:
        axes = fixed_embedding(
            features.values(weighted.x), features.level_counts(level_counts), scaling
        ).axes
        proposals = [Proposal(Embedding(axes, features))]

    def spaces(embedding: Embedding, optimism: float) -> Spaces:
        interpolated = numeric_inputs(embedding, level_counts) if scaling == "learned" else ()
        own = Space(sample, embedding, Response.floored(weighted.y), interpolated, scale)
        return Spaces(own, Space(merged, embedding), optimism)

    return [spaces(*proposal) for proposal in proposals]


@dataclass(frozen=True)
class LocalModel(Caching, ABC):
    """Subclasses work on places and on centred targets."""

    space: Space

    @abstractmethod
    def _values(self, places: Array) -> Array:
        """(outputs, queries)"""

    @abstractmethod
    def _slopes(self, places: Array) -> Array:
        """(outputs, queries, axes)"""

    @abstractmethod
    def _restricted(self, rows: Array) -> Array:
        """(outputs, rows), each training row without itself."""

    @property
    def used(self) -> set[int]:
        return set(self.space.embedding.origins.tolist())

    @property
    def is_of_logarithms(self) -> bool:
        return bool(self.space.scale and self.space.scale.is_of_logarithms)

    def for_means(self, tuning: Space) -> Self:
        """With the shift that a log link needs, from the errors of rows that are left out."""
        if not self.space.scale or len(tuning.sample) < 2:
            return self
        rows = evenly(len(tuning.sample), SHIFT_ROWS)
        tested = tuning.sample.take(rows)
        errors = tested.y - replace(self, space=tuning).predict_loo(rows)
        scale = self.space.scale.for_means(tested, errors)
        return replace(self, space=replace(self.space, scale=scale))

    def _predict_at(self, x: Array) -> Array:
        return self.space.means(self._values(self.space.embedding.place(x)))

    def _gradient_at(self, x: Array) -> Array:
        embedding, floor, scale = self.space.embedding, self.space.floor, self.space.scale
        slopes = embedding.chain(x, self._slopes(embedding.place(x)))
        if scale:
            slopes = scale.slopes(self._predict_at(x), slopes)
        return floor.gradient(self._predict_at(x), slopes) if floor else slopes

    def predict(self, x: Array) -> Array:
        if not self.space.lattice.levels:
            return self._predict_at(x)
        corners, weights = self.space.lattice.corners(x)
        return (weights @ self._predict_at(corners).T).T

    def gradient(self, x: Array) -> Array:
        lattice = self.space.lattice
        if not lattice.levels:
            return self._gradient_at(x)
        corners, weights = lattice.corners(x)
        slopes = np.array([(weights @ each.T).T for each in self._gradient_at(corners)])
        for index, levels in lattice.levels.items():
            inside = np.flatnonzero((x[index] >= levels[0]) & (x[index] <= levels[-1]))
            below, above = lattice.nudged(x[:, inside], index)
            rises = self.predict(above) - self.predict(below)
            slopes[:, index, inside] = rises / (above[index] - below[index])
        return slopes

    def predict_loo(self, rows: Array | None = None) -> Array:
        rows = np.arange(len(self.space.sample)) if rows is None else rows
        return self.space.means(self._restricted(rows))
