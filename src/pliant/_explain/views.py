"""What estimators hand to the plots, so that no plot needs to know how a model is built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from pliant._data.schema import Schema
from pliant._runtime.records import Array


@dataclass(frozen=True)
class Surface:
    """A model as a function of its encoded inputs."""

    schema: Schema
    labels: tuple[str, ...]  # of the outputs or classes
    predict: Callable[[Array], Array]  # from (inputs, rows) to (outputs, rows)
    importances: Array
    knots: Mapping[int, Array] = field(default_factory=dict)  # by input
    is_quick: bool = False  # whether it predicts without searching its training rows


@dataclass(frozen=True)
class PruningPath:
    """The criterion of the best model of each size, from one term."""

    criterion: str
    values: Array
    chosen_terms: int


@dataclass(frozen=True)
class DescentPath:
    """The steps of CD-MARS's search."""

    measure: str
    varied: Array  # the name of the setting that each step varied
    scores: Array
    chosen_step: int
    chosen_fold_scores: Array  # empty under a criterion


@dataclass(frozen=True)
class NeighbourTrials:
    neighbours: Array
    rmse: Array
    chosen: int


@dataclass(frozen=True)
class ComplexityTrials:
    complexity: Array
    full_rmse: Array
    restricted_rmse: Array
    chosen: int


@dataclass(frozen=True)
class PartErrors:
    names: list[str]  # the blend is the last
    errors: list[float]
    measure: str


@dataclass(frozen=True)
class LikelihoodPath:
    """The steps of a Gaussian process's search, on each scale of the target that it tried."""

    links: Array
    steps: Array
    costs: Array
    chosen_link: str


SelectionPath = (
    PruningPath | DescentPath | NeighbourTrials | ComplexityTrials | PartErrors | LikelihoodPath
)


@dataclass(frozen=True)
class SelectionView:
    """How a model's settings were chosen."""

    table: dict[str, Array]
    path: SelectionPath


class Viewable(Protocol):
    """Any of pliant's estimators."""

    def view_surface(self) -> Surface: ...
    def view_selection(self) -> SelectionView: ...
