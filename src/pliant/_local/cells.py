"""The corners of the mesh that each query is interpolated from."""

from abc import ABC, abstractmethod

import numpy as np

from pliant._runtime.records import Array


class Corners(ABC):
    """For positions (queries, axes) measured in cells, on a mesh with `cells` along each axis."""

    def __init__(self, positions: Array, cells: Array) -> None:
        self.cells = cells
        self.cell = np.minimum(positions.astype(np.int64), cells - 1)
        self.within = positions - self.cell

    @staticmethod
    @abstractmethod
    def count(axes: int) -> int: ...

    @abstractmethod
    def weights(self) -> Array:
        """(queries, corners)"""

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
        """One corner for each distinct node, and the node of every corner."""
        pairs = len(self.cell) * self.count(len(self.cells))
        bits = pairs.bit_length()
        if np.log2(self.cells + 1.0).sum() + bits > 62:  # so fine a mesh shares next to nothing
            return np.arange(pairs), np.arange(pairs)
        # With the corner's number in the low bits, one plain sort orders both.
        strides = np.append(1, np.cumprod(self.cells[:-1] + 1)) << bits
        keys = ((self.cell @ strides)[:, None] + self._key_steps(strides)).ravel()
        keys += np.arange(pairs)
        keys.sort()
        corner, keys = keys & (2**bits - 1), keys >> bits
        first = np.ones(pairs, dtype=bool)
        first[1:] = keys[1:] != keys[:-1]
        node = np.empty(pairs, dtype=np.int64)
        node[corner] = first.cumsum() - 1
        return corner.compress(first), node


class Cube(Corners):
    """All 2^d corners of the cell. Bit j of a corner's number is its side along axis j."""

    @staticmethod
    def count(axes: int) -> int:
        return 2**axes

    def _sides(self) -> Array:
        axes = len(self.cells)
        return np.arange(2**axes)[:, None] >> np.arange(axes) & 1

    def _products(self, differentiated: int = -1) -> Array:
        products = np.ones((1, len(self.cell)))
        for axis, far in enumerate(self.within.T):
            near, far = (-1.0, 1.0) if axis == differentiated else (1 - far, far)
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
        self.order = np.argsort(-self.within, axis=1, kind="stable")
        self.turn = np.argsort(self.order, axis=1)

    @staticmethod
    def count(axes: int) -> int:
        return axes + 1

    def weights(self) -> Array:
        return -np.diff(np.take_along_axis(self.within, self.order, 1), prepend=1.0, append=0.0)

    def slopes(self, values: Array) -> Array:
        return np.take_along_axis(np.diff(values), self.turn[None], 2)

    def _steps(self, query: Array, corner: Array) -> Array:
        return self.turn.take(query, axis=0) < corner[:, None]

    def _key_steps(self, strides: Array) -> Array:
        return np.pad(strides[self.order].cumsum(axis=1), ((0, 0), (1, 0)))
