"""The figures that held-out predictions are judged by."""

import numpy as np

from pliant._data.schema import Schema
from pliant._families.family import Family
from pliant._intervals.held_out import Error, HeldOut
from pliant._runtime.records import Array
from pliant.metrics import gain_curve, measures

# In the order shown. The first that a model has is what models are ranked by.
HEADINGS = {
    "deviance": "deviance",
    "deviance_explained": "deviance explained",
    "pinball_loss": "pinball loss",
    "pinball_loss_explained": "pinball loss explained",
    "share_below": "share below",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "log_loss": "log loss",
    "auc": "AUC",
    "lift": "lift",
    "accuracy": "accuracy",
}
LIFT_SHARE = 0.1  # of the rows: those ranked highest


def figures_of(error: Error, family: Family) -> dict[str, float]:
    figures = {"r2": error.r2, "mse": error.rmse**2, "rmse": error.rmse, "mae": error.mae}
    if error.loss is None:
        return figures
    key = family.measure.replace(" ", "_")
    return figures | {key: error.loss, f"{key}_explained": error.explained}


def of_numbers(held: HeldOut, schema: Schema, family: Family) -> dict[str, float]:
    totals = held.in_totals(schema)
    figures = measures(totals.tested.y[0], totals.predictions[0])
    if family.measure and not family.predicts_means:
        is_below = held.tested.y[0] <= held.predictions[0]
        figures["share_below"] = float(np.average(is_below, weights=held.tested.weight))
    return figures | figures_of(held.error("row", "", schema, family), family)


def classes_of_interest(held: HeldOut) -> Array:
    """Of two classes the rarer. Of more, those that occur, from the commonest."""
    weights = np.bincount(held.tested.y[0].astype(int), held.tested.weight, len(held.predictions))
    order = np.argsort(-weights, kind="stable")
    return order[1:] if len(order) == 2 else order[weights[order] > 0]


def of_classes(held: HeldOut) -> dict[str, float]:
    """With more than two, the AUC and the lift are means over each class against the rest."""
    from sklearn.metrics import log_loss, roc_auc_score

    observed, weight, probabilities = held.tested.y[0], held.tested.weight, held.predictions
    ranks = []
    for code in classes_of_interest(held):
        if np.ptp(is_member := 1.0 * (observed == code)):
            gain = np.interp(LIFT_SHARE, *gain_curve(is_member, probabilities[code], weight))
            auc = roc_auc_score(is_member, probabilities[code], sample_weight=weight)
            ranks.append((auc, gain / LIFT_SHARE))
    auc, lift = np.mean(ranks or [(np.nan, np.nan)], axis=0).tolist()
    labels = range(len(probabilities))
    return {
        "accuracy": float(np.average(probabilities.argmax(axis=0) == observed, weights=weight)),
        "log_loss": float(log_loss(observed, probabilities.T, labels=labels, sample_weight=weight)),
        "auc": auc,
        "lift": lift,
    }
