"""What each column of a training table is: numbers, dates, durations, levels or an identifier."""

import re
from collections.abc import Collection

import polars as pl

from pliant._data.cells import has_text, nulled, trimmed
from pliant._data.interpreter import Attempt, Form, Interpreter
from pliant._data.reading import GAP_WORDS, Reading

_FORMS: tuple[Form, ...] = ("number", "date", "duration")
_PROBE = 2_000  # cells, enough to tell plain text from values
_FEW = 10  # so few distinct values may be codes, and so few rows may all differ by chance
_SLIPS = 0.1  # the share of unreadable cells up to which they are slips among values
_LIKE_GAPS = ("Na", "Nan", "Nat", "Null")  # sodium and three names; no program writes gaps so
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|identifier)($|[\W_])"
    r"|^(index|row|rowid|no\.?|#|\(row label\)|unnamed: 0)$)"
    r"|[a-z]I[dD]$"
)
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|(^|[\W_])(day|d[ií]a|data|when)($|[\W_])")
_SERIAL_DATES = 18_264, 54_789  # the years 1950 to 2050, in days since 1900


def interpret(
    columns: dict[str, pl.Series], interpreter: Interpreter, text: Collection[str], target: str
) -> dict[str, tuple[pl.Series, Reading]]:
    """Each column's values, and the record of how they were written. `text` names categories."""
    levels, attempts = {}, []
    for name, cells in columns.items():
        is_category = name in text or cells.dtype in (pl.Categorical, pl.Enum)
        attempt = None if is_category else _as_values(name, cells, interpreter, name == target)
        if attempt:
            attempts.append(attempt)
            continue
        values = levels_of(cells, interpreter.said)
        spellings = {} if is_category else _other_spellings(values)
        if spellings:
            values = values.replace(spellings)
        if is_category and name != target:
            values = values.cast(pl.Categorical)  # or the estimator would see numerals as numbers
        levels[name] = values, Reading(interpreter.said.gaps, spellings=tuple(spellings.items()))
    read = levels | interpreter.settle(attempts)
    return {name: read[name] for name in columns}


def _as_values(
    name: str, cells: pl.Series, interpreter: Interpreter, is_target: bool
) -> Attempt | None:
    """The column as numbers, dates or durations; None if it is text."""
    if not has_text(cells):
        is_duration = cells.dtype in (pl.Duration, pl.Time)
        form: Form = (
            "duration" if is_duration else "date" if cells.dtype.is_temporal() else "number"
        )
        return interpreter.attempt(name, cells, form, Reading())
    filled = cells.drop_nulls()
    probe = filled.gather_every(len(filled) // _PROBE + 1)
    for form in _FORMS:
        trial = interpreter.attempt(name, probe, form, Reading())
        if trial.words.count() and not trial.values.count():
            continue
        attempt = interpreter.attempt(name, cells, form, Reading())
        if _only_looks_like_values(attempt, is_target):
            break
        if not attempt.values.count():
            continue
        if not len(attempt.strays) or _has_slips(attempt, is_target):
            attempt.refuse_strays(
                " If it holds categories, add --text COLUMN; or leave it out with --ignore."
            )
            return attempt
    _refuse_units(name, trial.words.drop_nulls())
    return None


def _only_looks_like_values(attempt: Attempt, is_target: bool) -> bool:
    """A target of true and false holds classes, and "2010-11" beside "2012-13" is a season."""
    words = attempt.words.drop_nulls().head(_PROBE)
    if attempt.form == "date" and words.n_unique() > 1:
        years = words.str.extract_groups(r"^\d\d(\d\d)[-/](\d\d)$").struct.unnest().cast(pl.Int8)
        return ((years["1"] + 1) % 100 == years["2"]).fill_null(False).all()
    return is_target and len(words) > 0 and words.str.contains(r"(?i)^(true|false)$").all()


def _has_slips(attempt: Attempt, is_target: bool) -> bool:
    """Whether a column with some unreadable cells is still one of values, and not of levels."""
    values, strays = attempt.values, attempt.strays
    if len(strays) <= (1.0 if is_target else _SLIPS) * values.count():
        return True
    # Many different values beside a few words, such as "ND", are measurements however many the
    # words' cells are. In a short table, three values are already many.
    many = _FEW if len(values) > _FEW**2 else 3
    distinct, words = values.drop_nulls().n_unique(), strays.n_unique()
    return distinct > max(many, words) and (words <= 3 * _FEW or len(strays) < values.count() / 4)


def _refuse_units(name: str, words: pl.Series) -> None:
    """Cells such as "12 kg" would make dozens of levels, and lose their order."""
    units = words.str.extract(r"^[-+]?\d[\d.,]*\s*([^\d\s]{1,8})$")
    is_measured = units.count() > (1 - _SLIPS) * len(units) and units.n_unique() <= 3
    if is_measured and words.n_unique() > 3 * _FEW:
        raise ValueError(
            f"Column {name!r} holds numbers with units, such as {words[0]!r}. "
            "Remove the units, or add --text COLUMN if they are categories."
        )


def levels_of(cells: pl.Series, reading: Reading) -> pl.Series:
    """Tidy text, with gaps as nulls. Beside blank cells, "NA" is a level: North America, say."""
    text = trimmed(cells).str.normalize("NFC")
    has_blanks = text.has_nulls()
    if reading.gaps:
        own = [word for word in text.drop_nulls().unique() if reading.is_own_gap(word)]
        text = nulled(text, text.is_in(own))
    is_gap_word = text.str.to_lowercase().is_in(GAP_WORDS) & ~text.is_in(_LIKE_GAPS)
    return text if has_blanks and not is_gap_word.all() else nulled(text, is_gap_word)


def _other_spellings(levels: pl.Series) -> dict[str, str]:
    """Such as "MALE", where "male" is more usual. Short codes such as "Aa" and "AA" stay apart."""
    counts = levels.drop_nulls().alias("level").value_counts()
    rivals = counts.filter(pl.col("level").str.to_lowercase().is_duplicated())
    usual: dict[str, str] = {}
    others = {}
    for level in rivals.sort("count", "level", descending=[True, False])["level"]:
        key = level.lower()
        is_cased_as_a_word = level in (key, key.upper(), key.title(), key.capitalize())
        is_word = is_cased_as_a_word and (len(key) > 2 or key in ("no", "ok", "on"))
        if is_word and usual.setdefault(key, level) != level:
            others[level] = usual[key]
    return others


def is_like_serial_dates(name: str, values: pl.Series) -> bool:
    """Whether numbers seem to be a spreadsheet's dates that have lost their format."""
    is_named_so = values.dtype.is_numeric() and _DATE_NAME.search(name)
    return bool(is_named_so and values.is_between(*_SERIAL_DATES).all())


def is_identifier(name: str, columns: dict[str, pl.Series]) -> bool:
    """Text that never repeats, or whole numbers that never do under a name such as "id"."""
    cells = columns[name]
    if has_text(cells):
        if cells.count() < _FEW:
            return False
    elif not (_IDENTIFIER.search(name) and cells.dtype.is_numeric() and (cells % 1 == 0).all()):
        return False
    distinct = cells.drop_nulls().n_unique()
    if distinct == cells.count():
        return distinct > 1
    if 5 * distinct <= cells.count():  # no table is pasted in five times; this spares the search
        return False
    # A row that was pasted in twice repeats its identifier too.
    frame = pl.DataFrame({str(position): c for position, c in enumerate(columns.values())})
    return frame.filter(cells.is_not_null()).n_unique() == distinct
