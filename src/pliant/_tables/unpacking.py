"""A file's bytes: unpacked to disk if they are compressed, and their encoding if they are text."""

import codecs
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import chardet
from xopen import xopen

from pliant._runtime.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO

_BLOCK_BYTES = 2**18  # small enough to stay in the processor's cache
ZIP = b"PK\x03\x04"
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, zstd
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}  # Excel's, and OpenDocument's
# What Excel writes, in Western languages. A table has too little text to tell other code pages
# from this one: given a wider choice, detectors take "café" for Russian and "µm" for Chinese.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
UTF_8 = ("ascii", "utf-8", "utf-8-sig")


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as stream:
        yield from iter(partial(stream.read, _BLOCK_BYTES), b"")


def start_of(path: Path) -> bytes:
    return next(blocks_of(path), b"")


def encoding_of(path: Path) -> str | None:
    """Python's name for the file's encoding; None if it is not text."""
    # The first accent may come late, and the plain text before it says nothing.
    telling = next((block for block in blocks_of(path) if not block.isascii()), start_of(path))
    name = chardet.detect(telling, max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS)["encoding"]
    return name and codecs.lookup(name).name


def unpacked(source: str, path: Path, folder: Path) -> Path:
    """A plain file with the table's bytes: `path` itself, or a new one in `folder`."""
    try:
        return _unpacked(source, path, folder)
    except (ValueError, OSError):
        raise
    except Exception as error:  # each method of compression has errors of its own
        raise ValueError(f"{source} is damaged or incomplete: {error}.") from None


def _unpacked(source: str, path: Path, folder: Path) -> Path:
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as stream:
            path = _copy(source, stream, folder / "piped", limit=None)
    limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * path.stat().st_size)
    if start_of(path).startswith(_COMPRESSED):
        with path.open("rb") as packed, xopen(packed, "rb", threads=0) as stream:
            path = _copy(source, stream, folder / "decompressed", limit)
    if _is_archive(source, path, limit):
        with (
            zipfile.ZipFile(path) as archive,
            archive.open(_only_member(source, archive)) as stream,
        ):
            path = _copy(source, stream, folder / "unzipped", limit)
        if _is_archive(source, path, limit):
            raise ValueError(f"{source} holds another archive; unpack it first.")
    return path


def _is_archive(source: str, path: Path, limit: int) -> bool:
    """Whether a file is a zip other than a workbook. Both must unpack to within the limit."""
    if not start_of(path).startswith(ZIP):
        return False
    with zipfile.ZipFile(path) as archive:
        _require_size(source, sum(member.file_size for member in archive.infolist()), limit)
        return _WORKBOOK_PARTS.isdisjoint(archive.namelist())


def _only_member(source: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]  # macOS adds hidden files of its own
    if len(members) != 1:
        raise ValueError(f"{source} holds {len(members):,} files; unpack it, and name the table.")
    if members[0].flag_bits & 1:  # encrypted
        raise ValueError(f"{source} has a password; unpack it first.")
    return members[0]


def _copy(source: str, stream: IO[bytes], target: Path, limit: int | None) -> Path:
    with target.open("wb") as copy:
        while block := stream.read(_BLOCK_BYTES):
            _require_size(source, copy.tell() + len(block), limit)
            copy.write(block)
    return target


def _require_size(source: str, size: int, limit: int | None) -> None:
    if limit is not None and size > limit:
        raise ValueError(
            f"{source} unpacks to more than the limit: {MAX_UNPACKED_BYTES / 2**30:g} GiB, or "
            f"{MAX_UNPACKED_RATIO} times its size if that is more."
        )
