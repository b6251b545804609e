import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from designs import branin, branin_runs, composite, peak_of_quadratic_fit
from generated import mixed

from pliant import AutoRegressor, MARSClassifier, MARSRegressor, SmoothRegressor, optimize, save
from pliant._cli.optimizing import optimize as command

SMOOTH = pytest.mark.parametrize("kind", [SmoothRegressor, AutoRegressor])


def values(optimum):
    return np.array(list(optimum.settings.values()))


@SMOOTH
def test_the_least_of_branins_function(kind):
    X, y = branin_runs(50)
    best = optimize(kind().fit(X, y), X, maximize=False)
    assert branin(values(best)) < 0.42  # the least is 0.398
    assert best.interval[0] <= best.prediction <= best.interval[1]
    assert best.prediction == pytest.approx(branin(values(best)), abs=0.1)


@SMOOTH
@pytest.mark.parametrize("seed", range(3))
def test_a_composite_design_peaks_where_a_quadratic_fit_does(kind, seed):
    X, y = composite(seed)
    found = values(optimize(kind().fit(X, y), X))
    assert np.abs(found - peak_of_quadratic_fit(X, y)).max() < 0.1 * np.ptp(X)


@pytest.mark.parametrize("kind", [MARSRegressor, SmoothRegressor])
def test_any_kind_of_column(kind):
    X, y = mixed(100)
    model = kind().fit(X, y)
    best = optimize(model, X, fixed={"size": 2, "when": "2023-06-01"})
    assert (best.settings["size"], best.settings["when"]) == (2, dt.datetime(2023, 6, 1))
    assert (best.settings["colour"] in ("red", "it's"), best.settings["sealed"]) == (True, 1)
    row = pd.DataFrame([best.settings])
    assert best.prediction == pytest.approx(model.predict(row)[0])
    assert best.interval == pytest.approx(model.predict_interval(row)[0])


def found_for(X, y, **options):
    return optimize(MARSRegressor().fit(X, y), X, **options)


def test_it_stays_with_inputs_that_go_together():
    random = np.random.default_rng(0)
    X = random.random((300, 1)) + 0.03 * random.normal(size=(300, 2))
    best = found_for(X, X[:, 0] - X[:, 1])
    assert np.ptp(values(best)) == pytest.approx((X[:, 0] - X[:, 1]).max(), rel=0.3)
    assert "edge" in best.notes[0]
    apart = found_for(X, X[:, 0] - X[:, 1], fixed={0: 0.0, 1: 1.0})
    assert "No rows are near" in apart.notes[-1]


def test_it_stays_out_of_a_hole():
    random = np.random.default_rng(0)
    angle, radius = random.uniform(0, 2 * np.pi, 300), random.uniform(0.8, 1, 300)
    X = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    model = SmoothRegressor().fit(X, -(radius**2))
    assert model.predict([[0, 0]]) > model.predict(X).max()
    assert np.hypot(*values(optimize(model, X))) > 0.65


@pytest.mark.parametrize(
    ("fixed", "expected"), [({}, [0.5, 0.3, 0.2]), ({2: 0.4}, [0.4, 0.2, 0.4])]
)
def test_the_parts_of_a_mixture_keep_their_sum(fixed, expected):
    X = np.random.default_rng(0).dirichlet([2, 2, 2], 40)
    model = SmoothRegressor().fit(X, -((X - [0.5, 0.3, 0.2]) ** 2).sum(axis=1))
    found = values(optimize(model, X, fixed=fixed))
    assert found.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_each_level_keeps_to_its_own_range_and_counts_stay_whole():
    random = np.random.default_rng(0)
    is_large = np.arange(400) % 2
    X = pd.DataFrame({"press": np.where(is_large, "large", "small")})
    X["force"], X["passes"] = random.random(400) + is_large, random.integers(1, 7, 400)
    X.loc[:9, "force"] = -9999
    y = X.force.clip(0) - 3 * is_large - 0.2 * (X.passes - 3.3) ** 2
    best = optimize(SmoothRegressor().fit(X, y), X).settings
    assert (best["press"], best["passes"]) == ("small", 3)
    assert 0.9 < best["force"] < 1.15


def test_between_the_levels_of_a_grid():
    X = np.array(np.meshgrid([100, 150, 200], np.linspace(0, 1, 30))).reshape(2, -1).T
    y = -(((X[:, 0] - 172) / 50) ** 2) - (X[:, 1] - 0.3) ** 2
    np.testing.assert_allclose(values(found_for(X, y)), [172, 0.3], rtol=0.03)


def test_outputs_classes_exposure_and_too_few_rows_for_an_interval():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.random(200), "years": random.uniform(2, 5, 200)})
    both = pd.DataFrame({"up": X.x, "down": -X.x})
    assert found_for(X[["x"]], both, output="down").settings["x"] == X.x.min()
    with pytest.raises(ValueError, match="one of up, down"):
        found_for(X, both)

    classes = MARSClassifier().fit(X[["x"]], np.where(random.random(200) < X.x, "pass", "fail"))
    passing, failing = (optimize(classes, X, output=name) for name in (None, "fail"))
    assert failing.settings["x"] < 0.2 < 0.8 < passing.settings["x"]
    assert passing.interval is None

    counts = random.poisson(X.years * np.exp(2 * X.x))
    rate = optimize(MARSRegressor(loss="poisson", exposure="years").fit(X, counts), X)
    assert (rate.settings["years"], rate.prediction) == (1, pytest.approx(np.e**2, rel=0.2))

    few = found_for(X[:6], X.x[:6])
    assert (few.interval, "at least 9 rows" in str(few)) == (None, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fixed": {"nothing": 1}}, "nothing"),
        ({"fixed": {"colour": "mauve"}}, "it has blue, green"),
        ({"fixed": {"size": "large"}}, "size"),
        ({"fixed": {"size": np.nan}}, "gap"),
        ({"fixed": {"size": np.inf}}, "size"),
        ({"fixed": {"size": [1, 2]}}, "one value"),
        ({"fixed": ["size"]}, "fixed"),
        ({"maximize": "no"}, "maximize"),
        ({"coverage": 90}, "coverage"),
    ],
)
def test_a_mistake_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        found_for(*mixed(40), **options)


def test_the_command(tmp_path):
    X, y = mixed(150)
    model, paths = MARSRegressor().fit(X, y), [str(tmp_path / "model"), str(tmp_path / "t.csv")]
    save(model, paths[0])
    X.assign(wear=y).to_csv(paths[1], index=False)

    def run(*arguments):
        return CliRunner().invoke(command, [*paths, *arguments])

    fixes = "--fix", "colour=Green", "--fix", "when=2023-06-01", "--fix", "sealed=true"
    found = json.loads(run("--minimize", *fixes, "--json").stdout)
    fixed = {"colour": "green", "when": "2023-06-01", "sealed": True}
    expected = optimize(model, X, maximize=False, fixed=fixed)
    assert found["settings"]["size"] == pytest.approx(4, abs=0.2)
    assert found["settings"]["when"] == "2023-06-01T00:00:00"
    assert [found["lower"], found["upper"]] == pytest.approx(expected.interval)
    assert "Settings for the greatest wear" in run("--maximize").stdout
    assert "one of --maximize and --minimize" in run().stderr
    assert "COLUMN=VALUE" in str(run("--maximize", "--fix", "size").exception)
    assert "needs a number" in str(run("--maximize", "--fix", "size=large").exception)
