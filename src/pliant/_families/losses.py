"""The families that `loss` can name, and the record of which one a model was fitted by."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pliant._data.events import rarity
from pliant._data.sample import Sample
from pliant._families.family import Family
from pliant._families.huber import Huber
from pliant._families.quantile import Quantile
from pliant._families.squared_error import SquaredError
from pliant._families.tweedie import Gamma, Poisson, Tweedie
from pliant._runtime.records import Array, require

LOSSES: dict[str, Family] = {
    family.name: family
    for family in (SquaredError(), Huber(), Poisson(), Gamma(), Tweedie(), Quantile())
}


@dataclass(frozen=True)
class Loss:
    name: str = SquaredError.name
    value: float | None = None  # of the family's setting, if it has one

    @classmethod
    def of(cls, family: Family) -> "Loss":
        return cls(family.name, getattr(family, family.setting.name) if family.setting else None)

    @property
    def family(self) -> Family:
        family = LOSSES[self.name]
        return replace(family, **{family.setting.name: self.value}) if family.setting else family  # type: ignore[type-var]

    @property
    def settings(self) -> dict[str, Any]:
        """Those of an estimator."""
        setting = self.family.setting
        return {"loss": self.name} | ({setting.name: self.value} if setting else {})

    def __str__(self) -> str:
        setting = self.family.setting
        if not setting:
            return self.name
        start = self.name if setting.name == self.name else f"{self.name}, {setting.name}"
        return f"{start} {self.value:g}"

    def check(self) -> None:
        require(self.name in LOSSES, "loss")
        if setting := LOSSES[self.name].setting:
            require(self.value is not None and setting.low < self.value < setting.high, "loss")


def mean_loss(family: Family, sample: Sample, predictions: Array) -> float | None:
    """None unless the family has a measure of its own."""
    if not family.measure:
        return None
    losses = family.loss(sample.y, predictions)[0]
    return max(float(np.average(losses, weights=sample.weight)), 0.0)


def rarity_under(family: Family, sample: Sample) -> float:
    """What a budget of rows is multiplied by. Under a loss for counts, it is one of events."""
    return rarity(sample) if family.link.name == "log" else 1.0
