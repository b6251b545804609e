"""Training rows as points in a tree. Rows at one place are one point, so repeats are free."""

from typing import NamedTuple

import numpy as np

from pliant._data.repeats import sort_rows
from pliant._local.tree import Tree, plant
from pliant._runtime.lanes import WIDTH, aligned_zeros
from pliant._runtime.records import Array


class Points(NamedTuple):
    """In the tree's order."""

    place: Array  # (points, axes padded to whole vectors)
    y: Array  # (outputs, points), the weighted mean of the rows
    weight: Array  # their sum
    rows: Array  # their number


class LeftOut(NamedTuple):
    """For each query, the training row that it must not use."""

    point: Array  # -1 for none
    weight: Array
    y: Array  # (outputs, queries)

    @classmethod
    def nothing(cls, queries: int, outputs: int) -> "LeftOut":
        return cls(np.full(queries, -1), np.zeros(queries), np.zeros((outputs, queries)))

    def take(self, queries: Array | slice) -> "LeftOut":
        return LeftOut(self.point[queries], self.weight[queries], self.y[:, queries].copy())


def padded_places(places: Array) -> Array:
    count, axes = places.shape
    width = -(-axes // WIDTH) * WIDTH
    padded = aligned_zeros(count * width).reshape(count, width)
    padded[:, :axes] = places
    return padded


class Cloud:
    def __init__(self, places: Array, y: Array, weight: Array) -> None:
        """`places` is (rows, axes). Rows of weight zero belong to no point."""
        self.places, self.y, self.weight, self.axes = places, y, weight, places.shape[1]
        rows = np.flatnonzero(weight)
        order, first = sort_rows((places[rows, axis] for axis in range(self.axes)), len(rows))
        rows = rows[order]
        distinct = places.take(rows[first], axis=0)
        self.tree: Tree
        self.tree, arrangement = plant(distinct)
        position = np.empty_like(arrangement)
        position[arrangement] = np.arange(len(distinct))
        points = position[first.cumsum() - 1]
        self.point_of_row = np.full(len(weight), -1)
        self.point_of_row[rows] = points
        total = np.bincount(points, weight[rows])
        share = weight[rows] / total[points]
        means = np.array([np.bincount(points, share * output[rows]) for output in y])
        place = padded_places(distinct.take(arrangement, axis=0))
        self.points = Points(place, means, total, np.bincount(points))

    def left_out(self, rows: Array) -> LeftOut:
        return LeftOut(self.point_of_row[rows], self.weight[rows], self.y.take(rows, axis=1))
