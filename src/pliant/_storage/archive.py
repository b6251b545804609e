"""A document as a zip: one member of JSON, and one with the bytes of all its arrays."""

import math
import zipfile
from typing import Any, BinaryIO, Literal

import msgspec
import numpy as np

from pliant._runtime.limits import MAX_DOCUMENT_BYTES, MAX_MODEL_BYTES
from pliant._runtime.records import Array, require

_DOCUMENT, _ARRAYS = "model.json", "arrays.bin"


class _Slice(msgspec.Struct):
    """Where an array lies among the bytes."""

    dtype: Literal["<f8", "<i8", "|b1"]
    shape: tuple[int, ...]
    offset: int


def write_archive(stream: BinaryIO, document: dict[str, Any]) -> None:
    arrays: list[Array] = []
    size = 0

    def stow(array: Array) -> dict[str, Any]:
        nonlocal size
        arrays.append(np.asarray(array, array.dtype.newbyteorder("<"), order="C"))
        offset, size = size, size + array.nbytes
        return {"dtype": arrays[-1].dtype.str, "shape": array.shape, "offset": offset}

    text = msgspec.json.encode(document, enc_hook=stow)
    if size > MAX_MODEL_BYTES or len(text) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"The model is past the size limit of {MAX_MODEL_BYTES >> 30} GiB.")
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
        with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
            for array in arrays:
                member.write(array.reshape(-1).view(np.uint8).data)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > limit:
        raise ValueError(f"{name} unpacks to more than the limit of {limit >> 20:,} MiB")
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def read_json(archive: zipfile.ZipFile) -> Any:
    return msgspec.json.decode(_member(archive, _DOCUMENT, MAX_DOCUMENT_BYTES))


def with_arrays(archive: zipfile.ZipFile, json: Any) -> Any:
    """The document, with each array in the place that refers to it."""
    data = _member(archive, _ARRAYS, MAX_MODEL_BYTES)
    unclaimed = len(data)  # slices that overlap could otherwise ask for any amount of memory

    def fetch(part: _Slice) -> Array:
        nonlocal unclaimed
        require(min((part.offset, *part.shape)) >= 0, "array shape")
        array = np.frombuffer(data, part.dtype, math.prod(part.shape), part.offset)
        unclaimed -= array.nbytes
        require(unclaimed >= 0, "array sizes")
        return array.astype(array.dtype.type).reshape(part.shape)

    def fill(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(fill, node))
        if not isinstance(node, dict):
            return node
        if node.keys() == set(_Slice.__struct_fields__):
            return fetch(msgspec.convert(node, _Slice))
        return {key: fill(value) for key, value in node.items()}

    return fill(json)
