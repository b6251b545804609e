"""Text files of separated cells. polars reads them, after any that it would misread are tidied."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from pliant._runtime.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS
from pliant._tables.header import TOP_ROWS, Row, find_header, header_row, is_empty, is_value
from pliant._tables.quotes import Splitter, strict_line
from pliant._tables.spaced import spaced_rows, words_of
from pliant._tables.table import Table, require_width
from pliant._tables.unpacking import UTF_8, blocks_of, start_of

# Commas also stand in text and in numbers, so they count only where the first two do no better.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE_LINES = 2 * TOP_ROWS  # room for the longest title, and as many rows of data
_SAMPLE_CHARACTERS = 2**18  # wide tables have no long titles, so a few of their lines will do
_STEADY = 0.8  # the share of rows that must be as wide as the header; notes and totals may not be


def open_text(
    source: str, path: Path, encoding: str, wanted: Sequence[str], separator: str | None, copy: Path
) -> Table:
    """The table in the file at `path`. `copy` is a free path for a tidied version."""
    lines = partial(_lines, source, path, encoding)
    sample = _sample(lines())
    separator = separator or _likeliest_separator(sample, wanted)
    top = _split(sample, separator)
    require_width(source, max(sum(map(bool, row)) for row in [[], *top]))
    if all(map(is_empty, top)):
        raise ValueError(f"{source} is empty.")
    first = header_row(top, wanted)[0]
    if separator == " ":
        rows = spaced_rows(source, lines, first)
    else:
        rows = Splitter(separator, len(top[first])).rows(lines())
    top = list(islice(rows, len(sample)))
    header = find_header(source, top, wanted)
    if separator != " " and _is_strict(path, encoding, separator):
        scan = partial(_scan, path, separator, header.first_data_row, len(header.names))
    else:
        with copy.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(["data"])  # a line to skip, as the first row might start with "x^"
            writer.writerows(top[header.first_data_row :])
            writer.writerows(rows)
        scan = partial(_scan, copy, ",", 1, len(header.names))
    return replace(
        header.table(source, scan(())),
        separator=separator,
        plain_numbers=_plain_numbers(top[header.first_data_row :], separator),
        rows_with_numbers=scan,
    )


def _lines(source: str, path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding) as text:
        for line in iter(partial(text.readline, MAX_LINE_CHARACTERS), ""):
            if len(line) == MAX_LINE_CHARACTERS:
                raise ValueError(
                    f"{source} has a line of over {MAX_LINE_CHARACTERS:,} characters, which is "
                    f"the limit. A table may have {MAX_COLUMNS:,} columns."
                )
            yield line.removeprefix("\ufeff")


def _sample(lines: Iterator[str]) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(sample) > TOP_ROWS // 10:
            break
    return sample


def _split(sample: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        return list(map(words_of, sample))
    widths = Counter(line.count(separator) + 1 for line in sample if line.strip())
    return list(Splitter(separator, max(widths, key=widths.__getitem__, default=1)).rows(sample))


def _likeliest_separator(sample: list[str], wanted: Sequence[str]) -> str:
    text, plausibility = "".join(sample), partial(_plausibility, sample, wanted)
    scores = {separator: plausibility(separator) for separator in _SEPARATORS if separator in text}
    if not any(is_sure for is_sure, *_ in scores.values()):
        scores = {"\t": plausibility("\t")} | scores  # it may be a table of one column
    return max(scores, key=scores.__getitem__)


def _plausibility(
    sample: list[str], wanted: Sequence[str], separator: str
) -> tuple[bool, int, bool, float]:
    """Whether a separator is sure, the names it finds, whether rows fit, and the share that do."""
    rows = [row for row in _split(sample, separator) if not is_empty(row)] or [[]]
    first, named = header_row(rows, wanted)
    header, body = rows[first], rows[first + 1 :]
    fitting = sum(len(row) - len(header) in (0, 1) for row in body)  # one more is R's row name
    share = fitting / len(body) if body else 1.0
    is_steady = len(header) > 1 and share >= _STEADY
    # Words are parted by spaces in any file, so spaces lose to a separator that makes sense.
    is_sure = is_steady and separator != " " and (named > 0 or not any(map(is_value, header)))
    return is_sure, named, is_steady, share


def _is_strict(path: Path, encoding: str, separator: str) -> bool:
    """Whether polars can be given the file as it is: UTF-8, a row to a line, and no stray marks."""
    start = start_of(path)
    # polars takes a file that starts with "x^" for a compressed one, and a lone CR for text.
    has_lone_returns = start.rstrip(b"\r").count(b"\r") > start.count(b"\r\n")
    if encoding not in UTF_8 or start.startswith(b"x^") or has_lone_returns:
        return False
    has_late_quotes = any(b'"' in block for block in islice(blocks_of(path), 1, None))
    if not has_late_quotes and b'"' not in start:
        return True
    lines = pl.scan_csv(
        path,
        has_header=False,
        separator="\0",
        quote_char=None,
        schema={"line": pl.String},
        truncate_ragged_lines=True,
        glob=False,
    )
    if not has_late_quotes:
        lines = lines.head(start.count(b"\n") + 1)  # often only the header is quoted
    all_strict = pl.col("line").str.contains(strict_line(separator)).all()
    return lines.select(all_strict).collect(engine="streaming").item()


def _scan(
    path: Path, separator: str, skipped: int, width: int, numbers: Collection[str]
) -> pl.LazyFrame:
    labels = map(str, range(width))
    return pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=skipped,
        schema={label: pl.Float64 if label in numbers else pl.String for label in labels},
        glob=False,
        missing_columns="insert",
    )


def _plain_numbers(body: Sequence[Row], separator: str) -> frozenset[str]:
    """The labels of columns that start as plain numbers, if nothing hints at decimal commas."""
    if separator == ";" or any("," in cell and is_value(cell) for row in body for cell in row):
        return frozenset()
    width = max(map(len, body), default=0)
    columns = zip(*(row for row in body if len(row) == width), strict=True)
    return frozenset(str(position) for position, cells in enumerate(columns) if _are_plain(cells))


def _are_plain(cells: Sequence[str]) -> bool:
    text = pl.Series(list(filter(None, cells)), dtype=pl.String)
    return 0 < len(text) == text.cast(pl.Float64, strict=False).count()
