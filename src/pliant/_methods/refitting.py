"""The terms of a fitted formula, with coefficients from other rows."""

from dataclasses import replace

from pliant._data.rows import Rows
from pliant._formula.learner import QUASI_POISSON, FormulaLearner
from pliant._mars.model import MarsModel
from pliant._mars.plan import Plan


def refitter(plain: FormulaLearner, model: MarsModel, family: str, samples: Rows) -> FormulaLearner:
    """`plain` has the settings, and `family` names the one that `model` was fitted by."""
    recipe, plan = plain.recipe, Plan(model.features)
    if model.response.link_name == "log" and recipe.family.link.name == "identity":
        least = min(profile.ordered[0] for profile in samples.target_profiles())
        if least < 0 or (least == 0 and (recipe.family.reweighted or model.coef.shape[1] > 1)):
            raise ValueError(f"The model has a log link, but the target has {least:g}.")
        if least == 0 or family == QUASI_POISSON.name:
            recipe = replace(recipe, family=QUASI_POISSON)
        else:
            plan = replace(plan, log_target=True)
    recipe = replace(recipe, plan=plan, given=model, smooth=False, max_kept=None)
    return FormulaLearner.settled(recipe, plain.level_counts, plain.leads)
