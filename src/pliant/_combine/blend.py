"""The automatic model: bagged MARS, local fits, and local fits to what MARS leaves.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pliant._combine.bagging import Bag, fit_bag
from pliant._combine.stacking import weigh
from pliant._data.domain import with_margin
from pliant._data.folds import evenly
from pliant._data.sample import Sample, spreads_of
from pliant._local.embedding import Embedding
from pliant._local.fuzzy import FuzzyModel
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.fuzzy_search import Grids, model_for, search_settings
from pliant._local.scaling import learn_scaling
from pliant._local.space import Space
from pliant._runtime import progress, threads
from pliant._runtime.records import Array, require, require_numbers

PARTS = ("mean of the target", "bagged MARS", "local fit", "MARS, then local fit")
FOLDS = 5
_SMALL_ROWS = 3_000  # up to here every fold gets local models; past it, one fold scores well enough
_LARGE_BAG = 4
_MAX_TEST_ROWS = 4_000
_MAX_MARS_ROWS = 100_000
_SHUFFLED_ROWS = 400


@dataclass(frozen=True)
class Local:
    """A local model, less its rows."""

    embedding: Embedding
    weighting: Array  # the fields of a `Weighting`

    def on(self, sample: Sample) -> FuzzyModel:
        neighbours, *others = self.weighting.tolist()
        return model_for(Space(sample, self.embedding), Weighting(int(neighbours), *others))


@dataclass(frozen=True)
class Blend:
    sample: Sample
    bag: Bag
    direct: tuple[Local, ...]
    corrections: tuple[Local, ...]
    weights: Array  # of the `PARTS`

    @cached_property
    def _direct_models(self) -> list[FuzzyModel]:
        return [local.on(self.sample) for local in self.direct]

    @cached_property
    def members(self) -> list[tuple[float, Bag | FuzzyModel]]:
        """Weighted models that add up to the blend, but for the constant."""
        _, mars, direct, corrected = self.weights
        members: list[tuple[float, Bag | FuzzyModel]] = [(mars + corrected, self.bag)]
        members += [(direct / len(self.direct), model) for model in self._direct_models]
        if self.corrections:
            residuals = replace(self.sample, y=self.sample.y - self.bag.predict(self.sample.x))
            share = corrected / len(self.corrections)
            members += [(share, local.on(residuals)) for local in self.corrections]
        return [(weight, member) for weight, member in members if weight]

    @cached_property
    def mean(self) -> Array:
        return _mean(self.sample)

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        y = self.sample.y
        return with_margin(y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True))

    @cached_property
    def importances(self) -> Array:
        """How far predictions move when an input is shuffled among a sample of the rows."""
        rows = np.random.default_rng(0).permutation(len(self.sample))[:_SHUFFLED_ROWS]
        x = self.sample.x[:, rows]
        spread = spreads_of(self.sample.y)
        # The bag stands in for its corrections, and one local model for its fellows.
        models: list[tuple[float, Bag | FuzzyModel]] = [
            (self.weights[1] + self.weights[3], self.bag)
        ]
        models += [(self.weights[2], model) for model in self._direct_models[:1]]
        moves = np.zeros(len(x))
        for weight, model in models:
            before = model.predict(x)
            for index in model.used:
                shuffled = x.copy()
                shuffled[index] = np.roll(x[index], 1)
                moves[index] += weight * np.mean(((model.predict(shuffled) - before) / spread) ** 2)
        return moves / (moves.sum() or 1.0)

    def predict(self, x: Array) -> Array:
        total = np.repeat(self.weights[0] * self.mean, x.shape[1], axis=1)
        for weight, member in self.members:
            total += weight * member.predict(x)
        return total.clip(*self.limits)

    def gradient(self, x: Array) -> Array:
        total, values = np.zeros((len(self.mean), *x.shape)), self.predict(x)
        for weight, member in self.members:
            total += weight * member.gradient(x)
        return total * ((values > self.limits[0]) & (values < self.limits[1]))[:, None]

    def check(self, level_counts: Array, outputs: int) -> None:
        self.sample.check(level_counts, outputs)
        self.bag.check(level_counts, outputs)
        require_numbers("weights", (len(PARTS),), self.weights)
        require(((self.weights >= 0) & (self.weights <= 1)).all(), "weights")
        require(max(len(self.direct), len(self.corrections)) <= FOLDS, "parts")
        for local in (*self.direct, *self.corrections):
            local.on(self.sample).check(level_counts, outputs)


@dataclass(frozen=True)
class HeldOut:
    """Rows that were scored, the fold of each, and their predictions (parts, outputs, rows)."""

    rows: Array
    folds: Array
    parts: Array


def _mean(sample: Sample) -> Array:
    first = sample.y[:, :1]  # so that a constant comes back exactly
    return first + np.average(sample.y - first, axis=1, weights=sample.weight, keepdims=True)


def training_rows(count: int, test: Array, most: int, turn: int = 0) -> Array:
    """All rows but `test`; of very many, an even sample that differs with each `turn`."""
    rows = np.delete(np.arange(count), test)
    return np.roll(rows, -turn)[evenly(len(rows), most)]


def _fit_local(training: Sample, level_counts: Array, small: bool) -> FuzzyModel:
    rounds, queries = (4, 600) if small else (7, 1_500)  # five rough models average out
    space = Space(training, learn_scaling(training, level_counts, linear=True, rounds=rounds))
    return model_for(space, search_settings(space, Grids().within(len(training)), queries)[0])


def fit_blend(
    sample: Sample, level_counts: Array, folds: Array, units: Array, seed: int
) -> tuple[Blend, HeldOut]:
    """`folds` gives each row's fold, from 0; every fold has rows. Rows of a unit stay together."""
    small, tests = len(sample) <= _SMALL_ROWS, []
    for fold in range(folds.max() + 1 if small else min(folds.max() + 1, _LARGE_BAG)):
        rows = np.flatnonzero(folds == fold)
        # Of a large fold only some units are held out, so that the rest can be learned from.
        found = np.unique(units[rows])
        chosen = found[evenly(len(found), max(1, len(found) * _MAX_TEST_ROWS // len(rows)))]
        tests.append(rows[np.isin(units[rows], chosen)])
    splits = [
        (training_rows(len(sample), test, _MAX_MARS_ROWS, i), test) for i, test in enumerate(tests)
    ]
    tests = tests if small else tests[:1]
    with progress.stage("Fitting the parts", 1 + 2 * len(tests)) as advance:
        bag = fit_bag(sample, level_counts, splits, seed)
        advance()

        def fit_part(job: int) -> tuple[Local, Array]:
            fold, corrects = divmod(job, 2)
            training = sample.take(training_rows(len(sample), tests[fold], len(sample)))
            x, base = sample.x[:, tests[fold]], bag.member(fold)
            if corrects:
                training = replace(training, y=training.y - base.predict(training.x))
            model = _fit_local(training, level_counts, small)
            advance()
            local = Local(model.space.embedding, np.array(model.weighting))
            return local, model.predict(x) + (base.predict(x) if corrects else 0.0)

        jobs = range(2 * len(tests))  # large ones run in turn, to hold one tree at a time
        fitted = (
            threads.run_each(fit_part, jobs)
            if len(sample) <= _MAX_MARS_ROWS
            else list(map(fit_part, jobs))
        )

    by_fold = []
    for fold, test in enumerate(tests):
        mars = bag.member(fold).predict(sample.x[:, test])
        mean = np.broadcast_to(_mean(sample.take(splits[fold][0])), mars.shape)
        by_fold.append([mean, mars, fitted[2 * fold][1], fitted[2 * fold + 1][1]])
    rows = np.concatenate(tests)
    held_out = HeldOut(rows, folds[rows], np.concatenate(by_fold, axis=-1))
    weights = weigh(sample.take(rows), held_out.parts)
    direct, corrections = (
        tuple(local for local, _ in fitted[part::2] if weights[2 + part]) for part in (0, 1)
    )
    return Blend(sample, bag, direct, corrections, weights), held_out
