"""Training rows as points in a tree. Rows at one place are one point, so repeats are free."""

from typing import NamedTuple

import numpy as np

from pliant._data.repeats import sort_rows
from pliant._local.tree import Tree, plant
from pliant._runtime.lanes import WIDTH, aligned_zeros
from pliant._runtime.records import Array


class Points(NamedTuple):
    """The distinct places of the rows, in the tree's order."""

    place: Array  # (points, axes padded to whole vectors)
    y: Array  # (outputs, points), the weighted mean of the rows
    weight: Array  # the sum of the rows' weights
    rows: Array  # the number of rows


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
    """A copy in which zeros fill each row up to whole vectors."""
    count, axes = places.shape
    width = -(-axes // WIDTH) * WIDTH
    padded = aligned_zeros(count * width).reshape(count, width)
    padded[:, :axes] = places
    return padded


class Cloud:
    def __init__(self, places: Array, y: Array, weight: Array) -> None:
        """`places` is (rows, axes). Rows of weight zero belong to no point."""
        self.places = places
        self.y = y
        self.weight = weight
        self.axes = places.shape[1]

        # Sorting brings the rows of one place together.
        rows = np.flatnonzero(weight)
        order, starts_run = sort_rows((places[rows, axis] for axis in range(self.axes)), len(rows))
        rows = rows[order]
        run_places = places.take(rows[starts_run], axis=0)

        # The tree numbers those runs in an order of its own.
        self.tree: Tree
        self.tree, run_of_point = plant(run_places)
        point_of_run = np.empty_like(run_of_point)
        point_of_run[run_of_point] = np.arange(len(run_places))
        points = point_of_run[starts_run.cumsum() - 1]
        self.point_of_row = np.full(len(weight), -1)
        self.point_of_row[rows] = points

        point_weight = np.bincount(points, weight[rows])
        share_of_point = weight[rows] / point_weight[points]
        self.points = Points(
            place=padded_places(run_places.take(run_of_point, axis=0)),
            y=np.array([np.bincount(points, share_of_point * output[rows]) for output in y]),
            weight=point_weight,
            rows=np.bincount(points),
        )

    def left_out(self, rows: Array) -> LeftOut:
        return LeftOut(self.point_of_row[rows], self.weight[rows], self.y.take(rows, axis=1))
