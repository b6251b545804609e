"""Reading a cell of any type in SQL, as `predict` would. What is not understood stops the query.

A query cannot know the types of its columns, so all but numbers are read from their text. The work
is done in steps, each of which names values for the later ones.
"""

from collections.abc import Iterable, Iterator

from pliant._data.schema import Column
from pliant._export import spellings
from pliant._export.sql_dialects import DIGITS, Dialect
from pliant._runtime.limits import MAX_MAGNITUDE

Step = dict[str, str]
PADDING_NAME = "padding"  # of the characters to trim, which the first step must select

_REPLACEMENTS_A_STEP = 12  # SQLite's parser gives up at about twice as many nested calls
_DATE_SHAPES = "0000-00-00", "0000-00-00 00:00", "0000-00-00 00:00:00"
_OFFSET_SHAPES = "00", "0000", "00:00", "00:00:00"  # PostgreSQL gives old offsets to the second
_ZONE_SHAPES = "", "z", *(sign + shape for sign in "+-" for shape in _OFFSET_SHAPES)
_CLOCK_SHAPES = ":00", ":00:00", ":00:00."  # after the hours
_LONGEST_MONTHS = "312931303130313130313031"
_NOT_A_TIME = -(2**63)  # as pandas stores a gap among durations
_UNIT_DOUBT = 30.0  # about halfway to the next unit, which is a thousand times as large


def step_name(number: int) -> str:
    return f"pliant_{number}"


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", of: str = "") -> str:
    tests = " ".join(f"WHEN {test} THEN {value}" for test, value in branches)
    ending = "END" if otherwise == "NULL" else f"ELSE {otherwise} END"
    return " ".join(filter(None, ["CASE", of, tests, ending])) if tests else otherwise


def _digits(text: str, kind: str = "INTEGER") -> str:
    """No digits count as zero."""
    return f"CAST('0' || {text} AS {kind})"


def _seconds(hours: str, minutes: str, seconds: str) -> str:
    hours, seconds = (_digits(part, "DOUBLE PRECISION") for part in (hours, seconds))
    return f"({hours} * 3600 + {_digits(minutes)} * 60 + {seconds})"


def _is_nan(number: str) -> str:
    """Or null. SQLite has no NaN to compare with."""
    return f"{number} IS NULL OR LOWER(CAST({number} AS TEXT)) LIKE '%nan'"


def _sign(text: str) -> str:
    return case([(f"{text} LIKE '-%'", "-1")], "1")


class Reader:
    """The steps from a column, which the first step selects as `raw`, to the cell `name`."""

    def __init__(self, column: Column, name: str, dialect: Dialect) -> None:
        self.column, self.name, self.dialect = column, name, dialect
        self.raw, self.text = f"{name}_raw", f"{name}_text"
        self._as_text = dialect.as_text.format(self.raw)
        self._trimmed = f"TRIM({self._as_text}, {PADDING_NAME})"

    def steps(self) -> Iterator[Step]:
        kinds = {"number": self._number, "date": self._date, "text": self._level}
        return kinds[self.column.kind]()

    def _among(self, value: str, texts: Iterable[str]) -> str:
        return f"{value} IN ({', '.join(map(self.dialect.literal, texts)) or 'NULL'})"

    def _refusal(self, reason: str) -> str:
        return self.dialect.refusal(self.column.name, self.raw, reason)

    def _is_gap(self) -> str:
        return f"{self.text} IS NULL OR {self._among(self.text, spellings.gap_words(self.column))}"

    def _place(self, text: str, part: str) -> str:
        return f"{self.dialect.position}({text}, '{part}')"

    def _number(self) -> Iterator[Step]:
        dialect, reading, text = self.dialect, self.column.reading, self.text
        number, value = f"{self.name}_number", f"{self.name}_value"
        is_number = dialect.is_number.format(self.raw)
        branches, interval, reason = [], "NULL", spellings.NOT_A_VALUE["number"]
        if reading.duration and dialect.is_ticks:
            branches.append((is_ticks := dialect.is_ticks.format(self.raw), self._days(is_ticks)))
        if reading.duration and dialect.interval_days:
            interval = dialect.interval_days.format(self.raw)
        yield {
            number: case([*branches, (is_number, dialect.as_double.format(self.raw))], interval),
            text: case([(f"NOT {is_number}", f"LOWER({self._trimmed})")]),
        }

        branches = [(f"{number} IS NOT NULL OR {self._is_gap()}", number)]
        branches += [(f"{text} = 'true'", "1"), (f"{text} = 'false'", "0")]
        if reading.duration:
            yield from self._split_duration()
            branches.append(self._duration())
        if reading.decimal == "comma":  # 5.250 may then be five thousand
            branches.append((f"{text} LIKE '%.%'", self._refusal("may have grouped digits")))
        bare = f"RTRIM({text}, '%')"
        scale = case([(f"{text} = {bare}", "1")], "100")
        branches.append(
            (dialect.is_numeral.format(bare), f"CAST({bare} AS DOUBLE PRECISION) / {scale}")
        )
        yield {value: case(branches, self._refusal(reason))}

        codes = ", ".join(map(dialect.number, spellings.gap_codes(self.column)))
        branches = [(f"{value} IN ({codes})", "NULL")] if codes else []
        branches.append((f"ABS({value}) <= {dialect.number(MAX_MAGNITUDE)}", value))
        branches.append((_is_nan(value), "NULL"))
        yield {self.name: case(branches, self._refusal("is too large"))}

    def _days(self, is_ticks: str) -> str:
        """Of a count. It is in the training frame's unit, if the largest one bears that out."""
        spell, ticks, extent = self.dialect.number, self.column.reading.ticks, self.column.extent
        count = self.dialect.as_double.format(self.raw)
        branches = [(f"{count} = {spell(_NOT_A_TIME)}", "NULL"), (f"{count} = 0", count)]
        if ticks and extent:
            known = case([(is_ticks, f"ABS(NULLIF({count}, {spell(_NOT_A_TIME)}))")])
            usual = max(map(abs, extent)) * ticks
            ends = f"{spell(usual / _UNIT_DOUBT)} AND {spell(usual * _UNIT_DOUBT)}"
            test = f"(SELECT MAX({known}) FROM {step_name(0)}) BETWEEN {ends}"
            branches.append((test, f"{count} / {spell(ticks)}"))
        refusal = self._refusal("has no unit; store durations as text, or as days in a REAL")
        return case(branches, refusal)

    def _split_duration(self) -> Iterator[Step]:
        """In "-1 days +22:30", the days are "-1", the clock is "+22:30" and the rest is ":30"."""
        name, text, place = self.name, self.text, self._place(self.text, " day")
        yield {
            f"{name}_days": case([(f"{place} > 1", f"SUBSTR({text}, 1, {place} - 1)")], "'0'"),
            f"{name}_clock": case(
                [(f"{place} > 1", f"LTRIM(SUBSTR({text}, {place}), ' days,')")], text
            ),
        }
        rest = f"LTRIM(LTRIM({name}_clock, '+-'), '{DIGITS}')"
        yield {f"{name}_rest": rest, f"{name}_shape": self.dialect.zeroed.format(rest)}

    def _duration(self) -> tuple[str, str]:
        """Whether the text is a duration, and its days."""
        days, clock, rest, shape = (f"{self.name}_{p}" for p in ("days", "clock", "rest", "shape"))
        is_clock = self._among(f"SUBSTR({shape}, 1, 7)", _CLOCK_SHAPES)
        is_clock += f" AND LTRIM(SUBSTR({shape}, 8), '0') = ''"
        test = f"LTRIM(LTRIM({days}, '-'), '{DIGITS}') = '' AND ({clock} = '' OR {is_clock})"
        hours = f"LTRIM(REPLACE({clock}, {rest}, ''), '+-')"
        seconds = _seconds(hours, f"SUBSTR({rest}, 2, 2)", f"SUBSTR({rest}, 5)")
        return test, f"(CAST({days} AS BIGINT) * 86400 + {_sign(clock)} * {seconds}) / 86400"

    def _date(self) -> Iterator[Step]:
        """From the ISO spelling, as the engines share no arithmetic of dates."""
        text = self.text
        shape, zone, iso, year = (f"{self.name}_{p}" for p in ("shape", "zone", "iso", "year"))
        yield {text: f"LOWER({self._trimmed})"}
        yield {
            shape: self.dialect.zeroed.format(f"REPLACE({text}, 't', ' ')"),
            zone: f"LTRIM(SUBSTR({text}, 20), '.{DIGITS}')",
        }
        has_shape = self._among(f"SUBSTR({shape}, 1, 19)", _DATE_SHAPES)
        has_shape += " AND " + self._among(f"LTRIM(SUBSTR({shape}, 20), '.0')", _ZONE_SHAPES)
        yield {iso: case([(has_shape, text)])}

        def part(start: int, length: int = 2) -> str:
            return f"SUBSTR({iso}, {start}, {length})"

        month, day = _digits(part(6)), _digits(part(9))
        # Counted from March, so that a leap day ends its year, and five months have 153 days.
        yield {year: f"{_digits(part(1, 4))} - {case([(f'{month} < 3', '1')], '0')}"}
        leap_days = f"FLOOR({year} / 4.0) - FLOOR({year} / 100.0) + FLOOR({year} / 400.0)"
        months = f"FLOOR((153 * (({month} + 9) % 12) + 2) / 5.0)"
        # 719,469 is that count for 1 January 1970.
        days = f"CAST(365 * {year} + {leap_days} + {months} + {day} - 719469 AS DOUBLE PRECISION)"
        clock = _seconds(part(12), part(15), f"REPLACE(SUBSTR({iso}, 18), {zone}, '')")
        offset = _seconds(*(f"SUBSTR(REPLACE({zone}, ':', ''), {at}, 2)" for at in (2, 4, 6)))
        last_day = _digits(f"SUBSTR('{_LONGEST_MONTHS}', 2 * {month} - 1, 2)")
        exists = f"{month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {last_day}"
        value = f"({days} * 86400 + {clock} - {_sign(zone)} * {offset}) / 86400"
        refusal = self._refusal(spellings.NOT_A_VALUE["date"])
        yield {self.name: case([(exists, value), (self._is_gap(), "NULL")], refusal)}

    def _looked_up(self, value: str, meanings: spellings.Meanings) -> list[tuple[str, str]]:
        """Branches for spellings that are not the levels themselves, with all gaps in one."""
        literal = self.dialect.literal
        gaps = [text for text, level in meanings.items() if level is None]
        others = [(t, level) for t, level in meanings.items() if level not in (None, t)]
        own = [text for text, level in meanings.items() if level == text]
        return [
            *([(self._among(value, own), value)] if own else []),
            *([(self._among(value, gaps), "NULL")] if gaps else []),
            *((f"{value} = {literal(text)}", literal(level)) for text, level in others),
        ]

    def _key(self) -> Iterator[Step]:
        """As `level_key`. Each step names it anew, and the last one `name_key`."""
        key, capitals = self.text, list(spellings.capitals(self.column).items())
        for start in range(0, len(capitals), _REPLACEMENTS_A_STEP):
            for pair in capitals[start : start + _REPLACEMENTS_A_STEP]:
                key = f"REPLACE({key}, {', '.join(map(self.dialect.literal, pair))})"
            yield {(name := f"{self.name}_small{start}"): key}
            key = name
        numerals = []
        if spellings.has_numerals(self.column):
            bare, sign = f"LTRIM({self.text}, '-')", case([(f"{self.text} LIKE '-%'", "'-'")], "''")
            point = self._place(f"{bare} || '.'", ".")
            is_numeral = (
                f"TRIM({bare}, '{DIGITS}') IN ('', '.') AND {point} BETWEEN 2 AND 21"
                f" AND LENGTH({bare}) - {point} IN (-1, 1, 2, 3, 4, 5, 6, 7, 8)"
                f" AND {self.text} NOT LIKE '--%'"
            )
            whole = f"COALESCE(NULLIF(LTRIM(SUBSTR({bare}, 1, {point} - 1), '0'), ''), '0')"
            fraction = f"RTRIM(RTRIM(SUBSTR({bare}, {point}), '0'), '.')"
            numerals.append((is_numeral, f"{sign} || {whole} || {fraction}"))
        yield {f"{self.name}_key": case(numerals, f"LOWER({key})")}

    def _level_of_float(self, numbers: dict[float, str | None]) -> str:
        """By its value, as SQLite would spell only fifteen digits of it."""
        dialect = self.dialect
        levels = [(dialect.number(n), dialect.literal(level)) for n, level in numbers.items()]
        unseen = "?"
        while unseen in self.column.codes:
            unseen += "?"
        other = case([(_is_nan(self.raw), "NULL")], dialect.literal(unseen))
        return case(levels, other, of=dialect.as_double.format(self.raw))

    def _level(self) -> Iterator[Step]:
        dialect, column, exact = self.dialect, self.column, spellings.exact(self.column)
        is_level = self._among(self._as_text, (t for t, level in exact.items() if level == t))
        branches = []
        if spellings.has_doubtful_booleans(column):
            refusal = self._refusal("could be either of two levels; store the column as text")
            branches.append((dialect.is_boolean.format(self.raw), f"CAST({refusal} AS TEXT)"))
        if numbers := spellings.by_number(column):
            branches.append((dialect.is_float.format(self.raw), self._level_of_float(numbers)))
        found = f"{self.name}_found"
        yield {found: case([*branches, (is_level, self._as_text)])}
        # Most cells are found by now, and the rest of the work is on nulls.
        is_open = f"{found} IS NULL"
        is_open += f" AND NOT {dialect.is_float.format(self.raw)}" if numbers else ""
        yield {self.text: case([(is_open, self._trimmed)])}
        yield from self._key()
        branches = [(f"{self.text} IS NULL", found), *self._looked_up(self.text, exact)]
        branches += self._looked_up(f"{self.name}_key", spellings.by_key(column))
        yield {self.name: case(branches, self.text)}
