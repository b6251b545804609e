"""Small dense problems inside kernels, where a call to LAPACK would cost more than the work."""

import numpy as np

from pliant._runtime.jit import helper, inlined
from pliant._runtime.lanes import WIDTH, Lanes, load, spread, total
from pliant._runtime.records import Array

_LEAST_PIVOT = 1e-13  # of its diagonal entry; rounding in a few hundred terms can leave as much
TILE = 4


@inlined
def dot(a: Array, a_start: int, b: Array, b_start: int, count: int) -> float:
    """The product of two runs of `count` elements, in contiguous arrays counted as if flat."""
    whole = count // WIDTH * WIDTH  # the elements that fill whole vectors
    sums = spread(0.0)
    for i in range(0, whole, WIDTH):
        sums += load(a, a_start + i) * load(b, b_start + i)
    product = total(sums) if whole else 0.0
    for i in range(whole, count):
        product += a.flat[a_start + i] * b.flat[b_start + i]
    return product


@inlined
def _add_four(sums: Array, row: int, column: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    sums[row, column] += total(a)
    sums[row, column + 1] += total(b)
    sums[row, column + 2] += total(c)
    sums[row, column + 3] += total(d)


@helper
def add_products(table: Array, sums: Array) -> None:
    """Add ``table @ table.T`` to `sums`, but for parts of the upper triangle.

    The table has whole tiles of rows, and whole vectors of columns. Two rows meet four at a time,
    which spares most of the reading.
    """
    width = table.shape[1]
    for row in range(0, len(table), 2):
        for other in range(0, row + 1, TILE):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
            for i in range(0, width, WIDTH):
                a, b = load(table, row * width + i), load(table, (row + 1) * width + i)
                at = other * width + i
                c0, c1 = load(table, at), load(table, at + width)
                c2, c3 = load(table, at + 2 * width), load(table, at + 3 * width)
                a0, a1, a2, a3 = a0 + a * c0, a1 + a * c1, a2 + a * c2, a3 + a * c3
                b0, b1, b2, b3 = b0 + b * c0, b1 + b * c1, b2 + b * c2, b3 + b * c3
            _add_four(sums, row, other, a0, a1, a2, a3)
            _add_four(sums, row + 1, other, b0, b1, b2, b3)


@helper
def factorise(matrix: Array, size: int) -> None:
    """Overwrite the lower triangle with its Cholesky factor, holding reciprocals on the diagonal.

    A direction that the others span to rounding is left out: its solution is zero.
    """
    width = matrix.shape[1]
    for row in range(size):
        for column in range(row):
            known = dot(matrix, row * width, matrix, column * width, column)
            matrix[row, column] = (matrix[row, column] - known) * matrix[column, column]
        pivot = matrix[row, row] - dot(matrix, row * width, matrix, row * width, row)
        independent = pivot > _LEAST_PIVOT * matrix[row, row]
        matrix[row, row] = 1.0 / np.sqrt(pivot) if independent else 0.0


@helper
def solve(factor: Array, size: int, vector: Array) -> None:
    """Overwrite `vector` with the solution, given the result of `factorise`."""
    width = factor.shape[1]
    for row in range(size):  # forward substitution
        vector[row] = (vector[row] - dot(factor, row * width, vector, 0, row)) * factor[row, row]
    for row in range(size - 1, -1, -1):  # back substitution, with the transpose
        value = vector[row] * factor[row, row]
        vector[row] = value
        for column in range(row):
            vector[column] -= value * factor[row, column]
