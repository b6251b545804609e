"""Fit MARS for each loss. All of them choose their terms by the same weighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from pliant._data.rows import LocalRows, Rows
from pliant._data.sample import Sample
from pliant._mars.grid import Block, Layout, make_block, survey
from pliant._mars.growth import Growth
from pliant._mars.least_squares import improve
from pliant._mars.model import Link, basis_of, in_user_units
from pliant._mars.selection import MarsFit, Selection
from pliant._mars.smoothing import round_hinges
from pliant._mars.terms import Terms, combine
from pliant._runtime import threads
from pliant._runtime.records import Array

_HUBER_CORNER = 1.345  # in robust standard deviations: 95% efficient for normal noise
_GROSS = 3.0  # corners
_ROUNDS = 4  # of choosing terms anew, with the weights that the last fit implies
_HUBER_STEPS = 50
_CLASS_RIDGE = 1.0  # keeps coefficients finite when classes separate
_COUNT_RIDGE = 1e-3
_NEWTON_SIZE = 1_000


@dataclass(frozen=True)
class Recipe:
    growth: Growth
    criterion: str = "gcv"
    max_kept: int | None = None
    smooth: bool = False
    bounded: bool = True


@dataclass(frozen=True)
class _Choice:
    """Chosen terms, with their least-squares fit."""

    selection: Selection
    kept: Array
    terms: Terms
    nodes: Array
    coef: Array
    rss: float


def _prepare(samples: Rows, level_counts: Array, recipe: Recipe) -> tuple[Layout, Rows]:
    layout = survey(samples, level_counts, bounded=recipe.bounded)
    return layout, samples.derive(make_block, layout)


def _choose(rows: Rows, layout: Layout, recipe: Recipe) -> _Choice:
    selection = Selection(rows, layout, recipe.growth, recipe.criterion)
    kept = selection.best_terms(recipe.max_kept)
    terms, nodes = selection.basis.terms.trimmed(selection.basis.span.nodes[kept])
    coef = selection.least_squares(kept)
    if recipe.smooth:
        terms = round_hinges(terms, layout.grid)
        coef, _ = improve(rows, terms, nodes, coef)
    return _Choice(selection, kept, terms, nodes, *improve(rows, terms, nodes, coef))


def fit_squares(samples: Rows, level_counts: Array, recipe: Recipe) -> MarsFit:
    layout, rows = _prepare(samples, level_counts, recipe)
    choice = _choose(rows, layout, recipe)
    model = in_user_units(layout, choice.terms, choice.nodes, choice.coef)
    return choice.selection.report(model, choice.kept, choice.coef, choice.rss)


class _Reweighted:
    """Rows in memory, to be fitted again and again with other targets and weights."""

    def __init__(self, sample: Sample, level_counts: Array, recipe: Recipe) -> None:
        self.sample, self.recipe = sample, recipe
        self.layout, rows = _prepare(LocalRows.of(sample), level_counts, recipe)
        self.blocks: list[Block] = rows.gather(lambda block: block)
        self.y = np.concatenate([block.y for block in self.blocks], axis=1)
        self.cuts = np.cumsum([len(block.weight) for block in self.blocks[:-1]], dtype=int)

    def rows(self, y: Array, factor: Array | float) -> Rows:
        targets = np.split(y, self.cuts, axis=1)
        weights = np.split(self.sample.weight * factor, self.cuts)
        parts = zip(self.blocks, targets, weights, strict=True)
        return LocalRows([block._replace(y=y.copy(), weight=w) for block, y, w in parts])

    def choose(self, y: Array, factor: Array | float) -> _Choice:
        return _choose(self.rows(y, factor), self.layout, self.recipe)

    def scores(self, choice: _Choice, coef: Array) -> Array:
        parts = threads.run_each(
            lambda block: combine(choice.terms, choice.nodes, coef, block.x), self.blocks
        )
        return np.concatenate(parts, axis=1)

    def standardised_basis(self, choice: _Choice) -> tuple[Array, Array]:
        """The terms but the constant (rows, terms), and the map from their coefficients back."""
        parts = [basis_of(choice.terms, choice.nodes[1:], block.x) for block in self.blocks]
        basis, weight = np.concatenate(parts, axis=1).T, self.sample.weight
        mean = np.average(basis, axis=0, weights=weight)
        basis -= mean
        spread = np.sqrt(np.einsum("i,ij,ij->j", weight, basis, basis) / weight.sum())
        basis /= spread
        restore = np.diag([1.0, *(1 / spread)])
        restore[0, 1:] = -mean / spread
        return basis, restore

    def report(self, choice: _Choice, coef: Array, link: Link) -> MarsFit:
        model = in_user_units(self.layout, choice.terms, choice.nodes, coef, link)
        fit = choice.selection.report(model, choice.kept, choice.coef, choice.rss)
        if link == "logit":
            return fit
        y, weight = self.sample.y[0], self.sample.weight
        total = weight @ (y - np.average(y, weights=weight)) ** 2
        rss = weight @ (y - model.predict(self.sample.x)[0]) ** 2
        return replace(fit, r2=float(1 - rss / total) if total else 0.0)


def _huber_weights(residual: Array) -> Array:
    size = np.abs(residual[0])
    corner = _HUBER_CORNER * max(np.median(size) / 0.6745, 1e-9 * size.mean(), 1e-300)
    return corner / np.maximum(size, corner)


def fit_huber(sample: Sample, level_counts: Array, recipe: Recipe) -> MarsFit:
    """Huber's loss, by iteratively reweighted least squares."""
    data = _Reweighted(sample, level_counts, recipe)
    residual = data.y  # about the median
    weights = _huber_weights(residual) if np.median(np.abs(residual)) else np.ones(len(sample))
    for _ in range(_ROUNDS):
        # Under Huber's weights gross outliers still swell the RSS, and would hide real terms.
        choice = data.choose(data.y, weights * np.minimum(1.0, _GROSS * weights))
        coef = choice.coef
        for _ in range(_HUBER_STEPS):
            previous, weights = weights, _huber_weights(data.y - data.scores(choice, coef))
            coef, _ = improve(data.rows(data.y, weights), choice.terms, choice.nodes, coef)
            if np.abs(weights - previous).max() < 1e-6:
                break
    return data.report(choice, coef, "identity")


def fit_poisson(sample: Sample, level_counts: Array, recipe: Recipe) -> MarsFit:
    """Poisson regression with a log link. Terms are chosen on its working response."""
    from sklearn.linear_model import PoissonRegressor  # slow to import, and seldom needed

    data = _Reweighted(sample, level_counts, recipe)
    mean = np.average(sample.y[0], weights=sample.weight)
    counts, scores = sample.y / mean, np.zeros_like(sample.y)
    for _ in range(_ROUNDS):
        expected = np.exp(np.maximum(scores, -5.0))  # rare counts must not get huge responses
        choice = data.choose(scores + (counts - np.exp(scores)) / expected, expected[0])
        basis, restore = data.standardised_basis(choice)
        coef = np.zeros((len(restore), 1))
        if basis.size:
            glm = PoissonRegressor(alpha=_COUNT_RIDGE / len(sample), solver="newton-cholesky")
            glm.set_params(tol=1e-8).fit(basis, counts[0], sample.weight)
            coef = restore @ np.append(glm.intercept_, glm.coef_)[:, None]
        scores = data.scores(choice, coef)
    coef[0] += np.log(mean)
    return data.report(choice, coef, "log")


def fit_classes(sample: Sample, level_counts: Array, recipe: Recipe) -> MarsFit:
    """Terms chosen on class indicators, then logistic regression. `sample.y` holds class codes."""
    from sklearn.linear_model import LogisticRegression

    labels = sample.y[0].astype(int)
    classes = labels.max() + 1
    indicators = (labels == np.arange(classes)[:, None]).astype(np.float64)
    data = _Reweighted(replace(sample, y=indicators[int(classes == 2) :]), level_counts, recipe)
    choice = data.choose(data.y, 1.0)
    basis, restore = data.standardised_basis(choice)
    scores = np.log(indicators @ sample.weight)[None]
    if basis.size:
        solver = "newton-cholesky" if classes * len(restore) <= _NEWTON_SIZE else "lbfgs"
        glm = LogisticRegression(C=1 / _CLASS_RIDGE, solver=solver, tol=1e-8, max_iter=2_000)
        glm.fit(basis, labels, sample.weight / sample.weight.mean())
        scores = restore @ np.vstack([glm.intercept_, glm.coef_.T])
    if scores.shape[1] > 1:
        scores = scores[:, 1:] - scores[:, :1]
    data.layout = replace(data.layout, centre=np.zeros(classes - 1), spread=np.ones(classes - 1))
    return data.report(choice, scores, "logit")
