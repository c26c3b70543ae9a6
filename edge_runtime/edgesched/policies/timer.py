"""Rotas and timers: a fixed cycle of subsets."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Filter
from edgesched.policies.base import Policy, Situation
from edgesched.policies.rules import Rules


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
            return preferences[subset].repeat(len(situation.predicted.weights), axis=0)

        return follow
