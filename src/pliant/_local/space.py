"""What the two local models share: training rows in a space, and the way queries are run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._data.repeats import merge_copies
from pliant._data.sample import Sample, spreads_of
from pliant._local.cloud import Cloud
from pliant._local.embedding import Embedding, fixed_embedding
from pliant._local.scaling import learn_scaling
from pliant._runtime.records import Array, Caching

Scaling = Literal["learned", "standard", "minmax", "none"]
ROUNDING_ERROR = 1e-9  # of the target's spread: an RMSE below it cannot be improved on


@dataclass(frozen=True)
class Space(Caching):
    """The training rows, in the order given, and where they lie."""

    sample: Sample
    embedding: Embedding

    @cached_property
    def centre(self) -> Array:
        """Per output. Sums run on the targets less this, so an offset costs no digits."""
        return np.median(self.sample.weighted().y, axis=1, keepdims=True)

    @cached_property
    def cloud(self) -> Cloud:
        sample = self.sample
        return Cloud(self.embedding.place(sample.x), sample.y - self.centre, sample.weight)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        places = self.cloud.points.place[:, : self.cloud.axes]
        return places.min(axis=0), places.max(axis=0)

    @cached_property
    def target_spread(self) -> Array:
        return spreads_of(self.sample.weighted().y)[:, 0]

    @cached_property
    def scales(self) -> Array:
        return self.embedding.spreads(self.sample.weighted().x)

    @cached_property
    def importances(self) -> Array:
        spreads = self.embedding.spreads(self.sample.weighted().x, slopes=True)
        return spreads / (spreads.sum() or 1.0)

    def check(self, level_counts: Array, outputs: int) -> None:
        self.sample.check(level_counts, outputs)
        self.embedding.check(level_counts)


def make_spaces(
    sample: Sample, level_counts: Array, scaling: Scaling, *, linear: bool, tuned: bool
) -> tuple[Space, Space]:
    """The model's space, and the one to tune in, where no row has an accidental copy to lean on."""
    sample = Sample(np.array(sample.x, order="C"), sample.y.copy(), sample.weight)
    weighted = sample.weighted()
    merged = merge_copies(weighted)[0] if tuned or scaling == "learned" else weighted
    if scaling == "learned":
        embedding = learn_scaling(merged, level_counts, linear=linear)
    else:
        embedding = fixed_embedding(weighted.x, level_counts, scaling)
    return Space(sample, embedding), Space(merged, embedding)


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
        return {axis.input for axis in self.space.embedding.axes}

    def predict(self, x: Array) -> Array:
        return self._values(self.space.embedding.place(x)) + self.space.centre

    def gradient(self, x: Array) -> Array:
        return self.space.embedding.chain(x, self._slopes(self.space.embedding.place(x)))

    def predict_loo(self, rows: Array | None = None) -> Array:
        rows = np.arange(len(self.space.sample)) if rows is None else rows
        return self._restricted(rows) + self.space.centre
