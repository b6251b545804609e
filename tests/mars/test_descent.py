import numpy as np
import pandas as pd
import pytest
from generated import friedman, rmse
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict

from pliant import CDMARSRegressor


@pytest.mark.parametrize("criterion", ["cv", "gcv", "aic", "bic", "icomp"])
def test_the_descent_stops_only_where_no_single_change_helps(criterion):
    model = CDMARSRegressor(criterion=criterion).fit(*friedman(300))
    search, score = pd.DataFrame(model.search_), "rmse" if criterion == "cv" else criterion
    chosen = {"terms": model.n_terms_, "degree": model.degree_, "alpha": model.alpha_}
    changes = sum(search[name] != value for name, value in chosen.items())
    best, around = search[score][changes == 0].iloc[0], search[changes <= 1]
    assert around[score].min() >= best - 1e-6 * abs(best)
    for name in chosen:
        assert set(around[name]) == set(search[name])
    assert model.degree_ > 1


def test_fold_errors_are_those_of_models_that_never_saw_the_fold():
    (X, y), folds = friedman(300), KFold(4)
    settings = {"max_degree": 1, "max_terms": 15, "alpha": 0.0, "classic": True}
    search = pd.DataFrame(CDMARSRegressor(cv=folds, **settings).fit(X, y).search_)
    row = search[search.terms == 4].iloc[0]
    capped = CDMARSRegressor(criterion="aic", max_kept=4, **settings)
    predictions = cross_val_predict(capped, X, y, cv=folds)
    assert row.rmse == pytest.approx(rmse(y, predictions))
    assert row.mae == pytest.approx(np.abs(y - predictions).mean())
    assert row.fold_2 == pytest.approx(rmse(y[75:150], predictions[75:150]))


@pytest.mark.parametrize("cv", [5, GroupKFold(5)])
def test_groups_stop_replicates_from_flattering_the_error(cv):
    random = np.random.default_rng(0)
    X, groups = np.repeat(random.random((40, 4)), 8, axis=0), np.repeat(np.arange(40), 8)
    y = random.normal(size=40)[groups] + 0.05 * random.normal(size=320)
    assert (
        CDMARSRegressor(cv=KFold(5, shuffle=True, random_state=0)).fit(X, y).search_["rmse"].min()
        < 0.5 * y.std()
    )
    assert CDMARSRegressor(cv=5).fit(X, y).search_["rmse"].min() > 0.8 * y.std()
    assert CDMARSRegressor(cv=cv).fit(X, y, groups=groups).search_["rmse"].min() > 0.8 * y.std()


def test_splits_need_not_cover_every_row():
    X, y = friedman(300)
    model = CDMARSRegressor(cv=TimeSeriesSplit(3)).fit(X, y)
    assert "fold_3" in model.search_
    assert (np.diff(model.predict_interval(X)) > 0).all()


def test_only_the_real_inputs_matter_in_the_papers_function():
    X, y = friedman(4000, inputs=10, noise=0)
    y += np.random.default_rng(1).random(4000)
    model = CDMARSRegressor(max_terms=50, min_span_alpha=0.5, cv=5).fit(X, y)
    assert model.feature_importances_[:5].min() > 0.01
    assert model.feature_importances_[5:].sum() < 1e-3


def test_options_that_would_be_ignored_are_refused():
    X, y = friedman(50)
    with pytest.raises(ValueError, match="only to criterion='cv'"):
        CDMARSRegressor(criterion="bic", cv=3).fit(X, y)
    with pytest.raises(ValueError, match="only to criterion='cv'"):
        CDMARSRegressor(criterion="bic").fit(X, y, groups=np.arange(50))
