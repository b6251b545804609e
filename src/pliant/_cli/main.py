"""The commands and their options. The work is imported late, so that help is instant."""

import contextlib
import gc
import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pliant._cli.optimizing import optimize
from pliant._cli.request import LOSSES, MODELS, Request
from pliant._explain.summary import printable
from pliant._export.formats import DIALECTS, FORMATS
from pliant._runtime.limits import MAX_REASONS

_EXISTING = click.Path(exists=True, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


def _options(*decorators: Callable[..., Any]) -> Callable[..., Any]:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def _columns(name: str, text: str) -> Callable[..., Any]:
    return click.option(name, multiple=True, metavar="COLUMN", help=f"{text} May be repeated.")


_as_json = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
_reading = _options(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--separator", metavar="CHARACTER", help="Between cells, if the guess is wrong."),
    click.option("--encoding", metavar="NAME", help="If not Unicode or Western: cp1251, gbk..."),
    click.option("--decimal", type=_choice("point", "comma"), help="Settles numbers like 1,234."),
    click.option("--date-order", type=_choice("dmy", "mdy"), help="Settles dates like 01/02/2024."),
    click.option("--missing", multiple=True, metavar="WORD", help="Another spelling of a gap."),
)
_training = _options(
    click.argument("table", type=_EXISTING),
    click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
    _columns("--ignore", "Leave this column out."),
    _columns("--keep", "Use this column even if it looks like an identifier."),
    _columns("--text", "Read this column as categories."),
    click.option("--group", metavar="COLUMN", help="Rows that share this value share a fold."),
    click.option(
        "--time", metavar="COLUMN", help="Orders the rows; by default, found among the dates."
    ),
    click.option("--weight", metavar="COLUMN", help="How much each row counts."),
    click.option(
        "--exposure", metavar="COLUMN", help="Multiplies the prediction, as years at risk do."
    ),
    click.option("--loss", type=_choice(*LOSSES), help="By default, squared_error."),
    _columns("--increasing", "The prediction never falls as this column rises."),
    _columns("--decreasing", "The prediction never rises as this column rises."),
    click.option("--max-terms", type=int, metavar="N", help="The most terms in a formula."),
    click.option("--max-degree", type=int, metavar="N", help="The most inputs in a term."),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="NAME=VALUE",
        help="Any other setting of the model, such as quantile=0.9. May be repeated.",
    ),
    click.option(
        "--task",
        type=_choice("regression", "classification"),
        help="By default, a target that is text or has two values is classified.",
    ),
    click.option("--report", type=_OUTPUT, metavar="PAGE.html", help="Write a report to share."),
    _as_json,
)


def _exit_on_signals() -> None:
    """End in Python's own way when told to stop, so that unfinished files are removed."""
    for number in signal.Signals:
        is_stop = number.name in ("SIGTERM", "SIGHUP", "SIGQUIT")  # Windows has only the first
        if is_stop and signal.getsignal(number) == signal.SIG_DFL:  # under nohup it is ignored
            with contextlib.suppress(ValueError):  # only the main thread may set it
                signal.signal(number, lambda caught, _: sys.exit(128 + caught))  # as shells do


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        """A user's mistake gets its message and no traceback."""
        _exit_on_signals()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as the CSV is
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(printable(str(error) or "Out of memory.")) from None


def run() -> None:
    """The program's entry. Loading and unloading the libraries is most of a short run, and much
    of that is the garbage collector looking through objects that will never be garbage."""
    gc.set_threshold(200_000)  # about as many objects as loading the libraries makes
    try:
        main()
    finally:
        gc.freeze()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pliant")
def main() -> None:
    """Regression when nobody knows the formula.

    Tables may be text such as CSV, workbooks, JSON, Parquet or Feather, and may be compressed.
    """


@main.command()
@_training
@click.option(
    "--model",
    type=_choice(*MODELS),
    default="auto",
    show_default=True,
    help="auto is the most accurate; mars and cd-mars give a formula.",
)
@click.option("--out", type=_OUTPUT, metavar="MODEL", help="Save the model here.")
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Fit Parquet files on a Dask cluster; 'local' starts one.",
)
@_reading
def fit(**options: Any) -> None:
    """Fit a model, and measure its error on rows that it has not seen."""
    from pliant._cli.fitting import run_fit

    run_fit(Request(**options))


@main.command()
@_training
@_reading
def compare(**options: Any) -> None:
    """Score every model and a linear baseline on the same folds."""
    from pliant._cli.fitting import run_compare

    run_compare(Request(**options))


@main.command()
@click.argument("model", type=_FILE)
@click.argument("table", type=_EXISTING)
@click.option(
    "--out", type=_OUTPUT, metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file to write."
)
@click.option(
    "--interval",
    type=_SHARE,
    metavar="COVERAGE",
    help="Add bounds that hold this share of outcomes, such as 0.9.",
)
@click.option(
    "--reasons",
    type=click.IntRange(1, MAX_REASONS),
    metavar="N",
    help="Add each row's N largest contributions, in words.",
)
@_reading
def predict(model: Path, interval: float | None, reasons: int | None, **options: Any) -> None:
    """Add a saved model's predictions to a table. By default it is printed, as CSV."""
    from pliant._cli.predicting import run_predict

    run_predict(model, Request(**options), interval, reasons)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("table", type=_EXISTING)
@click.option("--target", default="", metavar="COLUMN", help="If it had another name in training.")
@click.option("--weight", metavar="COLUMN", help="How much each row counts.")
@click.option(
    "--interval",
    type=_SHARE,
    default=0.9,
    show_default=True,
    metavar="COVERAGE",
    help="Of the intervals to check.",
)
@_as_json
@_reading
def score(model: Path, interval: float, **options: Any) -> None:
    """Measure a saved model's error on new rows, and name the inputs that have drifted."""
    from pliant._cli.scoring import run_score

    run_score(model, Request(**options), interval)


@main.command()
@click.argument("model", type=_FILE)
@click.option("--formula", is_flag=True, help="Of a blend, take its short formula.")
@click.option(
    "--format",
    "form",
    type=_choice("summary", "multipliers", *FORMATS),
    help="By default what the name of --out implies, or summary.",
)
@click.option("--dialect", type=_choice(*DIALECTS), help="Of SQL; by default sqlite.")
@click.option("--table", metavar="NAME", help="The table that SQL reads; by default data.")
@_columns("--keep", "SQL returns this column beside the prediction.")
@click.option(
    "--out",
    type=_OUTPUT,
    metavar="FILE",
    help="Write it here. NAME.xlsx is a calculator; --formula with no format is saved as a model.",
)
def show(**options: Any) -> None:
    """Print a saved model, or export its formula."""
    from pliant._cli.showing import Showing, run_show

    run_show(Showing(**options))


@main.command()
@click.option(
    "--report",
    type=_OUTPUT,
    metavar="PAGE.html",
    help="Where to write the report; by default a new pliant-demo.html.",
)
def demo(report: Path | None) -> None:
    """Fit Friedman's test function, and write a report."""
    from pliant._cli.demo import run_demo

    run_demo(report)


main.add_command(_reading(optimize))
