"""The automatic model: bagged MARS, local fits, and local fits to what MARS leaves.

Every part is built without the rows that it is scored on, scales and settings included, so the
blend's weights, its reported error and its intervals all rest on honest errors.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pliant._combine.bagging import Bag, fit_bag
from pliant._data.domain import with_margin
from pliant._data.sample import Sample, spread_of
from pliant._local.embedding import Embedding
from pliant._local.fuzzy import FuzzyModel
from pliant._local.fuzzy_kernel import Weighting
from pliant._local.fuzzy_search import Grids, model_for, search_settings
from pliant._local.scaling import evenly, learn_scaling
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
_PRIOR = np.array([0.0, 0.1, 0.4, 0.5])
_PRIOR_ROWS = 60  # the prior counts as much as this many rows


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
    def members(self) -> list[tuple[float, Bag | FuzzyModel]]:
        """Weighted models that add up to the blend, but for the constant."""
        _, mars, direct, corrected = self.weights
        members: list[tuple[float, Bag | FuzzyModel]] = [(mars + corrected, self.bag)]
        members += [(direct / len(self.direct), local.on(self.sample)) for local in self.direct]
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
        x = self.sample.x[
            :, np.random.default_rng(0).permutation(len(self.sample))[:_SHUFFLED_ROWS]
        ]
        spread = np.array([[spread_of(y) or 1.0] for y in self.sample.y])
        # The bag stands in for its corrections, and one local model for its fellows.
        models: list[tuple[float, Bag | FuzzyModel]] = [
            (self.weights[1] + self.weights[3], self.bag)
        ]
        models += [(self.weights[2], local.on(self.sample)) for local in self.direct[:1]]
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
    sample: Sample, level_counts: Array, folds: Array, groups: Array, seed: int
) -> tuple[Blend, HeldOut]:
    """`folds` gives each row's fold, from 0; every fold has rows."""
    small, tests = len(sample) <= _SMALL_ROWS, []
    for fold in range(folds.max() + 1 if small else min(folds.max() + 1, _LARGE_BAG)):
        rows = np.flatnonzero(folds == fold)
        # Of a large fold only some groups are held out, so that the rest can be learned from.
        units = np.unique(groups[rows])
        chosen = units[evenly(len(units), max(1, len(units) * _MAX_TEST_ROWS // len(rows)))]
        tests.append(rows[np.isin(groups[rows], chosen)])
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
    weights = _weigh(sample.take(rows), held_out.parts)
    direct, corrections = (
        tuple(local for local, _ in fitted[part::2] if weights[2 + part]) for part in (0, 1)
    )
    return Blend(sample, bag, direct, corrections, weights), held_out


def _weigh(test: Sample, parts: Array) -> Array:
    """Weights that sum to one and minimise the held-out error, drawn towards a prior."""
    from scipy.optimize import nnls

    spread = np.array([[spread_of(y) or 1.0] for y in test.y])
    errors = ((parts - test.y) / spread * np.sqrt(test.weight)).reshape(len(parts), -1)
    squares = (errors**2).sum(axis=1)
    if squares.min() <= 1e-18 * squares[0]:
        return np.eye(len(parts))[np.argmax(squares <= 1e-18 * squares[0])]
    errors /= np.sqrt(squares.min())
    pull = np.sqrt(_PRIOR_ROWS / len(test)) * (np.eye(len(parts)) - _PRIOR[:, None])[1:]
    system = np.vstack([errors.T, pull, np.ones(len(parts))])
    # But for the last row the system is homogeneous, so scaling its solution meets the constraint.
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1.0))[0]
    weights /= weights.sum()

    trust = _trust(-errors[0], np.einsum("p,pr->r", weights, errors - errors[0]))
    weights *= trust
    weights[0] += 1.0 - trust
    return weights.clip(0.0, 1.0)


def _trust(observed: Array, predicted: Array) -> float:
    """From 0, if chance could give such predictions of the departures from the mean, to 1.

    Either test may vouch for them: squared errors miss a signal under a heavy tail, and ranks
    miss one that is confined to a few rows.
    """
    gains = observed**2 - (observed - predicted) ** 2
    if not gains.std():
        return float(gains.mean() > 0)
    ranks = np.array([np.searchsorted(np.sort(part), part) for part in (observed, predicted)])
    by_rank = np.corrcoef(ranks).min() if ranks.any(axis=1).all() else 0.0
    by_squares = 2 * gains.mean() / gains.std()
    standard_errors = max(by_rank, by_squares) * np.sqrt(len(gains))
    return float(np.clip(standard_errors - 2, 0, 1))
