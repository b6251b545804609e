"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # no cache folder is writable
            return numba.njit(**settings)(function)

    return decorate


kernel = _compiler()
"""A serial loop that releases the GIL, compiled on first use."""

inlined = _compiler(forceinline=True)
"""A small function that kernels call from their inner loops."""

signed: Any = np.intp
"""A cast. Numba compiles a callee anew for each literal that it is given, but not for this."""

unsigned: Any = np.uintp
"""A cast. An unsigned index skips the test for counting from the end."""
