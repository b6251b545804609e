"""Held-out errors in words. The cautious one comes first, and each says which rows it is for."""

from typing import Any

from pliant._data.schema import Schema
from pliant._families.losses import Loss
from pliant._intervals.assessment import Assessment
from pliant._intervals.held_out import Error, Kind

USUAL_ROWS = "for rows like these"


def _new_and_known(kind: Kind, column: str, schema: Schema) -> tuple[str, str]:
    match kind:
        case "time" if schema.columns[schema.names.index(column)].kind == "date":
            return "for later dates", "among known dates"
        case "time":
            return f"for a later {column}", f"within the known range of {column}"
        case "group" if (
            column in schema.names and not schema.level_counts[schema.names.index(column)]
        ):
            return f"for a new value of {column}", f"for a known value of {column}"
        case "group":
            return f"for a new {column}", f"for a known {column}"
        case "between":
            return "between the inputs' levels", "at the inputs' levels"
        case "setting":
            return "for a new setting of the inputs", ""
    return USUAL_ROWS, ""


def rows_in_words(kinds: list[tuple[Kind, str]], schema: Schema) -> list[str]:
    """For kinds of rows, each with its column. The first are the usual rows."""
    (usual, _), *others = (_new_and_known(kind, column, schema) for kind, column in kinds)
    of_usual = [known for _, known in others]
    if usual != USUAL_ROWS or not others:
        of_usual.insert(0, usual)
    return [" and ".join(of_usual), *(new for new, _ in others)]


def named_errors(assessment: Assessment, schema: Schema) -> dict[str, Error]:
    """By the rows that they are for, from the largest."""
    if not (errors := assessment.errors):
        return {}
    names = rows_in_words([(error.kind, error.column) for error in errors], schema)
    return dict(sorted(zip(names, errors, strict=True), key=lambda pair: -pair[1].size))


def _figures(error: Error, loss: Loss) -> dict[str, float]:
    if error.loss is None:
        return {"RMSE": error.rmse, "R²": error.r2}
    measure = loss.family.measure.capitalize()
    own = {measure: error.loss, f"{measure} explained": error.explained}
    return own | {"RMSE": error.rmse, "R²": error.r2}


def error_facts(assessment: Assessment, schema: Schema, loss: Loss) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for place, (rows, error) in enumerate(named_errors(assessment, schema).items()):
        if not place and rows != USUAL_ROWS:
            facts["Error held out"] = rows
        ending = rows if place else "(held out)"
        facts |= {f"{name} {ending}": value for name, value in _figures(error, loss).items()}
    return facts


def leak_in_words(assessment: Assessment, schema: Schema, target: str) -> list[str]:
    """A sentence for a summary, if there is a likely leak."""
    if assessment.leak is None:
        return []
    return [
        f"Likely leak: {schema.names[assessment.leak]} alone all but gives {target} away. If it is "
        "only known afterwards, or was computed from the target, leave it out."
    ]
