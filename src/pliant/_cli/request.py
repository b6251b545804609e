"""What the user asked for, checked before any long work."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MODELS = {
    "auto": "AutoRegressor",
    "mars": "MARSRegressor",
    "cd-mars": "CDMARSRegressor",
    "local": "FuzzyLocalRegressor",
    "mesh": "MeshKernelRegressor",
    "smooth": "SmoothRegressor",
}
# By name alone, so that help need not load them.
LOSSES = ("squared_error", "huber", "poisson", "gamma", "tweedie", "quantile")
_WRITTEN = (".csv", ".tsv", ".xlsx", ".parquet", ".pq")
_ONLY_READ = (".xls", ".xlsm", ".xlsb", ".ods", ".feather", ".arrow", ".jsonl", ".ndjson")
_PACKED_OR_JSON = (".json", ".zip", ".gz", ".bz2", ".xz", ".zst")  # fair names for a model too
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass
class Request:
    """The options of the commands, by the names that `main` gives them."""

    table: Path
    target: str = ""
    model: str = "auto"
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    exposure: str | None = None
    loss: str | None = None
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    max_terms: int | None = None
    max_degree: int | None = None
    assignments: Sequence[str] = ()
    task: str | None = None
    out: Path | None = None
    report: Path | None = None
    as_json: bool = False
    scheduler: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.separator = _SEPARATOR_NAMES.get(self.separator or "", self.separator)
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError("--separator takes one character, 'tab' or 'space'.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is not a known text encoding.") from None
        taken = [self.table]
        for path in filter(None, (self.out, self.report)):
            check_output(path, taken)
            taken.append(path)
        for path in filter(None, (self.report, self.out if self.target else None)):
            if is_named_like_a_table(path):
                raise ValueError(
                    f"{path} is named like a table; a model or report would replace it."
                )
        if self.out and not self.target and self.out.suffix.lower() in _ONLY_READ + _PACKED_OR_JSON:
            raise ValueError(
                f"Cannot write {self.out}: predictions go to .csv, .tsv, .xlsx or .parquet files."
            )


def is_named_like_a_table(path: Path) -> bool:
    return path.suffix.lower() in (*_WRITTEN, *_ONLY_READ)


def check_output(path: Path, taken: Sequence[Path]) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        return
    if not folder.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"Cannot write {path}: it or its folder is read-only.")
    for other in taken:
        if _overwrites(path, other):
            raise ValueError(f"Writing {path} would overwrite {other}; choose another name.")
        if other.is_dir() and other.resolve() in path.resolve().parents and _is_part(path):
            raise ValueError(
                f"Writing {path} would add to or overwrite the table {other}; put it elsewhere."
            )


def _overwrites(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _is_part(path: Path) -> bool:
    """Whether a file would be read with the rest of its folder."""
    return path.suffix.lower() in (".parquet", ".pq")
