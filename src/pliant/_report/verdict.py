"""The report's first sentences: how good the model is, for which rows, and beside what."""

import numpy as np

from pliant._analysis.evaluation import Evaluation
from pliant._analysis.measures import HEADINGS, classes_of_interest
from pliant._analysis.scores import Case, Score
from pliant._data.sources import label_of
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.summary import show

_NOTICEABLE = 0.02  # a smaller share of the error or of the variation is within the folds' noise
_NO_GAIN = 0.002  # of a constant's loss. Rare events leave so much noise that 2% would be plenty


def _of_errors(evaluation: Evaluation, case: Case, linear: Case) -> tuple[str, str]:
    target, ours, theirs = evaluation.data.target.name, case.measures, linear.measures
    ratio = ours["mae"] / theirs["mae"] if theirs["mae"] else 1.0
    comparison = "about the same"
    if abs(ratio - 1) >= _NOTICEABLE:
        comparison = (
            f"so this model's error is {abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}"
        )
    explained = f"It explains {np.floor(1000 * ours['r2']) / 10:g}% of the variation in {target}"
    if not ours["r2"] > _NOTICEABLE:
        explained = f"It explains next to none of the variation in {target}"
    if case.held_out and case.kind != "between":  # no row was held out there
        held = case.held_out.in_totals(evaluation.schema)
        within = np.quantile(np.abs(held.tested.y[0] - held.predictions[0]), 0.9)
        explained += f", and nine predictions in ten are within {show(within)}"
    return (
        f"misses {target} by {show(ours['mae'])} on average.",
        f"A straight-line model misses by {show(theirs['mae'])}, {comparison}. {explained}.",
    )


def _of_losses(case: Case, linear: Case, constant: Case) -> str:
    gain = 1 - case.loss / constant.loss if constant.loss else 0.0
    standing = f"{gain:.1%} better than" if gain >= _NO_GAIN else "no better than"
    return (
        f"has a {HEADINGS[case.loss_name]} of {show(case.loss)}, which is {standing} a constant's "
        f"{show(constant.loss)}. A linear model has {show(linear.loss)}."
    )


def _of_classes(evaluation: Evaluation, case: Case, constant: Case) -> str:
    assert case.held_out
    target, ours = evaluation.data.target.name, case.measures
    words = (
        f"It gets {target} right {ours['accuracy']:.1%} of the time, and always guessing the "
        f"commonest class gets {constant.measures['accuracy']:.1%}."
    )
    if len(evaluation.classes) > 2 or np.isnan(ours["auc"]):
        return words
    label = label_of(evaluation.classes.tolist()[classes_of_interest(case.held_out)[0]])
    return (
        f"{words} Its AUC is {ours['auc']:.3f}, and {target} = {label} is {ours['lift']:.1f} times "
        "as common as usual in the tenth of the rows that it ranks highest."
    )


def verdict(
    evaluation: Evaluation, cases: dict[str, Case], main: Score, linear: Score, constant: Score
) -> list[str]:
    (rows, headline), *others = cases.items()
    case, of_lines, of_constant = (score.like(headline) for score in (main, linear, constant))
    start = "On rows it had not seen" + ("" if rows == USUAL_ROWS else f", {rows}")
    start = rows.capitalize() if case.kind == "between" else start
    if case.loss_name == "rmse":
        own, beside = _of_errors(evaluation, case, of_lines)
        rest = [f"It misses by {show(main.like(c).measures['mae'])} {rows}." for rows, c in others]
        return [f"{start}, the model {own}", beside, *rest]
    sentences = [f"{start}, the model {_of_losses(case, of_lines, of_constant)}"]
    if evaluation.classify:
        sentences.append(_of_classes(evaluation, case, of_constant))
    if share := case.measures.get("share_below"):
        sentences.append(f"{share:.1%} of those rows lie at or below its prediction.")
    name = HEADINGS[case.loss_name]
    return sentences + [f"Its {name} is {show(main.like(c).loss)} {rows}." for rows, c in others]
