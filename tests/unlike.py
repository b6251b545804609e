"""Tables whose new rows are unlike their training rows. Each gives X, y, and the same for those."""

import numpy as np
import pandas as pd


def parted(X, y, training, new):
    return X[training], y[training], X[new], y[new]


def read(folder, name, *dates):
    frame = pd.read_csv(folder / f"{name}.csv", parse_dates=list(dates))
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(float)


def power_demand(folder, asked):
    """To October, less every fifth week. Asked about those "weeks", or the "later" months."""
    X, y = read(folder, "power_demand", "time")
    is_fifth, is_early = (X.time - X.time.min()).dt.days // 7 % 5 == 4, X.time < "2014-11-01"
    return parted(
        X, y, is_early & ~is_fifth, is_early & is_fifth if asked == "weeks" else ~is_early
    )


def daily_births(folder):
    X, y = read(folder, "daily_births", "date")
    return X[:-365], y[:-365], X[-365:], y[-365:]


def hotel_rates(folder):
    X, y = read(folder, "hotel_rates", "arrival_date")
    dates = np.sort(X.arrival_date.unique())
    is_late = X.arrival_date >= dates[int(0.8 * len(dates))]
    return parted(X, y, ~is_late, is_late)


def wage_panel(folder, asked):
    """Asked about "new" people, or more years of "known" ones."""
    (X, y), random = read(folder, "wage_panel"), np.random.default_rng(0)
    people = X.person.unique()
    is_new = X.person.isin(random.choice(people, len(people) // 5, replace=False))
    is_known = ~is_new & (random.random(len(y)) < 0.15)
    return parted(X, y, ~is_new & ~is_known, is_new if asked == "new" else is_known)


def claim_sizes(folder):
    frame = pd.read_csv(folder / "motorcycle_claims.csv").query("claims > 0")
    is_new = np.random.default_rng(0).random(len(frame)) < 0.4
    return parted(frame.iloc[:, :6], (frame.cost / frame.claims).to_numpy(), ~is_new, is_new)


def random_walk(seed=0, rows=500):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows)})
    y, is_late = (
        np.random.default_rng(seed).normal(size=rows).cumsum(),
        np.arange(rows) >= 0.8 * rows,
    )
    return parted(X, y, ~is_late, is_late)


def sales(seed=0, rows=1200):
    """A trend, a season, a weekend and two inputs, one of which drifts, as the level does."""
    random, day = np.random.default_rng(seed), np.arange(rows)
    level, heat = np.zeros(rows), np.zeros(rows)
    for row in day[1:]:
        level[row] = 0.95 * level[row - 1] + 0.31 * random.normal()
        heat[row] = 0.9 * heat[row - 1] + 0.44 * random.normal()
    X = pd.DataFrame({"day": pd.date_range("2019-01-01", periods=rows), "heat": heat})
    X["price"] = random.random(rows)
    y = 20 + 10 * day / rows + 2 * np.sin(2 * np.pi * day / 365.25) + 1.5 * (day % 7 > 4) + level
    y += 2 * heat + np.sin(6 * X.price.to_numpy()) + 0.3 * random.normal(size=rows)
    return parted(X, y, day < 0.8 * rows, day >= 0.8 * rows)


def machines(mark="text", asked="new", count=60, runs=12):
    """Each has an offset and a size. Its name is "text" or a "number", or there is "none"."""
    random, machine = np.random.default_rng(0), np.repeat(np.arange(3 * count), runs)
    X = pd.DataFrame(
        {"size": random.random(3 * count)[machine], "load": random.random(len(machine))}
    )
    y = 3 * X["size"] + np.sin(5 * X.load) + random.normal(size=3 * count)[machine]
    y = y.to_numpy() + 0.3 * random.normal(size=len(X))
    if mark != "none":
        X["machine"] = machine if mark == "number" else [f"M{number}" for number in machine]
    is_known = (machine < count) & (random.random(len(X)) < 0.2)
    return parted(
        X, y, (machine < count) & ~is_known, machine >= count if asked == "new" else is_known
    )


def replicates(jitter=0.0):
    """150 settings, each read three times. Half of the variance is signal."""
    random = np.random.default_rng(0)
    settings = random.random((1150, 3))
    signal = settings @ [2, -2, 2]
    y = signal + signal.std() * random.normal(size=1150)
    X = np.repeat(settings[:150], 3, axis=0) + jitter * random.normal(size=(450, 3))
    return X, np.repeat(y[:150], 3) + 0.01 * random.normal(size=450), settings[150:], y[150:]


def ishigami_grid():
    def truth(X):
        return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2

    levels = np.linspace(-np.pi, np.pi, 7)
    X = np.array(np.meshgrid(levels, levels, levels)).reshape(3, -1).T
    between = np.random.default_rng(0).uniform(-np.pi, np.pi, (1000, 3))
    return X, truth(X), between, truth(between)


def plane():
    """Asked half a range outside."""
    random = np.random.default_rng(0)
    X = random.random((800, 2))
    X[300:, 0] = 1.5
    y = X @ [3, 2] + 0.05 * random.normal(size=800)
    return X[:300], y[:300], X[300:], y[300:]


def skewed():
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 5))
    y = np.exp(0.7 * X[:, 0] + 0.5 * X[:, 1] + random.normal(size=6000))
    return X[:1000], y[:1000], X[1000:], y[1000:]


def interval_scores(model, X, y):
    """The shares missed below and above, and the mean width over that of a constant interval."""
    lower, upper = model.predict_interval(X).T
    constant = 2 * np.quantile(np.abs(y - model.predict(X)), 0.9)
    return np.mean(y < lower), np.mean(y > upper), np.mean(upper - lower) / constant
