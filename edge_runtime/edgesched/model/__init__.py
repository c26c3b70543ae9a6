"""The model as plain arrays: discrete variables that move by tables, or numbers, and sensors that watch them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.errors import InputError, unknown_name
from edgesched.model.alarms import Alarm
from edgesched.model.numbers import Number
from edgesched.model.sensors import Sensor
from edgesched.model.zones import named_zone

__all__ = [
    "HOURS",
    "MOST_DAILY_FACTOR",
    "MOST_DAILY_STATES",
    "UNKNOWN",
    "Alarm",
    "Control",
    "Model",
    "Schedule",
    "Variable",
    "align",
]

UNKNOWN = -1
"""The control index that stands for an unknown control, or for a model with no controls."""
HOURS = 24
MOST_DAILY_FACTOR = 1e6  # and its inverse is the least
MOST_DAILY_STATES = 256  # each hour needs a dense matrix


@dataclass(frozen=True, eq=False)
class Variable:
    """One part of the state.

    Each value may stand for several hidden regimes. Tables are over the variable's *states*, which
    are (value, regime) pairs with the regime changing fastest. Users only ever see values.
    """

    name: str
    values: tuple[Value, ...]
    initial: Floats  # [state]
    parents: tuple[int, ...]
    table: Floats  # [parents' previous states, the last changing fastest; next state]
    regimes: int = 1
    daily: Floats | None = None  # [value, hour]: factors on the odds of a change to each value

    @property
    def size(self) -> int:
        return len(self.values) * self.regimes


@dataclass(frozen=True, eq=False)
class Control:
    """A known input. Under it, some variables move by other tables over the same parents."""

    name: str
    probability: float
    tables: dict[int, Floats]


@dataclass(frozen=True)
class Schedule:
    """Which sensors may be on together, and how long all of them may go unread."""

    at_least: int = 1
    at_most: int = 1
    subsets: tuple[tuple[int, ...], ...] | None = None  # in place of the two counts
    exclusive: tuple[tuple[int, ...], ...] = ()  # at most one sensor of each group is on
    max_silence: int | None = None
    always: tuple[int, ...] = ()  # read in every step, outside the choice
    passive: tuple[int, ...] = ()  # never asked, and believed whenever they arrive


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    variables: tuple[Variable, ...]
    sensors: tuple[Sensor, ...]
    controls: tuple[Control, ...] = ()
    schedule: Schedule = field(default_factory=Schedule)
    alarms: tuple[Alarm, ...] = ()
    step_seconds: float = 1.0
    episode_steps: int = 100
    score_from: int = 1
    control_column: str | None = None  # where logs hold the control
    numbers: tuple[Number, ...] = ()  # in place of variables
    timezone: str | None = None  # of their daily patterns; None is that of each time given

    @cached_property
    def part_names(self) -> list[str]:
        """Of the parts of the state that a sensor can watch."""
        return [variable.name for variable in self.variables] + [number.name for number in self.numbers]

    @cached_property
    def tracked(self) -> tuple[Number, ...]:
        """The numbers that users are given estimates of."""
        return tuple(number for number in self.numbers if not number.helper)

    @property
    def part_count(self) -> int:
        return len(self.part_names)

    def wall_clock(self, time: datetime) -> float:
        """Seconds since 1970 as the local clock shows them, which is what a daily cycle follows."""
        offset = time.utcoffset() if isinstance(time, datetime) else None
        if offset is None:
            raise InputError(f"time must be a datetime with a zone, such as datetime.now().astimezone(), not {time!r}.")
        if self.timezone:
            offset = time.astimezone(named_zone(self.timezone)).utcoffset() or timedelta()
        return time.timestamp() + offset.total_seconds()

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(variable.size for variable in self.variables)

    @cached_property
    def state_count(self) -> int:
        return math.prod(self.sizes)

    @cached_property
    def has_regimes(self) -> bool:
        return any(variable.regimes > 1 for variable in self.variables)

    @cached_property
    def follows_clock(self) -> bool:
        """Whether the time of day may matter to it."""
        return bool(self.numbers) or any(variable.daily is not None for variable in self.variables)

    @cached_property
    def variable_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def sensor_index(self) -> dict[str, int]:
        return {sensor.name: index for index, sensor in enumerate(self.sensors)}

    @cached_property
    def control_index(self) -> dict[str, int]:
        return {control.name: index for index, control in enumerate(self.controls)}

    @cached_property
    def sight(self) -> Floats:
        """[alarm, sensor]: how well one reading tells whether the alarm's condition holds. 0 is not at all."""
        return np.array([alarm.sight(self) for alarm in self.alarms]).reshape(len(self.alarms), len(self.sensors))

    def without_levels(self, assets: Iterable[str]) -> list[str]:
        """Those of these assets for which a sensor that has levels has none of their own."""
        known = [sensor.levels.rows for sensor in self.sensors if sensor.levels]
        return [asset for asset in assets if any(asset not in each for each in known)]

    def find_sensor(self, name: str) -> int:
        if name not in self.sensor_index:
            raise InputError(f"{self.name}: {unknown_name('sensor', name, self.sensor_index)}")
        return self.sensor_index[name]

    def find_control(self, name: str | None) -> int:
        """The control's index, or UNKNOWN for None."""
        if name is None:
            return UNKNOWN
        if name not in self.control_index:
            raise InputError(f"{self.name}: {unknown_name('control', name, self.control_index)}")
        return self.control_index[name]

    def tables(self, control: int) -> list[Floats]:
        """Each variable's table under a control; with no controls, the variables' own."""
        replaced = self.controls[control].tables if self.controls else {}
        return [replaced.get(index, variable.table) for index, variable in enumerate(self.variables)]

    def combinations(self, variables: tuple[int, ...]) -> int:
        return math.prod(self.sizes[variable] for variable in variables)

    def rows(self, states: Ints, variables: tuple[int, ...]) -> Ints:
        """For [..., variable] states, the row of each in a table over `variables`."""
        rows = np.zeros(states.shape[:-1], np.intp)
        for variable in variables:
            rows = rows * self.sizes[variable] + states[..., variable]
        return rows

    def visible(self, states: Ints) -> Ints:
        """[..., variable] states as indices of values."""
        aligned: Floats = states // np.array([variable.regimes for variable in self.variables])
        return aligned

    def named(self, value_indices: Ints) -> dict[str, Value]:
        """One index per variable, as {variable: value}."""
        pairs = zip(self.variables, value_indices.tolist(), strict=True)
        return {variable.name: variable.values[index] for variable, index in pairs}


def align(table: Floats, over: tuple[int, ...], onto: tuple[int, ...], sizes: tuple[int, ...]) -> Floats:
    """Re-index a [row, column] table whose rows run over the variables `over` to run over `onto`.

    `onto` holds all of `over`, in any order; the table is repeated across the others.
    """
    if over == onto:
        return table
    order = sorted(range(len(over)), key=lambda axis: onto.index(over[axis]))
    grid = table.reshape(*(sizes[each] for each in over), -1).transpose(*order, len(over))
    grid = grid.reshape(*(sizes[each] if each in over else 1 for each in onto), -1)
    return np.broadcast_to(grid, (*(sizes[each] for each in onto), table.shape[1])).reshape(-1, table.shape[1])
