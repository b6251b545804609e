"""Long text, cut down for a screen. A summary's fields, its JSON and the exports keep all of it."""

import re
import textwrap

MORE = "…"
_LIST_CHARACTERS = 48  # of a list of levels: some examples, and three such lists fit a wide line
_LONG_LINE, _WRAPPED = 400, 100  # a terminal wraps a few lines' worth well enough itself
_SET = re.compile(r"(?<= in \{).*?(?=\}\))")  # the levels in "(colour in {red, green})"


def _first_of(levels: str) -> str:
    if len(levels) <= _LIST_CHARACTERS:
        return levels
    start, comma, _ = levels[: _LIST_CHARACTERS - 1].rpartition(", ")
    return start + comma + MORE if comma else levels[: _LIST_CHARACTERS - 1] + MORE


def abridged_terms(text: str) -> str:
    """With only the first levels of each long set, as a formula writes them."""
    return _SET.sub(lambda found: _first_of(found[0]), text)


def abridged_values(text: str) -> str:
    """The same for a cell of a table of multipliers, which has bare lists."""
    return " * ".join(map(_first_of, text.split(" * ")))


def wrapped(line: str, indent: int = 0) -> list[str]:
    """One line, unless it is very long."""
    if len(line) <= _LONG_LINE:
        return [line]
    return textwrap.wrap(
        line, indent + _WRAPPED, subsequent_indent=" " * indent, break_on_hyphens=False
    )
