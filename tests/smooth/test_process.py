"""The Gaussian process against slow, obvious twins."""

import numpy as np
import pytest
from generated import finite_differences, friedman, mixed, rmse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from pliant import SmoothRegressor
from pliant._data.features import Features
from pliant._data.sample import Sample
from pliant._smooth import covariance as c
from pliant._smooth.axes import lay_axes
from pliant._smooth.conditioning import Exact, Sparse
from pliant._smooth.likelihood import Block, Evidence, kin_of
from pliant._smooth.prior import Fixed, make_prior, unpacked

ROWS = 43  # not a whole number of vectors


def slow_covariances(covariance, first, second):
    (reach, line, curve, rate, _, cap), overall = covariance
    gaussian, matern, exponential, roughness, pairs, _, _, constant = overall
    apart = (first.T[:, None] - second.T) ** 2
    single = (first.T * line) @ second + (curve / (1 + rate * apart)).sum(axis=2)
    square = np.minimum(apart, cap) @ reach
    t = np.sqrt(roughness * square)
    rough = (matern * (1 + t) + exponential) * np.exp(-t)
    return constant + single + pairs * single**2 + gaussian * np.exp(-square / 2) + rough


@pytest.fixture(scope="module")
def problem():
    """Numbers, text and gaps, with weights, units and two outputs, at random parameters."""
    random = np.random.default_rng(0)
    x = np.vstack([random.lognormal(size=(2, ROWS)), random.integers(1, 5, ROWS)])
    x[1, :6] = np.nan
    weight, units = random.uniform(0.2, 1, ROWS), random.integers(0, 20, ROWS)
    sample = Sample(x, random.normal(size=(2, ROWS)), weight, units)
    axes = lay_axes(sample, np.array([0, 0, 4]), Features(3), (0, 1))
    prior = make_prior(axes, axes.is_number, Fixed(), 1.0, has_units=True)
    vector = prior.mean.copy()
    vector[prior.free] += 0.5 * random.normal(size=len(prior.free))
    return sample, axes, prior.free, vector


def test_covariances(problem):
    sample, axes, _, vector = problem
    covariance, axes = unpacked(vector, axes)
    places = axes.places(sample.x)
    expected, padded = slow_covariances(covariance, places, places), c.with_padding(places)
    np.testing.assert_allclose(c.among(covariance, padded, ROWS), np.tril(expected), rtol=1e-13)
    found = c.between(covariance, places.T.copy(), padded, ROWS)
    np.testing.assert_allclose(found, expected, rtol=1e-13)
    np.testing.assert_allclose(c.variances(covariance, places.T), expected.diagonal())


def test_the_likelihood_with_its_gradient_and_curvature(problem):
    sample, axes, free, vector = problem
    shares = c.with_padding(axes.bendable_shares(sample.x))
    block = Block(shares, sample.y, 1 / sample.weight, kin_of(sample.units))

    def matrix(vector):
        covariance, bent = unpacked(vector, axes)
        places, (noise, shared) = bent.places(sample.x), covariance.overall[[c.NOISE, c.SHARED]]
        noises = np.diag(noise / sample.weight) + shared * block.is_kin
        return slow_covariances(covariance, places, places) + noises

    def cost(vector):
        fit = np.trace(sample.y @ np.linalg.solve(matrix(vector), sample.y.T)) / 2
        return fit + np.linalg.slogdet(matrix(vector))[1]

    def slopes(function):
        steps = 1e-5 * np.eye(len(vector))[free]
        return np.array([(function(vector + s) - function(vector - s)) / 2e-5 for s in steps])

    covariance, bent = unpacked(vector, axes)
    evidence = Evidence.of(block, covariance, bent.placed(shares))
    gradient, curvature = evidence.slopes(bent.moves(shares), free)
    assert evidence.cost == pytest.approx(cost(vector))
    np.testing.assert_allclose(gradient, slopes(cost), rtol=1e-5, atol=1e-6)
    products = slopes(matrix) @ np.linalg.solve(matrix(vector), sample.y[0])
    expected = products @ np.linalg.solve(matrix(vector), products.T)
    np.testing.assert_allclose(curvature, expected, rtol=1e-5, atol=1e-6)


def test_with_every_row_a_centre_the_sparse_process_is_the_exact_one(problem):
    sample, axes, _, vector = problem
    covariance, axes = unpacked(vector, axes)
    covariance.overall[c.SHARED] = 0.0
    given, rows = (covariance, axes.places(sample.x), sample.y, 1 / sample.weight), np.arange(ROWS)
    exact, sparse = Exact(*given, None), Sparse(*given, ROWS)
    np.testing.assert_allclose(sparse.coef, exact.coef, rtol=1e-5)
    np.testing.assert_allclose(sparse.left_out(rows), exact.left_out(rows), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("gaussian", RBF),
        ("matern", lambda lengths: Matern(lengths, nu=1.5)),
        ("exponential", lambda lengths: Matern(lengths, nu=0.5)),
    ],
)
def test_fixed_settings_give_the_textbooks_equations(name, kernel):
    (X, y), lengths = friedman(80), [0.5, 0.6, 0.7, 2.0, 3.0]
    weight = np.random.default_rng(0).uniform(0.5, 2, 80)
    model = SmoothRegressor(
        kernel=name, additive=False, length_scale=dict(enumerate(lengths)), signal=6.0, noise=0.8
    ).fit(X, y, weight)
    mean, noises = np.average(y, weights=weight), 0.8**2 * weight.mean() / weight

    def textbook(rows, queries):
        peer = GaussianProcessRegressor(36 * kernel(lengths), alpha=noises[rows], optimizer=None)
        return mean + peer.fit(X[rows], y[rows] - mean).predict(queries)

    queries, rows = 0.1 + 0.8 * friedman(50, seed=1)[0], np.arange(80)
    np.testing.assert_allclose(model.predict(queries), textbook(rows, queries), atol=1e-7)
    left_out = [textbook(rows != row, X[[row]])[0] for row in range(10)]
    np.testing.assert_allclose(model.predict_loo()[:10], left_out, atol=1e-7)
    np.testing.assert_allclose(model.length_scale_, lengths)
    assert (model.noise_, model.link_) == (pytest.approx(0.8), "identity")


@pytest.mark.parametrize("link", ["identity", "log"])
def test_gradients(link):
    X, y = mixed(150)
    X = np.column_stack([X["size"], X.load, X.sealed * X["size"] ** 2 + X.load.fillna(0)])
    model, queries = SmoothRegressor(link=link).fit(X, y + 5), X[:30] * 1.001
    expected = finite_differences(model.predict, queries, 1e-5)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, atol=1e-4)


def test_leaving_one_out_takes_its_copies_too_and_predicts_deleted_rows():
    X, y = friedman(100)
    once = SmoothRegressor().fit(X, y)
    assert 0.8 < rmse(y, once.predict_loo()) < 1.6
    extra = friedman(5, seed=1)
    table = np.vstack([X, X, extra[0]]), np.concatenate([y, y, extra[1]])
    twice = SmoothRegressor().fit(*table, np.arange(205) < 200)
    expected = np.concatenate([once.predict_loo(), once.predict_loo(), once.predict(extra[0])])
    np.testing.assert_allclose(twice.predict_loo(), expected)
