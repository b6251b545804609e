"""The settings that say what is predicted: `loss`, its `power` or `quantile`, and `exposure`."""

from dataclasses import replace
from typing import Any

from pliant._data.rows import Rows
from pliant._data.sample import Target
from pliant._data.schema import Exposure, Schema
from pliant._estimators import settings
from pliant._families.losses import LOSSES, Loss


def loss_of(owner: Any, target: Target, samples: Rows) -> Loss:
    """The loss that was asked for, if it suits the target."""
    loss = Loss(settings.choice(owner, "loss", LOSSES))
    for name, family in LOSSES.items():
        if not (setting := family.setting):
            continue
        value = settings.number(owner, setting.name, setting.low, setting.high, strict=True)
        if name == loss.name:
            loss = Loss(name, value)
        elif value != setting.default:
            raise ValueError(f"{setting.name} applies only to loss={name!r}.")
    if loss.family.reweighted:
        if len(target.names) > 1:
            raise ValueError(f"loss={loss.name!r} takes one output, not {len(target.names)}.")
        loss.family.check_target(target.names[0], samples.target_profiles()[0])
    return loss


def with_exposure(owner: Any, schema: Schema) -> Schema:
    if owner.exposure is None:
        return schema
    index = settings.position("exposure", owner.exposure, schema.names)
    if schema.columns[index].kind != "number":
        raise ValueError(f"exposure must be a column of numbers, unlike {schema.names[index]!r}.")
    return replace(schema, exposure=Exposure(index))
