"""What `summary()` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from html import escape
from itertools import zip_longest
from numbers import Integral, Real
from typing import Any

from pliant._explain.abridging import MORE, abridged_terms, abridged_values, wrapped

_ABRIDGED = (
    f"Lists that end in {MORE} are shortened. They are whole in the summary's table in Python, in "
    "--json, in the exports and in the table of multipliers."
)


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
    """A very long cell takes several lines."""
    columns = []
    for heading, cells in table.items():
        texts = list(map(wrapped, [printable(heading), *map(show, cells)]))
        width = max(len(line) for lines in texts for line in lines)
        columns.append((texts, width, str.rjust if is_numeric(cells) else str.ljust))
    lines = []
    for row in zip(*(texts for texts, _, _ in columns), strict=True):
        for pieces in zip_longest(*row, fillvalue=""):
            pairs = zip(pieces, columns, strict=True)
            lines.append(
                "  ".join(align(text, width) for text, (_, width, align) in pairs).rstrip()
            )
    return lines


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

    Both shorten long lists of levels. The attributes hold them in full.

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

    def _abridged(self) -> "Summary":
        """As it is shown."""

        def each(cells: Iterable[Any], abridge: Callable[[str], str]) -> list[Any]:
            return [abridge(cell) if isinstance(cell, str) else cell for cell in cells]

        short = replace(
            self,
            facts=dict(zip(self.facts, each(self.facts.values(), abridged_terms), strict=True)),
            table={name: each(cells, abridged_terms) for name, cells in self.table.items()},
            multipliers={
                name: each(cells, abridged_values) if name == "value" else cells
                for name, cells in self.multipliers.items()
            },
        )
        return self if short == self else replace(short, notes=[*self.notes, _ABRIDGED])

    def __repr__(self) -> str:
        shown, width = self._abridged(), max(map(len, self.facts), default=0)
        facts = (f"{printable(name):<{width}}  {show(v)}" for name, v in shown.facts.items())
        parts = (
            wrapped(printable(self.title)),
            text_table(shown.table),
            text_table(shown.multipliers),
            [line for fact in facts for line in wrapped(fact, width + 2)],
            [line for note in shown.notes for line in wrapped(printable(note))],
        )
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def _repr_html_(self) -> str:
        shown = self._abridged()
        title = f"<p><strong>{escape(show(self.title))}</strong></p>"
        tables = "".join(map(html_table, filter(None, (shown.table, shown.multipliers))))
        facts = "".join(
            f"<dt>{escape(show(name))}</dt><dd>{escape(show(value))}</dd>"
            for name, value in shown.facts.items()
        )
        notes = "".join(f"<p>{escape(show(note))}</p>" for note in shown.notes)
        body = f"{title}{tables}<dl>{facts}</dl>{notes}"
        # The class keeps a notebook from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
