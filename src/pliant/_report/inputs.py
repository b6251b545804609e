"""The part of the report on what matters: importances, effects, knots and a joint effect."""

from collections import Counter
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

import pliant.plots as plots
from pliant._analysis.measures import classes_of_interest
from pliant._data.sample import spread_of
from pliant._estimators.mars_base import MarsEstimator
from pliant._explain.summary import show
from pliant._explain.sweeps import cycles_in
from pliant._report.findings import Findings
from pliant._report.pictures import Picture, render
from pliant.plots._canvas import COLOURS
from pliant.plots._effect_tables import COVERAGE, Effect, Predicted, effect_of, predicted_by
from pliant.plots._effects import draw_effect
from pliant.plots._interactions import draw_interaction, interaction_of
from pliant.plots._probe import formula_of

_EFFECTS = 6  # two rows of the gallery
_RANKED_ROWS = 5_000  # enough to rank interactions
_SLIGHT = 0.05  # of the target's deviation: a cycle that moves the prediction less gets no plot


def _outputs(findings: Findings) -> list[int]:
    """Of two classes the rarer; of more, the commonest that there are colours for."""
    if not findings.evaluation.classify:
        return [0]
    return classes_of_interest(findings.held_out())[: len(COLOURS)].tolist()


def _predicted(findings: Findings) -> Predicted | None:
    """Any model but a formula follows its training rows, so its own residuals would flatter it."""
    if isinstance(findings.model, MarsEstimator):
        return predicted_by(findings.probe)
    held, table = findings.held_out(), findings.probe.table
    assert table
    return Predicted(table.take(findings.table_rows(held)), held.predictions)


def effects(findings: Findings) -> list[Effect]:
    """Of the main inputs. A date also has one for each of its cycles that matters."""
    probe, outputs, predicted = findings.probe, _outputs(findings), _predicted(findings)
    assert probe.table
    least = 0.0 if findings.evaluation.classify else _SLIGHT * spread_of(probe.table.y[0])
    found = []
    for name in plots.importance_table(findings.model)["input"][:_EFFECTS]:
        for cycle in None, *cycles_in(probe.schema, probe.x, probe.find(name)):
            effect = effect_of(probe, name, outputs, cycle, predicted=predicted)
            curve = effect.curves[0].prediction
            if not cycle or np.ptp(curve) > max(least, _SLIGHT**2 * np.abs(curve).max()):
                found.append(effect)
    return found


def _pair(findings: Findings) -> list[str]:
    """The only two inputs; or else the two whose joint terms vary most, or the two main ones."""
    probe, formula = findings.probe, formula_of(findings.model)
    names, used = probe.schema.names, list(plots.importance_table(findings.model)["input"])
    if used and len(names) == 2 and not probe.schema.exposure:
        return names
    if not formula or len(used) == 2:
        return used[:2] if used[1:] else []
    strength: Counter[tuple[int, int]] = Counter()
    for group, values in formula._mars.model.contributions(probe.x[:, :_RANKED_ROWS]).items():
        for pair in combinations(group, 2):
            strength[pair] += values.var()
    return [names[index] for pair, _ in strength.most_common(1) for index in pair]


def _caption(effect: Effect) -> str:
    sweep = effect.sweep
    words = f"The effect of {sweep.column.name}."
    if sweep.column.kind == "date":
        words = f"The trend in {sweep.column.name}."
    if len(sweep.grid) < len(sweep.column.levels):
        words += f" The {len(sweep.grid)} commonest of {len(sweep.column.levels):,} levels."
    return words


def input_pictures(findings: Findings, shown: list[Effect]) -> list[Picture]:
    if not shown:
        return []
    probe, output = findings.probe, _outputs(findings)[0]
    pictures = [render(partial(draw_effect, effect, probe), _caption(effect)) for effect in shown]
    if len(probe.x) > 2:
        caption = "How much the model relies on each input."
        pictures.insert(0, render(partial(plots.plot_importance, findings.model), caption))
    if pair := _pair(findings):
        joint = interaction_of(probe, pair[0], pair[1], output)
        caption = f"{pair[0]} and {pair[1]} together. Trust it only where such rows occur."
        picture = render(partial(draw_interaction, joint, probe.label(output)), caption)
        pictures.insert(0 if len(probe.x) == 2 else len(pictures), picture)  # then it is the model
    return pictures


def knots_table(findings: Findings) -> dict[str, list[Any]]:
    probe, table = findings.probe, dict[str, list[Any]]()
    for knot in probe.knots(_outputs(findings)[0], COVERAGE):
        column = probe.schema.columns[knot.input]
        if column.kind == "date":
            cells = [column.show(round(value)) for value in knot[1:]]
        else:  # as many digits as tell the ends apart, which a year or a coordinate needs
            is_fine = show(knot.lower) == show(knot.upper)
            cells = [column.show(value) if is_fine else show(value) for value in knot[1:]]
        row = {"input": column.label, "knot": cells[0], "90% interval": " to ".join(cells[1:])}
        for name, cell in row.items():
            table.setdefault(name, []).append(cell)
    return table
