"""The alarms' conditions in simulated truth: whether they hold, and how to bring one about or keep it off."""

from abc import ABC, abstractmethod

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model
from edgesched.model.linear import System
from edgesched.model.numbers import Threshold, sensor_sd

_HURRY = 0.1  # chances are raised to this power, so that a rare move comes soon and an impossible one never
_CLEAR_SDS = 4.0  # a forced number lies this far from its limit, in errors of its best sensor


class Conditions(ABC):
    """States are [row, part], and `alarms` names one for each row.

    `moved` is where the model took `before`, and may be written over.
    """

    @abstractmethod
    def all_hold(self, states: Floats) -> Bools:
        """[row, alarm]."""

    @abstractmethod
    def keep_off(self, alarms: Ints, before: Floats, moved: Floats) -> Floats: ...

    @abstractmethod
    def bring_on(self, alarms: Ints, before: Floats, moved: Floats, rng: np.random.Generator) -> Floats:
        """Where it holds it is kept. Elsewhere it begins, or comes nearer if the model does not allow that yet."""

    def holds(self, alarms: Ints, states: Floats) -> Bools:
        holds: Bools = self.all_hold(states)[np.arange(len(alarms)), alarms]
        return holds

    def would_end(self, alarms: Ints, moved: Floats) -> Bools:
        """Where the model would have ended an event that was under way."""
        return ~self.holds(alarms, moved)


class _Values(Conditions):
    def __init__(self, model: Model) -> None:
        variables = [model.variables[alarm.variable] for alarm in model.alarms]
        self._model, self._indices = model, np.array([alarm.variable for alarm in model.alarms])
        self._values = np.array([alarm.value for alarm in model.alarms])
        self._regimes = np.array([variable.regimes for variable in variables])
        self._calmest = np.array(
            [np.where(self._is_on(alarm), -1, each.initial).argmax() for alarm, each in enumerate(variables)]
        )

    def _is_on(self, alarm: int) -> Bools:
        """[state of its variable]."""
        is_on: Bools = np.arange(self._model.sizes[self._indices[alarm]]) // self._regimes[alarm] == self._values[alarm]
        return is_on

    def all_hold(self, states: Ints) -> Bools:
        holds: Bools = states[:, self._indices] // self._regimes == self._values
        return holds

    def _own(self, alarms: Ints) -> tuple[Ints, Ints]:
        return np.arange(len(alarms)), self._indices[alarms]

    def holds(self, alarms: Ints, states: Ints) -> Bools:
        holds: Bools = states[self._own(alarms)] // self._regimes[alarms] == self._values[alarms]
        return holds

    def keep_off(self, alarms: Ints, before: Ints, moved: Ints) -> Ints:
        own = self._own(alarms)
        stayed = np.where(self.holds(alarms, before), self._calmest[alarms], before[own])
        moved[own] = np.where(self.holds(alarms, moved), stayed, moved[own])
        return moved

    def bring_on(self, alarms: Ints, before: Ints, moved: Ints, rng: np.random.Generator) -> Ints:
        own = self._own(alarms)
        moved[own] = np.where(self.holds(alarms, before) & ~self.holds(alarms, moved), before[own], moved[own])
        is_off = ~self.holds(alarms, moved)
        for alarm in np.unique(alarms[is_off]).tolist():
            rows, index = np.flatnonzero(is_off & (alarms == alarm)), self._indices.item(alarm)
            chances = self._chances(index, before[rows]) * self._is_on(alarm)
            can_begin = chances.any(axis=1)
            moved[rows[can_begin], index] = _draw(chances[can_begin], rng)
            if (rows := rows[~can_begin]).size:
                for cause in self._causes(index):
                    moved[rows, cause] = _draw(self._chances(cause, before[rows]) ** _HURRY, rng)
        return moved

    def _chances(self, index: int, states: Ints) -> Floats:
        """[row, next state] of one variable, under an unknown control."""
        model, variable = self._model, self._model.variables[index]
        rows = model.rows(states, variable.parents)
        tables = [each.probability * each.tables.get(index, variable.table)[rows] for each in model.controls]
        chances: Floats = np.sum(tables, axis=0) if tables else variable.table[rows]
        return chances

    def _causes(self, variable: int) -> list[int]:
        """The variable and all that it depends on."""
        found = [variable]
        for index in found:
            found += sorted(set(self._model.variables[index].parents).difference(found))
        return found


def _draw(weights: Floats, rng: np.random.Generator) -> Ints:
    drawn: Ints = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    return drawn


class _Limits(Conditions):
    """A number's level jumps. With two limits it goes past the upper one."""

    def __init__(self, model: Model) -> None:
        system, indices = System(model.numbers, model.step_seconds), [alarm.variable for alarm in model.alarms]
        self._show, self._levels = system.show[indices], np.array(system.levels)[indices]
        alarms = [alarm for alarm in model.alarms if isinstance(alarm, Threshold)]
        bounds = np.array([_bounds(alarm, model) - system.start[alarm.variable] for alarm in alarms])
        self._limits, self._off, self._on = bounds.transpose(1, 2, 0)  # each is [low or high, alarm]

    def _warped(self, states: Floats) -> Floats:
        warped: Floats = states[:, : self._show.shape[1]] @ self._show.T
        return warped

    def all_hold(self, states: Floats) -> Bools:
        warped = self._warped(states)
        holds: Bools = (warped < self._limits[0]) | (warped > self._limits[1])
        return holds

    def _within(self, alarms: Ints, states: Floats, bounds: Floats) -> Floats:
        rows = np.arange(len(alarms))
        warped = self._warped(states)[rows, alarms]
        states[rows, self._levels[alarms]] += np.clip(warped, *bounds[:, alarms]) - warped
        return states

    def keep_off(self, alarms: Ints, before: Floats, moved: Floats) -> Floats:
        return self._within(alarms, moved, self._off)

    def bring_on(self, alarms: Ints, before: Floats, moved: Floats, rng: np.random.Generator) -> Floats:
        return self._within(alarms, moved, self._on)

    def would_end(self, alarms: Ints, moved: Floats) -> Bools:
        """The model says nothing of how long a jump lasts."""
        return np.zeros(len(moved), bool)


def _bounds(alarm: Threshold, model: Model) -> Floats:
    """Three warped ranges: between the limits, clearly between them, and clearly past one."""
    number = model.numbers[alarm.variable]
    error = min((sensor_sd(each.response) for each in model.sensors if each.watches == (alarm.variable,)), default=0.0)
    margin = max(_CLEAR_SDS * error, number.tolerance)
    inward = min(margin, (alarm.above - alarm.below) / 2)
    past = (alarm.above + margin, np.inf) if np.isfinite(alarm.above) else (-np.inf, alarm.below - margin)
    ranges = np.array([(alarm.below, alarm.above), (alarm.below + inward, alarm.above - inward), past])
    warped: Floats = number.warp(ranges)
    return warped


def conditions_of(model: Model) -> Conditions:
    """For a model that has alarms."""
    return _Limits(model) if model.numbers else _Values(model)
