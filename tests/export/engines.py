"""Runs each export in the real program. Every runner gives an array of shape (rows, results)."""

import ctypes
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from pliant._data.sources import label_of
from pliant._report.calculator import write_calculator
from pliant._tables.workbook_writer import write_text

DAY, EPOCH = pd.Timedelta(days=1), pd.Timestamp("1970-01-01", tz="UTC")
REFUSALS = ValueError, sqlite3.Error, duckdb.Error, psycopg.Error


def program(name, *folders):
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    if found := shutil.which(name, path=path):
        return Path(found).resolve()
    return pytest.skip(f"{name} is not installed")


def predicted(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows).reshape(len(rows), -1)


def needed(results, model):
    """C and a cell's formula give only the second of two classes."""
    is_binary = len(getattr(model, "classes_", ())) == 2
    return results[:, 1:] if is_binary else results


def cells_of(rows):
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()


def run_python(model, rows):
    exec(model.export("python"), namespace := {})
    return np.array([np.ravel(namespace["predict"](row)) for row in rows.to_dict("records")])


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sqlite_with(rows, table="data"):
    """SQLite has no type for durations, so they are stored as text."""
    durations = {name: rows[name].map(label_of) for name in rows if rows[name].dtype.kind == "m"}
    connection = sqlite3.connect(":memory:")
    rows.assign(**durations).to_sql(table, connection, index=False)
    return connection


def run_sqlite(model, rows):
    with closing(sqlite_with(rows)) as connection:
        return np.array(connection.execute(model.export("sql", dialect="sqlite")).fetchall())


def run_duckdb(model, rows, dialect="duckdb"):
    """An older DuckDB takes a frame's durations only in nanoseconds."""
    rows = rows.astype({name: "m8[ns]" for name in rows if rows[name].dtype.kind == "m"})
    with duckdb.connect() as connection:
        connection.register("data", rows).execute("SET TimeZone = 'Asia/Kolkata'")
        return np.array(connection.execute(model.export("sql", dialect=dialect)).fetchall())


@contextmanager
def postgresql_server():
    """A connection to a new server, which listens only on a socket in a private folder."""
    programs = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pliant-") as folder:
        if user:
            shutil.chown(folder, user)

        def call(name, *arguments):
            command = [programs / name, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "--auth=trust", "-U", "tester", "-E", "UTF8", "--locale=C")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c timezone=America/St_Johns"
        call("pg_ctl", "start", "-l", f"{folder}/log", "-o", settings)
        try:
            with psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def load_postgresql(connection, rows):
    types = {"f": "float8", "i": "bigint", "b": "boolean", "m": "interval", "M": "timestamp"}
    columns = []
    for name, dtype in rows.dtypes.items():
        zone = "tz" if getattr(dtype, "tz", None) else ""
        columns.append(f"{quoted(name)} {types.get(dtype.kind, 'text')}{zone}")
    connection.execute(f"DROP TABLE IF EXISTS data; CREATE TABLE data ({', '.join(columns)})")
    with connection.cursor().copy("COPY data FROM STDIN") as copy:
        for row in cells_of(rows):
            copy.write_row(row)
    connection.execute("ANALYZE data")


def run_postgresql(connection, model, rows):
    load_postgresql(connection, rows)
    return np.array(connection.execute(model.export("sql", dialect="postgresql")).fetchall())


def as_numbers(cells):
    if cells.dtype.kind == "M":
        cells = pd.to_datetime(cells, utc=True) - EPOCH
    return (cells / DAY if cells.dtype.kind == "m" else cells).to_numpy(float, na_value=np.nan)


def arrays(model, rows):
    """The matrix of numbers, dates and durations, and that of texts."""
    columns = model.state.schema.columns
    x = [as_numbers(rows[c.name]) for c in columns if c.kind != "text"]
    text = [list(map(label_of, rows[c.name].tolist())) for c in columns if c.kind == "text"]
    return (
        np.array(cells, kind).reshape(-1, len(rows)).T.copy()
        for cells, kind in ((x, float), (text, object))
    )


def run_c(model, rows):
    source, (x, text) = model.export("c"), arrays(model, rows)
    assert re.findall("^#.*", source, re.MULTILINE) == ["#include <math.h>"]
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        command = [program("cc"), *flags, "-xc", "-", "-o", f"{folder}/model.so", "-lm"]
        subprocess.run(command, input=source.encode("ascii"), check=True)
        predict = ctypes.CDLL(f"{folder}/model.so").predict
    predict.restype = ctypes.c_double
    results = np.zeros((len(rows), len(model._program.needed_results)))
    for numbers, texts, result in zip(x, text, results, strict=True):
        encoded = [None if cell is None else cell.encode() for cell in texts]
        arguments = [
            numbers.ctypes,
            *([(ctypes.c_char_p * len(texts))(*encoded)] * any(texts.shape)),
        ]
        if len(result) == 1:
            result[0] = predict(*arguments)
        else:
            predict(*arguments, result.ctypes)
    return results


def run_onnx(model, rows):
    content, (x, text) = model.export("onnx"), arrays(model, rows)
    onnx.checker.check_model(content, full_check=True)
    given = {"x": x, "text": np.where(pd.isna(text), "", text)}
    session = onnxruntime.InferenceSession(content)
    (results,) = session.run(None, {name: cells for name, cells in given.items() if cells.size})
    return results.reshape(len(rows), -1)


def _cases(model, rows):
    cells = {
        c.name: rows[c.name]
        if c.kind == "text" or rows[c.name].dtype.kind == "O"
        else as_numbers(rows[c.name])
        for c in model.state.schema.columns
    }
    return [dict(zip(cells, row, strict=True)) for row in cells_of(pd.DataFrame(cells))]


def write_calculator_for(path, model, rows):
    with path.open("wb") as stream:
        write_calculator(stream, model._program, "Test", _cases(model, rows))


def write_cell_formulas(path, model, rows):
    """A sheet for each row, as the formula reads row 2. It stands in row 1."""
    formulas = model.export("excel").split("\t")
    with xlsxwriter.Workbook(path) as book:
        for case in _cases(model, rows):
            sheet = book.add_worksheet()
            for place, column in enumerate(model.state.schema.columns):
                if isinstance(cell := case[column.name], str):
                    write_text(sheet, 1, place, cell)
                elif cell is not None:
                    sheet.write(1, place, cell + 25569 if column.kind == "date" else cell)
            for place, formula in enumerate(formulas):
                sheet.write_formula(0, place, formula, None, "")
            sheet.write_string(0, len(formulas), "end")


def recalculated(folder):
    """The sheets of every workbook in `folder`, by its name, once LibreOffice has saved it."""
    paths, profile = sorted(folder.glob("*.xlsx")), (folder / "profile").as_uri()
    command = [program("soffice"), f"-env:UserInstallation={profile}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", folder / "saved", *paths]
    subprocess.run(command, check=True, capture_output=True)
    return {path.stem: _sheets_of(folder / "saved" / path.name) for path in paths}


def _sheets_of(path):
    book = CalamineWorkbook.from_path(path)
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    return [sheet.to_python(skip_empty_area=False) for sheet in sheets]


def _numbers(cells):
    """An error is read as an empty cell."""
    return [np.nan if cell == "" else cell for cell in cells]


def calculator_results(sheets):
    rows = sheets[0][3:]
    rows = rows[: [row[0] for row in rows].index("")]
    return np.array([_numbers(row[1:-1]) for row in rows], float).T


def cell_results(sheets):
    return np.array([_numbers(sheet[0][: sheet[0].index("end")]) for sheet in sheets], float)
