"""Writing out a periodic schedule, with its warm-ups and the pauses that its budget needs."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from edgesched.policies.rules import Rules

_BALANCED_LENGTH = 200  # a cycle is repeated to about this length, so that rounding wastes little budget
_LONGEST_PAUSE = 100_000


@dataclass(frozen=True)
class TimerPlan:
    visits: tuple[int, ...]  # subsets, each read in turn once it is warm
    pause: int = 0  # steps before each visit; a budget may lengthen it
    reads: int = 1  # in a row, at each visit
    filler: tuple[int, ...] = ()  # sensors that stay on throughout, where the schedule allows
    between: tuple[int, ...] = ()  # cheap subsets with no warm-up, which take turns in the pauses


class TimerWriter:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._index = {subset: index for index, subset in enumerate(rules.choices.subsets)}

    def can_pause(self, filler: tuple[int, ...] = ()) -> bool:
        """Whether `filler` alone is a subset, and leaves some of the budget to save."""
        budget = self._rules.choices.budget
        return filler in self._index and (budget is None or self._rules.running_costs[self._index[filler]] < budget)

    def fits_between(self, subset: int) -> bool:
        sensors = self._rules.choices.subsets[subset]
        return self.can_pause(sensors) and not self._rules.remembers[list(sensors)].any()

    def __call__(self, plan: TimerPlan) -> tuple[int, ...]:
        rules, visits = self._rules, [self._visit(subset, plan) for subset in plan.visits]
        if not (plan.between or self.can_pause(plan.filler)):
            return tuple(step for visit in visits for step in visit)
        idling = plan.between or (self._index[plan.filler],)
        savings = {idle: rules.income - rules.running_costs.item(idle) for idle in idling}
        needs = [self._savings_needed(visit, idling[0]) for visit in visits]
        idles, rounding = cycle(idling), 1e-9 * rules.income
        steps: list[int] = []
        saved = 0.0  # a cheap visit leaves some over for the next
        while not steps or (saved > rounding and len(steps) < _BALANCED_LENGTH):
            for visit, need in zip(visits, needs, strict=True):
                for waited in range(_LONGEST_PAUSE):
                    if waited >= plan.pause and saved >= need - rounding:
                        break
                    steps.append(next(idles))
                    saved += savings[steps[-1]]
                saved -= need
                steps += visit
            if sum(needs) <= plan.pause * len(needs) * min(savings.values()):  # the budget does not set the pace
                break
        return tuple(steps)

    def _visit(self, subset: int, plan: TimerPlan) -> list[int]:
        """Each sensor comes on just in time to be read with the others."""
        rules, steps = self._rules, []
        for to_go in range(int(rules.cold_waits[subset]), -plan.reads, -1):
            on = tuple(sensor for sensor in rules.choices.subsets[subset] if rules.warmups[sensor] >= to_go)
            steps.append(self._index.get(tuple(sorted({*on, *plan.filler})), self._index.get(on, subset)))
        return steps

    def _savings_needed(self, visit: list[int], idle: int) -> float:
        rules = self._rules
        if rules.choices.budget is None:
            return -math.inf
        state, cost = rules.advance(rules.start(1), np.array([idle]))[0], 0.0
        for subset in visit:
            state, costs = rules.advance(state, np.array([subset]))
            cost += costs.item()
        return cost - len(visit) * rules.income


def round_robin(rules: Rules) -> TimerPlan:
    """Always the largest subset of the sensors that have waited longest, until each has had equal turns."""
    readable = rules.members.any(axis=0)
    turns, visits = np.zeros(rules.members.shape[1]), []
    members = rules.members.astype(float)
    for _ in range(int(readable.sum())):
        merits = np.where(rules.reads, members @ 0.25**turns, -1)
        visits.append(int(merits.argmax()))
        turns += rules.members[visits[-1]]
        turns -= turns[readable].min()
        if not turns[readable].any():
            break
    return TimerPlan(tuple(visits))
