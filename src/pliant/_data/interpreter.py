"""Which values a table's cells stand for. Where two styles differ, nothing is guessed.

A style is a decimal mark or a date order. A column takes the style that reads most of its cells.
If two do equally well, the other columns decide, and then what the column had in training.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from pliant._data.cells import MIXED, days_of, has_text, nulled, trimmed
from pliant._data.parsing import SIGN, parse_dates, parse_durations, parse_numbers
from pliant._data.reading import GAP_WORDS, VALUE_GAP_WORDS, Reading

Form = Literal["number", "date", "duration"]
# Per form: the field of a `Reading` that holds its style, the styles, and the option for them.
_STYLES = {
    "number": ("decimal", ("point", "comma"), "--decimal point or comma"),
    "date": ("date_order", ("dmy", "mdy"), "--date-order dmy or mdy"),
}
_SURELY_A_POINT = r"\.(\d{0,2}|\d{4,})$|^-?(0|\d{4,})?\."  # unlike 1.234
_GLANCE = 1_000  # cells; plain numbers nearly always show their decimal point among the first
_EXAMPLES = 5  # enough to show a pattern in a message of one line


class CellError(ValueError):
    """Its arguments are a column, its form, the problem, and a remedy on the command line."""

    def __str__(self) -> str:
        name, form, problem, _ = self.args
        return f"Column {name!r} held {form}s in training, but {problem}."

    def with_remedy(self) -> str:
        name, form, problem, remedy = self.args
        return f"Column {name!r} holds {form}s, but {problem}. {remedy}"


@dataclass(frozen=True)
class Attempt:
    """A column read as one form, in each of the styles that read most of its cells."""

    name: str
    form: Form
    reading: Reading
    words: pl.Series  # the cells that are text and not gaps; null elsewhere
    by_style: dict[str, pl.Series]  # the only key is "" if no style was needed

    @property
    def values(self) -> pl.Series:
        """In any one of the styles."""
        return next(iter(self.by_style.values()))

    @property
    def strays(self) -> pl.Series:
        """The cells that are neither gaps nor values."""
        return self.words.filter(self.values.is_null()).drop_nulls()

    @property
    def known_style(self) -> str | None:
        return getattr(self.reading, _STYLES[self.form][0]) if self.form in _STYLES else None

    def error(self, problem: str, remedy: str) -> CellError:
        return CellError(self.name, self.form, problem, remedy)

    def refuse_strays(self, more_advice: str = "") -> None:
        if len(strays := self.strays):
            examples = ", ".join(map(repr, strays.unique(maintain_order=True).head(_EXAMPLES)))
            raise self.error(
                f"{len(strays):,} of its cells do not: {examples}",
                f"Correct them, or read them as gaps with --missing WORD.{more_advice}",
            )


@dataclass
class Interpreter:
    """Reads the columns of one table, perhaps in batches, and keeps what they have shown."""

    said: Reading = field(default_factory=Reading)  # the user's options, which outrank all else
    semicolons: bool = False  # between cells, they hint at decimal commas
    _shown: set[str] = field(default_factory=set)  # styles that differ from those of training
    _assumed: dict[str, CellError] = field(default_factory=dict)  # styles taken on trust

    def reading_of(self, trained: Reading) -> Reading:
        """A column's reading, with the user's options laid over it."""
        return replace(
            trained,
            gaps=tuple(dict.fromkeys((*trained.gaps, *self.said.gaps))),
            decimal=self.said.decimal or trained.decimal,
            date_order=self.said.date_order or trained.date_order,
        )

    def read_as_trained(
        self, columns: Mapping[str, tuple[pl.Series, str, Reading]]
    ) -> dict[str, pl.Series]:
        """The values of columns of numbers and dates, each given as its cells, kind and reading."""
        attempts = []
        for name, (cells, kind, reading) in columns.items():
            forms: list[Form] = ["date" if kind == "date" else "number"]
            if reading.duration:
                forms.insert(0, "duration")
            tried = (self.attempt(name, cells, form, reading) for form in forms)
            attempts.append(min(tried, key=lambda attempt: len(attempt.strays)))
            attempts[-1].refuse_strays()
        return {name: values for name, (values, _) in self.settle(attempts).items()}

    def attempt(self, name: str, cells: pl.Series, form: Form, trained: Reading) -> Attempt:
        reading = self.reading_of(trained)
        cells = cells.alias("")  # polars takes a name such as "^a$" for a pattern
        if not has_text(cells):
            values = days_of(cells) if cells.dtype in (pl.Duration, pl.Time) else cells
            return Attempt(name, form, reading, cells.clear(len(cells)), {"": values})
        numbers = cells.struct.field("number") if cells.dtype == MIXED else None
        words = _words(cells, reading)
        if numbers is not None and form != "date":
            words = nulled(words, numbers.is_not_null())
        by_style = self._parse(words, form)
        if numbers is not None and form != "date":
            by_style = {style: values.fill_null(numbers) for style, values in by_style.items()}
        most = max(values.count() for values in by_style.values())
        best = {style: values for style, values in by_style.items() if values.count() == most}
        return Attempt(name, form, reading, words, best)

    def _parse(self, words: pl.Series, form: Form) -> dict[str, pl.Series]:
        if form == "duration":
            return {"": parse_durations(words)}
        attribute, styles, _ = _STYLES[form]
        said = getattr(self.said, attribute)
        if form == "date":
            return {order: parse_dates(words, order) for order in ([said] if said else styles)}
        marks = [said] if said else styles
        if plain := _plain_numbers(words, marks):
            return plain
        if (lower := words.str.to_lowercase()).is_in(["true", "false"]).all():
            return {"": (lower == "true").cast(pl.Float64)}
        return {mark: parse_numbers(words, mark) for mark in marks}

    def settle(self, attempts: list[Attempt]) -> dict[str, tuple[pl.Series, Reading]]:
        """Each column's values, once all have had their say, and the record of how it was read."""
        for attempt in attempts:
            if len(attempt.by_style) == 1 and attempt.known_style not in attempt.by_style:
                self._shown.update(attempt.by_style)
        for style, doubt in self._assumed.items():
            rivals = next(styles for _, styles, _ in _STYLES.values() if style in styles)
            if self._shown.intersection(rivals) == set(rivals) - {style}:
                raise doubt  # an earlier batch was read in a style that this one contradicts
        return {attempt.name: self._settle_one(attempt) for attempt in attempts}

    def _settle_one(self, attempt: Attempt) -> tuple[pl.Series, Reading]:
        values, learned = attempt.values, dict[str, Any]()
        if attempt.form in _STYLES:
            style = self._choose_style(attempt)
            values = attempt.by_style.get(style or "", values)
            # A few cells of text among a workbook's numbers say little about the next file.
            if 2 * attempt.words.count() > values.count():
                learned[_STYLES[attempt.form][0]] = style
        if attempt.form == "number" and attempt.words.dtype == pl.String:
            learned["sign"] = _sign(attempt, values)
        reading = replace(attempt.reading, duration=attempt.form == "duration", **learned)
        if values.dtype.is_float() and values.is_nan().any():
            values = values.fill_nan(None)
        if values.dtype.is_numeric() and reading.gap_codes:
            values = nulled(values, values.cast(pl.Float64).is_in(reading.gap_codes))
        return values, reading

    def _choose_style(self, attempt: Attempt) -> str | None:
        _, styles, option = _STYLES[attempt.form]
        possible = [style for style in styles if style in attempt.by_style]
        if len(possible) == 1:
            return possible[0]
        shown = self._shown.intersection(styles)
        if len(shown) == 1:
            return min(shown)
        first, *others = attempt.by_style.values()
        if not others or first.equals(others[0]):
            return attempt.known_style
        example = attempt.words.filter(first.ne_missing(others[0]))[0]
        doubt = attempt.error(f"{example!r} can be read in two ways", f"Say which with {option}.")
        # With no comma in sight, 1.234 is what any program would take it for.
        is_plain = attempt.form == "number" and "," not in example
        style = attempt.known_style
        if not style and is_plain and not (shown or self.semicolons):
            style = "point"
        if not style:
            raise doubt
        self._assumed[style] = doubt
        return style


def _words(cells: pl.Series, reading: Reading) -> pl.Series:
    """The cells as text, with every spelling of a gap as null."""
    if cells.dtype == pl.String and not reading.gaps:
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():  # so there is nothing to trim or look up
            return nulled(cells, plain.is_nan())
    text = trimmed(cells)
    gaps = [*GAP_WORDS, *VALUE_GAP_WORDS, *map(str.lower, reading.gaps)]
    return nulled(text, text.str.to_lowercase().is_in(gaps))


def _plain_numbers(words: pl.Series, marks: Sequence[str]) -> dict[str, pl.Series] | None:
    """The usual case, ten times as quick: digits, and at most a mark that cannot be grouping."""
    has_points, has_commas = (words.str.contains(mark, literal=True).any() for mark in ".,")
    mark = "comma" if has_commas else "point" if has_points else ""
    if (has_points and has_commas) or mark not in ("", *marks):
        return None
    text = words.str.replace(",", ".", literal=True) if has_commas else words
    values = text.cast(pl.Float64, strict=False)
    is_sure = not mark or text.head(_GLANCE).str.contains(_SURELY_A_POINT).any()
    return {mark: values} if is_sure and values.count() == words.count() else None


def _sign(attempt: Attempt, values: pl.Series) -> str | None:
    """The one currency or percent sign of a column."""
    is_signed = attempt.words.str.contains(SIGN)
    if not is_signed.any():
        return attempt.reading.sign
    found = attempt.words.filter(is_signed).str.extract(SIGN, 0).unique(maintain_order=True)
    signs = list(dict.fromkeys(filter(None, [attempt.reading.sign, *found])))
    if len(signs) > 1:
        raise attempt.error(
            f"they are in both {signs[0]!r} and {signs[1]!r}", "Convert them to one unit."
        )
    if signs == ["%"]:
        # Among percentages, 0.14 may be 14%. But 14 is more likely to have lost its sign.
        ceiling = max(1.0, *values.filter(is_signed).abs().top_k(1))
        if len(bare := attempt.words.filter(~is_signed & (values.abs() > ceiling))):
            raise attempt.error(
                f"{bare[0]!r} lacks the percent sign that others have", "Give all of them one."
            )
    return signs[0]
