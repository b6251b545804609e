"""Features in the user's words."""

import numpy as np

from pliant._data.cycles import DAYS_A_YEAR
from pliant._data.features import WEEKDAYS, Feature
from pliant._data.schema import Column, Schema
from pliant._mars.selection import Alteration


def _place_in_cycle(feature: Feature, source: Column) -> str:
    if source.kind == "date" and feature.parameter == 1:
        return f"hour({source.name})"
    if source.kind == "date" and feature.parameter == DAYS_A_YEAR:
        return f"day_of_year({source.name})"
    return f"mod({source.name}, {feature.parameter:g})"


def feature_column(feature: Feature, source: Column) -> Column:
    """The feature as if it were a column of the table."""
    name, parameter = source.name, feature.parameter
    match feature.kind:
        case "value" | "hidden":
            return source
        case "weekday":
            return Column(f"weekday({name})", "text", WEEKDAYS)
        case "log":
            name = f"log({name} + {source.show(parameter)})" if parameter else f"log({name})"
        case "hour":
            name = f"hour({name})"
        case "phase":
            name = _place_in_cycle(feature, source)
        case "sin" | "cos":
            name = f"{feature.kind}({_place_in_cycle(feature, source)})"
        case "above":
            name = f"({name} > {source.show(parameter)})"
        case "equal":
            name = f"({name} = {source.show(parameter)})"
    return Column(name, "number")


def codes_in_words(feature: Feature, source: Column) -> str:
    sides = ("below", feature.least), ("above", feature.greatest)
    far = " or ".join(f"{side} {source.show(end)}" for side, end in sides if np.isfinite(end))
    return f"A value of {source.name} {far} is a code, and counts as missing({source.name})."


def _training_rows(count: int) -> str:
    return "1 training row" if count == 1 else f"{count:,} training rows"


def exposure_in_words(schema: Schema) -> list[str]:
    """A sentence for a summary, if there is an exposure."""
    if not (exposure := schema.exposure):
        return []
    name = schema.names[exposure.input]
    words = f"The model is for one unit of {name}, and its prediction is multiplied by {name}."
    if exposure.idle_rows:
        words += f" No weight went to {_training_rows(exposure.idle_rows)} where that is zero."
    return [words]


def alteration_in_words(alteration: Alteration, schema: Schema) -> str:
    name = schema.names[alteration.input]
    rows = _training_rows(alteration.rows)
    match alteration.reason:
        case "filled":
            return f"In {rows}, a gap in {name} was filled with the median."
        case "noisy":
            return f"Less weight went to {rows} with no value of {name}, as such rows err more."
        case "slip":
            return (
                f"No weight went to {rows} with a far value of {name} that the target did not "
                "follow. Check for a slip."
            )
