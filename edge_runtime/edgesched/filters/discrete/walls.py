"""Keeping a reading's noise away from hypotheses that it has nothing to do with.

A rare hypothesis has only a few particles. Each reading of a busy variable elsewhere would kill some of them by
chance, and the evidence that the hypothesis has gathered would soon be lost.

A *wall* is a variable that is all but surely in one state, and that is slow to enter it, so it has long been there.
Where the walls round a reading stand, the variables within them are independent of those beyond. So a particle that
is unusual only beyond them is *sheltered*: it keeps its share of the weight, and copies the variables within from an
ordinary particle that the reading favours.
"""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.gaps import hastened
from edgesched.filters.discrete.strata import RARE
from edgesched.model import Model, Variable

_SLOW = 0.1  # the most chance in a step of entering a wall's state


@dataclass(frozen=True, slots=True)
class Shelter:
    """For one belief and one reading."""

    within: Ints  # variables
    sheltered: Ints  # particles
    ordinary: Ints  # particles, which hold at least half of the weight

    def apply(self, before: Floats, weights: Floats, states: Ints, rng: np.random.Generator) -> float:
        """Correct, in place, the [particle] posterior and its states. Returns the factor that the evidence gains."""
        sums = weights.take(self.ordinary).cumsum()
        if not sums[-1]:
            return 1.0
        weights[self.sheltered] = before.take(self.sheltered) * (sums[-1] / before.take(self.ordinary).sum())
        heights = rng.random(len(self.sheltered)) * sums[-1]
        donors = self.ordinary.take(sums.searchsorted(heights, side="right"), mode="clip")
        within = states.T[self.within]
        within[:, self.sheltered] = within.take(donors, axis=1)
        states.T[self.within] = within
        weights /= (total := weights.sum())
        return float(total)


def _slow_to_enter(model: Model, index: int, variable: Variable) -> Bools:
    """[state]. A state that is soon left under any parents is never a wall."""
    if index not in variable.parents:
        return np.zeros(variable.size, bool)
    before = model.combinations(variable.parents[: variable.parents.index(index)])
    most = variable.table.reshape(before, variable.size, -1, variable.size).max(axis=(0, 2))  # [from, to]
    slow: Bools = (most.diagonal() > 1 - RARE) & ((most - np.diag(most.diagonal())).max(axis=0) <= _SLOW)
    return slow


class Walls:
    def __init__(self, model: Model) -> None:
        self._slow = [_slow_to_enter(model, *each) for each in enumerate(hastened(model, 1).variables)]
        self._candidates = np.flatnonzero([each.any() for each in self._slow])
        self._neighbours: list[set[int]] = [set() for _ in model.variables]
        families = [(index, *variable.parents) for index, variable in enumerate(model.variables)]
        controlled = [tuple(control.tables) for control in model.controls]
        for tie in (*families, *controlled, *(sensor.watches for sensor in model.sensors)):
            for variable in tie:
                self._neighbours[variable].update(tie)

    def shelter(self, weights: Floats, states: Ints, watches: tuple[int, ...]) -> Shelter | None:
        """For [particle] weights and [particle, variable] states. None if there is nothing to shelter."""
        if not self._candidates.size or all(self._stands(weights, states, each) for each in watches):
            return None
        candidates = self._candidates
        own = states.T.take(candidates, axis=0)
        usual = np.array([np.bincount(each, weights).argmax() for each in own], own.dtype)
        is_odd = own != usual[:, None]
        odd_chances = is_odd @ weights
        is_slow = np.array([self._slow[v][s] for v, s in zip(candidates.tolist(), usual.tolist(), strict=True)])
        within, around = self._enclose(watches, set(candidates[is_slow & (odd_chances < RARE)].tolist()))
        is_around, is_beyond = np.isin(candidates, around), ~np.isin(candidates, within + around)
        is_plain_here = ~is_odd[is_around].any(axis=0)
        for most in (0.5, RARE):
            is_odd_beyond = is_odd[is_beyond & (odd_chances < most)].any(axis=0)
            ordinary = np.flatnonzero(is_plain_here & ~is_odd_beyond)
            if is_odd_beyond.any() and weights.take(ordinary).sum() >= 0.5:
                return Shelter(np.array(within), np.flatnonzero(is_plain_here & is_odd_beyond), ordinary)
        return None

    def _stands(self, weights: Floats, states: Ints, variable: int) -> bool:
        chances = np.bincount(states[:, variable], weights, len(self._slow[variable]))
        return bool(chances.dot(self._slow[variable] & (chances > 1 - RARE)))

    def _enclose(self, watches: tuple[int, ...], walls: set[int]) -> tuple[list[int], list[int]]:
        """The variables that can be reached without crossing a wall, and the walls that are met."""
        within, seen = [each for each in watches if each not in walls], set(watches)
        for variable in within:
            new = self._neighbours[variable] - seen
            seen |= new
            within += new - walls
        return within, list(seen & walls)
