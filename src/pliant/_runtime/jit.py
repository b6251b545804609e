"""The decorators that compile kernels."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_FINGERPRINT_DIGITS = 12  # 48 bits: no two releases will share them


def kernel_sources() -> list[Path]:
    """This file, and all that import it. Kernels take code and constants from no other."""
    this = Path(__file__)
    files = sorted(this.parents[1].rglob("*.py"))
    return [this, *(file for file in files if __name__.encode() in file.read_bytes())]


@cache
def _fingerprint() -> str:
    sources = b"".join(file.read_bytes() for file in kernel_sources())
    return hashlib.sha256(sources).hexdigest()[:_FINGERPRINT_DIGITS]


def kernel(function: Function) -> Function:
    """A serial loop that releases the GIL, compiled on first use."""
    # Numba watches only a kernel's own file, and would miss a change to a helper in another.
    # It files compiled code under the kernel's name, so the name gets a print of all the sources.
    function.__qualname__ += f"_{_fingerprint()}"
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
