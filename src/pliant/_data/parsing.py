"""Text as numbers, dates and durations, each in one given style. What does not fit is null."""

import polars as pl

from pliant._data.cells import nulled

SIGN = r"[\p{Sc}%]"
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, and the grouping one

_DAYS = {
    "any": (
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
        *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%B %d, %Y", "%B %d %Y"),
    ),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"),
}
_TIMES = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z")
_DATE_SHAPE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]|\p{L}{3,9} \d{1,2},? )\d{1,4}"
_YEAR = r"((?:1[6-9]|2[01])\d\d)"  # narrow, so that a part number such as 4711-03 is no month
# Months and quarters, each rewritten as its first day.
_PERIODS = {
    rf"^{_YEAR}[-/M](\d\d?)$": "$1-$2-01",
    rf"^(\d\d?)[-/]{_YEAR}$": "$2-$1-01",
    rf"^{_YEAR}[- ]?(Q[1-4]|\p{{L}}{{3,9}})$": "01-$2-$1",
    r"^(Q[1-4]|\p{L}{3,9})[-/ ](\d\d|\d{4})$": "01-$1-$2",
}
_QUARTERS = {"-Q1-": "-Jan-", "-Q2-": "-Apr-", "-Q3-": "-Jul-", "-Q4-": "-Oct-"}
_TRIAL_CELLS = 100  # a format is tried on a whole column only if it reads one of this many

_DURATION = (
    r"(?i)^(?:(?<days>-?\d+) days?,? ?)?"
    r"(?:(?<sign>[-+])?(?<hours>\d+):(?<minutes>[0-5]\d)"
    r"(?::(?<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?)?$"
)


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Numbers with the decimal `mark`, and perhaps grouped digits, brackets or a sign."""
    decimal, group = _MARKS[mark]
    group = f"[{group} '’\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2}})*({group}\d{{3}})+)"  # India groups by twos
    number = rf"(?i)^[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)(e[-+]?\d+)?|inf|infinity)$"
    number = number.replace(r"\d", "[0-9]")  # the digits of all scripts are slow to compile
    cell = pl.first().str.replace("−", "-").str.replace(r"^(\p{Sc}?) *\((.*)\)$", "-$1$2")
    bare = cell.str.replace(rf"^([-+]?){SIGN}\s*|\s*{SIGN}$", "$1")
    value = bare.str.replace_all(group, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    scaled = pl.when(cell.str.contains("%", literal=True)).then(value / 100).otherwise(value)
    return text.to_frame().select(pl.when(bare.str.contains(number)).then(scaled)).to_series()


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Dates, with or without a time, in any mix of formats. Those with a zone are put in UTC."""
    left = nulled(text, ~text.str.contains(_DATE_SHAPE))
    if left.null_count() > text.null_count():
        left = left.fill_null(_first_days(text))
    dates = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, len(text))
    formats = [day + time for day in (*_DAYS["any"], *_DAYS[order]) for time in _TIMES]
    formats += _ZONED
    while left.count():
        trial = left.drop_nulls().head(_TRIAL_CELLS)
        fitting = next((form for form in formats if _parse_format(trial, form).count()), None)
        if fitting is None:
            break
        found = _parse_format(left, fitting)
        dates, left = dates.fill_null(found), nulled(left, found.is_not_null())
    return dates


def _first_days(text: pl.Series) -> pl.Series:
    for period, first_day in _PERIODS.items():
        text = text.str.replace(period, first_day)
    return nulled(text.str.replace_many(_QUARTERS), ~text.str.contains(_DATE_SHAPE))


def _parse_format(text: pl.Series, form: str) -> pl.Series:
    found = text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
    return nulled(found, found.dt.year() < 1000)  # "%Y" also takes two digits


def parse_durations(text: pl.Series) -> pl.Series:
    """Durations and times of day, in days. Two parts, as in "08:30", are hours and minutes."""
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    days, hours, minutes, seconds = (
        parts[name].str.replace(",", ".").cast(pl.Float64, strict=False)
        for name in ("days", "hours", "minutes", "seconds")
    )
    is_afternoon = parts["half"].str.to_lowercase() == "pm"  # null on a 24-hour clock
    hours = (hours % 12 + 12 * is_afternoon.cast(pl.Float64)).fill_null(hours)
    clock = (3600 * hours + 60 * minutes + seconds.fill_null(0)) / 86_400
    clock *= 1 - 2 * parts["sign"].eq_missing("-").cast(pl.Float64)
    # Beside "1:02:10", a race time of "59:30" has no hours, so it must not be read as if it had.
    is_doubtful = seconds.is_null() & (hours >= 24) & (seconds.count() > 0)
    is_unread = days.is_null() & clock.is_null()
    return nulled(days.fill_null(0) + clock.fill_null(0), is_unread | is_doubtful)
