"""The model as plain arrays: discrete variables that move by tables, and sensors that watch them."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.errors import InputError, unknown_name
from edgesched.model.sensors import Sensor

UNKNOWN = -1
"""The control index that stands for an unknown control, or for a model with no controls."""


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


@dataclass(frozen=True)
class Alarm:
    """Raised when P(variable = value) reaches `raise_at`; cleared when it falls below `clear_at`."""

    name: str
    variable: int
    value: int  # index into the variable's values
    raise_at: float
    clear_at: float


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
    def variable_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def sensor_index(self) -> dict[str, int]:
        return {sensor.name: index for index, sensor in enumerate(self.sensors)}

    @cached_property
    def control_index(self) -> dict[str, int]:
        return {control.name: index for index, control in enumerate(self.controls)}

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
