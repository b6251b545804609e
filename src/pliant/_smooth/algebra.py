"""SciPy's LAPACK, on the lower triangles that the kernels fill. To Fortran those are upper ones.

SciPy's Python wrappers hold the GIL, so the routines are called through its Cython interface.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from pliant._runtime.records import Array

JITTER = 1e-11  # of the diagonal: above the rounding of some thousand rows, and below any accuracy


@cache
def _routine(library: str, name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _pointer(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return value.ctypes.data
    if isinstance(value, bytes):
        return value
    return ctypes.byref(ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int(value))


def _call(library: str, name: str, *arguments: Any) -> None:
    _routine(library, name, len(arguments))(*map(_pointer, arguments))


def _succeeds(name: str, matrix: Array, *options: bytes) -> bool:
    """Apply one of LAPACK's routines to a triangle, in place."""
    fault = np.zeros(1, dtype=np.intc)
    _call("lapack", name, b"U", *options, len(matrix), matrix, len(matrix), fault)
    return not fault[0]


def _divided(factor: Array, rows: Array, transposed: bytes) -> Array:
    size = len(factor)
    options = b"L", b"U", transposed, b"N"
    _call("blas", "dtrsm", *options, size, len(rows), 1.0, factor, size, rows, size)
    return rows


def factor_of(matrix: Array, added: Array | float, jitter: float = JITTER) -> Array | None:
    """The lower Cholesky factor, with `added` on the diagonal, in place. None if there is none."""
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal *= 1 + jitter
    diagonal += added
    return matrix if _succeeds("dpotrf", matrix) else None


def whitened(factor: Array, rows: Array) -> Array:
    """The factor's inverse times each of `rows`, in place."""
    return _divided(factor, rows, b"T")


def unwhitened(factor: Array, rows: Array) -> Array:
    """Coefficients for whitened covariances, as coefficients for the covariances themselves."""
    return _divided(factor, rows.copy(), b"N")


def solved(factor: Array, rows: Array) -> Array:
    """The matrix's inverse times each of `rows`."""
    return unwhitened(factor, whitened(factor, rows.copy()))


def inverse_diagonal(factor: Array) -> Array:
    _succeeds("dtrtri", inverse := factor.copy(), b"N")
    return np.einsum("ij,ij->j", inverse, inverse)


def inverted(factor: Array) -> Array:
    """The lower triangle of the matrix's inverse."""
    _succeeds("dpotri", inverse := factor.copy())
    return inverse


def with_products(matrix: Array, times: float, sign: float, rows: Array) -> Array:
    """`times` the lower triangle, plus `sign` times the outer products of `rows`, in place."""
    size = len(matrix)
    _call("blas", "dsyrk", b"U", b"N", size, len(rows), sign, rows, size, times, matrix, size)
    return matrix
