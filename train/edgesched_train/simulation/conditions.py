"""An alarm's condition in simulated truth: whether it holds, and how to bring it about or keep it off."""

from abc import ABC, abstractmethod
from functools import singledispatch

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Alarm, Model
from edgesched.model.linear import System
from edgesched.model.numbers import Threshold, sensor_sd

_HURRY = 0.1  # chances are raised to this power, so that a rare move comes soon and an impossible one never
_CLEAR_SDS = 4.0  # a forced number lies this far from its limit, in errors of its best sensor


class Condition(ABC):
    """States are [row, part]. `moved` is where the model took `before`, and may be written over."""

    @abstractmethod
    def holds(self, states: Floats) -> Bools: ...

    @abstractmethod
    def keep_off(self, before: Floats, moved: Floats) -> Floats: ...

    @abstractmethod
    def bring_on(self, before: Floats, moved: Floats, rng: np.random.Generator) -> Floats:
        """Where it holds it is kept. Elsewhere it begins, or comes nearer if the model does not allow that yet."""

    def would_end(self, moved: Floats) -> Bools:
        """Where the model would have ended an event that was under way."""
        return ~self.holds(moved)


class _Value(Condition):
    def __init__(self, alarm: Alarm, model: Model) -> None:
        self._model, self._index, variable = model, alarm.variable, model.variables[alarm.variable]
        self._is_on = np.arange(variable.size) // variable.regimes == alarm.value  # [state]
        self._calmest = int(np.where(self._is_on, -1, variable.initial).argmax())

    def holds(self, states: Ints) -> Bools:
        holds: Bools = self._is_on[states[:, self._index]]
        return holds

    def keep_off(self, before: Ints, moved: Ints) -> Ints:
        stayed = np.where(self.holds(before), self._calmest, before[:, self._index])
        moved[:, self._index] = np.where(self.holds(moved), stayed, moved[:, self._index])
        return moved

    def bring_on(self, before: Ints, moved: Ints, rng: np.random.Generator) -> Ints:
        moved[:, self._index] = np.where(
            self.holds(before) & ~self.holds(moved), before[:, self._index], moved[:, self._index]
        )
        if (rows := np.flatnonzero(~self.holds(moved))).size:
            chances = self._chances(self._index, before[rows]) * self._is_on
            can_begin = chances.any(axis=1)
            moved[rows[can_begin], self._index] = _draw(chances[can_begin], rng)
            if (rows := rows[~can_begin]).size:
                for index in self._causes():
                    moved[rows, index] = _draw(self._chances(index, before[rows]) ** _HURRY, rng)
        return moved

    def _chances(self, index: int, states: Ints) -> Floats:
        """[row, next state] of one variable, under an unknown control."""
        model, variable = self._model, self._model.variables[index]
        rows = model.rows(states, variable.parents)
        tables = [each.probability * each.tables.get(index, variable.table)[rows] for each in model.controls]
        chances: Floats = np.sum(tables, axis=0) if tables else variable.table[rows]
        return chances

    def _causes(self) -> list[int]:
        """The variable and all that it depends on."""
        found = [self._index]
        for index in found:
            found += sorted(set(self._model.variables[index].parents).difference(found))
        return found


def _draw(weights: Floats, rng: np.random.Generator) -> Ints:
    drawn: Ints = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    return drawn


class _Limit(Condition):
    """The number's level jumps. With two limits it goes past the upper one."""

    def __init__(self, alarm: Threshold, model: Model) -> None:
        self._system, index = System(model.numbers, model.step_seconds), alarm.variable
        number, self._show = model.numbers[index], self._system.show[index]
        self._level, start = self._system.levels[index], self._system.start[index]
        error = min((sensor_sd(each.response) for each in model.sensors if each.watches == (index,)), default=0.0)
        margin = max(_CLEAR_SDS * error, number.tolerance)
        inward = min(margin, (alarm.above - alarm.below) / 2)
        past = (alarm.above + margin, np.inf) if np.isfinite(alarm.above) else (-np.inf, alarm.below - margin)
        bounds = [(alarm.below, alarm.above), (alarm.below + inward, alarm.above - inward), past]
        self._limits, self._off, self._on = number.warp(np.array(bounds)) - start

    def _warped(self, states: Floats) -> Floats:
        warped: Floats = states[:, : len(self._show)] @ self._show
        return warped

    def holds(self, states: Floats) -> Bools:
        warped = self._warped(states)
        holds: Bools = (warped < self._limits[0]) | (warped > self._limits[1])
        return holds

    def _within(self, states: Floats, bounds: Floats) -> Floats:
        warped = self._warped(states)
        states[:, self._level] += np.clip(warped, *bounds) - warped
        return states

    def keep_off(self, before: Floats, moved: Floats) -> Floats:
        return self._within(moved, self._off)

    def bring_on(self, before: Floats, moved: Floats, rng: np.random.Generator) -> Floats:
        return self._within(moved, self._on)

    def would_end(self, moved: Floats) -> Bools:
        """The model says nothing of how long a jump lasts."""
        return np.zeros(len(moved), bool)


@singledispatch
def condition_of(alarm: Alarm, model: Model) -> Condition:
    return _Value(alarm, model)


condition_of.register(Threshold, _Limit)
