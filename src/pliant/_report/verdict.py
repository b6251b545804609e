"""The report's first sentences: how good the model is, for which rows, and beside what."""

import numpy as np

from pliant._analysis.measures import HEADINGS, classes_of_interest
from pliant._analysis.scores import Case
from pliant._data.sources import label_of
from pliant._explain.errors import USUAL_ROWS
from pliant._explain.summary import show
from pliant._report.findings import Findings

_NOTICEABLE = 0.02  # a smaller share of the error or of the variation is within the folds' noise
_NO_GAIN = 0.002  # of a constant's loss. Rare events leave so much noise that 2% would be plenty


def _spread_in_words(findings: Findings, case: Case) -> str:
    """A skewed target's errors grow with it, so they are given as shares."""
    held = findings.held_out(case)
    sizes = np.abs(held.tested.y[0] - held.predictions[0])
    if not findings.is_skewed:
        return f"Nine predictions in ten are within {show(np.quantile(sizes, 0.9))}."
    half, most = (
        f"{float(f'{share:.2g}'):,g}%"
        for share in np.quantile(100 * sizes / held.tested.y[0], [0.5, 0.9])
    )
    return f"Half of the predictions are within {half} of the truth, and nine in ten within {most}."


def _of_errors(findings: Findings, case: Case, linear: Case, constant: Case) -> list[str]:
    target, ours, theirs = findings.evaluation.data.target.name, case.measures, linear.measures
    ratio = ours["mae"] / theirs["mae"] if theirs["mae"] else 1.0
    comparison = "about the same"
    if abs(ratio - 1) >= _NOTICEABLE:
        comparison = (
            f"so this model's error is {abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}"
        )
    explained = f"It explains {np.floor(1000 * ours['r2']) / 10:g}% of the variation in {target}"
    if not ours["r2"] > _NOTICEABLE:
        explained = f"It explains next to none of the variation in {target}"
    # No row was held out between the levels of a design.
    spread = "" if case.kind == "between" else f"{_spread_in_words(findings, case)} "
    unit = findings.model.state.schema.target_reading.unit
    return [
        f"misses {target} by {show(ours['mae'])}{f' {unit}' if unit else ''} on average.",
        f"A straight-line model misses by {show(theirs['mae'])}, {comparison}. "
        f"Always guessing one typical value misses by {show(constant.measures['mae'])}.",
        f"{spread}{explained}.",
    ]


def _of_losses(case: Case, linear: Case, constant: Case) -> list[str]:
    gain = 1 - case.loss / constant.loss if constant.loss else 0.0
    standing = f"{gain:.1%} better than" if gain >= _NO_GAIN else "no better than"
    return [
        f"has a {HEADINGS[case.loss_name]} of {show(case.loss)}, which is {standing} a constant's "
        f"{show(constant.loss)}.",
        f"A linear model has {show(linear.loss)}; lower is better.",
    ]


def _of_classes(findings: Findings, case: Case, constant: Case) -> str:
    assert case.held_out
    evaluation = findings.evaluation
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


def verdict(findings: Findings) -> list[str]:
    (rows, headline), *others = findings.cases.items()
    main, linear = findings.scores[0], findings.scores[-1]
    case, of_lines, of_constant = (s.like(headline) for s in (main, linear, findings.constant))
    start = "On rows it had not seen" + ("" if rows == USUAL_ROWS else f", {rows}")
    start = rows.capitalize() if case.kind == "between" else start
    if case.loss_name == "rmse":
        own, *beside = _of_errors(findings, case, of_lines, of_constant)
        rest = [f"It misses by {show(main.like(c).measures['mae'])} {rows}." for rows, c in others]
        return [f"{start}, the model {own}", *beside, *rest]
    own, *beside = _of_losses(case, of_lines, of_constant)
    sentences = [f"{start}, the model {own}", *beside]
    if findings.evaluation.classify:
        sentences.append(_of_classes(findings, case, of_constant))
    if share := case.measures.get("share_below"):
        sentences.append(f"{share:.1%} of those rows lie at or below its prediction.")
    name = HEADINGS[case.loss_name]
    return sentences + [f"Its {name} is {show(main.like(c).loss)} {rows}." for rows, c in others]
