"""The cached, binned search against slow, obvious twins."""

import numpy as np
import pytest
from generated import friedman, mixed
from hypothesis import given
from hypothesis import strategies as st

from pliant._data.rows import LocalRows
from pliant._data.sample import make_sample
from pliant._data.schema import describe
from pliant._mars.choosing import Recipe
from pliant._mars.criteria import criterion_values
from pliant._mars.evaluation import values_of
from pliant._mars.fitting import lay_out
from pliant._mars.forward import grow
from pliant._mars.growth import Growth
from pliant._mars.lasso import Standardised
from pliant._mars.layout import make_block
from pliant._mars.prune import prune
from pliant._mars.sums import FIRST, SQUARE, UNDER, UP_TO, sum_node
from pliant._mars.terms import HINGES


def forward(X, y, growth, weight=None):
    schema, x = describe(X)
    samples = LocalRows([make_sample(x, np.atleast_2d(np.asarray(y).T), weight)])
    layout = lay_out(samples, schema.level_counts, Recipe(growth))
    rows = samples.derive(make_block, layout)
    return grow(rows, layout, growth), rows.blocks[0], layout


def rss_of(columns, y, weight):
    design, target = np.array(columns).T * np.sqrt(weight)[:, None], (y * np.sqrt(weight)).T
    design = design / np.linalg.norm(design, axis=0)
    return ((target - design @ np.linalg.lstsq(design, target, rcond=1e-9)[0]) ** 2).sum()


def rank(columns):
    return np.linalg.matrix_rank(np.array(columns), tol=1e-8)


def exhaustive(x, y, weight, growth):
    """Try every parent, input and knot by least squares. Returns the knots chosen, and the RSS."""
    model, parents, knots = [np.ones(x.shape[1])], [(np.ones(x.shape[1]), ())], []
    while rank(model) < growth.max_terms:
        rss, size, steps = rss_of(model, y, weight), rank(model), []
        charge = rss / (len(weight) - size) * (2 + growth.penalty)
        for parent, used in parents:
            for j in sorted(set(range(len(x))) - set(used)):
                active, low = x[j][parent != 0], x[j].min()
                options = []
                if (
                    not used
                    or 2 * min((active > low).sum(), (active < x[j].max()).sum()) >= growth.end_span
                ):
                    options.append((None, [parent * (x[j] - low)]))
                for knot in np.unique(x[j]):
                    if min((active < knot).sum(), (active > knot).sum()) >= growth.end_span:
                        options.append(
                            (knot, [parent * np.maximum(s * (x[j] - knot), 0) for s in (1, -1)])
                        )
                for knot, new in options:
                    added = rank(model + new) - size
                    if 0 < added <= growth.max_terms - size:
                        score = rss - rss_of(model + new, y, weight) - charge * added
                        steps.append((score, j, knot, new, (*used, j)))
        best = max(step[0] for step in steps)
        _, j, knot, new, used = next(step for step in steps if step[0] > best - 1e-9 * rss)
        model += new
        parents += [(term, used) for term in new if len(used) < growth.max_degree]
        knots += [(j, knot)] * (knot is not None)
    return set(knots), rss_of(model, y, weight)


@given(seed=st.integers(0, 999), degree=st.integers(1, 3), outputs=st.integers(1, 2))
def test_the_same_terms_as_an_exhaustive_search(seed, degree, outputs):
    random = np.random.default_rng(seed)
    X = random.integers(0, 14, (90, 3)) ** 1.3
    y = np.sin(X[:, :outputs] / 6) * X[:, 2:] + random.normal(size=(90, outputs))
    growth = Growth(degree, 9, 2.0, min_span=0, end_span=5)
    basis, block, _ = forward(X, y, growth, random.uniform(0.2, 1, 90))
    knots, rss = exhaustive(block.x, block.y, block.weight, growth)
    terms = basis.terms
    assert {
        (j, t)
        for j, t, kind in list(zip(terms.input, terms.knot, terms.kind, strict=True))[1:]
        if kind in HINGES
    } == knots
    assert prune(basis).rss[-1] == pytest.approx(rss)


def test_sums_equal_plain_products():
    X, y = mixed(2000)
    basis, block, layout = forward(X, y, Growth(2, 15, 3.0), np.linspace(0.5, 1, 2000))
    grid, nodes = layout.grid, np.arange(len(basis.terms.parent))
    columns = np.vstack([values_of(basis.terms, nodes, block.x), block.y])
    gram, sums, own = sum_node(block, grid, basis.terms, 3, np.arange(len(columns)), True)
    weighted, active = block.weight * columns[3], columns[3] != 0
    np.testing.assert_allclose(gram, columns @ weighted, atol=1e-9)
    for j, x in enumerate(block.x):
        for place, slot in enumerate(range(grid.start[j], grid.start[j + 1])):
            hinge = np.nan_to_num(np.maximum(grid.knots[slot] - x, 0))
            c = x == place if grid.is_text[j] else hinge if place else np.isnan(x)
            np.testing.assert_allclose(sums[:, slot], columns @ (weighted * c), atol=1e-9)
            expected = [(weighted * columns[3]) @ c**power for power in (1.0, 2.0)]
            np.testing.assert_allclose(own[[FIRST, SQUARE], slot], expected, atol=1e-9)
            if place and not grid.is_text[j]:
                assert own[UNDER, slot] == (active & (x < grid.knots[slot])).sum()
                assert own[UP_TO, slot] == (active & (x <= grid.knots[slot])).sum()


@pytest.fixture(scope="module")
def grown():
    basis, block, _ = forward(*friedman(300), Growth(2, 17, 3.0))
    return basis, values_of(basis.terms, basis.nodes, block.x), block


def test_pruning_always_drops_the_term_missed_least(grown):
    basis, columns, block = grown
    path, kept = prune(basis), list(range(basis.size))
    while len(kept) > 1:
        assert list(path.kept(len(kept))) == kept
        assert path.rss[len(kept) - 1] == pytest.approx(
            rss_of(columns[kept], block.y, block.weight)
        )
        trials = [[term for term in kept if term != dropped] for dropped in kept[1:]]
        kept = min(trials, key=lambda terms: rss_of(columns[terms], block.y, block.weight))


@pytest.mark.parametrize("size", [1, 6, 17])
def test_criteria_equal_their_definitions(grown, size):
    basis, columns, block = grown
    path, n = prune(basis), 300
    kept, y = path.kept(size), (block.y[0] - block.y.mean()) / block.y.std()
    B = np.array([c if i == 0 else (c - c.mean()) / c.std() for i, c in enumerate(columns[kept])]).T
    variance = np.mean((y - B @ np.linalg.lstsq(B, y)[0]) ** 2)
    misfit, terms = n * np.log(2 * np.pi * variance) + n, basis.terms
    hinges = [
        a for node in basis.nodes[kept] for a in terms.lineage(node) if terms.kind[a] in HINGES
    ]
    k = size + len({(terms.input[a], terms.knot[a]) for a in hinges}) + 1
    sigma = np.zeros((size + 1, size + 1))
    sigma[:size, :size], sigma[size, size] = variance * np.linalg.inv(B.T @ B), 2 * variance**2 / n
    expected = {
        "gcv": variance * block.y.var() / (1 - (size + 3 * (size - 1) / 2) / n) ** 2,
        "aic": misfit + 2 * k,
        "bic": misfit + k * np.log(n),
        "icomp": misfit
        + (size + 1) * np.log(np.trace(sigma) / (size + 1))
        - np.linalg.slogdet(sigma)[1],
    }
    for name, value in expected.items():
        found = criterion_values(name, basis, path, np.array([size]), path.rss[[size - 1]])
        assert found[0] == pytest.approx(value), name


@pytest.mark.parametrize("alpha", [0.0, 1e-4, 3e-3, 0.05, 2.0])
def test_the_lasso_meets_its_optimality_conditions(grown, alpha):
    basis, columns, block = grown
    coef = Standardised.of_basis(basis).coefficients(np.arange(basis.size), alpha)[:, 0]
    residual = block.y[0] - coef @ columns
    correlations = columns[1:] @ residual / (300 * columns[1:].std(axis=1) * block.y.std())
    active = coef[1:] != 0
    assert residual.mean() == pytest.approx(0, abs=1e-10)
    np.testing.assert_allclose(correlations[active], alpha * np.sign(coef[1:][active]), atol=1e-8)
    assert (np.abs(correlations[~active]) <= alpha + 1e-8).all()
