"""The families that `loss` can name, and the record of which one a model was fitted by."""

from dataclasses import dataclass, replace

from pliant._families.family import Family
from pliant._families.huber import Huber
from pliant._families.quantile import Quantile
from pliant._families.squared_error import SquaredError
from pliant._families.tweedie import Gamma, Poisson, Tweedie
from pliant._runtime.records import require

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
