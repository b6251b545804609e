"""Fitted models are frozen dataclasses of plain arrays. These helpers check what they hold.

Kernels do no bounds checks, so each record that reaches one has a ``check`` method, which
loading calls before anything else sees it.
"""

from dataclasses import fields
from typing import Any

import numpy as np

Array = np.ndarray
"""Shapes and dtypes are given where an array is declared."""


class Caching:
    """A base for records with cached properties. A pickle holds their fields and no cache."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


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


def require_columns(what: str, dtype: type, *columns: Array) -> None:
    """Columns of one table."""
    require_arrays(what, dtype, (columns[0].size,), *columns)
