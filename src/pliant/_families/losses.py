"""The families that `loss` can name."""

from pliant._families.family import Family
from pliant._families.huber import Huber
from pliant._families.poisson import Poisson
from pliant._families.squared_error import SquaredError

LOSSES: dict[str, Family] = {family.name: family for family in (SquaredError(), Huber(), Poisson())}
