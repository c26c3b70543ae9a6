"""From a model's schedule and the user's budget to the list of subsets that a policy chooses among."""

from collections.abc import Sequence
from dataclasses import replace

from edgesched.bundle.checks import MOST_SLOW_TOGETHER, MOST_SUBSETS
from edgesched.errors import InputError, ModelError, unknown_name
from edgesched.model import Model
from edgesched.model.budgets import parse_bank
from edgesched.policies.rules import BANKED_STEPS, MOST_AMOUNT, Choices, Rules, check_budget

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
    always, passive = (tuple(kept[each] for each in own if each in kept) for own in (schedule.always, schedule.passive))
    return replace(
        model,
        sensors=tuple(model.sensors[sensor] for sensor in kept),
        schedule=replace(
            schedule,
            subsets=subsets,
            exclusive=exclusive,
            at_most=min(schedule.at_most, len(kept)),
            always=always,
            passive=passive,
        ),
    )


def make_choices(
    model: Model,
    budget: float | None = None,
    price: float = 0.0,
    bank: float = BANKED_STEPS,
    guards: bool = True,
    assets: int = 1,
) -> Choices:
    """The budget is for all `assets`, and always allows reading nothing.

    Choices under which the rules could not be kept are refused.
    """
    if not 0 <= price <= MOST_AMOUNT:
        raise InputError(f"--price is {price}; it must be from 0 to {MOST_AMOUNT:g}.")
    check_budget(budget)
    subsets = _subsets(model)
    if budget is not None and () not in subsets:
        subsets.insert(0, ())
    share, bank = budget and budget / assets, parse_bank(bank, model.step_seconds)
    rules = Rules(model, Choices(tuple(subsets), share, price, bank, guards, assets=assets))
    rules.check(assets)
    for alarm, is_visible in zip(model.alarms, rules.patrol.is_visible if rules.patrol else (), strict=True):
        if not is_visible:
            raise ModelError(
                f"{model.name}: no sensor that may be read can show the alarm {alarm.name}, so it would never be "
                "raised. Add such a sensor, keep it in the schedule and in --sensors, or remove the alarm."
            )
    return rules.choices


def _subsets(model: Model) -> list[tuple[int, ...]]:
    schedule = model.schedule
    subsets = _combinations(model) if schedule.subsets is None else list(schedule.subsets)
    if not any(subsets):
        if len(schedule.always + schedule.passive) == len(model.sensors):
            return [()]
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
    schedule = model.schedule
    sensors = [each for each in range(len(model.sensors)) if each not in schedule.always + schedule.passive]
    places, count = {sensor: place for place, sensor in enumerate(sensors)}, len(sensors)
    clashes = [
        {places.get(other) for group in schedule.exclusive if each in group for other in group} for each in sensors
    ]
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
    return [tuple(sensors[place] for place in subset) for subset in subsets]


def _too_many(model: Model) -> ModelError:
    return ModelError(
        f"{model.name}: the schedule allows more than {MOST_SUBSETS:,} subsets of sensors, which is the limit. "
        "Lower schedule.at_most, list schedule.subsets, or keep fewer sensors with --sensors."
    )
