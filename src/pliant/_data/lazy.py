"""Predictions for Dask collections. Dask itself is imported only once one turns up."""

from functools import partial
from typing import Any

import numpy as np


def is_lazy(collection: Any) -> bool:
    return hasattr(type(collection), "__dask_graph__")


def _call(method: str, part: Any, model: Any) -> Any:
    return getattr(model, method)(part)


def map_lazily(model: Any, method: str, collection: Any) -> Any:
    """A Dask array of ``model.method(part)`` for each part of `collection`."""
    import copy

    import dask
    import dask.array as da

    if isinstance(collection, da.Array):
        if collection.ndim != 2:
            raise ValueError(f"X must have rows and columns, but its shape is {collection.shape}.")
        collection = collection.rechunk({1: -1})
        sizes, empty = collection.chunks[0], np.empty((0, collection.shape[1]))
    else:
        sizes, empty = (np.nan,) * collection.npartitions, collection.head(0, compute=False).dtypes
        empty = dask.dataframe.utils.make_meta(collection)
    model = copy.copy(model).set_params(n_jobs=1)  # Dask runs the parts side by side
    example = _call(method, empty, model)
    shared = dask.delayed(model, traverse=False)  # one task, so each worker fetches it once
    call = dask.delayed(partial(_call, method))
    parts = np.ravel(np.array(collection.to_delayed(), dtype=object)) if isinstance(collection, da.Array) else collection.to_delayed()
    return da.concatenate(
        [
            da.from_delayed(call(part, shared), (size, *example.shape[1:]), example.dtype)
            for part, size in zip(parts, sizes, strict=True)
        ]
    )
