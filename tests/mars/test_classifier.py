import numpy as np
import pytest
from generated import finite_differences, friedman
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

from pliant import MARSClassifier

FOLDS = KFold(5, shuffle=True, random_state=0)


def test_labels_come_back_as_given_and_probabilities_sum_to_one():
    X, y = load_iris(return_X_y=True)
    model = MARSClassifier().fit(X, 2 ** (y + 1))
    assert set(model.predict(X)) == {2, 4, 8}
    assert model.score(X, 2 ** (y + 1)) > 0.95
    np.testing.assert_allclose(model.predict_proba(X * 50).sum(axis=1), 1)


def test_separable_classes_keep_finite_coefficients():
    x = np.linspace(-1, 1, 200)[:, None]
    model = MARSClassifier().fit(x, np.where(x[:, 0] > 0, "yes", "no"))
    assert np.abs(model.term_coef_).max() < 1e3
    assert list(model.predict([[-0.5], [0.5]])) == ["no", "yes"]


@pytest.mark.parametrize("classes", [2, 3])
def test_useless_inputs_give_the_class_shares(classes):
    y = np.minimum(np.arange(100) % 4, classes - 1)
    model = MARSClassifier().fit(np.zeros((100, 1)), y)
    np.testing.assert_allclose(model.predict_proba([[0.0]])[0], np.bincount(y) / 100)


def test_gradients_are_those_of_the_probabilities():
    X, y = friedman(600)
    model, queries = MARSClassifier().fit(X, np.digitize(y, [12, 17])), friedman(50, seed=1)[0]
    expected = finite_differences(model.predict_proba, queries)
    np.testing.assert_allclose(model.predict_gradient(queries), expected, atol=1e-5)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="one class"):
        MARSClassifier().fit([[1], [2]], ["a", "a"])


def test_real_tables(real_table):
    X, y = real_table("penguins")
    assert np.mean(cross_val_predict(MARSClassifier(), X, y, cv=FOLDS) == y) >= 0.97
    X, y = real_table("titanic")
    assert (
        log_loss(y, cross_val_predict(MARSClassifier(), X, y, cv=FOLDS, method="predict_proba"))
        < 0.46
    )
