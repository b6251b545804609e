"""What the SQL engines do not share. In each template, {0} is the argument."""

import math
from dataclasses import dataclass, replace

DIGITS = "0123456789"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot spell {text!r}, which holds a null character.")
    return mark + text.replace(mark, mark * 2) + mark


def identifier(name: str) -> str:
    return _quoted(name, '"')


@dataclass(frozen=True)
class Dialect:
    title: str
    double: str  # a literal with an exponent, as a double
    as_text: str
    as_double: str  # of a cell that is a number
    is_float: str
    is_number: str
    is_boolean: str
    is_numeral: str  # of text
    zeroed: str  # text with every digit as 0
    position: str  # the function that finds one text in another
    fail: str  # a double that stops the query with a message
    most_columns: float
    greatest: str | None = None
    interval_days: str | None = None  # of a cell that is an interval, if its text would not tell
    is_ticks: str | None = None  # of a duration that pandas stored as a count, with no unit
    longest_name: int | None = None  # in bytes. Without one, names differ only if their letters do
    compiles: bool = False  # whether it turns a costly query into machine code
    escapes: bool = False  # whether a setting decides what a backslash means in a plain literal

    def number(self, value: float) -> str:
        """With an exponent, without which it would be read as a decimal of fixed precision."""
        text = repr(float(value))
        return self.double.format(text if "e" in text else text + "e0")

    def literal(self, text: str | None) -> str:
        if text is None:
            return "NULL"
        if self.escapes and "\\" in text:
            return "E" + _quoted(text.replace("\\", "\\\\"), "'")
        return _quoted(text, "'")

    def name_key(self, name: str) -> bytes:
        """What the names that the engine cannot tell apart share."""
        return name.encode()[: self.longest_name] if self.longest_name else name.encode().lower()

    def refusal(self, name: str, cell: str, reason: str) -> str:
        """Stops the query, and says which cell of the column `name` is at fault."""
        start, end = self.literal(f"pliant: in column {name}, "), self.literal(f" {reason}")
        return self.fail.format(f"{start} || COALESCE(CAST({cell} AS TEXT), 'NULL') || {end}")


def _type_is(*names: str) -> str:
    """Seven letters tell these types apart, and leave out a decimal's precision."""
    return f"LOWER(SUBSTR(TYPEOF({{0}}), 1, 7)) IN ({', '.join(map(repr, names))})"


def _pg_type_is(*names: str) -> str:
    return f"PG_TYPEOF({{0}}) IN ({', '.join(f'{name!r}::regtype' for name in names)})"


_FLOATS = "real", "float", "double"
_TRANSLATED = f"TRANSLATE({{0}}, '{DIGITS}', '0000000000')"

# DuckDB runs this one too, so that the default suits both.
_SQLITE = Dialect(
    title="SQLite",
    double="{0}",
    as_text="(CAST({0} AS TEXT) || '')",  # joining drops a collation, such as NOCASE
    as_double="CAST({0} AS DOUBLE)",
    is_float=_type_is(*_FLOATS),
    is_number=_type_is(*_FLOATS, "integer", "bigint", "decimal"),
    is_boolean=_type_is("boolean"),
    is_numeral="{0} = CAST({0} AS DOUBLE)",  # text that only starts with a number stays text
    zeroed="REPLACE(" * 9 + "{0}" + "".join(f", '{digit}', '0')" for digit in DIGITS[1:]),
    position="INSTR",
    fail="CAST(JSON_EXTRACT('0', '$ ' || {0}) AS DOUBLE)",  # no other error quotes a text
    most_columns=2_000,
    is_ticks="TYPEOF({0}) = 'integer'",
)
_DUCKDB = replace(
    _SQLITE,
    title="DuckDB",
    is_numeral="TRY_CAST({0} AS DOUBLE) IS NOT NULL",
    zeroed=_TRANSLATED,
    position="STRPOS",
    fail="CAST(ERROR({0}) AS DOUBLE)",
    most_columns=math.inf,
    greatest="GREATEST",
    interval_days=(  # it spells 30 days as a month
        "CASE WHEN TYPEOF({0}) = 'INTERVAL' THEN EPOCH_US(CAST({0} AS INTERVAL)) / 864e8 END"
    ),
    is_ticks=None,
)
_POSTGRESQL = Dialect(
    title="PostgreSQL",
    double="{0}::float8",
    as_text='CAST({0} AS TEXT) COLLATE "C"',
    as_double="{0}::text::float8",  # a boolean has no cast of its own, even in a branch not taken
    is_float=_pg_type_is("float8", "float4"),
    is_number=_pg_type_is("float8", "float4", "int4", "int8", "numeric"),
    is_boolean=_pg_type_is("bool"),
    is_numeral="{0} ~ '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?$'",
    zeroed=_TRANSLATED,
    position="STRPOS",
    fail="({0})::float8",
    most_columns=1_664,
    greatest="GREATEST",
    longest_name=63,
    compiles=True,
    escapes=True,
)
BY_NAME = {"sqlite": _SQLITE, "duckdb": _DUCKDB, "postgresql": _POSTGRESQL}
