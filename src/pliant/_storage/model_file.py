"""Saving and loading estimators. Loading runs no code; docs/model-files.md describes the format."""

import os
import zipfile
import zlib
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from pliant._estimators import MODULES, estimator_class
from pliant._estimators.base import Estimator, State
from pliant._formula.tuning import FOLDS
from pliant._runtime import threads
from pliant._runtime.atomic import replacing
from pliant._runtime.records import require
from pliant._storage import version_1
from pliant._storage.archive import read_json, with_arrays, write_archive
from pliant._storage.document import describe, rebuild
from pliant._storage.minimal import minimal

FORMAT_VERSION = 2
_MIGRATIONS = {1: version_1.upgrade}  # each takes a document of that version to the next
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, msgspec.MsgspecError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


class _Mapping(msgspec.Struct):
    """As pairs, since JSON would turn the position of an input into a name."""

    pairs: list[tuple[str | int, int | float | list[float | str]]]


Parameter = bool | int | float | str | tuple[str | int, ...] | _Mapping | None


class _Header(msgspec.Struct):
    format: Literal["pliant"]
    version: int


def _plain_input(item: Any) -> str | int:
    return str(item) if isinstance(item, str) else int(item)


def _plain_item(item: Any) -> int | float | list[float | str]:
    """A period, a sign, or a list of knots, which may be dates."""
    if isinstance(item, Real):
        return int(item) if isinstance(item, Integral) else float(item)
    return [float(v) if isinstance(v, Real) else str(v) for v in np.array(item, object).ravel()]


def _plain_parameter(name: str, value: Any, model: Any) -> Parameter:
    if isinstance(value, np.generic):
        value = value.item()
    if name == "cv" and not isinstance(value, Integral):  # a splitter is code
        search = model.state.fit.search
        return search.fold_scores.shape[1] if search else FOLDS
    if isinstance(value, str | Real):
        return value  # type: ignore[return-value]
    if isinstance(value, Mapping):
        return _Mapping([(_plain_input(key), _plain_item(item)) for key, item in value.items()])
    if isinstance(value, Collection):
        return tuple(map(_plain_input, value))
    return None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that `load` can read, in this release or a later one.

    The files of local, mesh, smooth and automatic models contain the training rows, in the columns
    that they use. Saving first does any work that `fit` put off, such as measuring held-out errors,
    so it can take longer than the fit did.

    Parameters
    ----------
    model : estimator
        A fitted pliant estimator. A subclass or a pipeline raises a `TypeError`.
    path : str or os.PathLike
        The file to write. An existing file is replaced only once the new one is complete.
    """
    name = type(model).__name__
    if name not in MODULES or type(model) is not estimator_class(name):
        raise TypeError(f"save takes one of pliant's own estimators, not a {name}.")
    parameters = model.get_params(deep=False)
    document = {
        "format": "pliant",
        "version": FORMAT_VERSION,
        "estimator": name,
        "state": describe(minimal(model.finished_state())),
        "settings": {key: _plain_parameter(key, value, model) for key, value in parameters.items()},
    }
    with replacing(path) as stream:
        write_archive(stream, document)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `pliant fit` wrote. Unlike unpickling, this runs no code from it.

    Parameters
    ----------
    path : str or os.PathLike
        The model's file.

    Returns
    -------
    estimator
        A fitted model of the class that was saved, with the same predictions.

    Raises
    ------
    ValueError
        If the file is not a pliant model, is damaged, or has a newer format than this release.

    Examples
    --------
    >>> import pliant
    >>> x = list(range(20))
    >>> pliant.save(pliant.MARSRegressor().fit({"x": x}, [2 * v for v in x]), "line.pliant")
    >>> pliant.load("line.pliant").predict({"x": [4.5]}).round(2)
    array([9.])
    """
    with Path(path).open("rb") as stream, np.errstate(all="ignore"):
        try:
            with zipfile.ZipFile(stream) as archive:
                json = read_json(archive)
                version = msgspec.convert(json, _Header).version
                if version <= FORMAT_VERSION:
                    return _restore(with_arrays(archive, json), version)
        except _DAMAGE as error:
            message = f"{str(path)!r} is not a pliant model, or is damaged ({error})."
            raise ValueError(message) from None
    raise ValueError(
        f"{str(path)!r} was saved by a newer pliant (format version {version}; this one reads up "
        f"to {FORMAT_VERSION}). Upgrade pliant to open it."
    )


def _restore(document: dict[str, Any], version: int) -> Estimator:
    require(version == FORMAT_VERSION or version in _MIGRATIONS, "version")
    for older in range(version, FORMAT_VERSION):
        document = _MIGRATIONS[older](document)
    kind = estimator_class(document["estimator"])
    state = rebuild(State[kind.fit_type], document["state"])  # type: ignore[name-defined]
    state.check()
    parameters = msgspec.convert(document["settings"], dict[str, Parameter])
    model = kind(
        **{k: dict(v.pairs) if isinstance(v, _Mapping) else v for k, v in parameters.items()}
    )
    threads.count_for(model.n_jobs)  # the one setting that a fitted model reads
    return model._adopt(state)
