"""Exposure: a column, such as years at risk, that multiplies the prediction and is not an input.

A model learns the rate for one unit of it. A row of twice the exposure counts as two rows would.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from pliant._data.rows import Rows
from pliant._data.sample import Sample
from pliant._data.schema import Schema, require_bounded
from pliant._runtime.models import Model
from pliant._runtime.records import Array

Table = TypeVar("Table", bound=Sample | Rows)


def as_rates(sample: Sample, schema: Schema) -> Sample:
    """Rows with no exposure say nothing of a rate, and get no weight."""
    if not schema.exposure:
        return sample
    amounts = schema.amounts(sample.x)
    rates = np.divide(sample.y, amounts, out=np.zeros_like(sample.y), where=amounts > 0)
    require_bounded(rates, ["the target over the exposure"] * len(rates))
    return replace(sample, y=rates, weight=sample.weight * (amounts / schema.greatest_exposure))


def as_totals(rates: Sample, schema: Schema) -> Sample:
    """The reverse, for rows that have weight."""
    if not schema.exposure:
        return rates
    amounts = schema.amounts(rates.x)
    weight = rates.weight * (amounts.min() / amounts)
    return replace(rates, y=rates.y * amounts, weight=weight / weight.max())


def _weighted_rates(sample: Sample, schema: Schema) -> Sample:
    return as_rates(sample, schema).weighted()


def rates_of(table: Table, schema: Schema) -> tuple[Table, Schema]:
    """Also returns the schema with the count of the rows that were left out."""
    if not schema.exposure:
        return table, schema
    rates: Any
    if isinstance(table, Sample):
        rates = as_rates(table, schema)
        before, after = (int(np.count_nonzero(each.weight)) for each in (table, rates))
    else:
        rates = table.select(_weighted_rates, schema)
        before, after = table.count, rates.count
    if not after:
        raise ValueError(f"The exposure {schema.names[schema.exposure.input]!r} is always zero.")
    return rates, replace(schema, exposure=replace(schema.exposure, idle_rows=before - after))


@dataclass(frozen=True)
class _Exposed:
    rates: Model
    input: int

    def predict(self, x: Array) -> Array:
        return self.rates.predict(x) * x[self.input]

    def gradient(self, x: Array) -> Array:
        slopes = self.rates.gradient(x) * x[self.input]
        slopes[:, self.input] = self.rates.predict(x)
        return slopes


def exposed(rates: Model, schema: Schema) -> Model:
    """The model of totals."""
    return _Exposed(rates, schema.exposure.input) if schema.exposure else rates
