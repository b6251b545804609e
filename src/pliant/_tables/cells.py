"""Numbers and dates that a reader left as text. Where two readings differ, nothing is guessed."""

from dataclasses import dataclass

import polars as pl

_GAPS = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat")
# These can be real levels of a text column, but among numbers they are gaps.
_NUMERIC_GAPS = (
    *("none", "nil", "missing", "n.a.", "-", "--", "–", "—", "?", ".", "\\n"),
    *("#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?", "#nv"),
)
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, and the grouping one
_SURELY_A_POINT = r"\.(\d{0,2}|\d{4,})$|^-?(0|\d{4,})?\."  # unlike 1.234
_GLANCE = 1_000
_DAYS = {
    "any": (
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d %B %Y",
        "%d-%B-%Y",
        "%B %d, %Y",
        "%B %d %Y",
        "%d.%m.%Y",
        "%d-%B-%y",
        "%d.%m.%y",
    ),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"),
}
_TIMES = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z")
_DATE_SHAPE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]|\p{L}{3,9} \d{1,2},? )\d{1,4}"


@dataclass
class Spelling:
    """How a file spells its values: what the user said, and what its columns have shown."""

    decimal: str | None = None  # "point" or "comma"
    date_order: str | None = None  # "dmy" or "mdy"
    gaps: tuple[str, ...] = ()
    separator: str | None = None

    def __post_init__(self) -> None:
        self.shown: set[str] = set()

    def text(self, cells: pl.Series, *, numeric: bool = False) -> pl.Series:
        """Stripped, with the spellings of a gap as nulls."""
        cells = cells.cast(pl.String).str.strip_chars()
        gaps = [*_GAPS, *map(str.lower, self.gaps), *_NUMERIC_GAPS * numeric]
        return cells.set(cells.str.to_lowercase().is_in(gaps).fill_null(False), None)

    def plain_columns(self, preview: pl.DataFrame) -> list[str]:
        """The columns of a comma-separated file that look like numbers with nothing to settle."""
        commas = any(cells.str.contains(r"\d,\d").any() for cells in preview)
        if commas or self.separator != "," or self.gaps or self.decimal == "comma":
            return []
        return [cells.name for cells in preview if _plain(cells) is not None]

    def number_readings(self, cells: pl.Series, *, flags: bool = True) -> dict[str, pl.Series]:
        """The readings that explain the most cells. The cells that they do not are null.

        With `flags`, a column of true and false is one of 1 and 0.
        """
        plain = None if self.gaps or self.decimal == "comma" else _plain(cells)
        if plain is not None:
            dotted = cells.head(_GLANCE).str.contains(_SURELY_A_POINT).any()
            self.shown.update(["point"] * dotted)
            if dotted or not cells.str.contains(".", literal=True).any():
                return {"plain": plain}
        cells = self.text(cells, numeric=True)
        if flags and (lower := cells.str.to_lowercase()).is_in(["true", "false"]).all():
            return {"plain": (lower == "true").cast(pl.Float64)}
        styles = [self.decimal] if self.decimal else list(_MARKS)
        return self._best({style: _numbers(cells, style) for style in styles})

    def date_readings(self, cells: pl.Series) -> dict[str, pl.Series]:
        cells = self.text(cells, numeric=True)
        orders = [self.date_order] if self.date_order else ["dmy", "mdy"]
        return self._best({order: _dates(cells, order) for order in orders})

    def _best(self, readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
        most = max(reading.count() for reading in readings.values())
        best = {style: reading for style, reading in readings.items() if reading.count() == most}
        if len(best) == 1 and len(readings) > 1:
            self.shown.update(best)
        return best

    def settle(self, cells: pl.Series, readings: dict[str, pl.Series]) -> pl.Series:
        """The one reading of a column, once every column has had its say."""
        first, *others = readings.values()
        if not others or first.equals(others[0]):
            return first
        shown = self.shown.intersection(readings)
        if len(shown) == 1:
            return readings[shown.pop()]
        example = cells.filter(first.ne_missing(others[0]))[0]
        if "point" in readings and not shown and "," not in example and self.separator != ";":
            return first
        options = "--decimal point or comma" if "point" in readings else "--date-order dmy or mdy"
        raise ValueError(
            f"In column {cells.name!r}, {example!r} can be read in two ways. "
            f"Say which with {options}."
        )

    def strays(self, cells: pl.Series, reading: pl.Series) -> pl.Series:
        """The cells that are neither gaps nor explained by `reading`."""
        return self.text(cells.filter(reading.is_null()), numeric=True).drop_nulls()


def _plain(cells: pl.Series) -> pl.Series | None:
    values = cells.cast(pl.Float64, strict=False)
    return values.fill_nan(None) if values.null_count() == cells.null_count() else None


def _numbers(cells: pl.Series, style: str) -> pl.Series:
    decimal, group = _MARKS[style]
    group = f"[{group} '’\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2}})*({group}\d{{3}})+)"
    number = rf"(?i)^[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)(e[-+]?\d+)?|inf|infinity)$"
    cell = pl.first().str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
    bare = cell.str.replace(r"\s*[\p{Sc}%]\s*", "")
    value = bare.str.replace_all(group, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    scaled = pl.when(cell.str.ends_with("%")).then(value / 100).otherwise(value)
    return (
        cells.to_frame()
        .select(pl.when(bare.str.contains(number)).then(scaled))
        .to_series()
        .alias(cells.name)
    )


def _dates(cells: pl.Series, order: str) -> pl.Series:
    dates = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    left = cells.set(~cells.str.contains(_DATE_SHAPE).fill_null(False), None)
    days = (*_DAYS["any"], *_DAYS[order])
    for spelling in (*(day + time for day in days for time in _TIMES), *_ZONED):
        if not left.count():
            break
        if not _read_dates(left.drop_nulls().head(100), spelling).count():
            continue
        found = _read_dates(left, spelling)
        dates, left = dates.fill_null(found), left.set(found.is_not_null(), None)
    return dates


def _read_dates(cells: pl.Series, spelling: str) -> pl.Series:
    found = cells.str.to_datetime(spelling, time_unit="us", strict=False).dt.replace_time_zone(None)
    return found.set((found.dt.year() < 1000).fill_null(False), None)  # "%Y" also takes two digits
