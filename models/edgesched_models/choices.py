"""From a model's schedule and the user's budget to the list of subsets that a policy chooses among."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgesched.bundle.checks import MOST_AMOUNT, MOST_SLOW_TOGETHER, MOST_SUBSETS
from edgesched.errors import InputError, ModelError, unknown_name
from edgesched.model import Model
from edgesched.policies.rules import Choices, Rules

_MOST_SEARCHED = 50 * MOST_SUBSETS


def restrict_sensors(model: Model, names: Sequence[str]) -> Model:
    """The model with only these sensors."""
    for name in names or [""]:
        if name not in model.sensor_index:
            raise InputError(f"--sensors: {unknown_name('sensor', name, model.sensor_index)}")
    kept = {old: new for new, old in enumerate(sorted({model.sensor_index[name] for name in names}))}
    schedule = model.schedule
    subsets = schedule.subsets and tuple(
        tuple(kept[s] for s in each) for each in schedule.subsets if set(each) <= set(kept)
    )
    exclusive = tuple(tuple(kept[sensor] for sensor in group if sensor in kept) for group in schedule.exclusive)
    return replace(
        model,
        sensors=tuple(model.sensors[sensor] for sensor in kept),
        schedule=replace(schedule, subsets=subsets, exclusive=exclusive, at_most=min(schedule.at_most, len(kept))),
    )


def make_choices(model: Model, budget: float | None = None, price: float = 0.0) -> Choices:
    """A budget always allows reading nothing. One that cannot be met is refused."""
    if budget is not None and not 0 < budget <= MOST_AMOUNT:
        raise InputError(f"--budget is {budget}; it must be above 0, and at most {MOST_AMOUNT:g}.")
    if not 0 <= price <= MOST_AMOUNT:
        raise InputError(f"--price is {price}; it must be from 0 to {MOST_AMOUNT:g}.")
    subsets = _subsets(model)
    if budget is not None and () not in subsets:
        subsets.insert(0, ())
    choices = Choices(tuple(subsets), budget, price)
    _check_silence(model, Rules(model, choices))
    return choices


def _subsets(model: Model) -> list[tuple[int, ...]]:
    schedule = model.schedule
    subsets = _combinations(model) if schedule.subsets is None else list(schedule.subsets)
    if not any(subsets):
        raise ModelError(
            f"{model.name}: the schedule allows no sensor to be read. Loosen [schedule], or keep more sensors."
        )
    if len(subsets) > MOST_SUBSETS:
        raise _too_many(model)
    slow_counts = [sum(model.sensors[sensor].warmup > 0 for sensor in subset) for subset in subsets]
    if max(slow_counts) > MOST_SLOW_TOGETHER:
        raise ModelError(f"{model.name}: at most {MOST_SLOW_TOGETHER} sensors with a warm-up may be on together.")
    return subsets


def _combinations(model: Model) -> list[tuple[int, ...]]:
    """By size, then in the sensors' order."""
    schedule, count = model.schedule, len(model.sensors)
    clashes = [{other for group in schedule.exclusive if sensor in group for other in group} for sensor in range(count)]
    layer: list[tuple[int, ...]] = [()]
    subsets = list(layer) if schedule.at_least == 0 else []
    for size in range(1, schedule.at_most + 1):
        end, grown = count - max(0, schedule.at_least - size), []  # leave room to reach at_least
        for subset in layer:
            grown += [
                (*subset, new) for new in range(subset[-1] + 1 if subset else 0, end) if clashes[new].isdisjoint(subset)
            ]
            if len(grown) + len(subsets) > _MOST_SEARCHED:
                raise _too_many(model)
        layer = grown
        subsets += layer if size >= schedule.at_least else []
    return subsets


def _too_many(model: Model) -> ModelError:
    return ModelError(
        f"{model.name}: the schedule allows more than {MOST_SUBSETS:,} subsets of sensors, which is the limit. "
        "Lower schedule.at_most, list schedule.subsets, or keep fewer sensors with --sensors."
    )


def _check_silence(model: Model, rules: Rules) -> None:
    limit = model.schedule.max_silence
    if limit is None or rules.can_read_from_cold(1e-12 * rules.capacity, np.array([limit]))[0]:
        return
    in_time = rules.members.any(axis=1) & (rules.cold_waits <= limit)
    if not in_time.any():
        raise ModelError(f"{model.name}: no sensor warms up within schedule.max_silence = {limit} steps. Raise it.")
    raise InputError(
        f"{model.name}: a budget of {rules.income:g} a step cannot pay for a reading every {limit + 1} steps, as "
        f"schedule.max_silence = {limit} demands. Raise the budget to at least "
        f"{rules.cold_costs[in_time].min() / (limit + 1):.6g}, or allow a longer silence."
    )
