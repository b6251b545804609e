"""Table files as batches of named columns. The cells of a text file stay as they were typed."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from pliant._runtime.limits import MAX_COLUMNS

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TOP_ROWS = 100  # the header is among these
_SAMPLE_CHARACTERS = 2**17
_BATCH_CELLS = 2**20
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


@dataclass(frozen=True)
class Layout:
    """What the user said about a file."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class TableFile:
    path: Path
    rows: pl.LazyFrame
    names: list[str]
    separator: str | None = None

    def find(self, name: str) -> str:
        """The column that `name` means, in any letter case."""
        matches = [name] if name in self.names else [n for n in self.names if _same(n, name)]
        if len(matches) == 1:
            return matches[0]
        close = matches or get_close_matches(name, self.names, 3)
        listed = ", ".join(map(repr, close or self.names[:12]))
        hint = f"Did you mean {listed}?" if close else f"Its columns include {listed}."
        if len(self.names) == 1 and self.separator:
            hint += " If they were not split, name the separator with --separator."
        raise ValueError(f"{self.path.name} has no column {name!r}. {hint}")

    def head(self, rows: int) -> "TableFile":
        return replace(self, rows=self.rows.head(rows))

    def read(self, numbers: Sequence[str] = ()) -> pl.DataFrame:
        """All rows. Converting `numbers` as they are read is quicker, if they really all are."""
        try:
            rows = self.rows.cast(dict.fromkeys(numbers, pl.Float64)).collect(engine="streaming")
        except pl.exceptions.InvalidOperationError:
            rows = self.rows.collect()
        return self._tidy(rows)

    def batches(self) -> Iterator[pl.DataFrame]:
        size = max(1_000, _BATCH_CELLS // len(self.names))
        return map(self._tidy, self.rows.collect_batches(chunk_size=size, lazy=True))

    def _tidy(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Without empty rows, repeats of the header, and columns that have no name."""
        for name in set(frame.columns).difference(self.names):
            stray = frame[name].filter(~_blank(frame[name]))
            if len(stray):
                raise ValueError(
                    f"{self.path.name} has cells, such as {stray[0]!r}, in a column with no name. "
                    "Name the column, or quote the cells that hold the separator."
                )
        frame = pl.DataFrame([frame[name] for name in self.names])
        idle = _is_idle(frame.to_series()).arg_true()  # one column rules out nearly all rows
        for column in frame if len(idle) else ():
            idle = idle.filter(_is_idle(column.gather(idle)))
        if len(idle):
            frame = frame.filter(~pl.int_range(pl.len()).is_in(idle.cast(pl.Int64).implode()))
        return frame


def _same(a: str, b: str) -> bool:
    return a.strip().casefold() == b.strip().casefold()


def _blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars() == "").fill_null(True)


def _is_idle(cells: pl.Series) -> pl.Series:
    """Blank, or a repeat of the header."""
    return _blank(cells) | (cells == cells.name if cells.dtype == pl.String else False)


@contextmanager
def open_table(path: Path, wanted: Sequence[str], layout: Layout) -> Iterator[TableFile]:
    """Open a CSV, TSV, Parquet or Excel file. Its header is the row that names `wanted` columns."""
    suffix = path.suffix.lower()
    if layout.sheet and suffix not in _WORKBOOKS:
        raise ValueError(f"--sheet applies to workbooks, and {path.name} is not one.")
    if path.is_file() and not path.stat().st_size:
        raise ValueError(f"{path.name} is empty.")
    try:
        if suffix in _WORKBOOKS:
            yield _open_workbook(path, wanted, layout.sheet)
        elif is_parquet(path):
            rows = pl.scan_parquet(parquet_files(path), glob=False)
            names = [n for n in rows.collect_schema() if not re.fullmatch(r"__\w*index\w*__", n)]
            yield TableFile(path, rows.select(pl.selectors.by_name(names)), names)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                yield _open_text(path, wanted, layout, Path(scratch))
    except (UnicodeError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        if isinstance(error, UnicodeError) or "utf-8" in reason.lower():
            reason = (
                f"it is not {layout.encoding or 'UTF-8'} text. If it is text, name its encoding, "
                "such as --encoding cp1252 or --encoding utf-16"
            )
        elif "more fields" in reason:
            reason = "a row has more cells than the header; quote cells that hold the separator"
        raise ValueError(f"Cannot read {path.name}: {reason}.") from None


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _PARQUET


def parquet_files(path: Path) -> list[Path]:
    files = sorted(f for f in path.rglob("*") if f.suffix.lower() in _PARQUET and f.is_file())
    if path.is_dir() and not files:
        raise ValueError(f"The folder {path.name} holds no Parquet files.")
    return files or [path]


def _header_row(top: pl.DataFrame, wanted: Sequence[str]) -> tuple[int, int]:
    """The first row that names the most `wanted` columns, and how many it names."""
    keys = {name.strip().casefold() for name in wanted}
    rows = [
        [cell.strip().casefold() for cell in row if cell and cell.strip()] for row in top.rows()
    ]
    widest = max(map(len, rows), default=0)
    scores = [(len(keys.intersection(row)), min(len(row), widest // 2 + 1)) for row in rows]
    return (scores.index(max(scores)), max(scores)[0]) if widest else (-1, 0)


def _name_columns(
    path: Path, rows: pl.LazyFrame, header: Sequence[str | None], separator: str | None = None
) -> TableFile:
    names = [(cell or "").strip() for cell in header]
    if not any(names):
        raise ValueError(f"{path.name} is empty.")
    if not names[0] and rows.head(1).collect().to_series().drop_nulls().len():
        names[0] = "(row label)"  # as pandas and R write them
    repeated = [name for name, count in Counter(filter(None, names)).items() if count > 1]
    if repeated:
        raise ValueError(f"{path.name} has more than one column named {repeated[0]!r}.")
    labels = [name or f" {position}" for position, name in enumerate(names)]
    rows = rows.select(pl.nth(position).alias(label) for position, label in enumerate(labels))
    return TableFile(path, rows, list(filter(None, names)), separator)


def _open_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> TableFile:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        listed = ", ".join(map(repr, book.sheet_names))
        sheets = [name for name in book.sheet_names if sheet is None or _same(name, sheet)]
        if not sheets:
            raise ValueError(f"{path.name} has no sheet {sheet!r}; it has {listed}.")
        options = {"header_row": None, "skip_rows": 0, "n_rows": _TOP_ROWS, "dtypes": "string"}
        tops = {name: book.load_sheet(name, **options).to_polars() for name in sheets}  # type: ignore[call-overload]
        headers = {name: _header_row(top, wanted) for name, top in tops.items()}
        named = [name for name in sheets if headers[name][1]] or sheets[:1]
        if len(named) > 1:
            raise ValueError(f"{path.name} has the sheets {listed}; choose one with --sheet.")
        row = headers[named[0]][0]
        body = book.load_sheet(
            named[0], header_row=None, skip_rows=row + 1, schema_sample_rows=None
        )
        return _name_columns(
            path, body.to_polars().lazy(), tops[named[0]].row(row) if row >= 0 else []
        )
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"Cannot read {path.name} as a workbook: {reason}") from None


def _sniff(sample: list[str], separator: str | None, scratch: Path) -> tuple[str, int]:
    """The separator and the width of the widest row, from DuckDB's reader."""
    import duckdb

    # It favours whatever splits most, so it must not see decimal commas.
    lines = (
        _DECIMAL_COMMA.sub(".", line) if ";" in line or "\t" in line else line for line in sample
    )
    (scratch / "sample.csv").write_text("".join(lines), encoding="utf-8")
    query = f"""
        SELECT Delimiter, len(Columns) FROM sniff_csv(
            $path, header = false, all_varchar = true, null_padding = true, parallel = false,
            quote = '"', escape = '"', comment = '', ignore_errors = true
            {", delim = $separator" if separator else ""})"""
    arguments = {"path": str(scratch / "sample.csv")} | (
        {"separator": separator} if separator else {}
    )
    try:
        found, width = duckdb.connect().execute(query, arguments).fetchall()[0]
    except duckdb.Error:
        raise ValueError("Cannot tell how the file is laid out; try --separator.") from None
    return separator or found.replace("\\t", "\t"), width


def _open_text(path: Path, wanted: Sequence[str], layout: Layout, scratch: Path) -> TableFile:
    source = path
    # The reader takes only UTF-8, and cannot rewind a pipe.
    if layout.encoding or not path.is_file():
        source = scratch / "decoded.csv"
        with (
            path.open(encoding=layout.encoding or "utf-8") as given,
            source.open("w", encoding="utf-8") as copy,
        ):
            shutil.copyfileobj(given, copy)
    with source.open(encoding="utf-8-sig") as text:
        sample = text.readlines(_SAMPLE_CHARACTERS)
        sample += [text.readline() for _ in range(_TOP_ROWS - len(sample))]
        ending = "\r" if text.newlines == "\r" else "\n"
    if any("\0" in line for line in sample):
        raise UnicodeError
    if not any(map(str.strip, sample)):
        raise ValueError(f"{path.name} is empty.")
    separator, width = _sniff(sample, layout.separator, scratch)
    if width > MAX_COLUMNS:
        raise ValueError(f"{path.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    # Where no cell opens with a quotation mark, one within a cell means inches or seconds.
    head = "".join(sample)
    quoted = '"' not in head or re.search(f'(?m)(^|{re.escape(separator)}) *"', head)
    schema = {str(position): pl.String for position in range(width)}
    rows = pl.scan_csv(
        source,
        has_header=False,
        separator=separator,
        eol_char=ending,
        quote_char='"' if quoted else None,
        schema=schema,
        glob=False,
        missing_columns="insert",
    )
    top = rows.head(_TOP_ROWS).collect()
    row, _ = _header_row(top, wanted)
    if row < 0:
        raise ValueError(
            f"{path.name} has no header, or has a quotation mark that is never closed."
        )
    return _name_columns(path, rows.slice(row + 1), top.row(row), separator)
