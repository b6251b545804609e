"""The mesh model, and the choice of its complexity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from pliant._data.folds import evenly
from pliant._data.sample import pooled_rmse
from pliant._local.cells import Corners, Cube, Simplex
from pliant._local.cloud import LeftOut
from pliant._local.node_sums import node_means
from pliant._local.space import LocalModel, Space
from pliant._local.tree import LEAF, box_totals, nearest
from pliant._runtime import progress, threads
from pliant._runtime.lanes import aligned_zeros
from pliant._runtime.limits import MAX_COMPLEXITY, MAX_CUBE_INPUTS
from pliant._runtime.records import Array, require

Kernel = Literal["gaussian", "exponential"]
Interpolation = Literal["cube", "simplex"]

_ACCURACY = 9e-6  # of the target's standard deviation; the rest of 1e-5 is for the exponential
_OWN_SHARE = 0.2  # a row that weighs more in a node is left out by summing anew, not by subtraction
_BATCH_CELLS = 2**25
_SEARCH_QUERIES = 2_000
_SEARCH_STEP = 1.3
_SEARCH_PATIENCE = 3


@dataclass(frozen=True)
class MeshModel(LocalModel):
    space: Space
    complexity: int
    kernel: Kernel
    interpolation: Interpolation

    SEARCH_COLUMNS: ClassVar[int] = 3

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
        (low, high), kind = self.space.box, Cube if self.interpolation == "cube" else Simplex
        cells = np.maximum(np.ceil((high - low) / self._width - 1e-9), 1).astype(np.int64)
        size = _BATCH_CELLS // (kind.count(len(cells)) * (len(cells) + len(self.space.centre)))
        for part in threads.spans(len(places), max(size, 1)):
            yield part, kind((places[part].clip(low, high) - low) / self._width, cells)

    def _means(
        self, corners: Corners, pairs: Array, left_out: LeftOut | None = None
    ) -> list[Array]:
        """Values and log weights at some corners. `left_out` has an entry for each of them."""
        tree, outputs = self.space.cloud.tree, len(self.space.centre)
        data, shape = (
            (tree, *self._masses),
            (1 / self._width, self.kernel == "gaussian", self._tolerance),
        )

        def run(part: slice) -> tuple[Array, Array]:
            nodes = corners.nodes(pairs[part]) * self._width + self.space.box[0]
            omitted = left_out.take(part) if left_out else LeftOut.nothing(len(nodes), outputs)
            return node_means(*data, nodes, omitted, *shape)

        size = int(np.clip(2e8 // (tree.size * self.space.cloud.axes), 16, 4096))  # a short wait
        size = min(size, max(64, len(pairs) // 8))
        results = threads.run_each(run, threads.spans(len(pairs), size))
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
            share = own.weight * np.exp(np.minimum(-exponents - log_totals[node], 700.0))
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


def search_complexity(model: MeshModel) -> tuple[int, Array]:
    """The complexity of least restricted error, and rows of (complexity, full, restricted) RMSE."""
    space = model.space
    rows = evenly(len(space.sample), _SEARCH_QUERIES)
    tested = space.sample.take(rows)
    errors: dict[int, tuple[float, ...]] = {}

    def error(complexity: int) -> float:
        if complexity not in errors:
            estimates = replace(model, complexity=complexity).full_and_restricted(rows)
            errors[complexity] = tuple(pooled_rmse(tested, e + space.centre) for e in estimates)
        return errors[complexity][1]

    best = start = _first_guess(space, rows)
    with progress.stage("Choosing the complexity") as advance:
        for factor in _SEARCH_STEP, 1 / _SEARCH_STEP:
            complexity, misses = start, 0
            while misses < _SEARCH_PATIENCE and error(best) > 1e-9 * space.target_spread[0]:
                complexity = round(
                    complexity * factor + (0.5 if factor > 1 else -0.5) * (complexity < 3)
                )
                if not 1 <= complexity <= MAX_COMPLEXITY:
                    break
                margin = 1e-3 if factor > 1 else -1e-9  # a finer mesh must earn its place
                better = error(complexity) < (1 - margin) * error(best)
                best, misses = (complexity, 0) if better else (best, misses + 1)
                advance()
    return best, np.array([(complexity, *errors[complexity]) for complexity in sorted(errors)])


def _first_guess(space: Space, rows: Array) -> int:
    """Cells about as wide as half the distance to the fourth nearest point."""
    found = nearest(space.cloud.tree, space.cloud.places[rows[:: len(rows) // 256 + 1]], 5)
    distance = np.sqrt(np.median(found.square[found.start[1:] - 1]))
    low, high = space.box
    guess = 2 * (high - low).max() / distance if distance else 1.0
    return round(
        min(_SEARCH_STEP ** round(np.log(max(guess, 1.0)) / np.log(_SEARCH_STEP)), MAX_COMPLEXITY)
    )
