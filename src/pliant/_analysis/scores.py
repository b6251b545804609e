"""A model's errors for each kind of new row, and several models' side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pliant._analysis.measures import HEADINGS
from pliant._data.schema import Schema
from pliant._explain.errors import rows_in_words
from pliant._intervals.held_out import HeldOut, Kind


@dataclass(frozen=True)
class Case:
    """An error for one kind of row."""

    kind: Kind
    column: str
    method: str
    measures: dict[str, float]
    held_out: HeldOut | None = None

    @property
    def key(self) -> tuple[Kind, str]:
        return self.kind, self.column

    @property
    def loss_name(self) -> str:
        return next(key for key in HEADINGS if key in self.measures)

    @property
    def loss(self) -> float:
        return self.measures[self.loss_name]


@dataclass(frozen=True)
class Score:
    name: str
    cases: list[Case]  # that of the usual rows first
    notable: list[Case]  # that one, and those that err clearly more

    def like(self, other: Case) -> Case:
        """Its case for the same rows. It has none only where they are as easy as the usual ones."""
        return next((case for case in self.cases if case.key == other.key), self.cases[0])

    @property
    def seconds(self) -> float:
        """Of one fit."""
        held_out = self.cases[0].held_out
        return held_out.seconds if held_out else np.nan


def named_cases(scores: list[Score], schema: Schema) -> dict[str, Case]:
    """All that are notable for some model, by their rows in words. The cautious one is first."""
    cases = list({case.key: case for score in scores for case in score.notable}.values())

    def least_loss(pair: tuple[str, Case]) -> float:
        return min(score.like(pair[1]).loss for score in scores)

    pairs = zip(rows_in_words([case.key for case in cases], schema), cases, strict=True)
    return dict(sorted(pairs, key=least_loss, reverse=True))


def score_table(scores: list[Score], cases: dict[str, Case]) -> dict[str, list[Any]]:
    (_, headline), *others = cases.items()
    table: dict[str, list[Any]] = {"model": [score.name for score in scores]}
    for key, heading in HEADINGS.items():
        if key in headline.measures:
            table[heading] = [score.like(headline).measures[key] for score in scores]
    for rows, case in others:
        table[f"{HEADINGS[case.loss_name]} {rows}"] = [score.like(case).loss for score in scores]
    return table | {"seconds": [round(score.seconds, 3) for score in scores]}
