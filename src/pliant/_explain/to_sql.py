"""A formula as one SELECT, in SQL that SQLite and DuckDB both run."""

import math

from pliant._explain.formula import Factor, Formula, Input
from pliant._mars.model import MAX_EXPONENT
from pliant._mars.terms import INSIDE, LINE, MISSING

_SUMS_PER_GROUP = 50  # databases limit the depth of an expression


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot spell {text!r}, which holds a null character.")
    return mark + text.replace(mark, mark * 2) + mark


def _double(value: float) -> str:
    """With an exponent, without which it would be read as a decimal of fixed precision."""
    text = repr(value)
    return text if "e" in text else text + "e0"


def _days(cell: str) -> str:
    """Days since 1970 from the ISO spelling, as databases share no date arithmetic."""

    def part(start: int, length: int, kind: str = "INTEGER") -> str:
        return f"CAST('0' || SUBSTR(CAST({cell} AS VARCHAR), {start}, {length}) AS {kind})"

    def whole(number: str, divisor: int) -> str:
        return f"(({number}) - ({number}) % {divisor}) / {divisor}e0"

    # Counted from March, so that a leap day ends its year.
    year = f"{part(1, 4)} - CASE WHEN {part(6, 2)} < 3 THEN 1 ELSE 0 END"
    leap_days = f"{whole(year, 4)} - {whole(year, 100)} + {whole(year, 400)}"
    months = whole(f"153 * (({part(6, 2)} + 9) % 12) + 2", 5)
    seconds = f"{part(12, 2)} * 3600 + {part(15, 2)} * 60 + {part(18, 9, 'DOUBLE')}"
    return (
        f"(365 * ({year}) + {leap_days} + {months} + {part(9, 2)} - 719469 + ({seconds}) / 86400e0)"
    )


def _clamp(value: str, low: float, high: float) -> str:
    cases = [
        f"WHEN {value} {sign} {_double(bound)} THEN {_double(bound)} "
        for sign, bound in (("<", low), (">", high))
        if math.isfinite(bound)
    ]
    return f"CASE {''.join(cases)}ELSE {value} END" if cases else value


def _read(item: Input) -> str:
    cell = "source." + _quote(item.column.name, '"')  # SQLite takes an unknown bare name for text
    if item.column.kind == "text":
        return f"CAST({cell} AS VARCHAR)"
    number = _days(cell) if item.column.kind == "date" else f"CAST({cell} AS DOUBLE)"
    value = _clamp(number, item.lower, item.upper)
    return value if math.isnan(item.fill) else f"COALESCE({value}, {_double(item.fill)})"


def _factor(factor: Factor) -> str:
    name = f"x{factor.input.index}"
    if factor.kind == MISSING:
        return f"CASE WHEN {name} IS NULL THEN 1 ELSE 0 END"
    if factor.kind >= INSIDE:
        levels = [_quote(level, "'") for level in factor.levels if level is not None]
        tests = [f"{name} IN ({', '.join(levels)})"] * bool(levels)
        tests += [f"{name} IS NULL"] * (None in factor.levels)
        inside = int(factor.kind == INSIDE)
        return f"CASE WHEN {' OR '.join(tests)} THEN {inside} ELSE {1 - inside} END"
    past = factor.difference(name, _double(factor.knot))
    if factor.kind == LINE:
        return f"COALESCE({past}, 0)"
    before, after = factor.reach
    bend = ""
    if factor.rounded:
        share = f"(({past} + {_double(before)}) / {_double(before + after)})"
        cubic = f"{_double(2 * after - before)} + {_double(before - after)} * {share}"
        bend = f"WHEN {past} > -{_double(before)} THEN {share} * {share} * ({cubic}) "
    return f"CASE WHEN {past} > {_double(after)} THEN {past} {bend}ELSE 0 END"


def _score(formula: Formula, coef: list[float]) -> str:
    pairs = zip(coef, formula.terms, strict=True)
    parts = [" * ".join([_double(value), *map(_factor, term)]) for value, term in pairs]
    groups = [parts[i : i + _SUMS_PER_GROUP] for i in range(0, len(parts), _SUMS_PER_GROUP)]
    return "\n      + ".join("(" + "\n      + ".join(group) + ")" for group in groups)


def _exp(value: str) -> str:
    return f"EXP({_clamp(value, -MAX_EXPONENT, MAX_EXPONENT)})"


def _results(formula: Formula) -> dict[str, str]:
    scores = [f"score{output}" for output in range(len(formula.coef))]
    if formula.link == "logit":
        scores = ["0e0", *scores]
        return {
            f"probability_{name}": f"1 / ({' + '.join(_exp(f'{s} - {own}') for s in scores)})"
            for name, own in zip(formula.outputs, scores, strict=True)
        }
    names = [f"prediction_{name}" for name in formula.outputs] if scores[1:] else ["prediction"]
    return {
        name: _clamp(_exp(score) if formula.link == "log" else score, *limits)
        for name, score, limits in zip(names, scores, formula.limits, strict=True)
    }


def to_sql(formula: Formula, table: str) -> str:
    inputs = [f"{_read(item)} AS x{item.index}" for item in formula.inputs] or ["1 AS x"]
    scores = [f"{_score(formula, coef)} AS score{i}" for i, coef in enumerate(formula.coef)]
    results = [f"{value} AS " + _quote(name, '"') for name, value in _results(formula).items()]
    source, comma = _quote(table, '"'), ",\n    "
    return (
        f"WITH pliant_inputs AS (\n  SELECT\n    {comma.join(inputs)}\n  FROM {source} AS source\n"
        f"), pliant_scores AS (\n  SELECT\n    {comma.join(scores)}\n  FROM pliant_inputs\n"
        f")\nSELECT\n    {comma.join(results)}\nFROM pliant_scores\n"
    )
