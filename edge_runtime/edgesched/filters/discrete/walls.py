"""Keeping a reading's noise away from hypotheses that it has nothing to do with.

A rare hypothesis has only a few particles. Each reading of a busy variable elsewhere would kill some of them by
chance, and the evidence that the hypothesis has gathered would soon be lost.

A *wall* is a variable that is all but surely in one state, and that is slow to enter it, so it has long been there.
Where the walls round a reading stand, the variables within them are independent of those beyond. So among the
particles that have those walls, only the variables within are resampled. Their weights stay in proportion, and all
that they hold beyond the walls is *sheltered*.
"""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.gaps import hastened
from edgesched.filters.discrete.strata import RARE
from edgesched.model import Model, Variable

_SLOW = 0.1  # the most chance in a step of entering a wall's state
_MOST_SENSED = 6  # busy variables within the walls; what lies beyond so many is better seen by their own sensors


@dataclass(frozen=True, slots=True)
class Shelter:
    """For one belief and one reading."""

    within: Ints  # variables
    particles: Ints  # those that have every wall round the reading, and nothing rare within

    def apply(self, before: Floats, weights: Floats, states: Ints, rng: np.random.Generator) -> None:
        """Turn a reweighting into a resampling, in place. The weights are [particle], before and after the reading."""
        before, after = before.take(self.particles), weights.take(self.particles)
        sums, favour = after.cumsum(), after / np.maximum(before, 1e-300)
        if not sums[-1]:
            return
        weights[self.particles] = before * (sums[-1] / before.sum())
        # A particle keeps its own variables as far as the reading favours them. That is the least change.
        losers = self.particles[rng.random(len(favour)) * favour.max() >= favour]
        heights = (rng.permutation(len(losers)) + rng.random()) * (sums[-1] / max(len(losers), 1))
        donors = self.particles.take(sums.searchsorted(heights, side="right"), mode="clip")
        within = states.T[self.within]
        within[:, losers] = within.take(donors, axis=1)
        states.T[self.within] = within


def _slow_to_enter(model: Model, index: int, variable: Variable) -> Bools:
    """[state]. A state that is soon left under any parents is never a wall."""
    if index not in variable.parents:
        return np.zeros(variable.size, bool)
    before = model.combinations(variable.parents[: variable.parents.index(index)])
    most = variable.table.reshape(before, variable.size, -1, variable.size).max(axis=(0, 2))  # [from, to]
    slow: Bools = (most.diagonal() > 1 - RARE) & ((most - np.diag(most.diagonal())).max(axis=0) <= _SLOW)
    return slow


class Walls:
    def __init__(self, model: Model, may_be_rare: set[int]) -> None:
        self._model, self._may_be_rare = model, may_be_rare
        self._slow = [_slow_to_enter(model, *each) for each in enumerate(hastened(model, 1).variables)]
        self._candidates = {index for index, slow in enumerate(self._slow) if slow.any()}
        self._sensed = {variable for sensor in model.sensors for variable in sensor.watches} - self._candidates
        self._neighbours: list[set[int]] = [set() for _ in model.variables]
        self._families = [tuple({index, *variable.parents}) for index, variable in enumerate(model.variables)]
        controlled = [tuple(control.tables) for control in model.controls]
        for tie in (*self._families, *controlled, *(sensor.watches for sensor in model.sensors)):
            for variable in tie:
                self._neighbours[variable].update(tie)

    def shelter(self, before: Floats, after: Floats, states: Ints, watches: tuple[int, ...]) -> Shelter | None:
        """For [particle] weights before and after a reading, and [particle, variable] states."""
        if not self._candidates:
            return None
        within, seen, sensed = list[int](), set(watches), 0
        waiting, is_ordinary = list(watches), np.ones(len(before), bool)
        for variable in waiting:
            if (state := self._standing(before, states, variable)) is not None:
                is_ordinary &= states[:, variable] == state
            elif sensed < _MOST_SENSED or variable in watches:
                within.append(variable)
                sensed += variable in self._sensed
                waiting += sorted(self._neighbours[variable] - seen)
                seen |= self._neighbours[variable]
        if len(within) in (0, len(self._slow)):
            return None
        # Resampling would lose what is rare within the walls, so those particles keep their new weights.
        for variable in self._may_be_rare.intersection(within):
            rows, own = self._model.rows(states, self._families[variable]), states[:, variable]
            is_ordinary &= (np.minimum(np.bincount(rows, before), np.bincount(rows, after)) * len(own) > 1).take(rows)
            is_ordinary &= (np.bincount(own, after) > RARE).take(own)
        return Shelter(np.array(within), np.flatnonzero(is_ordinary)) if is_ordinary.any() else None

    def _standing(self, weights: Floats, states: Ints, variable: int) -> int | None:
        """The variable's state, if it is a wall."""
        if variable not in self._candidates:
            return None
        chances = np.bincount(states[:, variable], weights)
        state = int(chances.argmax())
        return state if chances[state] > 1 - RARE and self._slow[variable][state] else None
