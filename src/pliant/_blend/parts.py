"""The parts that a blend is made of."""

from pliant._blend.bagging import Bag
from pliant._blend.lines import Lines
from pliant._blend.local import CorrectedBag, LocalPart
from pliant._blend.mean import Mean
from pliant._blend.part import Part
from pliant._blend.single import SingleFormula
from pliant._blend.smooth import SmoothPart
from pliant._blend.trees import Trees

# The mean comes first: the others must beat it.
PARTS: list[type[Part]] = [
    Mean,
    SingleFormula,
    Bag,
    LocalPart,
    CorrectedBag,
    SmoothPart,
    Trees,
    Lines,
]
