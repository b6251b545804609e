"""What the user asked for, checked before any long work."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MODELS = {
    "auto": "AutoRegressor",
    "mars": "MARSRegressor",
    "cd-mars": "CDMARSRegressor",
    "local": "FuzzyLocalRegressor",
    "mesh": "MeshKernelRegressor",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls")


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
    task: str | None = None
    out: Path | None = None
    report: Path | None = None
    as_json: bool = False
    scheduler: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            self.separator = "\t"
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError("--separator takes one character, or 'tab'.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is not a known text encoding.") from None
        taken = [self.table]
        for path in filter(None, (self.out, self.report)):
            check_output(path, taken)
            taken.append(path)
        for path in filter(None, (self.report, self.out if self.target else None)):
            if path.suffix.lower() in _TABLE_SUFFIXES:
                raise ValueError(
                    f"{path} is named like a table; a model or report would replace it."
                )


def check_output(path: Path, taken: Sequence[Path]) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        return
    if not folder.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"Cannot write {path}: it or its folder is read-only.")
    for other in taken:
        same = (
            path.exists()
            and other.exists()
            and (
                path.samefile(other)
                or (
                    other.is_dir()
                    and other.resolve() in path.resolve().parents
                    and path.suffix == ".parquet"
                )
            )
        )
        if same or path.resolve() == other.resolve():
            raise ValueError(f"Writing {path} would overwrite {other}; choose another name.")
