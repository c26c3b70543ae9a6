"""Whether the parts of a bundle fit together.

The hash shows that a file is as it was written, not that its writer was right. What passes here
cannot fail later on an index, a shape or a sum, and its sizes are known before anything is built.
Each check raises ValueError.
"""

import math
import re
from collections.abc import Collection, Iterable

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import FilterSpec, Particles
from edgesched.filters.discrete.operators import Contraction, Dense, Operators, Stage
from edgesched.model import Model
from edgesched.model.sensors import Categorical, Gaussian, Sensor
from edgesched.policies.rules import Choices

MOST_EXACT_STATES = 1 << 24
MOST_PARTICLES = 100_000
MOST_SUBSETS = 4096
MOST_SLOW_TOGETHER = 12
MOST_AMOUNT = 1e18  # of a cost, price or budget
_MOST_STAGE_WIDTH = 1 << 27


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is malformed")


def distinct_below(indices: Collection[int], count: int) -> bool:
    return len(set(indices)) == len(indices) and all(0 <= index < count for index in indices)


def _amounts(*numbers: float | None) -> bool:
    return all(0 <= number <= MOST_AMOUNT for number in numbers if number is not None)


def _stochastic(table: Floats, *shape: int) -> bool:
    fits = table.shape == shape and table.dtype.kind == "f" and table.size
    return bool(fits and table.min() >= 0 and np.abs(table.sum(axis=-1) - 1).max() < 1e-8)


def _sum_to_one(chances: Iterable[float]) -> bool:
    listed = np.array(list(chances), float)
    return _stochastic(listed, len(listed))


def check_model(model: Model) -> None:
    count, schedule = len(model.variables), model.schedule
    require(0 < len(model.variable_index) == count and 0 < len(model.sensor_index) == len(model.sensors), "a name")
    for each in model.variables:
        require(distinct_below(each.parents, count) and _stochastic(each.initial, each.size), each.name)
        require(all(isinstance(value, str) or math.isfinite(value) for value in each.values), each.name)
        require(_stochastic(each.table, model.combinations(each.parents), each.size), each.name)
    for control in model.controls:
        require(distinct_below(control.tables, count), control.name)
        for index, table in control.tables.items():
            require(_stochastic(table, *model.variables[index].table.shape), control.name)
    require(not model.controls or _sum_to_one(each.probability for each in model.controls), "a control's probability")
    for sensor in model.sensors:
        require(distinct_below(sensor.watches, count) and _sound(sensor, model), f"the sensor {sensor.name}")
    for alarm in model.alarms:
        require(0 <= alarm.variable < count, alarm.name)
        require(0 <= alarm.value < len(model.variables[alarm.variable].values), alarm.name)
    groups = (*(schedule.subsets or ()), *schedule.exclusive)
    require(all(distinct_below(group, len(model.sensors)) for group in groups), "the schedule")
    require(_amounts(schedule.max_silence), "the schedule")
    require(0 < model.step_seconds <= 1e9 and 1 <= model.score_from <= model.episode_steps, "the step or episode")


def _sound(sensor: Sensor, model: Model) -> bool:
    response, rows = sensor.response, model.combinations(sensor.watches)
    if not (sensor.watches and _amounts(sensor.cost, sensor.switch_on_cost, sensor.warmup)):
        return False
    if isinstance(response, Gaussian):
        return response.mean.shape == response.sd.shape == (rows,) and bool(response.sd.min() >= 1e-100)
    if isinstance(response, Categorical):
        return _stochastic(response.table, rows, len(response.readings))
    edges = response.edges
    return bool(edges) and all(map(math.isfinite, edges)) and _stochastic(response.table, rows, len(edges) + 1)


def check_choices(model: Model, choices: Choices) -> None:
    require(any(choices.subsets) and len(choices.subsets) <= MOST_SUBSETS, "the list of subsets")
    for subset in choices.subsets:
        require(distinct_below(subset, len(model.sensors)), "a subset")
        require(sum(model.sensors[sensor].warmup > 0 for sensor in subset) <= MOST_SLOW_TOGETHER, "a subset")
    require(_amounts(choices.price, choices.budget) and choices.budget != 0, "the price or budget")
    require(choices.budget is None or () in choices.subsets, "the list of subsets")


def check_network(onnx: bytes) -> None:
    """onnxruntime 1.21 reads external data from an absolute path, whatever folder it is confined to.

    A tensor names its file under the key "location". protobuf puts the key's length before it: 8,
    which ends in a zero byte if it is padded. Neither byte can stand before a user's text in the metadata.
    """
    if re.search(rb"[\x00\x08]location", onnx):
        raise ValueError("its network names a file of external data")


def check_engine(model: Model, engine: FilterSpec) -> None:
    if isinstance(engine, Particles):
        require(1 <= engine.count <= MOST_PARTICLES, "the number of particles")
        return
    require(model.state_count <= MOST_EXACT_STATES, "the number of states")
    require(sorted(engine.layout) == list(range(len(model.variables))), "the layout")
    require(len(engine.routes) == max(1, len(model.controls)), "the list of routes")
    require(_sum_to_one(branch.weight for branch in engine.unknown), "the unknown control")
    for route in {*engine.routes, *(branch.route for branch in engine.unknown)}:
        _check_route(engine, route, model.state_count)


def _check_route(operators: Operators, route: tuple[int, ...], states: int) -> None:
    weights = np.full((1, states), 1 / states)
    for stage in (operators.stages[place] for place in route):
        require(_fits(stage, weights.shape[1]), "an operator")
        weights = stage.apply(weights)
    require(route and _stochastic(weights, 1, states), "an operator")


def _fits(stage: Stage, width: int) -> bool:
    """Whether the stage takes this width, has no negative entry, and gives a width that can be held."""
    if isinstance(stage, Dense):
        return stage.matrix.ndim == 2 and bool(stage.matrix.min() >= 0)
    if isinstance(stage, Contraction):
        _, consumed, new = stage.kernel.shape
        sized = math.prod(stage.shape) == width and width * new <= consumed * _MOST_STAGE_WIDTH
        return sized and bool(stage.kernel.min() >= 0)
    if stage.entries is not None and stage.entries.min() < 0:
        return False
    return bool(stage.targets.max() < stage.width <= _MOST_STAGE_WIDTH)
