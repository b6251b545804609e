"""Tables saved in each of the ways that pliant reads."""

import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import zipfile

import polars as pl
import xlsxwriter
from polars.testing import assert_frame_equal
from xopen import xopen

from pliant._cli.inputs import training_table
from pliant._cli.request import Request


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return training_table(Request(path, **{"target": "y"} | options))


def whole(data):
    return pl.DataFrame([*data.inputs, data.target])


def assert_holds(data, expected):
    assert_frame_equal(whole(data), expected, check_dtypes=False, rel_tol=1e-14, abs_tol=0)


def spelled(frame, gap="", decimal="."):
    def spell(value):
        if isinstance(value, float):
            return repr(value).replace(".", decimal)
        return gap if value is None else str(value)

    return [frame.columns, *([spell(value) for value in row] for row in frame.rows())]


def separated(frame, separator=",", decimal=".", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(spelled(frame, decimal=decimal))
    return text.getvalue()


def as_r_writes(frame, separator):
    def quoted(cell):
        return '"' + cell.replace('"', '\\"') + '"'

    header, *rows = spelled(frame, gap="NA")
    is_bare = [dtype.is_numeric() for dtype in frame.dtypes]
    lines = [map(quoted, header)]
    for number, row in enumerate(rows, 1):
        cells = (
            c if bare or c == "NA" else quoted(c) for c, bare in zip(row, is_bare, strict=True)
        )
        lines.append([quoted(str(number)), *cells])
    return "".join(separator.join(line) + "\n" for line in lines)


def lined_up(frame, align, gap):
    rows = spelled(frame, gap)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(align, row, widths)) + "\n" for row in rows)


def workbook(*sheets):
    """A workbook's bytes, from each sheet's rows."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(
                        row, column, cell
                    )
    return stream.getvalue()


def zipped(content, *others):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/table", content)
        for name in others:
            archive.writestr(name, "more")
    return stream.getvalue()


def _zstd(content):
    stream = io.BytesIO()
    with xopen(stream, "wb", format="zst", threads=0) as packed:
        packed.write(content)
    return stream.getvalue()


def _written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def _json(value):
    return json.dumps(value, default=dt.datetime.isoformat)


FORMS = {
    "csv": separated,
    "quoted": lambda f: separated(f, quoting=csv.QUOTE_ALL),
    "tabs": lambda f: separated(f, "\t"),
    "bars": lambda f: separated(f, "|", lineterminator="\n"),
    "Excel's CSV": lambda f: separated(f, ";", ",").encode("cp1252"),
    "Excel's Unicode text": lambda f: separated(f, "\t").encode("utf-16"),
    "title and comment": lambda f: "Trials of y, in May\n\n# " + separated(f),
    "R, tabs": lambda f: as_r_writes(f, "\t"),
    "R, spaces": lambda f: as_r_writes(f, " "),
    "to the right": lambda f: lined_up(f, str.rjust, "NaN"),
    "to the left": lambda f: lined_up(f, str.ljust, ""),
    "gzip": lambda f: gzip.compress(separated(f).encode()),
    "bzip2": lambda f: bz2.compress(separated(f).encode()),
    "xz": lambda f: lzma.compress(separated(f).encode("utf-16")),
    "zstd": lambda f: _zstd(separated(f).encode()),
    "zip": lambda f: zipped(separated(f), "__MACOSX/._table"),
    "workbook": lambda f: workbook([f.columns, *f.rows()]),
    "zipped workbook": lambda f: zipped(workbook([["A note"]], [[], f.columns, *f.rows()])),
    "records": lambda f: _json(f.to_dicts()),
    "records with facts": lambda f: _json({"count": len(f), "rows": f.to_dicts()}),
    "lines": lambda f: "\n".join(map(_json, f.to_dicts())),
    "lists": lambda f: _json(f.to_dict(as_series=False)),
    "pandas' columns": lambda f: _json({c.name: dict(enumerate(c)) for c in f}),
    "pandas' split": lambda f: _json({"columns": f.columns, "data": f.rows()}),
    "parquet": lambda f: _written(f.write_parquet),
    "feather": lambda f: _written(f.write_ipc),
}
