"""Whether a bundle's model and choices fit together. Its filter and its policy check themselves.

The hash shows that a file is as it was written, not that its writer was right. What passes here
cannot fail later on an index, a shape or a sum, and its sizes are known before anything is built.
Each check raises Malformed.
"""

import math

import numpy as np

from edgesched.arrays import are_places, is_stochastic
from edgesched.errors import require
from edgesched.model import HOURS, MOST_DAILY_FACTOR, MOST_DAILY_STATES, Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.numbers import Noisy
from edgesched.model.sensors import Sensor
from edgesched.model.zones import named_zone
from edgesched.policies.rules import MOST_AMOUNT, Choices

MOST_SUBSETS = 4096
MOST_SLOW_TOGETHER = 12


def _amounts(*numbers: float | None) -> bool:
    return all(0 <= number <= MOST_AMOUNT for number in numbers if number is not None)


def check_model(model: Model) -> None:
    schedule = model.schedule
    require(model.part_count and 0 < len(model.sensor_index) == len(model.sensors), "a name")
    _check_variables(model)
    for sensor in model.sensors:
        require(are_places(sensor.watches, model.part_count) and _is_sound(sensor, model), f"the sensor {sensor.name}")
    for alarm in model.alarms:
        require(alarm.fits(model) and 0 < alarm.clear_at <= alarm.raise_at <= 1, alarm.name)
        require(alarm.within is None or 1 <= alarm.within <= 10**9, alarm.name)
    groups = (*(schedule.subsets or ()), *schedule.exclusive, schedule.always + schedule.passive)
    require(all(are_places(group, len(model.sensors)) for group in groups), "the schedule")
    require(_amounts(schedule.max_silence), "the schedule")
    require(0 < model.step_seconds <= 1e9 and 1 <= model.score_from <= model.episode_steps, "the step or episode")
    require(not (model.variables and model.numbers), "the state")
    known = model.timezone is None or named_zone(model.timezone)
    require(known, f"its time zone {model.timezone}, which this machine lacks; install tzdata")


def _check_variables(model: Model) -> None:
    count = len(model.variables)
    require(len(model.variable_index) == count, "a name")
    for each in model.variables:
        require(are_places(each.parents, count) and is_stochastic(each.initial, each.size), each.name)
        require(all(isinstance(value, str) or math.isfinite(value) for value in each.values), each.name)
        require(is_stochastic(each.table, model.combinations(each.parents), each.size), each.name)
        if each.daily is not None:
            require(each.daily.shape == (len(each.values), HOURS) and model.state_count <= MOST_DAILY_STATES, each.name)
            require(1 / MOST_DAILY_FACTOR <= each.daily.min() <= each.daily.max() <= MOST_DAILY_FACTOR, each.name)
    for control in model.controls:
        require(are_places(control.tables, count), control.name)
        for index, table in control.tables.items():
            require(is_stochastic(table, *model.variables[index].table.shape), control.name)
    chances = np.array([each.probability for each in model.controls] or [1], float)
    require(is_stochastic(chances, len(chances)), "a control's probability")


def _is_sound(sensor: Sensor, model: Model) -> bool:
    limits = [*sensor.stuck_at.values(), *filter(None, (sensor.stuck, sensor.steady))]
    return (
        bool(sensor.watches)
        and _amounts(sensor.cost, sensor.switch_on_cost, sensor.warmup, sensor.misfit_slack)
        and sensor.plausible[0] <= sensor.plausible[1]
        and all(limit.reads > 0 for limit in limits)
        and isinstance(sensor.response, Noisy) == bool(model.numbers)
        and (sensor.levels is None or (isinstance(sensor.response, Gaussian) and sensor.levels.is_sound()))
        and not (sensor.steady and (sensor.response.readings or any(isinstance(each, str) for each in sensor.stuck_at)))
        and sensor.response.fits(model, sensor.watches)
    )


def check_choices(model: Model, choices: Choices) -> None:
    require(0 < len(choices.subsets) == len(set(choices.subsets)) <= MOST_SUBSETS, "the list of subsets")
    for subset in choices.subsets:
        require(are_places(subset, len(model.sensors)), "a subset")
        require(sum(model.sensors[sensor].warmup > 0 for sensor in subset) <= MOST_SLOW_TOGETHER, "a subset")
    require(_amounts(choices.price, choices.budget, choices.bank) and choices.budget != 0, "the price or budget")
    require(0 <= choices.checks <= 1 and 1 <= choices.assets <= 10**6, "the choices")
    require(choices.budget is None or () in choices.subsets, "the list of subsets")
