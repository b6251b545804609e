"""`pliant optimize`. As in `main`, the work is imported late, so that help is instant."""

from pathlib import Path
from typing import Any

import click

from pliant._cli.request import Request


def _assignments(texts: tuple[str, ...], names: list[str]) -> dict[str, str]:
    """A column's name may hold an equals sign, and so may its value."""
    cells = {}
    for text in texts:
        name = max((n for n in names if text.startswith(f"{n}=")), key=len, default=None)
        if name is None:
            raise ValueError(
                f"--fix takes COLUMN=VALUE, not {text!r}. The inputs are {', '.join(names)}."
            )
        cells[name] = text[len(name) + 1 :]
    return cells


def _read(request: Request, model: Any, texts: tuple[str, ...]) -> tuple[Any, dict[str, Any]]:
    """The table's inputs, and the fixed values, both read as the training table was."""
    import polars as pl

    from pliant._cli.inputs import opened
    from pliant._data.interpreter import CellError
    from pliant._tables.new_rows import find_inputs, read_inputs

    schema = model.state.schema
    typed, by_name = _assignments(texts, schema.names), {c.name: c for c in schema.columns}
    with opened(request, schema.names) as (table, interpreter):
        columns = find_inputs(table, schema.columns)
        batches = (read_inputs(cells, columns, interpreter) for cells in table.batches())
        frames = [pl.DataFrame({c.name: batch[n] for n, c in columns.items()}) for batch in batches]
        fixed: dict[str, Any] = {}
        for name, text in typed.items():
            column = by_name[name]
            try:
                value = read_inputs({name: pl.Series([text])}, {name: column}, interpreter)[name][0]
            except CellError:
                raise ValueError(f"--fix {name} needs a {column.kind}, not {text!r}.") from None
            fixed[name] = text if column.kind == "text" else value  # an unknown level is named
    if not sum(map(len, frames)):
        raise ValueError(f"{table.source} has a header but no rows.")
    return pl.concat(frames, how="vertical_relaxed"), fixed


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("table", type=click.Path(exists=True, path_type=Path))
@click.option("--maximize", is_flag=True, help="Find the greatest prediction.")
@click.option("--minimize", is_flag=True, help="Find the least prediction.")
@click.option(
    "--fix", multiple=True, metavar="COLUMN=VALUE", help="Hold an input still. May be repeated."
)
@click.option("--output", metavar="NAME", help="Which class, or which of several outputs.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.9,
    show_default=True,
    metavar="COVERAGE",
    help="The share of outcomes that the interval holds.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def optimize(
    model: Path,
    maximize: bool,
    minimize: bool,
    fix: tuple[str, ...],
    output: str | None,
    interval: float,
    **options: Any,
) -> None:
    """Find a saved model's best settings, within the region that a table covers."""
    if maximize == minimize:
        raise click.UsageError("Give one of --maximize and --minimize.")
    from pliant._analysis import optimum
    from pliant._cli.terminal import print_json, reporting
    from pliant._storage.model_file import load

    request, fitted = Request(**options), load(model)
    with reporting():
        X, fixed = _read(request, fitted, fix)
        best = optimum.optimize(fitted, X, maximize, fixed, output=output, coverage=interval)
    if not request.as_json:
        click.echo(best)
        return
    lower, upper = best.interval or (None, None)
    settings = {
        n: v.isoformat() if hasattr(v, "isoformat") else v for n, v in best.settings.items()
    }
    figures = {"prediction": best.prediction, "lower": lower, "upper": upper, "coverage": interval}
    print_json({"settings": settings, **figures, "notes": best.notes})
