"""Timers: a fixed cycle of subsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgesched.arrays import Floats, Ints, are_places
from edgesched.errors import require
from edgesched.filters import Filter
from edgesched.model import Model
from edgesched.policies.base import Policy, Situation
from edgesched.policies.rules import Choices, Rules


def likeness(rules: Rules, wanted: int) -> Floats:
    """[subset] preferences for `wanted`. If the rules forbid it, the most similar subset stands in."""
    sizes = rules.members.sum(axis=1)
    shared = (rules.members & rules.members[wanted]).sum(axis=1)
    preferences: Floats = 2.0 * shared - np.abs(sizes - sizes[wanted])
    return preferences


@dataclass(frozen=True)
class Timer:
    """Step k powers the subset `cycle[(k - 1) % len(cycle)]`."""

    cycle: tuple[int, ...]

    def build(self, belief_filter: Filter, rules: Rules) -> Policy:
        preferences = {subset: likeness(rules, subset)[None] for subset in set(self.cycle)}

        def follow(situation: Situation) -> Floats:
            subset = self.cycle[(situation.step - 1) % len(self.cycle)]
            return preferences[subset].repeat(len(situation.predicted), axis=0)

        return follow

    def visits(self, rules: Rules) -> Ints:
        """The subsets in turn, without the pauses and the steps that only warm a sensor up."""
        cycle = np.array(self.cycle)
        following = rules.members[np.roll(cycle, -1)]
        is_visit = rules.reads[cycle] & ~(rules.members[cycle] & following & (rules.warmups > 0)).any(axis=1)
        visits: Ints = cycle[is_visit] if is_visit.any() else cycle
        return visits

    def check(self, model: Model, choices: Choices) -> None:
        require(self.cycle and are_places(set(self.cycle), len(choices.subsets)), "the timer")

    def describe(self, subsets: list[list[str]]) -> dict[str, Any]:
        return {"kind": "cycle", "cycle": [subsets[subset] for subset in self.cycle]}
