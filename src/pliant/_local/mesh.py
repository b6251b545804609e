"""The mesh model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pliant._families.links import MAX_EXPONENT
from pliant._local.cells import Corners, Cube, Simplex
from pliant._local.cloud import LeftOut
from pliant._local.node_sums import node_means
from pliant._local.space import LocalModel
from pliant._local.tree import LEAF, box_totals
from pliant._runtime import threads
from pliant._runtime.lanes import aligned_zeros
from pliant._runtime.limits import MAX_COMPLEXITY, MAX_CUBE_INPUTS
from pliant._runtime.records import Array, require

Kernel = Literal["gaussian", "exponential"]
Interpolation = Literal["cube", "simplex"]

_ACCURACY = 9e-6  # of the target's standard deviation; the rest of 1e-5 is for the exponential
_OWN_SHARE = 0.2  # a row that weighs more in a node is left out by summing anew, not by subtraction
_BATCH_CELLS = 2**25  # a quarter of a gigabyte; the larger a batch, the more nodes it shares
_CELLS_PER_CALL = 2e8  # that a kernel may have to scan: a tenth of a second, so Ctrl-C is heard
_LEAST_NODES, _MOST_NODES = 16, 4096  # in a call, which has a cost of its own
_PARTS, _LEAST_PART = 8, 64  # even a small batch is shared among threads, in such parts
_WHOLE_CELLS = 1e-9  # a range that is a whole number of cells but for rounding gets no more


@dataclass(frozen=True)
class MeshModel(LocalModel):
    complexity: int
    kernel: Kernel
    interpolation: Interpolation

    @cached_property
    def _width(self) -> float:
        low, high = self.space.box
        return float((high - low).max() or 1.0) / self.complexity

    @cached_property
    def _masses(self) -> tuple[Array, Array, Array]:
        """The boxes' weights, and the points' weights and weighted targets in whole leaves."""
        tree, points = self.space.cloud.tree, self.space.cloud.points
        room = len(tree.leaves) * LEAF
        padded = aligned_zeros((1 + len(points.y)) * room).reshape(-1, room)
        padded[0, : tree.size], padded[1:, : tree.size] = points.weight, points.weight * points.y
        return box_totals(tree, points.weight), padded[0], padded[1:]

    @cached_property
    def _tolerance(self) -> float:
        """Skipped weight moves a mean by at most its share times the range of the target."""
        ranges = np.ptp(self.space.sample.weighted().y, axis=1) / self.space.target_spread
        return _ACCURACY * (1 - _OWN_SHARE) / max(ranges.max(), 1.0)

    def _batches(self, places: Array) -> Iterator[tuple[slice, Corners]]:
        low, high = self.space.box
        kind = Cube if self.interpolation == "cube" else Simplex
        cells = np.maximum(np.ceil((high - low) / self._width - _WHOLE_CELLS), 1).astype(np.int64)
        size = _BATCH_CELLS // (kind.count(len(cells)) * (len(cells) + len(self.space.centre)))
        for part in threads.slices(len(places), max(size, 1)):
            yield part, kind((places[part].clip(low, high) - low) / self._width, cells)

    def _means(
        self, corners: Corners, pairs: Array, left_out: LeftOut | None = None
    ) -> list[Array]:
        """Values and log weights at some corners. `left_out` has an entry for each of them."""
        tree, outputs = self.space.cloud.tree, len(self.space.centre)
        masses, rate, tolerance = self._masses, 1 / self._width, self._tolerance
        gaussian = self.kernel == "gaussian"

        def run(part: slice) -> tuple[Array, Array]:
            nodes = corners.nodes(pairs[part]) * self._width + self.space.box[0]
            omitted = left_out.take(part) if left_out else LeftOut.nothing(len(nodes), outputs)
            return node_means(tree, *masses, nodes, omitted, rate, gaussian, tolerance)

        affordable = _CELLS_PER_CALL // (tree.size * self.space.cloud.axes)
        size = int(np.clip(affordable, _LEAST_NODES, _MOST_NODES))
        size = min(size, max(_LEAST_PART, len(pairs) // _PARTS))
        results = threads.run_each(run, threads.slices(len(pairs), size))
        return [np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)]

    def _corner_values(self, corners: Corners) -> Array:
        distinct, node = corners.share()
        shape = len(self.space.centre), len(corners.cell), corners.count(len(corners.cells))
        return self._means(corners, distinct)[0].take(node, axis=1).reshape(shape)

    def _values(self, places: Array) -> Array:
        parts = [
            np.einsum("oqc,qc->oq", self._corner_values(corners), corners.weights())
            for _, corners in self._batches(places)
        ]
        return np.concatenate(parts, axis=1)

    def _slopes(self, places: Array) -> Array:
        parts = [c.slopes(self._corner_values(c)) for _, c in self._batches(places)]
        inside = places == places.clip(*self.space.box)
        return np.concatenate(parts, axis=1) * inside / self._width

    def _restricted(self, rows: Array) -> Array:
        return self.full_and_restricted(rows)[1]

    def full_and_restricted(self, rows: Array) -> tuple[Array, Array]:
        """Centred estimates of some training rows, with and without themselves."""
        cloud, estimates = self.space.cloud, []
        for part, corners in self._batches(cloud.places[rows]):
            weights = corners.weights()
            distinct, node = corners.share()
            means, log_totals = self._means(corners, distinct)
            full = means.take(node, axis=1)

            own = cloud.left_out(np.repeat(rows[part], weights.shape[1]))
            offsets = corners.nodes(np.arange(len(node))).reshape(*weights.shape, -1)
            offsets -= (corners.cell + corners.within)[:, None]
            squares = np.einsum("qca,qca->qc", offsets, offsets).ravel()
            exponents = squares if self.kernel == "gaussian" else np.sqrt(squares)
            share = own.weight * np.exp(np.minimum(-exponents - log_totals[node], MAX_EXPONENT))
            heavy = np.flatnonzero(share > _OWN_SHARE)
            share[heavy] = 0.0
            restricted = full + (full - own.y) * (share / (1 - share))
            restricted[:, heavy] = self._means(corners, heavy, own.take(heavy))[0]
            both = np.array([full, restricted]).reshape(2, len(full), *weights.shape)
            estimates.append(np.einsum("eoqc,qc->eoq", both, weights))
        full, restricted = np.concatenate(estimates, axis=2)
        return full, restricted

    def check(self, level_counts: Array, outputs: int) -> None:
        self.space.check(level_counts, outputs)
        require(0 < self.complexity <= MAX_COMPLEXITY, "complexity")
        simplex = self.interpolation == "simplex"
        require(simplex or len(self.space.embedding.axes) <= MAX_CUBE_INPUTS, "interpolation")
