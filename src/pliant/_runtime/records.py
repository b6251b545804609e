"""Fitted models are frozen dataclasses of plain arrays. These helpers check what they hold.

Kernels do no bounds checks, so each record that reaches one has a ``check`` method, which
loading calls before anything else sees it.
"""

from typing import Any

import numpy as np

Array = np.ndarray
"""Shapes and dtypes are given where an array is declared."""


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"inconsistent {what}")


def require_arrays(what: str, dtype: type, shape: tuple[int, ...], *arrays: Array) -> None:
    require(all(array.dtype == dtype and array.shape == shape for array in arrays), what)


def require_numbers(what: str, shape: tuple[int, ...], *arrays: Array) -> None:
    """Finite doubles of the given shape."""
    require_arrays(what, np.float64, shape, *arrays)
    require(all(np.isfinite(array).all() for array in arrays), what)


def require_indices(what: str, indices: Array, stop: int | Array) -> None:
    require_arrays(what, np.int64, (indices.size,), indices)
    require(((indices >= 0) & (indices < stop)).all(), what)
