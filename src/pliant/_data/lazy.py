"""Predictions for Dask collections. Dask itself is imported only once one turns up."""

from typing import Any

import numpy as np


def is_lazy(collection: Any) -> bool:
    # xarray's arrays have `__dask_graph__` too, even those that are in memory.
    return hasattr(type(collection), "to_delayed")


def parts_of(collection: Any) -> list[Any]:
    """A delayed value for each run of whole rows."""
    if not hasattr(type(collection), "rechunk"):
        # Optimising would join the partitions of a narrow frame, and so part it from a wide one.
        return collection.to_delayed(optimize_graph=False)
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed().ravel())


def _call(model: Any, method: str, part: Any) -> Any:
    return getattr(model, method)(part)


def map_lazily(model: Any, method: str, collection: Any) -> Any:
    """A Dask array of ``model.method(part)`` for each part of `collection`."""
    import dask
    import dask.array as da

    parts = parts_of(collection)
    if isinstance(collection, da.Array):
        sizes, empty = collection.chunks[0], np.empty((0, *collection.shape[1:]))
    else:
        sizes, empty = (np.nan,) * len(parts), dask.dataframe.utils.make_meta(collection)
    model = model._for_workers()
    example = _call(model, method, empty)  # a missing column is reported now, not on a worker
    shared = dask.delayed(model, traverse=False)  # one task, so each worker fetches it once
    results = (dask.delayed(_call)(shared, method, part) for part in parts)
    blocks = [
        da.from_delayed(result, (size, *example.shape[1:]), example.dtype)
        for result, size in zip(results, sizes, strict=True)
    ]
    return da.concatenate(blocks)
