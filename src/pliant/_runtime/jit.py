"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """A serial loop that releases the GIL, compiled on first use."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


def helper(function: Function) -> Function:
    """A function that only kernels call. With no entry from Python, it compiles sooner."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: Function) -> Function:
    """A helper for inner loops."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


signed: Any = np.intp
"""A cast. Numba compiles a callee anew for each literal that it is given, but not for this."""

unsigned: Any = np.uintp
"""A cast. An unsigned index skips the test for counting from the end."""
