"""Saved models: a zip of one JSON document and one run of array bytes. Loading runs no code.

The document mirrors the estimator's fitted dataclasses, so a new estimator needs only a
`fit_type` whose `check` method validates it. docs/model-files.md describes the format.
"""

import math
import os
import zipfile
import zlib
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

import pliant
from pliant._estimators.base import Estimator, State
from pliant._runtime.atomic import replacing
from pliant._runtime.limits import MAX_DOCUMENT_BYTES, MAX_MODEL_BYTES
from pliant._runtime.records import Array, require

FORMAT_VERSION = 1
_DOCUMENT, _ARRAYS = "model.json", "arrays.bin"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, msgspec.MsgspecError),
    *(ArithmeticError, LookupError, TypeError, ValueError),
)

Setting = bool | int | float | str | tuple[str | int, ...] | None


class _Header(msgspec.Struct):
    format: Literal["pliant"]
    version: int


class _Document(_Header):
    estimator: str
    settings: dict[str, Setting]
    state: Any


class _Slice(msgspec.Struct):
    dtype: Literal["<f8", "<i8", "|b1"]
    shape: tuple[int, ...]
    offset: int


def _plain_setting(name: str, value: Any, model: Any) -> Setting:
    if isinstance(value, np.generic):
        value = value.item()
    if name == "cv" and not isinstance(value, Integral):  # a splitter is code
        return model.state.fit.search.fold_rmse.shape[1]
    if isinstance(value, str | Real):
        return value  # type: ignore[return-value]
    if isinstance(value, Collection):
        return tuple(str(item) if isinstance(item, str) else int(item) for item in value)
    return None


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted pliant estimator to `path`, atomically.

    Files of local, mesh and automatic models contain the training rows.
    """
    name = type(model).__name__
    if name not in pliant.__all__ or type(model) is not getattr(pliant, name):
        raise TypeError(f"save takes one of pliant's own estimators, not a {name}.")
    arrays: list[Array] = []
    size = 0

    def stow(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<"), order="C"))
        size += value.nbytes
        return _Slice(arrays[-1].dtype.str, value.shape, size - value.nbytes)  # type: ignore[arg-type]

    settings = {key: _plain_setting(key, v, model) for key, v in model.get_params(False).items()}
    document = _Document("pliant", FORMAT_VERSION, name, settings, model.state)
    text = msgspec.json.encode(document, enc_hook=stow)
    if size > MAX_MODEL_BYTES or len(text) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"The model is past the size limit of {MAX_MODEL_BYTES >> 30} GiB.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
        with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
            for array in arrays:
                member.write(array.reshape(-1).view(np.uint8).data)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save`. A damaged file, or a newer one, raises ValueError."""
    with Path(path).open("rb") as stream, np.errstate(all="ignore"):
        try:
            with zipfile.ZipFile(stream) as archive:
                text = _member(archive, _DOCUMENT, MAX_DOCUMENT_BYTES)
                version = msgspec.json.decode(text, type=_Header).version
                if version <= FORMAT_VERSION:
                    return _restore(text, _member(archive, _ARRAYS, MAX_MODEL_BYTES))
        except _DAMAGE as error:
            message = f"{str(path)!r} is not a pliant model, or is damaged ({error})."
            raise ValueError(message) from None
    raise ValueError(
        f"{str(path)!r} was saved by a newer pliant (format version {version}; this one reads up "
        f"to {FORMAT_VERSION}). Upgrade pliant to open it."
    )


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > limit:
        raise ValueError(f"{name} unpacks to more than the limit of {limit >> 20:,} MiB")
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _restore(text: bytes, data: bytes) -> Estimator:
    document = msgspec.json.decode(text, type=_Document)
    require(document.version == FORMAT_VERSION, "version")
    require(document.estimator in pliant.__all__ and document.estimator[0].isupper(), "estimator")
    unclaimed = len(data)

    def fetch(_: type, value: Any) -> Array:
        nonlocal unclaimed
        part = msgspec.convert(value, _Slice)
        require(min((part.offset, *part.shape)) >= 0, "array shape")
        array = np.frombuffer(data, part.dtype, math.prod(part.shape), part.offset)
        unclaimed -= array.nbytes
        require(unclaimed >= 0, "array sizes")
        return array.astype(array.dtype.type).reshape(part.shape)

    kind = getattr(pliant, document.estimator)
    state = msgspec.convert(document.state, State[kind.fit_type], dec_hook=fetch)  # type: ignore[name-defined]
    state.check()
    return kind(**document.settings)._adopt(state)
