"""The corners of the mesh that each query is interpolated from."""

from abc import ABC, abstractmethod

import numpy as np

from pliant._runtime.records import Array

_KEY_BITS = 62  # of a signed 64-bit integer, with one to spare for rounding in their count


class Corners(ABC):
    """For positions (queries, axes) measured in cells, on a mesh with `cells` along each axis."""

    def __init__(self, positions: Array, cells: Array) -> None:
        self.cells = cells
        self.cell = np.minimum(positions.astype(np.int64), cells - 1)  # each query's
        self.within = positions - self.cell  # from 0 to 1

    @staticmethod
    @abstractmethod
    def count(axes: int) -> int:
        """The number of corners for each query."""

    @abstractmethod
    def weights(self) -> Array:
        """The interpolation weights, (queries, corners)."""

    @abstractmethod
    def slopes(self, values: Array) -> Array:
        """From values (outputs, queries, corners) to slopes per cell (outputs, queries, axes)."""

    @abstractmethod
    def _steps(self, query: Array, corner: Array) -> Array:
        """Whether each corner lies on the far side of its cell, (pairs, axes)."""

    @abstractmethod
    def _key_steps(self, strides: Array) -> Array:
        """`_steps` times `strides`, for all pairs (queries or 1, corners)."""

    def nodes(self, pairs: Array) -> Array:
        """The positions of some corners, numbered as in a flat (queries, corners)."""
        query, corner = np.divmod(pairs, self.count(len(self.cells)))
        return np.add(self.cell.take(query, axis=0), self._steps(query, corner), dtype=np.float64)

    def share(self) -> tuple[Array, Array]:
        """Find the nodes that corners have in common, so that each is computed once.

        Returns one corner for each distinct node, and for every corner the index of its node.
        """
        pairs = len(self.cell) * self.count(len(self.cells))
        corner_bits = pairs.bit_length()
        node_bits = np.log2(self.cells + 1.0).sum()
        if node_bits + corner_bits > _KEY_BITS:  # so fine a mesh shares next to nothing
            return np.arange(pairs), np.arange(pairs)

        # A key has the node's number in its high bits and the corner's in its low bits. A plain
        # sort then does the work of an argsort, which is slower.
        strides = np.append(1, np.cumprod(self.cells[:-1] + 1)) << corner_bits
        keys = ((self.cell @ strides)[:, None] + self._key_steps(strides)).ravel()
        keys += np.arange(pairs)
        keys.sort()
        corner = keys & (2**corner_bits - 1)
        keys >>= corner_bits

        starts_node = np.ones(pairs, dtype=bool)
        starts_node[1:] = keys[1:] != keys[:-1]
        node = np.empty(pairs, dtype=np.int64)
        node[corner] = starts_node.cumsum() - 1
        return corner.compress(starts_node), node


class Cube(Corners):
    """All 2^d corners of the cell. Bit j of a corner's number is its side along axis j."""

    @staticmethod
    def count(axes: int) -> int:
        return 2**axes

    def _sides(self) -> Array:
        """(corners, axes): 1 on the far side of the cell, and 0 on the near side."""
        axes = len(self.cells)
        return (np.arange(2**axes)[:, None] >> np.arange(axes)) & 1

    def _products(self, differentiated: int | None = None) -> Array:
        """The multilinear weights, or their derivatives along one axis."""
        products = np.ones((1, len(self.cell)))
        for axis, within in enumerate(self.within.T):
            if axis == differentiated:
                near, far = -1.0, 1.0
            else:
                near, far = 1 - within, within
            products = np.concatenate([products * near, products * far])
        return products.T

    def weights(self) -> Array:
        return self._products()

    def slopes(self, values: Array) -> Array:
        along = [(values * self._products(axis)).sum(axis=2) for axis in range(len(self.cells))]
        return np.stack(along, axis=-1)

    def _steps(self, query: Array, corner: Array) -> Array:
        return self._sides().take(corner, axis=0)

    def _key_steps(self, strides: Array) -> Array:
        return self._sides() @ strides


class Simplex(Corners):
    """The d + 1 corners met on crossing the cell along the axes in turn (Kuhn's triangulation)."""

    def __init__(self, positions: Array, cells: Array) -> None:
        super().__init__(positions, cells)
        # Corner c is reached by crossing the first c axes of `order`; `turn` is its inverse.
        self.order = np.argsort(-self.within, axis=1, kind="stable")
        self.turn = np.argsort(self.order, axis=1)

    @staticmethod
    def count(axes: int) -> int:
        return axes + 1

    def weights(self) -> Array:
        descending = np.take_along_axis(self.within, self.order, axis=1)
        return -np.diff(descending, prepend=1.0, append=0.0)

    def slopes(self, values: Array) -> Array:
        return np.take_along_axis(np.diff(values), self.turn[None], axis=2)

    def _steps(self, query: Array, corner: Array) -> Array:
        return self.turn.take(query, axis=0) < corner[:, None]

    def _key_steps(self, strides: Array) -> Array:
        after_each_step = strides[self.order].cumsum(axis=1)
        return np.pad(after_each_step, ((0, 0), (1, 0)))  # corner 0 has taken no step
