"""Opening a table in whatever format it has. The contents decide, as names often mislead."""

import codecs
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl
from python_calamine import CalamineError

from pliant._tables.json_rows import open_json
from pliant._tables.parquet import is_parquet, open_feather, open_parquet
from pliant._tables.table import FileOptions, Table
from pliant._tables.text import open_text
from pliant._tables.unpacking import ZIP, encoding_of, start_of, unpacked
from pliant._tables.workbooks import open_workbook

_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")  # the second is Excel's format from before 2007
_FEATHER = b"ARROW1\0\0"
_JSON = re.compile(r'[\s\ufeff]*(\[\s*[\[\]{]|\{\s*["}])')
_MARKUP = re.compile(r"(?i)[\s\ufeff]*(<(!doctype|\?xml|html|table)|\{\\rtf|%PDF)")


@contextmanager
def open_table(path: Path, wanted: Sequence[str], options: FileOptions) -> Iterator[Table]:
    """Open a table. In text and workbooks, the header is the row that names `wanted` columns."""
    source = path.name or str(path)
    try:
        with tempfile.TemporaryDirectory(prefix="pliant-") as scratch:
            yield _open(source, path, wanted, options, Path(scratch))
    except (UnicodeError, pl.exceptions.PolarsError, CalamineError) as error:
        reason = str(error).partition("\n")[0]
        if isinstance(error, UnicodeError) or "utf-8" in reason.lower():
            reason = "some of it is in another encoding; name the right one with --encoding"
        elif "more fields" in reason:
            reason = "a row has more cells than the header; quote cells that hold the separator"
        raise ValueError(f"Cannot read {source}: {reason}.") from None


def _open(
    source: str, path: Path, wanted: Sequence[str], options: FileOptions, scratch: Path
) -> Table:
    is_named_json = {".json", ".jsonl", ".ndjson"}.intersection(map(str.lower, path.suffixes[-1:]))
    start = b""
    if not path.is_dir():
        path = unpacked(source, path, scratch)
        if not (start := start_of(path)):
            raise ValueError(f"{source} is empty.")
    if start.startswith(_WORKBOOKS):
        return open_workbook(source, path, wanted, options.sheet)
    if options.sheet:
        raise ValueError(f"--sheet applies to workbooks, and {source} is not one.")
    if is_parquet(path):
        return open_parquet(source, path)
    if start.startswith(_FEATHER):
        return open_feather(source, path)

    encoding = codecs.lookup(options.encoding).name if options.encoding else encoding_of(path)
    text = start.decode(encoding or "ascii", errors="replace")
    if encoding is None or _MARKUP.match(text):
        raise ValueError(
            f"{source} is in no known format. pliant reads text such as CSV, Excel and "
            "OpenDocument workbooks, JSON, Parquet and Feather."
        )
    if is_named_json or _JSON.match(text):
        table = open_json(source, path.read_text(encoding))
    else:
        table = open_text(source, path, encoding, wanted, options.separator, scratch / "tidy.csv")
    if not options.encoding and encoding == "cp1252":
        note = f"Read {source} as Western European text; --encoding overrides that."
        return replace(table, notes=(note, *table.notes))
    return table
