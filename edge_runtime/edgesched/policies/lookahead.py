"""The one-step gain of every subset of sensors, given which of them are warm."""

import math
from itertools import combinations

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import ModelError
from edgesched.filters import Beliefs, Filter
from edgesched.filters.discrete.gains import plan_gains
from edgesched.filters.discrete.outcomes import all_outcomes, watched_by
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules

_JOINT_WORK = 1 << 19  # past this for one belief, a subset's gain is the sum of its sensors' gains
_MOST_WORK = 1 << 28
_TOTAL_OUTCOMES = 8192
_FEWEST_OUTCOMES, _MOST_MERGED_OUTCOMES, _MOST_EXACT_OUTCOMES = 12, 32, 256


class ReadingSets:
    """The sets of sensors that can give readings together: each subset, less any still warming."""

    def __init__(self, rules: Rules) -> None:
        found = dict.fromkeys(rules.choices.subsets)
        for subset in rules.choices.subsets:
            slow = [sensor for sensor in subset if rules.warmups[sensor]]
            for count in range(1, len(slow) + 1):
                for absent in combinations(slow, count):
                    found[tuple(sensor for sensor in subset if sensor not in absent)] = None
        self.sets = list(found)  # starts with the subsets, in their order
        self._members = rules.members.T.astype(float)
        # A set is looked up by the sum of its sensors' tags, which is exact in float64.
        self._tags = np.array([pow(48271, 7 + sensor, (1 << 45) - 55) for sensor in range(len(rules.warmups))], float)
        sums = np.array([self._tags[list(each)].sum() for each in self.sets])
        self._order = sums.argsort()
        self._sorted_sums = sums[self._order]

    def of(self, ready: Bools) -> Ints:
        """[batch, subset] indices into `sets`, for [batch, sensor] readiness."""
        sets: Ints = self._order[self._sorted_sums.searchsorted((ready * self._tags).dot(self._members))]
        return sets


def most_outcomes(model: Model, sets: list[tuple[int, ...]]) -> int:
    """How many outcomes each of these sets of sensors keeps apart."""
    exact = max(math.prod(model.sensors[sensor].response.table.shape[1] for sensor in each) for each in sets)
    share = max(_FEWEST_OUTCOMES, _TOTAL_OUTCOMES // len(sets))
    return exact if exact <= min(share, _MOST_EXACT_OUTCOMES) else min(share, _MOST_MERGED_OUTCOMES)


class Lookahead:
    def __init__(self, belief_filter: Filter, rules: Rules, objective: Objective) -> None:
        model = belief_filter.model
        self._subsets = len(rules.members)
        self._reading_sets = ReadingSets(rules)
        singles: list[tuple[int, ...]] = [(sensor,) for sensor in range(len(model.sensors))]
        for sets in (self._reading_sets.sets, singles):
            most = most_outcomes(model, sets)
            work, build = plan_gains(belief_filter, objective, [watched_by(model, each) for each in sets], most)
            if work <= _JOINT_WORK or max(map(len, sets)) <= 1:
                break
        if work > _MOST_WORK:
            raise ModelError(
                f"{model.name}: the {objective.kind} objective is too large to compute on this model. "
                "Use --objective marginal, or --focus on a few variables."
            )
        self.is_joint = sets is not singles
        self._sum_over = rules.members.T.astype(float)
        self._gains = build(all_outcomes(model, tuple(sets), most))
        self.events = self._gains.events

    def __call__(self, beliefs: Beliefs, probabilities: Floats, ready: Bools | None) -> Floats:
        """[batch, subset], given the probabilities of `events`. `ready` is None if all are warm."""
        gains = self._gains(beliefs, probabilities)
        if not self.is_joint:
            summed: Floats = (gains if ready is None else gains * ready).dot(self._sum_over)
            return summed
        if ready is None:
            return gains if gains.shape[1] == self._subsets else gains[:, : self._subsets]
        return np.take_along_axis(gains, self._reading_sets.of(ready), axis=1)
