"""A formula as a Python function that needs only the standard library."""

import math

from pliant._explain.formula import Factor, Formula, Input
from pliant._mars.model import MAX_EXPONENT
from pliant._mars.terms import INSIDE, LINE, MISSING

_HELPERS = {
    "_is_gap": """
def _is_gap(value):
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))
""",
    "_number": '''
def _number(value, lower, upper, fill):
    """The value held within its bounds. A gap becomes `fill`, which may be NaN."""
    return fill if _is_gap(value) else min(max(float(value), lower), upper)
''',
    "_days": """
def _days(value):
    if _is_gap(value):
        return None
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86400
""",
    "_level": """
def _level(value):
    if _is_gap(value):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
""",
    "_hinge": """
def _hinge(past):
    return past if past > 0 else 0.0
""",
    "_line": """
def _line(past):
    return 0.0 if math.isnan(past) else past
""",
    "_cubic": """
def _cubic(past, before, after):
    if not past > -before:
        return 0.0
    share = (past + before) / (before + after)
    return past if share >= 1 else share**2 * (2 * after - before + (before - after) * share)
""",
}


def _literal(value: float) -> str:
    return (
        repr(value)
        if math.isfinite(value)
        else repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
    )


def _read(item: Input) -> str:
    cell = f"row[{item.column.name!r}]"
    if item.column.kind == "text":
        return f"_level({cell})"
    bounds = ", ".join(map(_literal, (item.lower, item.upper, item.fill)))
    return f"_number({f'_days({cell})' if item.column.kind == 'date' else cell}, {bounds})"


def _factor(factor: Factor) -> str:
    name = f"x{factor.input.index}"
    if factor.kind == MISSING:
        return f"math.isnan({name})"
    if factor.kind >= INSIDE:
        return f"({name} {'in' if factor.kind == INSIDE else 'not in'} {factor.levels!r})"
    past = factor.difference(name, repr(factor.knot))
    if factor.rounded:
        return f"_cubic({past}, {factor.reach[0]!r}, {factor.reach[1]!r})"
    return f"{'_line' if factor.kind == LINE else '_hinge'}({past})"


def _result(formula: Formula) -> list[str]:
    scores = [f"score{output}" for output in range(len(formula.coef))]
    if formula.link == "logit":
        return [
            f"scores = [0.0, {', '.join(scores)}]",
            "odds = [math.exp(score - max(scores)) for score in scores]",
            "return [value / sum(odds) for value in odds]",
        ]
    if formula.link == "log":
        scores = [f"math.exp(min({score}, {MAX_EXPONENT}))" for score in scores]
    values = [
        f"min(max({score}, {low!r}), {high!r})" if math.isfinite(high) else score
        for score, (low, high) in zip(scores, formula.limits, strict=True)
    ]
    return [f"return {values[0]}" if len(values) == 1 else f"return [{', '.join(values)}]"]


def to_python(formula: Formula) -> str:
    what = "The probabilities of" if formula.link == "logit" else "The prediction of"
    lines = [f"# {what} {', '.join(map(repr, formula.outputs))}."]
    lines += [f"x{item.index} = {_read(item)}" for item in formula.inputs]
    for output, coef in enumerate(formula.coef):
        lines.append(f"score{output} = {coef[0]!r}")
        for value, term in zip(coef[1:], formula.terms[1:], strict=True):
            lines.append(f"score{output} += {' * '.join([repr(value), *map(_factor, term)])}")
    body = "".join(f"    {line}\n" for line in lines + _result(formula))
    function = f'\ndef predict(row):\n    """`row` maps column names to values."""\n{body}'
    needed = [code for name, code in _HELPERS.items() if name == "_is_gap" or f"{name}(" in body]
    imports = "import datetime\nimport math\n" if "_days(" in body else "import math\n"
    return "\n".join([imports, function, *needed])
