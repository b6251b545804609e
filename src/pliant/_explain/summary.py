"""What `summary()` returns."""

from dataclasses import dataclass, field
from html import escape
from numbers import Integral, Real
from typing import Any


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal does not act on them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(value: Any) -> str:
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        number = float(value) + 0.0  # no negative zero
        if number != number:
            return ""
        return f"{number:,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}"
    return printable(str(value))


def is_numeric(cells: list[Any]) -> bool:
    return all(isinstance(cell, Real) for cell in cells)


def text_table(table: dict[str, list[Any]]) -> list[str]:
    columns = []
    for heading, cells in table.items():
        texts = [printable(heading), *map(show, cells)]
        width, align = max(map(len, texts)), str.rjust if is_numeric(cells) else str.ljust
        columns.append([align(text, width) for text in texts])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def html_table(table: dict[str, list[Any]]) -> str:
    sides = ["right" if is_numeric(cells) else "left" for cells in table.values()]

    def row(tag: str, cells: Any) -> str:
        pairs = zip(sides, map(show, cells), strict=True)
        parts = (f'<{tag} style="text-align:{s}">{escape(text)}</{tag}>' for s, text in pairs)
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", cells) for cells in zip(*table.values(), strict=True))
    return f"<table><thead>{row('th', table)}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True, repr=False)
class Summary:
    """A model at a glance. It prints in a terminal and displays in a notebook.

    Attributes
    ----------
    title : str
    facts : dict
        Single figures and statements, by name.
    table : dict
        The main table as columns, ready for ``pandas.DataFrame`` or ``polars.DataFrame``.
    notes : list of str
    multipliers : dict
        For a short formula under a log or logit link, the same model as a table of multipliers.
    """

    title: str
    facts: dict[str, Any]
    table: dict[str, list[Any]]
    notes: list[str]
    multipliers: dict[str, list[Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        width = max(map(len, self.facts), default=0)
        facts = [f"{printable(name):<{width}}  {show(v)}" for name, v in self.facts.items()]
        tables = text_table(self.table), text_table(self.multipliers)
        parts = [printable(self.title)], *tables, facts, map(printable, self.notes)
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<dt>{escape(name)}</dt><dd>{escape(show(value))}</dd>"
            for name, value in self.facts.items()
        )
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        title = f"<p><strong>{escape(self.title)}</strong></p>"
        # The class keeps a notebook from reading dollar signs as mathematics.
        tables = "".join(map(html_table, filter(None, (self.table, self.multipliers))))
        body = f"{title}{tables}<dl>{facts}</dl>{notes}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
