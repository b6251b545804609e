"""Models that are made up and not fitted, so that every kind of factor, column and link occurs."""

import numpy as np
import pandas as pd

from pliant import MARSClassifier, MARSRegressor
from pliant._data.cycles import DAYS_A_YEAR
from pliant._data.domain import Domain
from pliant._data.features import Feature, Features
from pliant._data.reading import Reading
from pliant._data.sample import Target
from pliant._data.schema import Column, Exposure, Schema
from pliant._estimators.base import State
from pliant._estimators.classifier import ClassifierFit
from pliant._families.response import Response
from pliant._mars.model import MarsModel
from pliant._mars.selection import MarsFit
from pliant._mars.terms import HINGES, FactorKind, Terms

# Each would end a name, a text or a comment in some language, or be run by it.
LEVELS = ("it's", 'a"b', "*/ ??/", "back\\", "=1+1", "Zürich", "a*", "Aa", "AA", "<r>x</r>", None)
COLUMNS = (
    Column("si\"ze'; --", "number"),
    Column("lo\\ad\n{x} */", "number", reading=Reading(gaps=("-999",))),
    Column("=area%s", "number"),
    Column("select", "number"),  # of booleans
    Column("cell0", "number", reading=Reading(duration=True)),
    Column("Größe", "date"),
    Column("zoned", "date"),
    Column("$col_our%", "text", LEVELS),
    Column("x0", "text", ("No", "Yes"), reading=Reading(spellings=(("yes", "Yes"),))),
    Column("dose", "text", ("0.30000000000000004", "1", "1e-05", "2.5")),
    Column("years", "number"),  # which may be the exposure
)
CHANGED = Feature(0, least=-50.0), Feature(2, "log")
ADDED = (
    *(Feature(0, "above", 4.0), Feature(1, "equal", 2.5), Feature(1, "log", 1.0)),
    *(Feature(1, "sin", 3.0), Feature(5, "hour"), Feature(5, "weekday"), Feature(6, "weekday")),
    *(Feature(6, "phase", DAYS_A_YEAR), Feature(6, "cos", 1.0)),
)
OUTCOMES = ("identity", 1), ("log", 1), ("logit", 2), ("identity", 2), ("logit", 3), ("logit", 6)


def table(rows, seed, gaps=0.12):
    """Rows for `COLUMNS`, with gaps, codes, far values and new levels."""
    random = np.random.default_rng(seed)

    def some(*values):
        return np.array(values, object)[random.integers(len(values), size=rows)]

    def moments():
        seconds = random.integers(-40 * 365 * 86400, 60 * 365 * 86400, rows)
        return pd.Series(pd.to_datetime(seconds, unit="s"))

    cells = (
        random.uniform(0, 10, rows) * some(1, 1, 1, 3, -1, -9999).astype(float),
        np.where(random.random(rows) < 0.4, some(2.5, -999.0), random.uniform(0, 5, rows)),
        random.lognormal(size=rows) * some(1, 1, 1, 1, 0, -1).astype(float),
        pd.array(random.random(rows) < 0.5, "boolean"),
        pd.to_timedelta(random.integers(-86400, 29 * 86400, rows), unit="s"),
        moments(),
        moments().dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+7"),
        some(*LEVELS, "unseen", "ab"),
        some("No", "Yes", "yes", "Maybe"),
        some(0.1 + 0.2, 1.0, 1e-5, 2.5, 7.0).astype(float),
        random.uniform(0, 3, rows).round(1),
    )
    frame = pd.DataFrame(dict(zip((column.name for column in COLUMNS), cells, strict=True)))
    frame[COLUMNS[1].name] = frame[COLUMNS[1].name].astype(float)
    for column in COLUMNS[:-1]:
        frame[column.name] = frame[column.name].mask(random.random(rows) < gaps)
    return frame


def _terms(count, values, level_counts, random):
    terms, members = Terms.blank(count), []
    for node in range(1, count):
        index = random.choice(np.delete(np.arange(len(values)), len(COLUMNS) - 1))
        parents = np.flatnonzero(terms.parent[terms.parent[:node]] == 0)
        terms.parent[node], terms.input[node] = random.choice([0, random.choice(parents)]), index
        if level_counts[index]:
            terms.kind[node] = random.choice([FactorKind.INSIDE, FactorKind.OUTSIDE])
            terms.subset[node] = len(members)
            members += [False, *(random.random(level_counts[index]) < 0.5)]
            continue
        terms.kind[node] = random.choice([*sorted(HINGES), FactorKind.LINE, FactorKind.MISSING])
        low, high = np.nanquantile(values[index], [0.1, 0.9])
        terms.knot[node] = random.uniform(low, high)
        if terms.kind[node] in HINGES and random.random() < 0.3:
            terms.reach[node] = random.uniform(0.1, 0.3, 2) * (high - low)
    return terms._replace(members=np.array(members, bool))


def _domain(values, level_counts, random):
    lower, fill, upper = np.nanquantile(values, [0.05, 0.5, 0.95], axis=1)
    is_text = level_counts > 0
    lower[is_text | (random.random(len(lower)) < 0.2)] = -np.inf
    upper[is_text | (random.random(len(lower)) < 0.2)] = np.inf
    fill[is_text | (random.random(len(lower)) < 0.5)] = np.nan
    return Domain(lower, upper, fill)


def estimator(schema, model, outputs):
    fit = MarsFit(model, np.zeros(len(schema.columns)), 1, 1, "", 0.0, 0.0, "gcv", np.ones(1))
    if model.response.link_name == "logit":
        state = State(schema, Target(("y",), flat=True), ClassifierFit(fit, None, outputs))
    else:
        state = State(schema, Target(outputs, flat=len(outputs) == 1), fit)
    state.check()
    return (MARSClassifier if model.response.link.references else MARSRegressor)()._adopt(state)


def invented(seed, count=None, outcome=None):
    """A model of `count` terms for `COLUMNS`."""
    random = np.random.default_rng(seed)
    link, outputs = outcome or OUTCOMES[seed % len(OUTCOMES)]
    has_exposure = link == "log" and seed % 12 < 6
    schema = Schema(COLUMNS, True, exposure=Exposure(len(COLUMNS) - 1) if has_exposure else None)
    features, x = Features(len(COLUMNS), CHANGED, ADDED), schema.encode(table(200, seed))
    values, level_counts = features.values(x), features.level_counts(schema.level_counts)
    count = count or random.integers(2, 16)
    terms, domain = (
        _terms(count, values, level_counts, random),
        _domain(values, level_counts, random),
    )
    coef = random.normal(size=(count, outputs - (link == "logit")))
    response = Response.unbounded(outputs, link)
    model = MarsModel(features, domain, terms, np.arange(count), coef, response)
    sizes = np.abs(model.term_values(x)).max(axis=1, keepdims=True)
    model = MarsModel(features, domain, terms, model.kept, coef / np.maximum(sizes, 1e-3), response)
    if link != "logit" and seed % 4:
        ends = np.quantile(model.predict(x), [0.03, 0.97], axis=1)[:, :, None]
        model = MarsModel(features, domain, terms, model.kept, model.coef, Response(link, *ends))
    names = ("a'", 'b"*/', *(f"c{place}" for place in range(outputs)))
    return estimator(schema, model, names[:outputs])


def echo(column):
    """A model that predicts its one input: the number, the days, or the level's position."""
    count = len(column.levels)
    terms = Terms.blank(1 + max(count, 2))
    if count:
        terms.kind[1:], terms.subset[1 : count + 1] = (
            FactorKind.INSIDE,
            np.arange(count) * (count + 1),
        )
        terms = terms._replace(members=np.eye(count + 1, dtype=bool)[1:].ravel())
        coef = np.arange(count + 1.0)
    else:
        terms.kind[1:], coef = (FactorKind.LINE, FactorKind.MISSING), np.array([0, 1, -77.0])
    domain = Domain(*np.array([[-np.inf], [np.inf], [np.nan]]))
    model = MarsModel(
        Features(1), domain, terms, np.arange(len(coef)), coef[:, None], Response.unbounded(1)
    )
    return estimator(Schema((column,), named=True), model, ("y",))
